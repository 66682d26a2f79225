"""The kinds of signal. Each gives items a raw score, for a block of queries."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from tercet.arrays import Bools, Floats, Ints, offsets_of, spans
from tercet.kernels import shortlists
from tercet.kernels.blending import add_to_columns, few_products, sparse_product
from tercet.kernels.products import add_dense_product, add_sparse_product, arrays_of
from tercet.models.fusion.views import Views
from tercet.stored import stored
from tercet.training.products import Sparse

_FEW_QUERIES = 16
_PEAK_IN_DEVIATIONS = 4
_HOLDERS_FOR_EACH_NOMINEE = 10  # a fact that more items hold says too little to nominate by


@dataclass(frozen=True, eq=False)
class Signal(ABC):
    name: str
    """What reasons call it."""
    view: str
    """The rows or the vectors that it reads from `Views`."""
    prior: float
    """Its weight where validation rows say nothing."""
    serves_new: bool
    """Whether it knows an item without the item's own likes."""

    @abstractmethod
    def fill(self, views: Views, out: Floats) -> None:
        """Write every item's raw score into `out`, which holds zeros."""

    @abstractmethod
    def fill_at(self, views: Views, items: Ints, out: Floats) -> None:
        """The same for only each query's row of `items`."""

    @abstractmethod
    def moments(self) -> Floats:
        """The table that `summary` needs."""

    @abstractmethod
    def summary(self, views: Views, moments: Floats) -> Floats:
        """About each query's mean score, deviation and peak, found without scoring any item."""


@dataclass(frozen=True, eq=False)
class Summed(Signal):
    """A sum over the history. Its moments are each item's mean, mean square and squared peak."""

    @abstractmethod
    def strengths(self, history: Ints, items: Ints) -> Floats:
        """What each history item adds to each of the sorted `items`."""

    @abstractmethod
    def _nominate(self, views: Views, barred: Any, work: Any, out: Ints) -> None: ...

    def best(self, views: Views, k: int, allowed: Bools) -> Ints:
        """About the `k` unseen items that it scores highest, in any order."""
        seen = views.histories
        items = np.full((len(seen), k), -1, np.int32)
        work = _falling(len(allowed)), np.empty(len(allowed) + 1, np.int32), np.empty(k, np.int32)
        self._nominate(views, (allowed, seen.offsets, seen.items), work, items)
        return items

    def summary(self, views: Views, moments: Floats) -> Floats:
        offsets, items, weights = views.rows(self.view)
        plain, squared = np.zeros((2, len(offsets) - 1, 3), np.float32)
        add_dense_product(offsets, items, weights, moments, plain)
        add_dense_product(offsets, items, weights * weights, moments, squared)
        return np.vstack([plain[:, 0], np.sqrt(squared[:, 1:].T)])


@lru_cache(1)
def _falling(count: int) -> Ints:
    """Priorities that give a tie to the lower item number, as lists do."""
    return np.arange(count, 0, -1, dtype=np.int32)


def _moments(sums: Floats, squares: Floats, peaks: Floats) -> Floats:
    return np.column_stack([sums / len(sums), squares / len(sums), peaks**2]).astype(np.float32)


def _cells(arrays: Any, rows: Ints, columns: Ints) -> Floats:
    """Some rows and sorted columns of a sparse matrix, dense. SciPy's indexing is far slower."""
    offsets, indices, values = arrays
    cells = np.zeros((len(rows), len(columns)), np.float32)
    if cells.size:
        sizes = offsets[rows + 1] - offsets[rows]
        entries, owners = spans(offsets[rows], sizes), np.repeat(np.arange(len(rows)), sizes)
        found = np.flatnonzero(np.isin(indices[entries], columns, kind="table"))
        entries = entries[found]
        cells[owners[found], np.searchsorted(columns, indices[entries])] = values[entries]
    return cells


@stored("auto.links")
@dataclass(frozen=True, eq=False)
class Links(Summed):
    """A sum of sparse item-to-item strengths."""

    matrix: Sparse

    @cached_property
    def _arrays(self) -> Any:
        return arrays_of(self.matrix)

    def fill(self, views: Views, out: Floats) -> None:
        add_sparse_product(*views.rows(self.view), self._arrays, out)

    def fill_at(self, views: Views, items: Ints, out: Floats) -> None:
        shortlists.sparse_at(views.rows(self.view), self._arrays, self.matrix.shape[1], items, out)

    def _nominate(self, views: Views, barred: Any, work: Any, out: Ints) -> None:
        rows, longest = views.rows(self.view), self.matrix.shape[1]
        shortlists.best_of_sparse(rows, self._arrays, longest, barred, work, out)

    def moments(self) -> Floats:
        offsets, _, values = self._arrays
        filled = np.diff(offsets) > 0
        columns = np.zeros((3, len(filled)), np.float32)
        for column, join, power in zip(
            columns, (np.add, np.add, np.maximum), (1, 2, 1), strict=True
        ):
            column[filled] = join.reduceat(values**power, offsets[:-1][filled])
        return _moments(*columns)

    def strengths(self, history: Ints, items: Ints) -> Floats:
        return _cells(self._arrays, history, items)


