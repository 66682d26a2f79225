"""The nearest rows of a sparse matrix, in memory that grows with rows times neighbours."""

from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.sparse import vstack

from tercet.arrays import Floats, Ints, run_starts
from tercet.kernels import neighbours as kernels
from tercet.kernels.lanes import LANES, aligned_zeros
from tercet.kernels.products import arrays_of
from tercet.memory import require_memory
from tercet.progress import progress
from tercet.threads import parallel_map
from tercet.training.products import Sparse
from tercet.training.rows import mean_square, priority_by, room, row_means, row_sums, trimmed

Measure: TypeAlias = Literal[
    "cosine", "smoothed-cosine", "damped-cosine", "adjusted-cosine", "pearson", "euclidean"
]

_RULES = {
    ("pearson", True): kernels.CORATED_PEARSON,
    ("euclidean", True): kernels.CORATED_DISTANCE,
    ("pearson", False): kernels.CENTRED_PRODUCT,
    ("adjusted-cosine", False): kernels.CENTRED_PRODUCT,
    ("euclidean", False): kernels.DISTANCE,
}
_BLOCK_ENTRIES = 1 << 20
_BLOCKS_A_THREAD = 4


def top_neighbours(
    matrix: Sparse, k: int, similarity: Measure = "cosine", threads: int = 1, **options: Any
) -> Sparse:
    """Rows by rows: the similarity of each row to its k nearest. `options` are `Similarity`'s."""
    return Similarity(matrix, similarity, **options).neighbours(k, threads)


