"""One result from rows that several tasks trained at once, from the same start."""

from collections.abc import Iterable

import numpy as np

from tercet.arrays import Ints
from tercet.cluster.training.table import Rows
from tercet.training.embedding import squared_lengths


def merge_into(start: Rows, results: Iterable[tuple[Ints | slice, Rows]]) -> None:
    """Move `start` by the tasks' moves. A result is some distinct rows, and what became of them.

    Moves that agree are averaged, since each went all the way alone. Unrelated ones are added.
    Shrinking their sum by Σ|move|² / |Σ move|² does both.
    """
    moves, apart = np.zeros_like(start.vectors), np.zeros(len(start.vectors), np.float32)
    added, highest = start.squares.copy(), np.zeros_like(start.squares)
    for rows, trained in results:
        move = trained.vectors - start.vectors[rows]
        moves[rows] += move
        apart[rows] += squared_lengths(move)
        added[rows] += trained.squares - start.squares[rows]
        highest[rows] = np.maximum(highest[rows], trained.squares)
    moves *= (apart / np.maximum(squared_lengths(moves), apart).clip(1e-30))[:, None]
    start.vectors[:] += moves
    start.squares[:] = np.maximum(added, highest)  # the sum means nothing if the tasks forgot
