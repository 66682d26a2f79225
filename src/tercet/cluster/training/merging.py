"""One result from rows that several tasks trained at once, from the same start."""

from collections.abc import Iterable

import numpy as np

from tercet.arrays import Floats, Ints
from tercet.cluster.training.table import Rows
from tercet.training.embedding import squared_lengths

_TINY = 1e-30


def merge_into(
    start: Rows, results: Iterable[tuple[Ints | slice, Rows]], momentum: Floats | None = None
) -> None:
    """Move `start` by the tasks' moves. A result is some distinct rows, and what became of them.

    The sum of n like moves would overshoot, since each went all the way alone, so it is cut to a
    share of 1/n. Without `momentum` only moves that agree count as alike. With it all do, and the
    row keeps the rest of its last move, so that one which persists reaches the full sum in time.
    """
    moves = np.zeros_like(start.vectors)
    lengths, apart, added, highest = np.zeros((4, len(moves)), np.float32)
    for rows, trained in results:
        move = trained.vectors - start.vectors[rows]
        squares = squared_lengths(move)
        moves[rows] += move
        lengths[rows] += np.sqrt(squares)
        apart[rows] += squares
        added[rows] += trained.squares - start.squares[rows]
        highest[rows] = np.maximum(highest[rows], trained.squares)
    together = squared_lengths(moves) if momentum is None else lengths**2
    shares = ((apart + _TINY) / (np.maximum(together, apart) + _TINY))[:, None]
    moves *= shares
    if momentum is not None:
        momentum *= 1 - shares
        moves = np.add(momentum, moves, out=momentum)
    start.vectors[:] += moves
    # What was added is negative if the tasks forgot some of their past.
    start.squares[:] = np.maximum(start.squares + added, highest)
