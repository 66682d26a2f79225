"""Epochs in which each triple is a question with one answer, and negatives are shared.

Questions about one end of one relation are dealt into groups, so that every model's distances are
a matrix product. A step mixes the groups of many relations. A group's negatives are its answers,
which are of the right kind and so hard; some nodes drawn from all; and its askers, because a node
lies near itself and would otherwise be its own best answer.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tercet.arrays import Floats, Ints, offsets_of, run_starts, spans
from tercet.kernels.contrast import contrast_slopes
from tercet.kernels.formulas import L1
from tercet.kernels.lanes import padded
from tercet.kernels.pairs import DOT, MINUS_L1
from tercet.kernels.softmax import BARRED
from tercet.kernels.targets import Held
from tercet.kernels.vectors import into_unit_ball, to_unit_length
from tercet.threads import parallel_map
from tercet.training.adagrad import Moves
from tercet.training.embedding import Embedding
from tercet.training.epochs import AdagradEpochs
from tercet.training.problem import Problem
from tercet.training.sampling import mutual_shares
from tercet.training.settings import TrainingSettings

_GROUP = 64
_GROUPS_A_STEP = 32
_ANSWER_WEIGHT = 0.5  # as negatives, beside the drawn nodes, which stand for the same ones
_MEMORY = 0.03  # of Adagrad's, from one epoch to the next. With more, busy rows stop learning


class Groups(NamedTuple):
    """One row for each group of questions."""

    relations: Ints
    sides: Ints
    askers: Ints
    weights: Floats
    candidates: Ints
    """The askers' answers, in order, and then the other negatives."""
    bias: Floats
    """What each candidate's logit gains as a negative: the log of how many nodes it stands for."""

    @property
    def owners(self) -> Ints:
        """The node that each row of the groups' gradient belongs to."""
        return np.concatenate([self.askers.ravel(), self.candidates.ravel()], dtype=np.int32)


