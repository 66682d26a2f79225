"""What models share whose score is a sum over a history."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from tercet.arrays import Floats, Ints
from tercet.data.dataset import Dataset
from tercet.data.histories import Histories
from tercet.models.base.model import Model
from tercet.ranking.parts import Part
from tercet.ranking.queries import Queries, Scores
from tercet.training.products import Sparse, product

_TIE_BREAK = 1e-6


def tie_breaks(data: Dataset) -> Floats:
    """A term for each item, too small to matter unless scores tie. Then the popular one wins."""
    return data.popularity * np.float32(_TIE_BREAK / max(1, data.popularity.max()))


def summed(rows: Sparse, weights: Sparse | Floats, ties: Floats) -> Floats:
    """`rows @ weights`, with ties broken."""
    return product(rows, weights, out=np.tile(ties, (rows.shape[0], 1)))


def history_parts(terms: Floats, likes: Histories, signal: str, ties: Floats) -> list[list[Part]]:
    """The parts of each scored item, from `terms`: liked items by scored items."""
    return [
        [Part(float(column[n]), signal, int(likes.items[n])) for n in np.flatnonzero(column)]
        + ([Part(float(tie), "popularity")] if tie else [])
        for column, tie in zip(terms.T, ties, strict=True)
    ]


class Additive(Model):
    @cached_property
    def _ties(self) -> Floats:
        return tie_breaks(self.data)


class ItemWeights(Additive):
    """An item's score is the sum of the weights that lead to it from each liked item."""

    signal: ClassVar[str] = "liked together"

    weights_: Sparse | Floats
    """Items by items."""
    prior_: Floats | None = None
    """Each item's score before any like, where popularity does more than break ties."""

    @cached_property
    def _start(self) -> Floats:
        return self._ties if self.prior_ is None else self.prior_

    def score_queries(self, queries: Queries) -> Scores:
        likes = queries.histories.likes.matrix(len(self.data.items))
        return summed(likes, self.weights_, self._start)

    def score_parts(self, query: Queries, items: Ints) -> list[list[Part]]:
        likes = query.histories.likes
        weights = self.weights_[np.ix_(likes.items, items)]
        terms = weights if isinstance(weights, np.ndarray) else weights.toarray()
        return history_parts(terms * likes.weights[:, None], likes, self.signal, self._start[items])
