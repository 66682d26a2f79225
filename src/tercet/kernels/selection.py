"""The k strongest entries of each sparse row, for a k too large for a heap to be quick."""

from typing import Any

import numpy as np
from numba import int32, uint32

from tercet.kernels.jit import device, kernel

_MAGNITUDE = 0x7FFFFFFF  # these bits of a float32 rise with its magnitude


@device
def _reaching(keys: Any, size: int, level: int) -> int:
    found, least = int32(0), int32(level)
    for n in range(size):
        found = int32(found + int32(int32(keys[n] & _MAGNITUDE) >= least))
    return found


@device
def _cut(keys: Any, size: int, k: int) -> tuple[int, int]:
    """The highest level from 1 that k keys reach, and how many reach it. Bisection vectorises."""
    low, high, count = 1, _MAGNITUDE, _reaching(keys, size, 1)
    while count > k and high - low > 1:
        middle = (low + high) // 2
        reaching = _reaching(keys, size, middle)
        if reaching >= k:
            low, count = middle, reaching
        else:
            high = middle
    return low, count


@device
def keep_strongest(
    ids: Any, keys: Any, size: int, k: int, priority: Any, spare: Any, out_ids: Any, out_keys: Any,
    at: int,
) -> int:  # fmt: skip
    """Write from `at` on the k floats (as bits) of largest magnitude, but no zeros; return the end.

    Ties go to the higher `priority`, whose values are distinct and positive.
    """
    level, count = _cut(keys, size, k)
    least_priority = 0
    if count > k:
        tied = 0
        for n in range(size):
            spare[tied] = priority[uint32(ids[n])]
            tied += (keys[n] & _MAGNITUDE) == level
        least_priority, _ = _cut(spare, tied, k - (count - tied))
    for n in range(size):
        strength = keys[n] & _MAGNITUDE
        if strength >= level and (strength > level or priority[ids[n]] >= least_priority):
            out_ids[at], out_keys[at] = ids[n], keys[n]
            at += 1
    return at


@kernel
def strongest(matrix: Any, k: int, priority: Any, spare: Any, out: Any) -> None:
    """Copy the k entries of largest magnitude in each row of a sparse matrix to `out`."""
    offsets, ids, values = matrix
    out_offsets, out_ids, out_values = out
    keys, out_keys = values.view(np.int32), out_values.view(np.int32)
    for n in range(len(offsets) - 1):
        first, stop = offsets[n], offsets[n + 1]
        out_offsets[n + 1] = keep_strongest(
            ids[first:stop], keys[first:stop], stop - first, k, priority, spare, out_ids, out_keys,
            out_offsets[n],
        )  # fmt: skip
