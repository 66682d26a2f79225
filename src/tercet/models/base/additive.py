"""What models share whose score is a sum over a history."""

from abc import abstractmethod
from functools import cached_property
from typing import ClassVar

import numpy as np

from tercet.arrays import Bools, Floats, Ints
from tercet.data.dataset import Dataset
from tercet.data.histories import Histories
from tercet.kernels.products import arrays_of
from tercet.kernels.sums import best_sums
from tercet.models.base.model import Model
from tercet.ranking.parts import Part
from tercet.ranking.queries import Queries, Scores
from tercet.ranking.ranker import Lists
from tercet.ranking.shortcuts import Shortcut
from tercet.training.products import Sparse, product

_TIE_BREAK = 1e-6
_FEWEST_SCORES_TO_SEARCH = 1 << 25  # fewer take less time than loading the kernel
_SAMPLED_USERS = 100
_COST_OF_AN_ENTRY = 1.5  # what the search adds for each term, in items of a whole row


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
    """The scores are a term for each item, plus the product of two `factors`."""

    prior_: Floats | None = None
    """Each item's score before any like, where popularity does more than break ties."""

    @abstractmethod
    def factors(self, queries: Queries) -> tuple[Sparse, Sparse | Floats]:
        """Queries by something, such as their liked items or neighbours, and that by items."""

    @cached_property
    def _ties(self) -> Floats:
        return tie_breaks(self.data)

    @cached_property
    def _start(self) -> Floats:
        return self._ties if self.prior_ is None else self.prior_

    @cached_property
    def _by_start(self) -> Ints:
        return np.argsort(-self._start, kind="stable")

    def score_queries(self, queries: Queries) -> Scores:
        return summed(*self.factors(queries), self._start)

    def shortcut(self, users: Ints, k: int, allowed: Bools) -> Shortcut | None:
        """The search is exact, and holds no more than k items a list."""
        if len(users) * len(allowed) < _FEWEST_SCORES_TO_SEARCH:
            return None
        sample = Queries.of_users(self.data, users[:: -(-len(users) // _SAMPLED_USERS)])
        rows, weights = self.factors(sample)
        if isinstance(weights, np.ndarray):
            return None
        entries = np.diff(weights.indptr)[rows.indices].sum() / len(sample)
        if _COST_OF_AN_ENTRY * entries >= len(allowed):
            return None
        return Shortcut(k, allowed, {}, efforts=(k,))

    def search(self, queries: Queries, k: int, allowed: Bools, shortcut: Shortcut) -> Lists:
        rows, weights = self.factors(queries)
        lists, seen = Lists.empty(len(queries), k), queries.histories
        best_sums(
            arrays_of(rows), arrays_of(weights), self._start, self._by_start,
            (allowed, seen.offsets, seen.items), lists.scores, lists.items,
        )  # fmt: skip
        return lists.sorted()


class ItemWeights(Additive):
    """An item's score is the sum of the weights that lead to it from each liked item."""

    signal: ClassVar[str] = "liked together"

    weights_: Sparse | Floats
    """Items by items."""

    def factors(self, queries: Queries) -> tuple[Sparse, Sparse | Floats]:
        return queries.histories.likes.matrix(len(self.data.items)), self.weights_

    def score_parts(self, query: Queries, items: Ints) -> list[list[Part]]:
        likes = query.histories.likes
        weights = self.weights_[np.ix_(likes.items, items)]
        terms = weights if isinstance(weights, np.ndarray) else weights.toarray()
        return history_parts(terms * likes.weights[:, None], likes, self.signal, self._start[items])
