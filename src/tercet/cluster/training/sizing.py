"""How many pieces to train in: enough for the memory and the threads, and no more."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tercet.arrays import Floats, Ints
from tercet.cluster.training.buckets import Buckets
from tercet.cluster.training.rounds import row_width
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
_USERS_A_SHARD = 2048
_MOST_LIKES_A_SHARD = 1 << 20  # after more, the shards of a round would have drifted far apart


@dataclass(frozen=True)
class Sizing:
    site: Site
    formula: Formula
    settings: TrainingSettings
    node_count: int
    triple_count: int

    @property
    def rows_that_fit(self) -> int:
        """A task's rows may be in memory twice: as mapped from their file, and to work on."""
        return self.site.room // (8 * row_width(self.formula, self.settings))

    @property
    def is_small(self) -> bool:
        """Whether to train whole, in one task."""
        fits = self.triple_count < _SMALL and self.node_count < self.rows_that_fit
        return fits and self.settings.partitions is None

    def buckets(
        self, blocks: Iterable[tuple[Ints, Floats | float]], relation_count: int
    ) -> Buckets:
        count = self.partition_count(relation_count)
        return Buckets.of(blocks, self.node_count, relation_count, count, self.site)

    def partition_count(self, relation_count: int) -> int:
        counts = np.arange(_FEWEST, _MOST + 1, 2)
        triples = 2 * self.triple_count / (counts * (counts - 1))
        need = 2 * self.node_count / counts / self.rows_that_fit
        need += triples * _BYTES_A_TRIPLE / self.site.room
        is_full = triples >= max(_TRIPLES_A_BUCKET, _TRIPLES_A_RELATION * relation_count)
        for_threads = counts[is_full & (counts <= 2 * self.site.slots)].max(initial=_FEWEST)
        count = max(for_threads, counts[need <= 1].min(initial=_MOST))
        return self.settings.partitions or int(count)

    def for_merging(self) -> Grouping:
        """A merge holds a partition, its moves, and a shard's version of it."""
        count = max(2, self.site.slots, math.ceil(3 * self.node_count / self.rows_that_fit))
        return Grouping(self.node_count, min(count, _MOST))

    def shard_count(self, problem: Problem) -> int:
        assert problem.data is not None
        named = np.bincount(problem.facts[:, ::2].ravel(), minlength=self.node_count)
        named[: len(problem.data.items)] += problem.data.popularity.astype(int)
        degrees, nodes = np.unique(named, return_counts=True)
        users = len(problem.data.users)
        count = max(
            _FEWEST,
            min(self.site.slots, users // _USERS_A_SHARD),
            math.ceil(self.triple_count / _MOST_LIKES_A_SHARD),
        )
        while count < users:
            rows = nodes @ (1 - (1 - 1 / count) ** (degrees + 1))
            triples = self.triple_count / count
            if rows / self.rows_that_fit + triples * _BYTES_A_LIKE / self.site.room <= 1:
                break
            count += max(1, count // 8)
        return self.settings.partitions or count
