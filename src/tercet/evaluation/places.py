"""Where a model puts the test items, among all that `recommend` could list."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tercet.arrays import Bools, Floats, Ints, run_starts
from tercet.data.histories import Histories
from tercet.evaluation.split import Split
from tercet.kernels.places import count_places
from tercet.kernels.topk import sort_best
from tercet.models.base.model import Model
from tercet.progress import progress
from tercet.ranking import answers
from tercet.ranking.queries import Queries, Scores, dense
from tercet.ranking.ranker import Lists, block_size, refuse_nan
from tercet.ranking.routing import Routing
from tercet.threads import blas_threads, parallel_map

Scorer = Callable[[Queries], Scores]


@dataclass(frozen=True)
class Ties:
    """The groups of equally scored items that hold a relevant one, by query and then by place."""

    rows: Ints
    above: Ints
    """How many items score higher."""
    size: Ints
    relevant: Ints
    earlier: Ints
    """How many relevant items score higher."""


@dataclass(frozen=True)
class Places:
    """The place of each relevant item in its query's whole list."""

    relevant: Histories
    above: Ints
    """How many listable items score higher."""
    tied: Ints
    """How many score the same, the item among them. 0 for an item that is never listed."""
    lists: Ints
    """The top of each list as `recommend` gives it. A short one ends in -1s."""

    def where(self, keep: Bools) -> "Places":
        """The same lists, with only some items taken as relevant."""
        return Places(self.relevant.where(keep), self.above[keep], self.tied[keep], self.lists)

    @cached_property
    def ties(self) -> Ties:
        listed = self.tied > 0
        rows, above = self.relevant.rows[listed], self.above[listed]
        order = np.argsort(rows.astype(np.int64) << 32 | above)
        starts = run_starts(rows, above[order])
        first = order[starts]
        return Ties(
            rows[starts],
            above[first].astype(np.int64),
            self.tied[listed][first].astype(np.int64),
            np.diff(starts, append=len(order)),
            starts - np.searchsorted(rows, rows[starts]),
        )


def find_places(model: Model, split: Split, depth: int) -> Places:
    """Rank the catalogue for each test user, in memory that grows with the test rows only."""
    queries, relevant = split.queries, split.test.likes
    barred = queries.histories if split.barred is None else split.barred
    allowed = answers.allowed_items(model.data, None, None, None) & split.listable
    above, tied = np.zeros((2, len(relevant.items)), np.int32)
    lists = np.full((len(queries), min(depth, int(allowed.sum()))), -1, np.int32)
    entries = Histories(relevant.offsets, np.arange(len(above)), relevant.weights)
    size, threads = block_size(len(model.data.items)), model.settings.threads

    def place(task: tuple[Ints, Scorer]) -> None:
        rows, score = task
        scores = np.require(dense(score(queries.take(rows))), np.float32, ["C", "W"])
        wanted, seen = entries.take(rows), barred.take(rows)
        counts = np.zeros((2, len(wanted.items)), np.int32)
        best = Lists.empty(len(rows), max(1, lists.shape[1]))
        sound = count_places(
            scores, allowed, seen.offsets, seen.items, wanted.offsets,
            relevant.items[wanted.items], counts[0], counts[1], best.scores, best.items,
        )  # fmt: skip
        refuse_nan(not sound)
        sort_best(best.scores, best.items)
        above[wanted.items], tied[wanted.items] = counts
        lists[rows] = best.items[:, : lists.shape[1]]
        advance(len(rows))

    tasks = [
        (rows[first : first + size], score)
        for chosen, score in model.scorers(queries)  # the routes that `recommend` takes
        for rows in [np.flatnonzero(chosen)]
        for first in range(0, len(rows), size)
    ]
    with progress("Evaluating, user", len(queries)) as advance, blas_threads(threads):
        parallel_map(place, tasks, threads)
    return Places(relevant, above, tied, lists)


def pair_scores(model: Model, queries: Queries, pairs: Histories) -> Floats:
    """The score of each query's items in `pairs`: minus infinity for one that the model lacks."""
    scores = np.full(len(pairs.items), -np.inf, np.float32)
    known = pairs.items < len(model.data.items)
    scores[known] = Routing(model, queries).pair_scores(pairs.rows[known], pairs.items[known])
    return scores