class Similarity:
    """One measure of how like the rows of `matrix` any row is. Several threads may use it.

    If `rated`, the values are ratings and an absent one is unknown: Pearson and Euclidean compare
    common entries only. Otherwise an absent value is 0, and every measure compares whole rows.
    The adjusted cosine removes the means of the columns, or of the rows if those are the `users`.
    `smoothing` adds that many typical entries to each row's length.
    `by_column` is the transpose, if the caller has it.
    """

    def __init__(
        self,
        matrix: Sparse,
        measure: Measure = "cosine",
        *,
        rated: bool = False,
        users: bool = False,
        damping: float = 0.0,
        smoothing: float = 0.0,
        shrinkage: float = 0.0,
        negative: bool = False,
        by_column: Sparse | None = None,
    ) -> None:
        self.matrix, self._rated, self._users = matrix, rated, users
        self._measure = (
            "pearson" if measure == "adjusted-cosine" and users and not rated else measure
        )
        self._damping = damping if measure == "damped-cosine" else 0.0
        self._smoothing = smoothing and smoothing * mean_square(matrix)
        self._shrinkage, self._floor = float(shrinkage), -np.inf if negative else 0.0
        self._rule = _RULES.get((measure, rated), kernels.PRODUCT)
        self._by_column = matrix.T.tocsr() if by_column is None else by_column
        self._sizes = np.diff(matrix.indptr)
        self._priority = priority_by(self._sizes)
        self._spare_scratch: list[tuple[Any, ...]] = []

        self._rows, self._terms = self._prepared(matrix)
        starts, rows, values = arrays_of(self._by_column)
        columns = np.repeat(np.arange(matrix.shape[1]), np.diff(starts)) if self._shifts else rows
        self._columns = starts, rows, self._shifted(values, matrix, rows, columns)

    def neighbours(self, k: int, threads: int = 1) -> Sparse:
        """The k nearest others of every row."""
        count = self.matrix.shape[0]
        pairs = min(count * k, int(np.square(np.diff(self._columns[0])).sum()), count**2)
        require_room_for(pairs, k)
        with progress("Finding neighbours", count) as advance:

            def find(block: slice) -> Sparse:
                rows = (self._rows[0][block.start :], *self._rows[1:])
                selves = np.arange(block.start, block.stop, dtype=np.int32)
                found = self._nearest(rows, self._terms[:, block].copy(), selves, k)
                advance(len(selves))
                return found

            return vstack(parallel_map(find, self.blocks(count, k, threads), threads), "csr")

    def nearest(self, queries: Sparse, selves: Ints, k: int | None = None) -> Sparse:
        """The k nearest rows to each query, or all, but for its own: a row number or -1."""
        if queries.shape != (len(selves), self.matrix.shape[1]):
            raise ValueError(f"Queries of shape {queries.shape} do not fit the matrix.")
        return self._nearest(*self._prepared(queries), selves, k or self.matrix.shape[0])

    def of_rows(self, rows: Ints, k: int | None = None) -> Sparse:
        return self.nearest(self.matrix[rows], rows, k)

    def blocks(self, count: int, k: int, threads: int) -> list[slice]:
        """Runs of `count` queries whose k neighbours each take little memory."""
        size = min(
            _BLOCK_ENTRIES // min(k, len(self._sizes)), count // (_BLOCKS_A_THREAD * threads)
        )
        size = max(1, size)
        return [slice(n, min(n + size, count)) for n in range(0, count, size)]

    def votes(self, rows: Ints, columns: Ints, centres: Floats, k: int, threads: int) -> Floats:
        """For each cell, the weighted mean of value − centre in the k nearest rows that have one.

        NaN where no similar row has.
        """
        order = np.argsort(rows, kind="stable")
        starts = run_starts(rows[order])
        distinct, pair_offsets = rows[order[starts]], np.append(starts, len(rows))
        columns, raters = columns[order].astype(np.int32), arrays_of(self._by_column)
        ordered, centres = np.full(len(rows), np.nan, np.float32), centres.astype(np.float32)
        with progress("Predicting", len(rows)) as advance:

            def vote(block: slice) -> None:
                similar, pairs = (
                    arrays_of(self.of_rows(distinct[block])),
                    pair_offsets[block.start :],
                )
                kernels.votes(similar, pairs, columns, raters, centres, k, self._priority, ordered)
                advance(int(pair_offsets[block.stop] - pairs[0]))

            parallel_map(vote, self.blocks(len(distinct), len(centres), threads), threads)
        result = np.empty_like(ordered)
        result[order] = ordered
        return result

    def _nearest(self, rows: Any, terms: Floats, selves: Ints, k: int) -> Sparse:
        count = self.matrix.shape[0]
        k = min(k, count)
        try:
            scratch, sums = self._spare_scratch.pop()
        except IndexError:  # the first call, or other threads hold them all
            keeps_sums = self._rule >= kernels.CORATED_PEARSON or self._shrinkage > 0
            sums = aligned_zeros(count, LANES) if keeps_sums else None
            scratch = (
                np.zeros(count, np.float32), aligned_zeros(3, LANES),
                np.arange(count, dtype=np.int32), np.empty(count + 1, np.int32),
                np.empty(count, np.float32), np.empty(count + 1, np.int32),
            )  # fmt: skip
        out = room(len(selves), len(selves) * k)
        kernels.nearest(
            rows, terms, selves.astype(np.int32), self._columns, self._terms, self._priority,
            self._rule, self._shrinkage, self._floor, k, scratch, sums, out,
        )  # fmt: skip
        self._spare_scratch.append((scratch, sums))
        return trimmed(out, count)

    @property
    def _shifts(self) -> bool:
        return self._rated and self._measure in ("adjusted-cosine", "pearson", "euclidean")

    def _shifted(self, values: Floats, owner: Sparse, rows: Ints, columns: Ints) -> Floats:
        """Entries of `owner`, in any order, less the means that the measure removes."""
        if not self._shifts:
            return values
        if self._measure != "adjusted-cosine":
            # A shift changes neither measure, and keeps float32 sums of squares small and exact.
            return values - self._middle
        shift = row_means(owner)[rows] if self._users else self._column_means[columns]
        centred = values - shift
        return np.where(np.abs(centred) > 1e-6 * np.abs(values), centred, 0).astype(np.float32)

    @cached_property
    def _middle(self) -> np.float32:
        sample = np.sort(self.matrix.data[:: 1 + self.matrix.nnz // 1000])
        return np.float32(sample[len(sample) // 2])

    @cached_property
    def _column_means(self) -> Floats:
        if self._rated:
            return row_means(self._by_column)
        return np.asarray(self._by_column.sum(axis=1, dtype=float) / self.matrix.shape[0])

    def _prepared(self, matrix: Sparse) -> tuple[Any, Floats]:
        """The rows as the kernel reads them, and their two offset factors and scale."""
        offsets, columns, values = arrays_of(matrix)
        sizes, width = np.diff(offsets), matrix.shape[1]
        rows = np.repeat(np.arange(len(sizes)), sizes) if self._shifts else columns
        values = self._shifted(values, matrix, rows, columns)
        terms = np.zeros((3, len(sizes)))
        squares = whole = row_sums(offsets, values * values)
        if not self._rated and self._measure == "pearson":
            terms[0] = terms[1] = row_sums(offsets, values) / np.sqrt(2 * width)
        elif not self._rated and self._measure == "adjusted-cosine":
            means = self._column_means
            terms[0], terms[1] = row_sums(offsets, values * means[columns]) - means @ means / 2, 1
        elif self._rule == kernels.DISTANCE:
            terms[0], terms[1] = squares / 2, 1
        squares = squares - 2 * terms[0] * terms[1]
        varies = squares > 1e-6 * whole
        terms[2, varies] = (squares[varies] + self._smoothing) ** -0.5
        if self._damping:
            terms[2] *= damping_factors(sizes, self._damping, self._sizes)
        return (offsets, columns, values), terms.astype(np.float32)


def require_room_for(pairs: int, k: int) -> None:
    size = 2 * 8 * pairs  # in blocks, and again when those are joined
    require_memory(size, f"Keeping {k:,} neighbours of each item", "Set fewer neighbours.")


def damping_factors(audiences: Ints, damping: float, among: Ints) -> Floats:
    """√(f^(−α)) for each share of users f, over that of the rarest `among`, so at most 1."""
    rarest = among[among > 0].min(initial=among.max(initial=1))
    return np.asarray((rarest / np.maximum(audiences, rarest)) ** (damping / 2), np.float32)
