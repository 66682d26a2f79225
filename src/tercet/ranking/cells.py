"""An approximate index: items grouped by k-means, so that a query searches only its best groups."""

import warnings
from dataclasses import dataclass

import numpy as np

from tercet.arrays import Bools, Floats, Ints, offsets_of, spans
from tercet.data.histories import Histories
from tercet.kernels.cells import scan_cells
from tercet.kernels.lanes import LANES, aligned_zeros
from tercet.ranking.ranker import Lists, refuse_nan
from tercet.stored import stored
from tercet.threads import blas_threads, parallel_map

_SAMPLED_FOR_A_CELL = 40
_MOST_CELLS = 4096
_ROWS_A_BLOCK = 2048


@stored("tiles")
@dataclass(frozen=True, eq=False)
class Tiles:
    """Vectors in the layout that `scan_cells` reads, with each cell padded to whole tiles."""

    table: Floats
    members: Ints
    first_tiles: Ints

    @classmethod
    def of(cls, vectors: Floats, items: Ints, cells: Ints) -> "Tiles":
        """The `vectors` of `items`, each in its cell."""
        sizes = np.bincount(cells)
        first_tiles = offsets_of(-(-sizes // LANES))
        members = np.full(first_tiles[-1] * LANES, -1, np.int32)
        members[spans(first_tiles[:-1] * LANES, sizes)] = items[np.argsort(cells, kind="stable")]
        members = members.reshape(-1, LANES)
        table = aligned_zeros(len(members), vectors.shape[1] * LANES)
        table.reshape(len(members), -1, LANES)[:] = vectors[members].transpose(0, 2, 1)
        return cls(table, members, first_tiles)

    def best(self, queries: Floats, visits: Ints, k: int, allowed: Bools, seen: Histories) -> Lists:
        """Each query's best items in the cells of its row of `visits`, whose first is the best."""
        heaps = Lists.empty(len(queries), k)
        # After its best cell, a heap turns most other items away at a glance.
        for cells in visits[:, :1], visits[:, 1:]:
            order = np.argsort(cells.astype(np.uint16), axis=None, kind="stable")
            sizes = np.bincount(cells.ravel(), minlength=len(self.first_tiles) - 1)
            scan_cells(
                queries, self.table, self.members, self.first_tiles, offsets_of(sizes),
                order // max(1, cells.shape[1]), (allowed, seen.offsets, seen.items),
                heaps.scores, heaps.items,
            )  # fmt: skip
        return heaps.sorted()


@stored("cells")
@dataclass(frozen=True, eq=False)
class Cells:
    items: Tiles
    centres: Tiles
    """One cell, whose members are the cells of `items`."""

    @classmethod
    def of(cls, vectors: Floats, items: Ints, asked: Floats, threads: int) -> "Cells":
        """Group some `items` by how alike their products are with queries like those `asked`."""
        from scipy.cluster.vq import kmeans2, vq

        generator = np.random.default_rng(0)
        _, strengths, directions = np.linalg.svd(asked, full_matrices=False)
        points = vectors[items] @ (directions.T * strengths / max(strengths[0], 1e-20))
        count = min(_MOST_CELLS, len(items), int(2 * len(items) ** 0.5))
        sample = generator.permutation(len(items))[: count * _SAMPLED_FOR_A_CELL]
        # It warns of empty cells, which are dropped.
        with blas_threads(threads), warnings.catch_warnings(action="ignore"):
            means, _ = kmeans2(points[sample], points[sample[:count]], 6, minit="matrix")
        blocks = np.split(points, range(_ROWS_A_BLOCK, len(points), _ROWS_A_BLOCK))
        nearest = parallel_map(lambda block: vq(block, means)[0], blocks, threads)
        _, cells, sizes = np.unique(np.hstack(nearest), return_inverse=True, return_counts=True)
        grouped = vectors[items[np.argsort(cells, kind="stable")]]
        centres = np.add.reduceat(grouped, offsets_of(sizes)[:-1]) / sizes[:, None]
        numbers = np.arange(len(sizes))
        return cls(Tiles.of(vectors, items, cells), Tiles.of(centres, numbers, numbers * 0))

    def __len__(self) -> int:
        return len(self.items.first_tiles) - 1

    def best(self, queries: Floats, k: int, probes: int, allowed: Bools, seen: Histories) -> Lists:
        """Each query's best `allowed` items outside `seen`, among those of its best cells."""
        queries = np.ascontiguousarray(queries, np.float32)
        refuse_nan(not np.isfinite(queries).all())
        visits = self.centres.best(
            queries, np.zeros((len(queries), 1), int), min(probes, len(self)),
            np.ones(len(self), bool), Histories.empty(len(queries)),
        )  # fmt: skip
        return self.items.best(queries, visits.items, k, allowed, seen)
