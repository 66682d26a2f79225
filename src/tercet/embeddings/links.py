"""Link prediction: the scores of possible answers, and the filtered ranks of true ones."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tercet.arrays import Floats, Ints, distinct, run_starts
from tercet.data.graph import distinct_triples
from tercet.kernels.formulas import INNER, L1, L2, L2_SQUARED
from tercet.kernels.lanes import padded
from tercet.kernels.link_ranks import count_better
from tercet.kernels.pairs import DOT, MINUS_L1
from tercet.kernels.targets import CPU
from tercet.mapped import release
from tercet.progress import progress
from tercet.threads import parallel_map
from tercet.training.embedding import Embedding

_BLOCK = 512  # questions ranked together
_TILE, _GPU_TILE = 512, 1 << 16  # candidates scored together
_RELEASED_AT_ONCE = 16 * _TILE
HITS = (1, 3, 10)


class Questions(NamedTuple):
    """Triples with one end hidden: the tail where `sides` is 1, and the head where it is -1."""

    askers: Ints
    relations: Ints
    sides: Ints
    answers: Ints

    @classmethod
    def of(cls, triples: Ints) -> "Questions":
        """The question for each triple's tail, then the question for each one's head."""
        heads, relations, tails = triples.T
        sides = np.repeat([1, -1], len(triples))
        return cls(np.append(heads, tails), np.tile(relations, 2), sides, np.append(tails, heads))

    @property
    def keys(self) -> Ints:
        return (2 * self.relations.astype(np.int64) + (self.sides < 0)) << 32 | self.askers

    def take(self, numbers: Ints) -> "Questions":
        return Questions(*(column[numbers] for column in self))


class Known:
    """The true answers to every question."""

    def __init__(self, *parts: Ints) -> None:
        questions = Questions.of(distinct_triples(np.concatenate(parts)))
        order = np.argsort(questions.keys, kind="stable")  # which leaves each run's answers sorted
        self.keys, self.answers = questions.keys[order], questions.answers[order]

    @classmethod
    def about(cls, asked: Questions, blocks: Iterable[Ints]) -> "Known":
        """Only the triples that answer some questions, so that all need never be in memory."""
        wanted, found = distinct(asked.keys), []
        for triples in blocks:
            keys = Questions.of(triples).keys
            answers = wanted.take(np.searchsorted(wanted, keys), mode="clip") == keys
            found.append(triples[answers.reshape(2, -1).any(axis=0)])
        return cls(*found)

    def runs(self, questions: Questions) -> tuple[Ints, Ints]:
        """Where each question's answers start and stop."""
        keys = questions.keys
        return np.searchsorted(self.keys, keys), np.searchsorted(self.keys, keys, "right")


@dataclass(frozen=True)
class Predictor:
    embedding: Embedding
    metric: int
    inverse: bool
    """Whether heads are asked for as the tails of inverse relations."""

    def _routes(self, questions: Questions) -> tuple[Ints, Ints]:
        """The relation row and the side that answer each question."""
        if not self.inverse:
            return questions.relations, questions.sides
        half = len(self.embedding.relations) // 2
        return questions.relations + half * (questions.sides < 0), np.abs(questions.sides)

    def scores(self, questions: Questions) -> Floats:
        """The model's score f(h, r, t) of each question's answer."""
        embedding, (rows, sides) = self.embedding.on(CPU), self._routes(questions)
        queries = embedding.points(embedding.nodes, questions.askers, rows, sides).rows
        ends = embedding.points(embedding.nodes, questions.answers, rows).rows
        if self.metric == INNER:
            moves = embedding.translation(rows) * sides[:, None].astype(np.float32)
            return np.asarray(2 * (queries * ends - moves * (queries - moves)).sum(axis=1))
        distances = np.linalg.norm(queries - ends, ord=1 if self.metric == L1 else 2, axis=1)
        return np.asarray(
            -(distances ** (1 + (self.metric == L2_SQUARED))) * embedding.weights[rows]
        )

    def ranks(self, questions: Questions, known: Known, threads: int) -> Floats:
        """Each answer's rank among all nodes but the other `known` ones. A tie gets its mean."""
        embedding, target = self.embedding, self.embedding.target
        rows, _ = self._routes(questions)
        order = np.argsort(rows, kind="stable")
        # Questions share their candidates' points, so under a projection they share a relation.
        families = np.split(
            order, run_starts(rows[order])[1:] if embedding.formula.projects else []
        )
        blocks = [own[n : n + _BLOCK] for own in families for n in range(0, len(own), _BLOCK)]
        ranks, answers = np.empty(len(order)), target.put(known.answers)
        with progress("Ranking, question", len(order)) as advance:

            def rank(block: Ints) -> None:
                own = questions.take(block)
                ranks[block] = self._block_ranks(own, *known.runs(own), answers)
                advance(len(block))

            parallel_map(rank, blocks, threads if target is CPU else 1)
        return ranks

    def _block_ranks(self, block: Questions, starts: Ints, stops: Ints, known: Ints) -> Floats:
        embedding, target, count = self.embedding, self.embedding.target, len(block.askers)
        rows, sides = self._routes(block)
        pairing = MINUS_L1 if self.metric == L1 else DOT
        square_factor = float(self.metric in (L2, L2_SQUARED))
        queries = embedding.points(embedding.nodes, block.askers, rows, sides).rows
        rights = embedding.points(embedding.nodes, block.answers, rows)
        right_products = target.products(pairing, queries, rights.rows, count)
        cursors, held_stops, ranks = map(target.put, (starts, stops, np.ones(count)))
        size, node_count = _TILE if target is CPU else _GPU_TILE, len(embedding.nodes)
        for first in range(0, node_count, size):
            width = min(size, node_count - first)
            nodes = first + np.arange(padded(width)) % width
            ends = embedding.points(embedding.nodes, nodes, rows[0])
            target.run(
                count_better, count, target.products(pairing, queries, ends.rows), first, width,
                ends.squares, square_factor, right_products, rights.squares,
                cursors, held_stops, known, ranks,
            )  # fmt: skip
            if first % _RELEASED_AT_ONCE == 0:
                release(embedding.nodes)
        return np.asarray(target.get(ranks))


def figures_by_question(ranks: Floats) -> dict[str, Floats]:
    hits = {f"hits@{k}": (ranks <= k).astype(float) for k in HITS}
    return {"mrr": 1 / ranks, **hits, "mean_rank": ranks}


def link_metrics(ranks: Floats) -> dict[str, float]:
    return {name: float(values.mean()) for name, values in figures_by_question(ranks).items()}
