"""How many pieces to train in: enough for the memory and the threads, and no more."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tercet.arrays import Floats, Ints
from tercet.cluster.training.buckets import Buckets
from tercet.cluster.training.rounds import row_width
from tercet.cluster.training.shards import FEWEST_ROUNDS, SAFE_AT_ONCE, at_once
from tercet.cluster.training.site import Site
from tercet.cluster.training.table import Grouping
from tercet.kernels.formulas import Formula
from tercet.training.problem import Problem
from tercet.training.settings import TrainingSettings

TOO_SMALL = "This is too little to cut into partitions, so one worker trains all of it."

_FEWEST, _MOST = 4, 1024
_SMALL = 50_000  # triples. With fewer, a piece is too little to learn from
_BYTES_A_TRIPLE = 400  # while a task sorts its triples, their inverses and those that it avoids
_BYTES_A_LIKE = 100
_TRIPLES_A_BUCKET, _TRIPLES_A_RELATION = 10_000, 128  # so that groups of questions stay full
_ROWS_A_STEP = 40_000  # of gradients and projections
_USERS_A_SHARD = 512
_MOST_LIKES_A_SHARD = 1 << 20  # after more, the shards of a round would have drifted far apart


@dataclass(frozen=True)
class Sizing:
    site: Site
    formula: Formula
    settings: TrainingSettings
    node_count: int
    triple_count: int

    @property
    def room(self) -> int:
        """What is left of a task's memory beside the work of one step."""
        working = 0 if self.settings.loss == "margin" else _ROWS_A_STEP * self._row_bytes
        return max(self.site.room - working, self.site.room // 2)

    @property
    def rows_that_fit(self) -> int:
        """With a quarter to spare, for a file that is being read or written."""
        return max(1, 4 * self.room // (5 * self._row_bytes))

    @property
    def _row_bytes(self) -> int:
        return 4 * row_width(self.formula, self.settings)

    def is_small(self, user_count: int | None = None) -> bool:
        """Whether to train whole, in one task. Shards need enough users for two at once."""
        few = self.triple_count < _SMALL
        if user_count is not None and self.settings.loss == "softmax":
            few |= user_count < 2 * FEWEST_ROUNDS * _USERS_A_SHARD
        need = self.node_count / self.rows_that_fit + self.triple_count * _BYTES_A_LIKE / self.room
        return few and need <= 1 and self.settings.partitions is None

    def buckets(
        self, blocks: Iterable[tuple[Ints, Floats | float]], relation_count: int
    ) -> Buckets:
        count = self.partition_count(relation_count)
        return Buckets.of(blocks, self.node_count, relation_count, count, self.site)

    def partition_count(self, relation_count: int) -> int:
        counts = np.arange(_FEWEST, _MOST + 1, 2)
        triples = 2 * self.triple_count / (counts * (counts - 1))
        need = 2 * self.node_count / counts / self.rows_that_fit
        need += triples * _BYTES_A_TRIPLE / self.room
        is_full = triples >= max(_TRIPLES_A_BUCKET, _TRIPLES_A_RELATION * relation_count)
        for_threads = counts[is_full & (counts <= 2 * self.site.slots)].max(initial=_FEWEST)
        count = max(for_threads, counts[need <= 1].min(initial=_MOST))
        return self.settings.partitions or int(count)

    def for_merging(self) -> Grouping:
        """A merge holds a group, its moves and momentum, and a shard's version of it."""
        count = max(2, self.site.slots, math.ceil(5 * self.node_count / self.rows_that_fit))
        return Grouping(self.node_count, min(count, _MOST))

    def slowdown(self, problem: Problem) -> float:
        """How many epochs teach as much as one on one machine, whose steps build on each other."""
        if self.settings.loss != "softmax":
            return 1.0
        return 1 + math.log2(at_once(self.shard_count(problem), self.site)) / 4

    def shard_count(self, problem: Problem) -> int:
        assert problem.data is not None
        named = np.bincount(problem.facts[:, ::2].ravel(), minlength=self.node_count)
        named[: len(problem.data.items)] += problem.data.popularity.astype(int)
        degrees, nodes = np.unique(named, return_counts=True)
        users = len(problem.data.users)
        busy = min(self.site.slots, users // (FEWEST_ROUNDS * _USERS_A_SHARD))
        count = max(
            _FEWEST,
            FEWEST_ROUNDS * min(busy, SAFE_AT_ONCE),
            math.ceil(self.triple_count / _MOST_LIKES_A_SHARD),
        )
        while count < users:
            rows = nodes @ (1 - (1 - 1 / count) ** (degrees + 1))
            triples = self.triple_count / count
            if rows / self.rows_that_fit + triples * _BYTES_A_LIKE / self.room <= 1:
                break
            count += max(1, count // 8)
        return self.settings.partitions or count
