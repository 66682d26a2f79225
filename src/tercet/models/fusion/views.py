"""The ways in which signals read a block of histories."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from tercet.arrays import Floats, Ints
from tercet.data.histories import Histories

Made = TypeVar("Made")

HALF_LIVES = {"recent": 10, "latest": 2}  # in items
HEAVIEST = 4  # times a typical like


def places_from_last(histories: Histories) -> Ints:
    """For each entry, how many of its row's entries are later. One with no time is the oldest."""
    if histories.times is None:
        return np.zeros(len(histories.items), np.int64)
    rows = histories.rows
    order = np.lexsort((-histories.times, rows))
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order)) - histories.offsets[rows]
    return places


def balanced(likes: Histories, typical_weight: float) -> Floats:
    """Weights around 1, so that no setting depends on the size of the counts."""
    return np.minimum(likes.weights / np.float32(typical_weight), np.float32(HEAVIEST))


class Views:
    """Sparse rows and vectors for a block of queries, each made when a signal first needs it."""

    def __init__(
        self, histories: Histories, typical_weight: float, embed: Callable[["Views", str], Floats]
    ) -> None:
        self.histories, self._embed = histories, embed
        likes = histories.likes
        self._rows = {"likes": (likes.offsets, likes.items, balanced(likes, typical_weight))}
        self._kept: dict[Hashable, Any] = {}

    def rows(self, view: str) -> tuple[Any, Any, Any]:
        """The offsets, items and weights of "likes", "recent", "latest" or "passed"."""
        if view == "passed" and view not in self._rows:
            passed = self.histories.where(self.histories.weights == 0)
            self._rows[view] = passed.offsets, passed.items, np.ones_like(passed.weights)
        elif view not in self._rows:
            offsets, items, weights = self._rows["likes"]
            places = places_from_last(self.histories.likes)
            for name, half_life in HALF_LIVES.items():
                fading = np.exp2(-np.minimum(places / half_life, 20), dtype=np.float32)
                self._rows[name] = offsets, items, weights * fading
        return self._rows[view]

    def vectors(self, space: str) -> Floats:
        return self.kept(space, lambda: self._embed(self, space))

    def kept(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """What several signals need, made once."""
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]