@stored("auto.regression")
@dataclass(frozen=True, eq=False)
class Regression(Summed):
    """A sum of dense item-to-item weights, among the most liked items only."""

    members: Ints
    places: Ints
    """Each item's place among the members, or -1."""
    weights: Floats

    def _rows(self, views: Views) -> tuple[Any, Any, Any]:
        offsets, items, weights = views.rows(self.view)
        places = self.places[items]
        inside = places >= 0
        return offsets_of(inside)[offsets], places[inside], weights[inside]

    def fill(self, views: Views, out: Floats) -> None:
        sums = np.zeros((len(out), len(self.members)), np.float32)
        add_dense_product(*self._rows(views), self.weights, sums)
        add_to_columns(sums, self.members, out)

    def fill_at(self, views: Views, items: Ints, out: Floats) -> None:
        if len((rows := self._rows(views))[1]):
            shortlists.dense_at(rows, self.weights, self.places[items], out)

    def _nominate(self, views: Views, barred: Any, work: Any, out: Ints) -> None:
        table = self.weights, self.members.astype(np.int32), self.places
        shortlists.best_of_dense(self._rows(views), *table, barred, work, out)

    def moments(self) -> Floats:
        table, columns = self.weights, np.zeros((3, len(self.places)), np.float32)
        columns[:, self.members] = table.sum(1), np.einsum("ij,ij->i", table, table), table.max(1)
        return _moments(*columns)

    def strengths(self, history: Ints, items: Ints) -> Floats:
        rows, columns = self.places[history, None], self.places[items]
        return np.asarray(self.weights[rows, columns] * ((rows >= 0) & (columns >= 0)))


@stored("auto.shared")
@dataclass(frozen=True, eq=False)
class Shared(Summed):
    """A sum over the features that an item shares with the history."""

    given: Sparse
    """Items by features, weighted for an item in the history."""
    scored: Sparse
    """The same, weighted for the item that is scored."""

    @cached_property
    def _arrays(self) -> tuple[Any, Any]:
        return arrays_of(self.given), arrays_of(self.scored)

    @cached_property
    def _holders(self) -> Any:
        return arrays_of(self.scored.T.tocsr())

    def _features(self, views: Views) -> tuple[Any, Any, Any]:
        """Queries by the features of their histories."""
        return views.kept((self.view, id(self.given)), lambda: self._sum_features(views))

    def _sum_features(self, views: Views) -> tuple[Any, Any, Any]:
        rows, given = views.rows(self.view), self._arrays[0]
        room = (given[0][rows[1] + 1] - given[0][rows[1]]).sum() + 1
        out = np.zeros_like(rows[0]), np.empty(room, np.int32), np.empty(room, np.float32)
        sparse_product(rows, given, np.zeros(self.given.shape[1], np.float32), out)
        return out

    def fill(self, views: Views, out: Floats) -> None:
        add_sparse_product(*self._features(views), self._holders, out)

    def fill_at(self, views: Views, items: Ints, out: Floats) -> None:
        scored, width = self._arrays[1], self.scored.shape[1]
        shortlists.overlaps_at(self._features(views), scored, width, items, out)

    def _nominate(self, views: Views, barred: Any, work: Any, out: Ints) -> None:
        rows, longest = self._features(views), _HOLDERS_FOR_EACH_NOMINEE * out.shape[1]
        shortlists.best_of_sparse(rows, self._holders, longest, barred, work, out)

    def moments(self) -> Floats:
        given, scored = self.given, self.scored
        squares = given.power(2) @ scored.power(2).sum(axis=0)
        return _moments(given @ scored.sum(axis=0), squares, given.multiply(scored).sum(axis=1))

    def strengths(self, history: Ints, items: Ints) -> Floats:
        given, scored = self._arrays
        offsets, features, _ = scored
        own = np.unique(features[spans(offsets[items], offsets[items + 1] - offsets[items])])
        return _cells(given, history, own) @ _cells(scored, items, own).T


@stored("auto.match")
@dataclass(frozen=True, eq=False)
class Match(Signal):
    """The product of the query's vector with each item's. Moments: their mean and covariance."""

    items: Floats
    basis: Floats | None = None
    """What takes a query's vector into the items' space, where that is smaller."""

    def vectors(self, views: Views) -> Floats:
        vectors = views.vectors(self.view)
        return vectors if self.basis is None else vectors @ self.basis

    def fill(self, views: Views, out: Floats) -> None:
        vectors = self.vectors(views)
        if 1 < len(vectors) <= _FEW_QUERIES:  # as when a server scores what is waiting
            few_products(vectors, self.items, out)
        else:
            np.matmul(vectors, self.items.T, out=out)

    def fill_at(self, views: Views, items: Ints, out: Floats) -> None:
        shortlists.products_at(self.vectors(views), self.items, items, out)

    def moments(self) -> Floats:
        mean = self.items.mean(axis=0, dtype=float).astype(np.float32)
        centred = self.items - mean
        return np.vstack([mean, centred.T @ centred / len(centred)])

    def summary(self, views: Views, moments: Floats) -> Floats:
        vectors = self.vectors(views)
        products = vectors @ moments.T
        deviations = np.sqrt(np.einsum("nd,nd->n", products[:, 1:], vectors).clip(0))
        return np.array([products[:, 0], deviations, _PEAK_IN_DEVIATIONS * deviations])