class ContrastEpochs(AdagradEpochs):
    def __init__(self, embedding: Embedding, problem: Problem, settings: TrainingSettings):
        super().__init__(embedding, problem, settings)
        triples, weights = problem.triples(settings.fact_weight)
        kinds = 2 * triples[:, 1].astype(np.int64)  # a relation, and the end that is asked for
        askers, answers = triples[:, 0], triples[:, 2]
        if not problem.inverse:
            kinds, weights = np.append(kinds, kinds + 1), np.tile(weights, 2)
            askers, answers = np.append(askers, answers), np.append(answers, askers)
        order = np.argsort(kinds, kind="stable")
        self.kinds, self.weights = kinds[order], weights[order]
        self.askers, self.answers = askers[order], answers[order]
        counts = np.diff(run_starts(self.kinds), append=len(order))
        pairs = self.kinds << 32 | self.answers
        _, places, alike = np.unique(pairs, return_inverse=True, return_counts=True)
        self.answer_shares = (alike[places] / np.repeat(counts, counts)).astype(np.float32)
        # No translation takes a to b and b to a. Set against itself, an asker would lose both.
        mutual = mutual_shares(triples, problem.relation_count) > 0.5
        self.asker_bias = np.where(mutual, BARRED, np.log(settings.asker_weight))

        # Each kind is cut into groups of nearly equal size. Their empty seats will weigh nothing.
        self.size = int(min(_GROUP, counts.max()))
        cuts = -(-counts // self.size)
        nth, cuts, counts = spans(0 * cuts, cuts), np.repeat(cuts, cuts), np.repeat(counts, cuts)
        self.sizes = (nth + 1) * counts // cuts - nth * counts // cuts
        self.starts = offsets_of(self.sizes)

    @property
    def constrain_node(self) -> Callable[..., None]:
        """No node is held to the unit sphere: its length says how general it is."""
        constrain = self.embedding.formula.constrain_node
        return into_unit_ball if constrain is to_unit_length else constrain

    def run(self, epoch: int) -> float:
        settings, embedding = self.settings, self.embedding
        generator = np.random.default_rng([settings.seed, epoch])
        shuffled = np.argsort(self.kinds + generator.random(len(self.kinds)))
        order = generator.permutation(len(self.sizes))
        steps = np.array_split(order, -(-len(order) // _GROUPS_A_STEP))
        # With `epochs` the rate falls to nothing, and Adagrad need not slow steps.
        if settings.epochs and (self.problem.piece is None or self.problem.piece.begins_epoch):
            self.nodes.forget(_MEMORY)
            self.relations.forget(_MEMORY)
        loss = 0.0
        for number, step in enumerate(steps):
            drawn = generator.integers(len(embedding.nodes), size=(len(step), self.negatives))
            groups = self._groups(shuffled, step, drawn)
            left = 1 - (epoch + number / len(steps)) / (settings.epochs or np.inf)
            loss += self._train(groups, settings.lr * max(left, 0.01))
        return loss / len(self.kinds)

    def _train(self, groups: Groups, rate: float) -> float:
        total = len(groups.relations)
        count = min(self.threads, total)
        cuts = [slice(n * total // count, (n + 1) * total // count) for n in range(count)]
        shares = [Groups._make(field[cut] for field in groups) for cut in cuts]
        owners = [share.owners for share in shares]
        along_nodes = self.nodes.gradients([len(own) for own in owners])
        along_relations = self.relations.gradients([len(share.relations) for share in shares])
        work = list(zip(shares, along_nodes, along_relations, strict=True))
        losses = parallel_map(lambda parts: self.differentiate(*parts), work, count)
        self.step(Moves.of(np.concatenate(owners)), Moves.of(groups.relations), rate)
        return sum(losses)

    def _groups(self, shuffled: Ints, numbers: Ints, drawn: Ints) -> Groups:
        size, sizes, seats = self.size, self.sizes[numbers, None], np.arange(self.size)
        questions, taken = shuffled[self.starts[numbers, None] + seats % sizes], seats < sizes
        askers, kinds = self.askers[questions], self.kinds[questions[:, 0]]
        share = self.problem.piece.node_share if self.problem.piece else 1.0
        expected = self.answer_shares[questions] * np.maximum(sizes - 1, 1) * share
        parts = [
            (self.answers[questions], np.where(taken, np.log(_ANSWER_WEIGHT / expected), BARRED)),
            (askers, np.where(taken, self.asker_bias[kinds // 2, None], BARRED)),
            (drawn, np.log(len(self.embedding.nodes) / share / drawn.shape[1])),
        ]
        shape, first = (len(numbers), padded(2 * size + drawn.shape[1])), 0
        candidates = np.full(shape, askers[:, :1], np.int32)
        bias = np.full(shape, BARRED, np.float32)
        for nodes, gains in parts:
            columns, first = slice(first, first + nodes.shape[1]), first + nodes.shape[1]
            candidates[:, columns], bias[:, columns] = nodes, gains
        relations, weights = (kinds // 2).astype(np.int32), self.weights[questions] * taken
        return Groups(relations, 1 - 2 * (kinds % 2), askers, weights, candidates, bias)

    def differentiate(self, groups: Groups, along_nodes: Held, along_relations: Held) -> float:
        """The loss. Its slopes overwrite a row for each of `groups.owners`, and for each group."""
        embedding, settings, target = self.embedding, self.settings, self.embedding.target
        (count, size), total = groups.askers.shape, groups.askers.size
        nodes = groups.owners
        queries = embedding.points(embedding.nodes, nodes[:total], groups.relations, groups.sides)
        ends = embedding.points(embedding.nodes, nodes[total:], groups.relations)

        metric = settings.metric(embedding.formula)
        pairing = MINUS_L1 if metric == L1 else DOT
        slopes = target.products(pairing, queries.rows, ends.rows, count)
        stretches = target.empty(1, total), target.zeros(1, groups.candidates.size)
        losses = target.empty(total)
        target.run(
            contrast_slopes, total, slopes, size, queries.squares, ends.squares,
            groups.candidates.astype(np.float32), groups.bias, groups.weights.ravel(),
            self.sharpness[groups.relations], metric, settings.loss == "adversarial",
            np.float32(settings.margin), target.empty(*slopes.shape), *stretches, losses,
        )  # fmt: skip
        along = target.products_back(pairing, queries.rows, ends.rows, count, slopes)

        target.clear(along_nodes)
        target.clear(along_relations)
        slots = np.split(np.arange(len(nodes)), [total])
        for parts in zip((queries, ends), along, stretches, slots, strict=True):
            embedding.points_back(*parts, along_nodes, along_relations)
        return float(target.get(losses).sum())
