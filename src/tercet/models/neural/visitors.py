"""Vectors for people whom a network with one learned vector a user has not seen as they are now."""

import numpy as np
from scipy.sparse import csr_array

from tercet.arrays import Bools, Floats, Ints
from tercet.data.change import carried
from tercet.data.dataset import Dataset
from tercet.models.neural.bags import Bags
from tercet.ranking.queries import Queries


class UserVectors:
    """Each like since the fit stands for the mean vector of the users who had liked that item."""

    def __init__(self, data: Dataset, vectors: Floats) -> None:
        self.data, self.vectors = data, vectors

    def _audiences(self, items: Ints) -> Floats:
        likers = Bags(*self.data.likers)
        fans = likers.entries(items).looked_up(likers.members)
        shares = np.repeat(1 / fans.sizes.astype(np.float32), fans.sizes)
        means = csr_array((shares, fans.members, fans.offsets), (len(items), len(self.vectors)))
        return np.asarray(means @ self.vectors)

    def exist(self, queries: Queries) -> Bools:
        likes = queries.histories.likes
        return likes.where(self.data.popularity[likes.items] > 0).sizes > 0

    def of(self, queries: Queries) -> Floats:
        likes, fitted = queries.histories.likes, self.data.histories.take(queries.users).likes
        vectors = carried(self.vectors, queries.users)
        if np.array_equal(likes.keys, fitted.keys):
            return vectors
        new = likes.where(
            ~np.isin(likes.keys, fitted.keys) & (self.data.popularity[likes.items] > 0)
        )
        items, places = np.unique(new.items, return_inverse=True)
        added = np.zeros_like(vectors)
        np.add.at(added, new.rows, self._audiences(items)[places])
        counts = np.maximum(1, fitted.sizes + new.sizes)[:, None]
        return np.asarray((fitted.sizes[:, None] * vectors + added) / counts, np.float32)
