"""The best items of a sparse product, without a score for every item."""

from typing import Any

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
    sums = start.copy()
    for n in range(len(best_scores)):
        for entry in range(offsets[n], offsets[n + 1]):
            inner, value = inners[entry], values[entry]
            for at in range(uint64(right_offsets[inner]), uint64(right_offsets[inner + 1])):
                sums[uint32(items[at])] += value * weights[at]

        for other in order:  # the items that the product left as they were
            if start[other] < best_scores[n, 0]:
                break
            if sums[other] == start[other] and is_open(barred, n, other):
                offer(best_scores, best_items, n, start[other], other)
                if start[other] == best_scores[n, 0] and other >= best_items[n, 0]:
                    break  # the rest that tie have higher numbers, and so lose

        # Going over the entries again is quicker than listing their items the first time.
        worst = best_scores[n, 0]
        for inner in inners[offsets[n] : offsets[n + 1]]:
            for at in range(uint64(right_offsets[inner]), uint64(right_offsets[inner + 1])):
                item = uint32(items[at])
                score, sums[item] = sums[item], start[item]
                if score >= worst and score != start[item] and is_open(barred, n, item):
                    offer(best_scores, best_items, n, score, item)
                    worst = best_scores[n, 0]
