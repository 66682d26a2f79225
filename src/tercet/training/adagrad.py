"""The optimiser of the losses that share their negatives."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tercet.arrays import Bools, Ints, run_starts
from tercet.kernels.projection import adagrad
from tercet.kernels.targets import Held, Target
from tercet.threads import parallel_map

_LEAST_SQUARE = 1e-6
_FLOATS_A_THREAD = 1 << 17  # with fewer, handing work over costs more than it saves


class Moves(NamedTuple):
    """Row `numbers[n]` moves by the gradients that run n of `sources` lists."""

    numbers: Ints
    offsets: Ints
    sources: Ints

    @classmethod
    def of(cls, owners: Ints) -> "Moves":
        """For gradients that belong to the rows `owners`."""
        keys = owners.astype(np.int64) << 32 | np.arange(len(owners))
        keys.sort()  # several times as fast as an argsort
        starts = run_starts(keys >> 32)
        return cls(keys[starts] >> 32, np.append(starts, len(keys)), keys.astype(np.int32))


class Adagrad:
    """Steps for the rows of a table, at a cost that the table's length has no part in."""

    def __init__(self, table: Held, target: Target, fixed: Bools | None = None) -> None:
        self.table, self.target = table, target
        squares = np.full(len(table), _LEAST_SQUARE, np.float32)
        if fixed is not None:
            squares[fixed] = np.inf
        self.squares = target.put(squares)
        self._gradients = target.empty(1, table.shape[1])

    def gradients(self, counts: list[int]) -> list[Held]:
        """Room for the next step's gradients, in pieces of so many rows. It is not cleared."""
        if sum(counts) > len(self._gradients):
            self._gradients = self.target.empty(2 * sum(counts), self.table.shape[1])
        ends = np.cumsum(counts).tolist()
        return [self._gradients[end - count : end] for count, end in zip(counts, ends, strict=True)]

    def forget(self, kept: float) -> None:
        """Keep only a share of the past gradients' squares, so that steps grow again."""
        squares = self.target.get(self.squares) * np.float32(kept)
        self.squares[:] = squares.clip(_LEAST_SQUARE)

    def step(
        self, moves: Moves, rate: float, constrain: Callable[..., None], dim: int, threads: int
    ) -> None:
        """Move rows against their summed gradients, and restore their constraint."""
        count = len(moves.numbers)
        shares = max(1, min(threads, count * self.table.shape[1] // _FLOATS_A_THREAD))

        def move(share: int) -> None:
            first, last = share * count // shares, (share + 1) * count // shares
            self.target.run(
                adagrad(constrain), last - first, self.table, self.squares, self._gradients,
                moves.numbers[first:last], moves.offsets[first : last + 1], moves.sources,
                rate, dim,
            )  # fmt: skip

        parallel_map(move, range(shares), shares)
