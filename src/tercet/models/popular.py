"""The most liked items, the same for everyone."""

from functools import cached_property

import numpy as np

from tercet.arrays import Floats, Ints
from tercet.data.dataset import Dataset
from tercet.data.histories import Histories
from tercet.models.base.additive import Additive
from tercet.ranking.parts import Part
from tercet.ranking.queries import Factors, Queries, Scores
from tercet.training.products import Sparse


class Popular(Additive):
    """An item's score is the number of users who like it."""

    name = "popular"

    def learn(self, data: Dataset) -> None:
        """The dataset counts the likes."""

    @cached_property
    def _start(self) -> Floats:
        return self.data.popularity

    def factors(self, queries: Queries) -> tuple[Sparse, Sparse]:
        """A history adds nothing."""
        return Histories.empty(len(queries)).matrix(1), Histories.empty(1).matrix(len(self._start))

    def score_queries(self, queries: Queries) -> Scores:
        return self.score_similar(queries.users)

    def score_similar(self, items: Ints) -> Scores:
        return Factors(np.ones((len(items), 1), np.float32), self.data.popularity[:, None])

    def score_parts(self, query: Queries, items: Ints) -> list[list[Part]]:
        return [[Part(float(likes), "popularity")] for likes in self.data.popularity[items]]
