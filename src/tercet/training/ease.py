"""EASE (Steck, 2019), on arrays: each item's column regressed on all the others.

With P = (XᵀX + λI)⁻¹, the weight from item i to item j is −P[i, j] / P[j, j], and 0 if i = j.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from tercet.arrays import Floats
from tercet.errors import TercetError
from tercet.kernels.products import mirror
from tercet.memory import require_memory
from tercet.progress import log
from tercet.threads import blas_threads, parallel_map
from tercet.training.products import Sparse, noise_level, product
from tercet.training.rows import mean_square

_ROWS_A_BLOCK = 256
_SLOW_FROM = 6000  # the size whose inverse takes seconds
_LARGEST_INVERSE = 60_000  # time is cubic, and this takes about half an hour on two cores
_ADVICE = "Use als or item-knn, whose cost does not grow with the square of the items."


def fit_ease(matrix: Sparse, regularization: float, threads: int = 1) -> Floats:
    """Items by items, float32: `product(histories, weights)` scores."""
    return into_weights(precision(matrix, regularization, threads))[0]


def into_weights(inverse: Floats) -> tuple[Floats, Floats]:
    """P turned into the weights in place, and its diagonal, which `changed_precision` needs."""
    diagonal = inverse.diagonal().copy()
    inverse *= -1 / diagonal
    np.fill_diagonal(inverse, 0)
    return inverse, diagonal


def changed_precision(
    weights: Floats, diagonal: Floats, regularization: float, removed: Sparse, added: Sparse
) -> Floats:
    """P for a matrix that has lost and gained a few rows, and perhaps gained items. It is exact."""
    known, count = len(diagonal), added.shape[1]
    _require_room(4 * count**2, count)
    inverse = np.zeros((count, count), np.float32)
    np.multiply(weights, -diagonal, out=inverse[:known, :known])
    np.fill_diagonal(inverse, np.append(diagonal, np.full(count - known, 1 / regularization)))
    rows = vstack([added, removed], "csr")
    if rows.nnz:  # Woodbury, for XᵀX + Rᵀ diag(signs) R
        signs = np.repeat([1.0, -1.0], [added.shape[0], removed.shape[0]])
        spread = product(rows, inverse)
        solved = np.linalg.solve(np.diag(signs) + product(rows, spread.T), spread)
        solved = solved.astype(np.float32)
        for first in range(0, count, _ROWS_A_BLOCK):  # so that no second square is needed
            inverse[first : first + _ROWS_A_BLOCK] -= (
                spread[:, first : first + _ROWS_A_BLOCK].T @ solved
            )
    return inverse


def _require_room(size: int, items: int) -> None:
    require_memory(size, f"EASE on {items:,} items", _ADVICE)


def usual_regularization(matrix: Sparse) -> float:
    """A λ that is near the best on sparse and on dense data, without the cost of trying some."""
    return 100 * mean_square(matrix) + 1.3 * noise_level(matrix) ** 2


def ease_bytes(matrix: Sparse) -> int:
    """The memory that a fit takes at its peak."""
    items, rows = matrix.shape[1], int((np.diff(matrix.indptr) > 1).sum())
    return 4 * (items**2 + (rows**2 if _rows_are_quicker(rows, items) else 0))


def _rows_are_quicker(rows: int, items: int) -> bool:
    return rows < 0.8 * items


def precision(matrix: Sparse, regularization: float | Floats, threads: int = 1) -> Floats:
    """P, through an inverse the size of the items or of the rows, whichever is smaller.

    λ is one number, or one for each item.
    """
    count = matrix.shape[1]
    _require_room(ease_bytes(matrix), count)
    matrix = csr_array(matrix, dtype=np.float32)
    # A row with one entry adds only to the diagonal, as λ does.
    linking = np.diff(matrix.indptr) > 1
    lone, rows = matrix[~linking], matrix[linking]
    diagonal = regularization + np.bincount(lone.indices, lone.data**2, count)
    if min(rows.shape) > _LARGEST_INVERSE:
        raise TercetError(
            f"EASE on {count:,} items and {rows.shape[0]:,} users would take too long: one of the "
            f"two must be at most {_LARGEST_INVERSE:,}. {_ADVICE}"
        )
    if not _rows_are_quicker(*rows.shape):
        return _inverse(product(rows.T.tocsr(), rows, threads), diagonal, threads)

    # Woodbury: P = D⁻¹ − Sᵀ (I + S Xᵀ)⁻¹ S, with S = X D⁻¹.
    scaled = (rows @ diags_array(1 / diagonal)).T.tocsr().astype(np.float32)
    inner = _inverse(product(rows, scaled, threads), 1.0, threads)
    result, negated = np.zeros((count, count), np.float32), -scaled

    def fill(first: int) -> None:
        last = first + _ROWS_A_BLOCK
        halfway = product(negated[first:last], inner)
        result[first:last, first:] = product(scaled[first:], halfway.T).T

    parallel_map(fill, range(0, count, _ROWS_A_BLOCK), threads)
    result.flat[:: count + 1] += 1 / diagonal
    if not (result.diagonal() > 0).all():
        raise _too_little_regularization()
    return _mirrored(result, threads)


def _inverse(square: Floats, diagonal: Floats | float, threads: int) -> Floats:
    """The inverse of a symmetric matrix plus a diagonal, in the matrix's own memory."""
    from scipy.linalg import lapack  # slow to import, and only a fit needs it

    size = len(square)
    if not size:
        return square
    if size >= _SLOW_FROM:
        log.info("EASE: inverting a matrix of %s rows.", f"{size:,}")
    square.flat[:: size + 1] += diagonal
    with blas_threads(threads):  # the transpose is in LAPACK's order, so nothing is copied
        factor, failed = lapack.spotrf(square.T, lower=True, clean=False, overwrite_a=True)
        if failed:
            raise _too_little_regularization()
        inverse, _ = lapack.spotri(factor, lower=True, overwrite_c=True)
    return _mirrored(inverse.T, threads)


def _mirrored(square: Floats, threads: int) -> Floats:
    size = len(square)
    starts = range(0, size, _ROWS_A_BLOCK)[::-1]
    parallel_map(lambda n: mirror(square, n, min(n + _ROWS_A_BLOCK, size)), starts, threads)
    return square


def _too_little_regularization() -> TercetError:
    return TercetError("EASE cannot be solved with so little regularization. Set a higher one.")
