"""Vectors pooled from others: the weighted sum of some rows, brought to unit length.

A pool is a run of `members` and `weights`, from `offsets[n]` to `offsets[n + 1]`.
"""

from typing import Any

import numpy as np
from numba import float32

from tercet.kernels.hashing import below, fraction, scramble
from tercet.kernels.jit import device, kernel
from tercet.kernels.lanes import lanes, prefetch, row
from tercet.kernels.targets import CPU, Held, Target
from tercet.kernels.vectors import add_scaled, dot, length, scale

_AHEAD = 8


@device
def pool_row(
    n: int, table: Any, offsets: Any, members: Any, weights: Any, pooled: Any, lengths: Any
) -> None:
    """Add up a pool in its row of zeros, and note the length that it had before scaling."""
    dim = table.shape[1]
    for entry in range(offsets[n], offsets[n + 1]):
        for i in lanes(dim if entry + _AHEAD < len(members) else 0):
            prefetch(row(table, members[entry + _AHEAD]), i)
        add_scaled(row(pooled, n), row(table, members[entry]), weights[entry], dim)
    before = length(row(pooled, n), dim)
    lengths[n] = before
    scale(row(pooled, n), float32(1) / before, dim)


def pool(
    table: Held, offsets: Any, members: Any, weights: Any, target: Target = CPU
) -> tuple[Held, Held]:
    """Each pool's vector, and the length that it had before scaling."""
    count = len(offsets) - 1
    pooled, lengths = target.zeros(count, table.shape[1]), target.empty(count)
    target.run(pool_row, count, table, offsets, members, weights, pooled, lengths)
    return pooled, lengths


@device
def pool_back(
    n: int, sums: Any, offsets: Any, weights: Any, pooled: Any, lengths: Any, slopes: Any
) -> None:
    """Add each entry's gradient to its row, given `slopes` along the pools. Overwrites those."""
    dim, slope = sums.shape[1], row(slopes, n)
    add_scaled(slope, row(pooled, n), -dot(slope, row(pooled, n), dim), dim)
    for entry in range(offsets[n], offsets[n + 1]):
        add_scaled(row(sums, entry), slope, weights[entry] / lengths[n], dim)


@kernel
def choose_answers(offsets: Any, eligible: Any, share: float, seed: int, picked: Any) -> None:
    """Mark in each run a random `share` of its `eligible` entries, to predict from the others.

    Where a run allows it, at least one entry is picked and at least one is not.
    """
    for n in range(len(offsets) - 1):
        start, stop = offsets[n], offsets[n + 1]
        if stop - start < 2:
            continue
        count = 0
        for entry in range(start, stop):
            picked[entry] = eligible[entry] and fraction(scramble(seed + entry)) < share
            count += picked[entry]
        if count == 0 or count == stop - start:
            entry = start + np.int64(below(scramble(seed + start), stop - start))
            picked[entry] = eligible[entry] and count == 0
