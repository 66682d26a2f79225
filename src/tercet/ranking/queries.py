"""What a model is asked, and the forms in which it may answer."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from tercet.arrays import Floats, Ints
from tercet.data.dataset import Dataset
from tercet.data.histories import Histories


@dataclass(frozen=True)
class Queries:
    """A block of people to recommend to."""

    users: Ints
    """Each one's user number, or -1 for someone whom the fit did not see."""
    histories: Histories

    @classmethod
    def of_users(cls, data: Dataset, users: Ints) -> "Queries":
        return cls(users, data.histories.take(users))

    @classmethod
    def of_items(cls, items: Ints) -> "Queries":
        """For each item, a visitor who liked only that."""
        alone = Histories(np.arange(len(items) + 1), items, np.ones(len(items), np.float32))
        return cls(np.full(len(items), -1, np.int32), alone)

    def __len__(self) -> int:
        return len(self.users)

    def take(self, rows: Ints) -> "Queries":
        return Queries(self.users[rows], self.histories.take(rows))


@dataclass(frozen=True)
class Factors:
    """The scores `queries @ items.T`, left for the ranker to multiply in tiles that fit a cache."""

    queries: Floats
    items: Floats


Scores: TypeAlias = Floats | Factors
"""Queries by items. Higher is better, and minus infinity is never listed."""


def dense(scores: Scores) -> Floats:
    return scores.queries @ scores.items.T if isinstance(scores, Factors) else scores


def history_of(data: Dataset, items: Ints) -> Histories:
    """One history that likes `items`, oldest first, all later than anything in `data`."""
    distinct, from_end, counts = np.unique(items[::-1], return_index=True, return_counts=True)
    times = None
    if data.histories.times is not None:
        times = data.latest_time + (len(items) - from_end).astype(np.float64)
    weights = np.log2(1 + counts).astype(np.float32)
    return Histories(np.array([0, len(distinct)]), distinct.astype(np.int32), weights, None, times)
