"""Item neighbours under a mix of collaborative and graph similarity, with no items² array.

An item's nearest under any mix either share a user with it or are among its nearest in the graph:
any other item is beaten by each of the latter. So only those pairs are ever compared.
"""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.sparse import csr_array, vstack

from tercet.arrays import Bools, Floats, offsets_of
from tercet.kernels.products import arrays_of, nearness_at
from tercet.progress import progress
from tercet.ranking.queries import Factors, Queries
from tercet.ranking.ranker import top_k
from tercet.threads import parallel_map
from tercet.training.embedding import squared_lengths
from tercet.training.neighbours import (
    Similarity,
    damping_factors,
    require_room_for,
)
from tercet.training.products import Sparse
from tercet.training.rows import priority_by, strongest


def nearest_points(vectors: Floats, placed: Bools, k: int, threads: int) -> Sparse:
    """Items by items: an entry for the k nearest others of each item that is `placed`."""
    items = np.flatnonzero(placed).astype(np.int32)
    require_room_for(len(items) * min(k, len(items)), k)
    targets = np.column_stack([vectors, -squared_lengths(vectors) / 2])

    def score(block: Queries) -> Factors:
        points = targets[block.histories.items]
        points[:, -1] = 1
        return Factors(points, targets)

    found = top_k(score, Queries.of_items(items), k, placed, threads).items
    sizes = np.zeros(len(placed), np.int64)
    sizes[items] = (found >= 0).sum(axis=1)
    entries = np.ones(sizes.sum(), np.float32), found[found >= 0], offsets_of(sizes)
    return csr_array(entries, shape=(len(placed), len(placed)))


@dataclass(frozen=True)
class Pairs:
    """The candidate neighbours of a run of items, with both similarities in one pattern."""

    rows: slice
    cosines: Sparse
    nearness: Floats


class Mixer:
    """`matrix` is items by users. `nearest` is from `nearest_points`, and marks who is placed."""

    def __init__(
        self, matrix: Sparse, smoothing: float, vectors: Floats, nearest: Sparse, k: int,
        threads: int,
    ) -> None:  # fmt: skip
        self._cosine = Similarity(matrix, smoothing=smoothing)
        self._audiences = np.diff(matrix.indptr)
        self._vectors, self._nearest, self._k, self._threads = vectors, nearest, k, threads
        self._placed = np.diff(nearest.indptr) > 0
        self._priority = priority_by(self._audiences)
        self._damping_factors = cache(
            partial(damping_factors, self._audiences, among=self._audiences)
        )

    def neighbours(self, weight: float, damping: float) -> Sparse:
        """Each item's k nearest under weight·damped cosine + (1 − weight)·nearness."""
        count = len(self._audiences)
        with progress("Finding neighbours", count) as advance:

            def find(rows: slice) -> Sparse:
                advance(rows.stop - rows.start)
                return self._strongest(self._pairs(rows, count), weight, damping)

            blocks = self._cosine.blocks(count, count, self._threads)
            return vstack(parallel_map(find, blocks, self._threads), "csr")

    def shortlists(self, most: int) -> list[Pairs]:
        """Candidates to try many mixes on, with at most `most` collaborative ones for an item."""
        blocks = self._cosine.blocks(len(self._audiences), most, self._threads)
        return parallel_map(lambda rows: self._pairs(rows, most), blocks, self._threads)

    def neighbours_among(self, shortlists: list[Pairs], weight: float, damping: float) -> Sparse:
        def find(pairs: Pairs) -> Sparse:
            return self._strongest(pairs, weight, damping)

        return vstack(parallel_map(find, shortlists, self._threads), "csr")

    def _pairs(self, rows: slice, most: int) -> Pairs:
        shared = self._cosine.of_rows(np.arange(rows.start, rows.stop), most)
        # The sum has both patterns, and the term is far too small to change a cosine.
        cosines = shared + self._nearest[rows] * np.float32(1e-30)
        offsets, others, _ = arrays_of(cosines)
        nearness = np.zeros(len(others), np.float32)
        if self._nearest.nnz:
            nearness_at(offsets, others, self._vectors[rows], self._vectors, nearness)
            nearness *= np.repeat(self._placed[rows], np.diff(offsets)) & self._placed[others]
        cosines.data[cosines.data < 1e-29] = 0
        return Pairs(rows, cosines, nearness)

    def _strongest(self, pairs: Pairs, weight: float, damping: float) -> Sparse:
        cosines = pairs.cosines
        mixed = cosines.data * np.float32(weight)
        if damping:
            factors = self._damping_factors(damping)
            mixed *= np.repeat(factors[pairs.rows], np.diff(cosines.indptr))
            mixed *= factors[cosines.indices]
        mixed += pairs.nearness * np.float32(1 - weight)
        matrix = csr_array((mixed, cosines.indices, cosines.indptr), cosines.shape)
        return strongest(matrix, self._k, self._priority)
