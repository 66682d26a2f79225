"""Points for each item by its rank. Only the items above a cut are sorted."""

from typing import Any

import numpy as np
from numba import float32, uint64

from tercet.kernels.jit import kernel

_UNUSED = np.iinfo(np.int64).max


@kernel
def part_at_cuts(scores: Any, cuts: Any, lows: Any, at_cut: float, keys: Any, out: Any) -> None:
    """Write the points of the items up to a row's cut, and the keys of those above it.

    The points rise with the score, from 0 at the row's low to `at_cut`. A key is the score and
    the item in one integer, which ascends as the score falls: sorting those is several times as
    fast as an argsort. The cut must leave no more items above it than `keys` has columns.
    """
    bits = scores.view(np.int32)
    for n in range(len(scores)):
        cut, low, size = cuts[n], lows[n], 0
        span = cut - low if cut > low else float32(np.inf)
        for item in range(scores.shape[1]):
            rise = scores[n, item] - low if scores[n, item] > low else float32(0)
            out[n, item] = float32(at_cut) * (rise / span)
        for item in range(scores.shape[1]):
            if scores[n, item] > cut:
                magnitude = np.int64(bits[n, item] & 0x7FFFFFFF)
                keys[n, uint64(size)] = (
                    magnitude if bits[n, item] < 0 else -magnitude
                ) << 32 | item
                size += 1
        keys[n, size:] = _UNUSED


@kernel
def award(keys: Any, points: Any, out: Any) -> None:
    """Give each item the points of its rank in the sorted `keys`. A tie gets its mean rank.

    `points[n]` is for rank 1 + n / 2.
    """
    count = keys.shape[1]
    for n in range(len(keys)):
        first = 0
        while first < count and keys[n, first] != _UNUSED:
            stop = first + 1
            while stop < count and keys[n, stop] >> 32 == keys[n, first] >> 32:
                stop += 1
            for place in range(first, stop):
                out[n, keys[n, place] & 0xFFFFFFFF] = points[first + stop - 1]
            first = stop
