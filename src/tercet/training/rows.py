"""Sums, means and the strongest entries of the rows of a sparse matrix."""

import numpy as np
from scipy.sparse import csr_array

from tercet.arrays import Floats, Ints
from tercet.kernels import selection
from tercet.kernels.products import arrays_of
from tercet.training.products import Sparse


def priority_by(sizes: Ints | Floats) -> Ints:
    """Ranks from 1 that settle ties between neighbours: the larger size wins."""
    ranks = np.empty(len(sizes), np.int32)
    ranks[np.argsort(-sizes, kind="stable")] = np.arange(len(sizes), 0, -1)
    return ranks


def strongest(matrix: Sparse, k: int, priority: Ints) -> Sparse:
    """Each row's k entries of largest magnitude."""
    out = room(matrix.shape[0], int(np.minimum(np.diff(matrix.indptr), k).sum()))
    selection.strongest(arrays_of(matrix), k, priority, np.empty(len(priority) + 1, np.int32), out)
    return trimmed(out, matrix.shape[1])


def row_means(matrix: Sparse, empty: float = 0.0) -> Floats:
    """The mean of each row's entries."""
    sizes = np.diff(matrix.indptr)
    return np.where(sizes > 0, row_sums(matrix.indptr, matrix.data) / np.maximum(sizes, 1), empty)


def row_sums(offsets: Ints, values: Floats) -> Floats:
    sums, filled = np.zeros(len(offsets) - 1), np.diff(offsets) > 0
    sums[filled] = np.add.reduceat(values, offsets[:-1][filled], dtype=float)
    return sums


def room(rows: int, entries: int) -> tuple[Ints, Ints, Floats]:
    """The arrays of a matrix for a kernel to fill, which `trimmed` then makes one."""
    return np.zeros(rows + 1, np.int64), np.empty(entries, np.int32), np.empty(entries, np.float32)


def trimmed(arrays: tuple[Ints, Ints, Floats], width: int) -> Sparse:
    offsets, ids, values = arrays
    shape, end = (len(offsets) - 1, width), offsets[-1]
    return csr_array((values[:end], ids[:end], offsets.astype(np.int32)), shape=shape)


def enlarged(square: Sparse, size: int) -> Sparse:
    """With empty rows and columns added. It shares the entries."""
    offsets = np.pad(square.indptr, (0, size - square.shape[0]), "edge")
    return csr_array((square.data, square.indices, offsets), (size, size))


def mean_square(matrix: Sparse) -> float:
    return float(np.square(matrix.data).mean(dtype=float)) if matrix.nnz else 1.0
