"""The best k items for each query, found in blocks of bounded size."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tercet.arrays import Bools, Floats, Ints
from tercet.data.histories import Histories
from tercet.errors import TercetError
from tercet.kernels.topk import keep_best, sort_best
from tercet.ranking.queries import Factors, Queries, Scores
from tercet.threads import parallel_map

_BLOCK_QUERIES = 256
_BLOCK_SCORES = 1 << 23  # what one thread may hold at once
_TILE_SCORES = 1 << 18  # what stays in cache between the product and the search


@dataclass(frozen=True)
class Lists:
    """Row n holds query n's items, best first. A short list ends in -1s."""

    items: Ints
    scores: Floats

    @classmethod
    def empty(cls, count: int, k: int) -> "Lists":
        """Lists with no items, which the kernels can fill as heaps."""
        return cls(np.full((count, k), -1, np.int32), np.full((count, k), -np.inf, np.float32))

    def sorted(self) -> "Lists":
        """Turn heaps into lists, in place."""
        sort_best(self.scores, self.items)
        return self

    def put(self, rows: Ints | Bools, lists: "Lists") -> None:
        self.items[rows], self.scores[rows] = lists.items, lists.scores

    def row(self, number: int) -> tuple[Ints, Floats]:
        """The items and scores of one list."""
        listed = self.items[number] >= 0
        return self.items[number][listed], self.scores[number][listed]


def refuse_nan(met: bool) -> None:
    if met:
        raise TercetError("The model gave a NaN score, so its lists cannot be trusted.")


def block_size(item_count: int) -> int:
    """How many queries to score at once, if each gets a score for every item."""
    return max(1, min(_BLOCK_QUERIES, _BLOCK_SCORES // max(1, item_count)))


def top_k(
    score: Callable[[Queries], Scores],
    queries: Queries,
    k: int,
    allowed: Bools,
    threads: int,
    seen: Histories | None = None,
) -> Lists:
    """Each query's best `allowed` items outside its row of `seen`, by default its history."""
    barred = queries.histories if seen is None else seen
    columns = np.flatnonzero(allowed).astype(np.int32)
    column_of = np.full(len(allowed), -1, np.int32)
    column_of[columns] = np.arange(len(columns))
    lists = Lists.empty(len(queries), min(k, len(columns)))

    def rank(rows: Ints) -> bool:
        block = slice(rows[0], rows[-1] + 1)
        scores = score(queries if len(rows) == len(queries) else queries.take(rows))
        width = max(1024, _TILE_SCORES // len(rows))
        for first in range(0, len(columns), width):
            sound = keep_best(
                _tile(scores, columns[first : first + width]), columns, column_of, first,
                barred.offsets[block.start : block.stop + 1], barred.items,
                lists.scores[block], lists.items[block],
            )  # fmt: skip
            refuse_nan(not sound)
        sort_best(lists.scores[block], lists.items[block])
        return isinstance(scores, Factors)

    if lists.items.size:
        rows, size = np.arange(len(queries)), block_size(len(allowed))
        if size < _BLOCK_QUERIES and len(rows) > size:
            # Factors are never multiplied out whole, so their blocks can be of full size.
            rows, size = rows[size:], _BLOCK_QUERIES if rank(rows[:size]) else size
        parallel_map(rank, [rows[n : n + size] for n in range(0, len(rows), size)], threads)
    return lists


def _tile(scores: Scores, columns: Ints) -> Floats:
    """A fresh array with the scores of some items."""
    unbroken = columns[-1] - columns[0] == len(columns) - 1
    chosen = slice(columns[0], columns[-1] + 1) if unbroken else columns
    if isinstance(scores, Factors):
        return np.asarray(scores.queries @ scores.items[chosen].T, np.float32)
    return np.array(scores[:, chosen], np.float32, order="C")
