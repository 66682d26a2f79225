"""Margin-loss epochs on several threads that never share a node.

Nodes are dealt into small groups, and triples are sorted into one cell for each pair of groups.
Every epoch the groups are dealt anew into two parts a thread. The parts then meet in the rounds of
a tournament, where a thread trains the cells of its two parts with negatives from those parts.
Nothing is locked or raced for, so a seed gives the same model every time.
"""

from abc import abstractmethod
from functools import partial
from typing import Any

import numpy as np

from tercet.arrays import Floats, Ints, offsets_of
from tercet.kernels import margin
from tercet.kernels.lanes import LANES, aligned_zeros, padded
from tercet.kernels.rounds import average_by_use, share_of_round
from tercet.threads import blas_threads, parallel_map
from tercet.training.embedding import Embedding
from tercet.training.epochs import Epochs
from tercet.training.problem import Problem
from tercet.training.sampling import Sampler
from tercet.training.settings import TrainingSettings

_FEWEST_GROUPS = 32
_TRIPLES_A_THREAD = 10_000  # with fewer, handing work over costs more than it saves


def tournament(parts: int) -> list[list[tuple[int, int]]]:
    """Rounds of disjoint pairs, in which each of an even number of parts meets each other once."""
    last = parts - 1
    return [
        [(turn, last), *(((turn + n) % last, (turn - n) % last) for n in range(1, parts // 2))]
        for turn in range(last)
    ]


class MarginEpochs(Epochs):
    """What the margin loss does alike on every target. A subclass writes `train`."""

    def __init__(self, embedding: Embedding, problem: Problem, settings: TrainingSettings):
        super().__init__(embedding, problem, settings)
        self.triples, self.weights = self.arranged(*problem.triples(settings.fact_weight))
        self.sampler = Sampler(self.triples, problem, settings)
        self.metric = settings.metric(embedding.formula)
        self.zero_loss_share = 0.0
        """The share of the last epoch's negatives that taught nothing."""

    @abstractmethod
    def arranged(self, triples: Ints, weights: Floats) -> tuple[Ints, Floats]:
        """The triples and their weights, in the order that `train` wants."""

    @abstractmethod
    def train(self, epoch: int, generator: np.random.Generator) -> tuple[float, int]:
        """Train on every triple. Returns the summed loss, and the number of pairs with any."""

    def run(self, epoch: int) -> float:
        loss, active = self.train(epoch, np.random.default_rng([self.settings.seed, epoch]))
        self.embedding.constrain_relations()
        pair_count = len(self.triples) * self.negatives
        self.zero_loss_share = 1 - active / pair_count
        return loss / pair_count

    def state(self) -> dict[str, Any]:
        return {"neighbours": self.sampler.neighbours}


class TournamentEpochs(MarginEpochs):
    def __init__(self, embedding: Embedding, problem: Problem, settings: TrainingSettings):
        super().__init__(embedding, problem, settings)
        # Every thread needs every relation, so each trains a copy, and a round ends in their mean.
        count, width = embedding.relations.shape
        self.relation_copies = aligned_zeros(self.threads * count, width)
        self.uses = np.zeros((self.threads, padded(count) + LANES), np.int64)
        self.spares = [aligned_zeros(margin.SPARE_ROWS, embedding.width) for _ in self.uses]

    def arranged(self, triples: Ints, weights: Floats) -> tuple[Ints, Floats]:
        settings = self.settings
        self.threads = max(1, min(settings.threads, len(triples) // _TRIPLES_A_THREAD))
        parts = 2 * self.threads
        self.rounds = tournament(parts)
        self.group_count = -(-_FEWEST_GROUPS // parts) * parts
        generator = np.random.default_rng(settings.seed)
        self.groups = self._balanced_groups(triples, generator)
        cells = self.groups[triples[:, 0]] * self.group_count + self.groups[triples[:, 2]]
        order = generator.permutation(len(triples))
        # Within a cell, a relation's triples stay together, so that its row stays in cache.
        keys = [key[order].astype(np.min_scalar_type(key.max())) for key in (triples[:, 1], cells)]
        order = order[np.lexsort(keys)]
        self.cell_grid = np.arange(self.group_count**2).reshape(self.group_count, -1)
        self.cell_bounds = offsets_of(np.bincount(cells, minlength=self.group_count**2))
        return triples.take(order, axis=0), weights[order]

    def _balanced_groups(self, triples: Ints, generator: np.random.Generator) -> Ints:
        degrees = np.bincount(triples[:, ::2].ravel(), minlength=self.problem.node_count)
        busiest_first = np.argsort(generator.random(len(degrees)) - degrees)
        laps, seats = np.divmod(np.arange(len(degrees)), self.group_count)
        groups = np.empty(len(degrees), np.uint32)
        groups[busiest_first] = np.where(laps % 2, self.group_count - 1 - seats, seats)
        return groups

    def train(self, epoch: int, generator: np.random.Generator) -> tuple[float, int]:
        embedding, settings, sampler = self.embedding, self.settings, self.sampler
        seed = int(generator.integers(2**62))
        # A head group's cells come one after another, while its nodes are in cache.
        cell_order = generator.permuted(generator.permutation(self.cell_grid), axis=1).ravel()
        part_of = generator.permutation(self.group_count) % (2 * self.threads)
        copies = self.relation_copies.reshape(self.threads, *embedding.relations.shape)
        sampler.refresh(embedding, epoch)

        def play(turn: int, thread: int) -> tuple[float, int]:
            pair, turns = self.rounds[turn][thread], len(self.rounds)
            cells, choices, owned = share_of_round(
                self.cell_bounds, cell_order, self.groups, part_of, *pair, turn, turns
            )
            copies[thread], self.uses[thread] = embedding.relations, 0
            return margin.margin_kernel(embedding.formula)(
                embedding.nodes, copies[thread], self.triples, self.weights, cells,
                self.negatives, sampler.head_shares, choices, sampler.known,
                sampler.similar(epoch, owned), seed, self.metric, settings.margin, settings.lr,
                self.spares[thread], self.uses[thread],
            )  # fmt: skip

        results = []
        with blas_threads(1):  # once here, so that no round has to set it
            for turn in range(len(self.rounds)):
                results += parallel_map(partial(play, turn), range(self.threads), self.threads)
                average_by_use(embedding.relations, self.relation_copies, self.uses)
        return sum(loss for loss, _ in results), sum(active for _, active in results)
