"""Products of sparse matrices, each given as its (offsets, indices, values) by row."""

from typing import Any

import numpy as np

from tercet.kernels.jit import device, kernel
from tercet.kernels.lanes import LANES, prefetch, start_of

_TILE = 32


def arrays_of(matrix: Any) -> tuple[Any, Any, Any]:
    """A CSR matrix in the types that kernels take, so that each compiles once."""
    return (
        np.ascontiguousarray(matrix.indptr, np.int64),
        np.ascontiguousarray(matrix.indices, np.int32),
        np.ascontiguousarray(matrix.data, np.float32),
    )


@device
def fetch_row(matrix: Any, number: int) -> None:
    """Start a sparse row on its way from memory. Past a few lines, the CPU follows by itself."""
    offsets, indices, values = matrix
    start = offsets[number]
    for cell in range(start, min(offsets[number + 1], start + 4 * LANES) + LANES - 1, LANES):
        prefetch(start_of(indices), cell)
        prefetch(start_of(values), cell)


@kernel
def add_sparse_product(offsets: Any, indices: Any, values: Any, right: Any, out: Any) -> None:
    """out += left @ right, where `right` is sparse too."""
    right_offsets, right_indices, right_values = right
    for n in range(len(out)):
        for entry in range(offsets[n], offsets[n + 1]):
            inner, value = indices[entry], values[entry]
            # Unsigned, which spares each access the test for a negative index.
            for other in range(
                np.uint64(right_offsets[inner]), np.uint64(right_offsets[inner + 1])
            ):
                out[n, np.uint32(right_indices[other])] += value * right_values[other]


@kernel
def add_dense_product(offsets: Any, indices: Any, values: Any, table: Any, out: Any) -> None:
    """out += left @ table."""
    for n in range(len(out)):
        entry, stop = offsets[n], offsets[n + 1]
        while entry + 4 <= stop:  # four rows at once keep four streams from memory busy
            a, b, c, d = indices[entry], indices[entry + 1], indices[entry + 2], indices[entry + 3]
            p, q, r, s = values[entry], values[entry + 1], values[entry + 2], values[entry + 3]
            for i in range(out.shape[1]):
                out[n, i] += p * table[a, i] + q * table[b, i] + r * table[c, i] + s * table[d, i]
            entry += 4
        for last in range(entry, stop):
            a, p = indices[last], values[last]
            for i in range(out.shape[1]):
                out[n, i] += p * table[a, i]


@kernel
def mirror(square: Any, first: int, stop: int) -> None:
    """In some rows, fill the part below the diagonal from the part above it."""
    for top in range(first, stop, _TILE):
        bottom = min(top + _TILE, stop)
        for left in range(0, bottom, _TILE):
            for i in range(top, bottom):
                for j in range(left, min(left + _TILE, i)):
                    square[i, j] = square[j, i]


@kernel
def nearness_at(offsets: Any, indices: Any, left: Any, right: Any, out: Any) -> None:
    """1 / (1 + ‖a − b‖) between row a of `left` and row b of `right`, at each sparse cell."""
    for n in range(len(left)):
        for entry in range(offsets[n], offsets[n + 1]):
            other, square = indices[entry], np.float32(0)
            for i in range(left.shape[1]):
                gap = left[n, i] - right[other, i]
                square += gap * gap
            out[entry] = np.float32(1) / (np.float32(1) + np.sqrt(square))
