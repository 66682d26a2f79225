"""User-based collaborative filtering (Resnick et al., 1994)."""

from functools import cached_property

import numpy as np
from scipy.sparse import vstack

from tercet.arrays import Ints
from tercet.data.dataset import Dataset
from tercet.models.base.additive import history_parts
from tercet.models.base.neighbourhood import Neighbourhood
from tercet.models.base.ratings import rated_rows
from tercet.ranking.parts import Part
from tercet.ranking.queries import Queries
from tercet.training.neighbours import Similarity
from tercet.training.products import Sparse


class UserKNN(Neighbourhood):
    """Each of the nearest users adds their similarity to the scores of the items that they like."""

    name = "user-knn"
    compares_users = True

    def learn(self, data: Dataset) -> None:
        """Neighbours are found when asked for, so they are never stale and never stored."""

    @cached_property
    def _of_likers(self) -> Similarity:
        return self._similarity(users=True, rated=False)

    def _neighbours(self, queries: Queries) -> Sparse:
        """Queries by users. A history that has no ratings is compared with the users' likes."""
        histories, k = queries.histories, self.settings.neighbours
        rated = rated_rows(histories) & self._rated
        found = []
        if len(with_ratings := np.flatnonzero(rated)):
            ratings = self._ratings.matrix(histories.take(with_ratings))
            found.append(self._of_users.nearest(ratings, queries.users[with_ratings], k))
        if len(without := np.flatnonzero(~rated)):
            likes = histories.take(without).likes.matrix(len(self.data.items))
            found.append(self._of_likers.nearest(likes, queries.users[without], k))
        if len(found) == 1:
            return found[0]
        return vstack(found, "csr")[np.argsort(np.append(with_ratings, without))]

    def factors(self, queries: Queries) -> tuple[Sparse, Sparse]:
        return self._neighbours(queries), self._likes

    def score_parts(self, query: Queries, items: Ints) -> list[list[Part]]:
        """A neighbour's vote is shared among the likes that they have in common with the query."""
        likes, neighbours = query.histories.likes, self._neighbours(query)
        theirs = self._likes[neighbours.indices]
        votes = theirs[:, items].toarray() * neighbours.data[:, None]
        shared = theirs[:, likes.items].toarray() > 0
        counts = shared.sum(axis=1)
        terms = (shared / np.maximum(counts, 1)[:, None]).T @ votes
        parts = history_parts(terms, likes, "liked together", self._ties[items])
        for own, rest in zip(parts, votes[counts == 0].sum(axis=0), strict=True):
            if rest:
                own.append(Part(float(rest), "liked by people who rate alike"))
        return parts
