"""The best items of a sparse product, without a score for every item."""

from typing import Any

import numpy as np
from numba import uint32, uint64

from tercet.kernels.jit import kernel
from tercet.kernels.topk import is_open, offer


@kernel
def best_sums(
    left: Any, right: Any, start: Any, order: Any, barred: Any, best_scores: Any, best_items: Any
) -> None:
    """Offer each row of `start + left @ right` to its heap. `order` has the best `start` first."""
    offsets, inners, values = left
    right_offsets, items, weights = right
    sums, owners = start.copy(), np.full(len(start), -1, np.int32)
    touched = np.empty(len(start) + 1, np.uint32)
    for n in range(len(best_scores)):
        size = 0
        for entry in range(offsets[n], offsets[n + 1]):
            inner, value = inners[entry], values[entry]
            for at in range(uint64(right_offsets[inner]), uint64(right_offsets[inner + 1])):
                item = uint32(items[at])
                touched[uint64(size)] = item
                size += owners[item] != n
                owners[item] = n
                sums[item] += value * weights[at]
        for item in touched[:size]:
            score, sums[item] = sums[item], start[item]
            if score >= best_scores[n, 0] and is_open(barred, n, item):
                offer(best_scores, best_items, n, score, item)
        for other in order:
            if start[other] < best_scores[n, 0]:
                break
            if owners[other] != n and is_open(barred, n, other):
                offer(best_scores, best_items, n, start[other], other)
                if start[other] == best_scores[n, 0] and other >= best_items[n, 0]:
                    break  # the rest that tie have higher numbers, and so lose
