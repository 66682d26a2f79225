"""How many users like both of two items."""

from typing import Any

import numpy as np
from numba import int32, uint32, uint64

from tercet.kernels.jit import kernel

_AT_ONCE = 16  # the bits of a mark


def count_together(
    offsets: Any, likers: Any, user_count: int, left_out: int, firsts: Any, seconds: Any
) -> Any:
    """`firsts` by `seconds`, not counting the user `left_out`.

    Item i's likers are `likers[offsets[i] : offsets[i + 1]]`.
    """
    counts = np.empty((len(firsts), len(seconds)), np.int32)
    for start in range(0, len(seconds), _AT_ONCE):
        some = seconds[start : start + _AT_ONCE]
        marks, sums = np.zeros(user_count, np.uint16), np.zeros((len(firsts), _AT_ONCE), np.int32)
        _count_marked(offsets, likers, left_out, firsts, some, marks, sums)
        counts[:, start : start + _AT_ONCE] = sums[:, : len(some)]
    return counts


@kernel
def _count_marked(
    offsets: Any, likers: Any, left_out: int, firsts: Any, seconds: Any, marks: Any, sums: Any
) -> None:
    for column in range(len(seconds)):
        for entry in range(uint64(offsets[seconds[column]]), uint64(offsets[seconds[column] + 1])):
            marks[uint32(likers[entry])] |= (likers[entry] != left_out) << column
    for row in range(len(firsts)):
        for entry in range(uint64(offsets[firsts[row]]), uint64(offsets[firsts[row] + 1])):
            mark = int32(marks[uint32(likers[entry])])
            for column in range(_AT_ONCE):
                sums[row, column] += int32(mark & int32(1 << column)) != 0
