"""Vectors for people whom a network with one learned vector a user has not seen as they are now."""

from functools import cached_property

import numpy as np

from tercet.arrays import Bools, Floats
from tercet.data.dataset import Dataset
from tercet.ranking.queries import Queries


class UserVectors:
    """Each like since the fit stands for the mean vector of the users who had liked that item."""

    def __init__(self, data: Dataset, vectors: Floats) -> None:
        self.data, self.vectors = data, vectors

    @cached_property
    def _audiences(self) -> Floats:
        likes, audience = self.data.likes, self.data.popularity
        return np.asarray(likes.matrix(len(audience), 1 / audience[likes.items]).T @ self.vectors)

    def exist(self, queries: Queries) -> Bools:
        likes = queries.histories.likes
        return likes.where(self.data.popularity[likes.items] > 0).sizes > 0

    def of(self, queries: Queries) -> Floats:
        likes, fitted = queries.histories.likes, self.data.histories.take(queries.users).likes
        vectors = self.vectors[queries.users]
        if np.array_equal(likes.offsets, fitted.offsets) and np.array_equal(
            likes.items, fitted.items
        ):
            return vectors
        now, then = (side.rows.astype(np.int64) << 32 | side.items for side in (likes, fitted))
        new = likes.where(~np.isin(now, then) & (self.data.popularity[likes.items] > 0))
        added = new.matrix(len(self.data.items), np.ones_like(new.weights)) @ self._audiences
        counts = np.maximum(1, fitted.sizes + new.sizes)[:, None]
        return np.asarray((fitted.sizes[:, None] * vectors + added) / counts, np.float32)
