"""The operations of `lanes`, as a warp does them. A pack is one thread's float."""

import math
from typing import Any

from numba import cuda, float32

from tercet.kernels.lanes import Pack, Row

WIDTH = 32
_EVERY_LANE = 0xFFFFFFFF


def lanes(dim: int) -> range:
    return range(cuda.threadIdx.x % WIDTH, dim, WIDTH)


def row(table: Any, number: int) -> Row:
    return table[number]


def part(start: Row, offset: int) -> Row:
    return start[offset:]


def load(start: Row, offset: int) -> Pack:
    return start[offset]


def store(start: Row, offset: int, pack: Pack) -> None:
    start[offset] = pack


def add(start: Row, offset: int, pack: Pack) -> None:
    cuda.atomic.add(start, offset, float32(pack))


def add_racing(start: Row, offset: int, pack: Pack) -> None:
    """`add` for plain SGD. When warps meet on a row one wins, as their sum would overshoot."""
    start[offset] += pack


def add_once(start: Row, offset: int, value: float) -> None:
    if cuda.threadIdx.x % WIDTH == offset % WIDTH:  # the lane that loads and stores this float
        add(start, offset, value)


def prefetch(start: Row, offset: int) -> None:
    """Nothing: other warps run while one waits for memory."""


def spread(value: float) -> Pack:
    return float32(value)


def meet() -> None:
    """Wait for the other lanes, and see what they have written."""
    cuda.syncwarp(_EVERY_LANE)


def total(pack: Pack) -> float:
    meet()
    reach = WIDTH // 2
    while reach:
        pack += cuda.shfl_xor_sync(_EVERY_LANE, pack, reach)
        reach //= 2
    return pack


def highest(pack: Pack) -> float:
    meet()
    reach = WIDTH // 2
    while reach:
        pack = max(pack, cuda.shfl_xor_sync(_EVERY_LANE, pack, reach))
        reach //= 2
    return pack


def larger(first: Pack, second: Pack) -> Pack:
    return max(first, second)


def magnitude(pack: Pack) -> Pack:
    return abs(pack)


def root(pack: Pack) -> Pack:
    return float32(math.sqrt(pack))


def sign(pack: Pack) -> Pack:
    return float32(pack > 0) - float32(pack < 0)


def exp(pack: Pack) -> Pack:
    return float32(math.exp(pack))


def scratch(size: int) -> Row:
    """A warp's own row in shared memory. The launch must have asked for its size."""
    return cuda.shared.array(0, float32)[cuda.threadIdx.x // WIDTH * size :]
