"""The best k items of each row of scores, kept in a heap as tiles of the row go by."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tercet.kernels.jit import device, kernel
from tercet.kernels.lanes import LANES, load, not_below, row, spread


@device
def _is_worse(score: float, item: int, other_score: float, other_item: int) -> bool:
    return (score < other_score) | ((score == other_score) & (item > other_item))


@device
def _replace_worst(scores: Any, items: Any, n: int, size: int, score: float, item: int) -> None:
    hole = 0
    while 2 * hole + 1 < size:
        left = 2 * hole + 1
        right = min(left + 1, size - 1)
        child = left + _is_worse(scores[n, right], items[n, right], scores[n, left], items[n, left])
        if not _is_worse(scores[n, child], items[n, child], score, item):
            break
        scores[n, hole], items[n, hole] = scores[n, child], items[n, child]
        hole = child
    scores[n, hole], items[n, hole] = score, item


@device
def is_open(barred: Any, n: int, item: int) -> bool:
    """Whether list n may hold an item. `barred` is (allowed, offsets, each one's sorted seen)."""
    allowed, offsets, seen = barred
    low, size = offsets[n], offsets[n + 1] - offsets[n]
    while size > 1:
        half = size // 2
        low += half * (seen[low + half] <= item)
        size -= half
    return allowed[item] and not (size > 0 and seen[low] == item)


@device
def offer(scores: Any, items: Any, n: int, score: float, item: int) -> None:
    """Let heap n take an item if it beats the worst there. The order of offers does not matter."""
    if _is_worse(scores[n, 0], items[n, 0], score, item):
        _replace_worst(scores, items, n, scores.shape[1], score, item)


@kernel
def keep_best(
    tile: Any, columns: Any, column_of: Any, first_column: Any, seen_offsets: Any, seen: Any,
    best_scores: Any, best_items: Any,
) -> bool:  # fmt: skip
    """Offer each row of `tile` to its heap, less the row's `seen` items. False on meeting a NaN.

    The tile's column c is item `columns[first_column + c]`, and `column_of` maps back, with -1 for
    an item that has no column. Heaps start at minus infinity and item -1. The tile is overwritten.
    """
    width, k = tile.shape[1], best_scores.shape[1]
    for n in range(len(tile)):
        for entry in range(seen_offsets[n], seen_offsets[n + 1]):
            column = column_of[seen[entry]] - first_column
            if 0 <= column < width:
                tile[n, column] = -np.inf
        for start in range(0, width, LANES):
            if start + LANES <= width:
                hopeful = np.int64(not_below(load(row(tile, n), start), spread(best_scores[n, 0])))
            else:
                hopeful = (1 << (width - start)) - 1
            while hopeful:
                column = start + trailing_zeros(hopeful)
                hopeful &= hopeful - 1
                score = tile[n, column]
                if score > best_scores[n, 0]:
                    item = columns[first_column + column]
                    _replace_worst(best_scores, best_items, n, k, score, item)
                elif score != score:
                    return False
    return True


@kernel
def sort_best(best_scores: Any, best_items: Any) -> None:
    """Turn each heap into a list: best first, and of equal scores the lower item number."""
    for n in range(len(best_scores)):
        for last in range(best_scores.shape[1] - 1, 0, -1):
            score, item = best_scores[n, last], best_items[n, last]
            best_scores[n, last], best_items[n, last] = best_scores[n, 0], best_items[n, 0]
            _replace_worst(best_scores, best_items, n, last, score, item)
