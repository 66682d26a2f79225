"""Where chosen items stand in a row of scores, found by counting and never by sorting."""

from typing import Any

import numpy as np

from tercet.kernels.jit import kernel
from tercet.kernels.topk import keep_best


@kernel
def count_places(
    scores: Any, allowed: Any, seen_offsets: Any, seen: Any, wanted_offsets: Any, wanted: Any,
    above: Any, tied: Any, best_scores: Any, best_items: Any,
) -> bool:  # fmt: skip
    """For each row's `wanted` items, count the listable items with a higher and an equal score.

    An item ties with itself. One that cannot be listed, or lies past the row, is left as it is.
    While a row is in the cache, it also fills its heap, as in `keep_best`. False on a NaN.
    """
    width = scores.shape[1]
    tile = np.empty((1, width), np.float32)
    listable, columns = tile[0], np.arange(width, dtype=np.int32)
    for n in range(len(scores)):
        for item in range(width):
            score = scores[n, item]
            listable[item] = score if allowed[item] else -np.float32(np.inf)
        # This also strikes out the items that were seen.
        if not keep_best(
            tile, columns, columns, np.int64(0), seen_offsets[n : n + 2], seen,
            best_scores[n : n + 1], best_items[n : n + 1],
        ):  # fmt: skip
            return False
        for entry in range(wanted_offsets[n], wanted_offsets[n + 1]):
            if wanted[entry] < width and listable[wanted[entry]] > -np.inf:
                own, higher, equal = listable[wanted[entry]], np.int32(0), np.int32(0)
                for item in range(width):
                    # Sums held to 32 bits fill twice as many lanes.
                    higher = np.int32(higher + (listable[item] > own))
                    equal = np.int32(equal + (listable[item] == own))
                above[entry], tied[entry] = higher, equal
    return True


@kernel
def first_hits(above: Any, tied: Any, relevant: Any, slots: Any) -> tuple[Any, Any]:
    """The chance of a hit and its expected reciprocal rank, when a tie is put in random order.

    Of each tie's `tied` items, `relevant` are hits and only the first `slots` are listed.
    """
    chances, reciprocals = np.zeros(len(above)), np.zeros(len(above))
    for n in range(len(above)):
        none_yet = 1.0
        for place in range(slots[n]):
            here = none_yet * (relevant[n] / (tied[n] - place))
            reciprocals[n] += here / (above[n] + place + 1)
            none_yet -= here
            if none_yet < 1e-15:
                break
        chances[n] = 1 - none_yet
    return chances, reciprocals
