"""Lists from a large catalogue without scoring every item, at an effort measured to be enough.

A model names the knobs of its search, such as how many cells to probe. They are set, for one length
and one filter, as low as they go while a sample of users keeps nearly all of their exact lists.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from tercet.arrays import Bools, Ints
from tercet.data.dataset import Dataset
from tercet.progress import progress
from tercet.ranking.cells import Cells
from tercet.ranking.queries import Factors, Queries, Scores
from tercet.ranking.ranker import Lists, top_k
from tercet.settings import Settings
from tercet.stored import stored
from tercet.threads import parallel_map

SAMPLED_USERS = 600
_SAMPLE_RECALL = 0.996  # so that the lists of all users keep 99%
_STRIDE = 2  # rungs at a time, on the way up
_FEWEST_USERS, _FEWEST_ITEMS = 20_000, 10_000  # below which an index does not repay its building
_BLOCK_QUERIES, _ENTRIES_A_BLOCK = 1024, 1 << 18


@stored("shortcut")
@dataclass(frozen=True, eq=False)
class Shortcut:
    k: int
    allowed: Bools
    cells: dict[str, Cells]
    neighbours: Any = None
    """A sparse matrix of each item's likeliest sequels, for a model that searches by those."""
    efforts: tuple[int, ...] = ()
    """The value of each knob. With none, every allowed item is scored, and no other."""
    recall: float = 1.0
    """The share of the exact lists that the sample kept."""
    unindexed: Ints | None = None
    """Items that have changed since the index was built. Every search scores them."""


class Searching(Protocol):
    """What a shortcut needs of a model."""

    @property
    def data(self) -> Dataset: ...
    @property
    def settings(self) -> Settings: ...
    def can_score(self, queries: Queries) -> Bools: ...
    def score_queries(self, queries: Queries) -> Scores: ...
    def search(self, queries: Queries, k: int, allowed: Bools, shortcut: Shortcut) -> Lists: ...


def quick_lists(
    model: Searching, queries: Queries, k: int, allowed: Bools, shortcut: Shortcut, threads: int
) -> Lists:
    """What `top_k` would give, nearly. A list that the search leaves short is made in full."""
    lists = searched(model, queries, k, allowed, shortcut, threads)
    if len(short := np.flatnonzero((lists.items < 0).any(axis=1))):
        lists.put(short, top_k(model.score_queries, queries.take(short), k, allowed, threads))
    return lists


def searched(
    model: Searching, queries: Queries, k: int, allowed: Bools, shortcut: Shortcut, threads: int
) -> Lists:
    """What the model's search finds, in blocks that do not depend on the threads."""
    lists = Lists.empty(len(queries), min(k, int(np.count_nonzero(allowed))))

    def search(rows: Ints) -> None:
        block = queries if len(rows) == len(queries) else queries.take(rows)
        lists.put(rows, model.search(block, lists.items.shape[1], allowed, shortcut))

    if lists.items.size:
        width = max(k, sum(shortcut.efforts) or int(np.count_nonzero(allowed)))
        size = np.clip(_ENTRIES_A_BLOCK // width, 1, _BLOCK_QUERIES)
        count = max(-(-len(queries) // size), 1 + (len(queries) >= SAMPLED_USERS))
        parallel_map(search, np.array_split(np.arange(len(queries)), count), threads)
    return lists


def sample_of(model: Searching, users: Ints) -> Queries | None:
    """Some of the `users` whom the model can score, unless those are too few to measure on."""
    drawn = np.random.default_rng(0).permutation(users[users >= 0])[: 50 * SAMPLED_USERS]
    queries = Queries.of_users(model.data, drawn.astype(np.int32))
    able = np.flatnonzero(model.can_score(queries))[:SAMPLED_USERS]
    return queries.take(able) if len(able) == SAMPLED_USERS else None


def rungs(least: int, most: float) -> list[int]:
    """The values that a knob may take."""
    values = [least]
    while (higher := values[-1] + max(1, values[-1] // 5)) <= most:
        values.append(higher)
    return values


def measured(
    model: Searching, sample: Queries, shortcut: Shortcut, knobs: Sequence[Sequence[int]]
) -> Shortcut | None:
    """The shortcut with its efforts set, or None if the highest values are not enough."""
    k, allowed, threads = shortcut.k, shortcut.allowed, model.settings.threads
    exact = top_k(model.score_queries, sample, k, allowed, threads).items
    keys = np.arange(len(sample))[:, None] << 32
    wanted = (keys | exact)[exact >= 0]

    def attempt(steps: Sequence[int]) -> Shortcut | None:
        efforts = tuple(values[step] for values, step in zip(knobs, steps, strict=True))
        trial = replace(shortcut, efforts=efforts)
        found = searched(model, sample, k, allowed, trial, threads).items
        recall = float(np.isin(wanted, keys | found).sum() / max(1, len(wanted)))
        advance(1)
        return replace(trial, recall=recall) if recall >= _SAMPLE_RECALL else None

    with progress("Measuring the index, trial", None) as advance:
        for height in range(1, max(map(len, knobs)) + _STRIDE, _STRIDE):
            steps = [min(height, len(values) - 1) for values in knobs]
            if best := attempt(steps):
                break
        else:
            return None
        for knob in range(len(knobs)):  # all rose together, and now each falls as far as it can
            fails, tried = -1, 0  # most knobs are not needed at all, so that is tried first
            while fails + 1 < steps[knob]:
                if trial := attempt([*steps[:knob], tried, *steps[knob + 1 :]]):
                    steps[knob], best = tried, trial
                else:
                    fails = tried
                tried = (fails + steps[knob]) // 2
    return best


def through_factors(model: Searching, users: Ints, k: int, allowed: Bools) -> Shortcut | None:
    """A shortcut for a model whose scores are products with one table of items."""
    if len(users) < _FEWEST_USERS or np.count_nonzero(allowed) < max(_FEWEST_ITEMS, 100 * k):
        return None
    if (sample := sample_of(model, users)) is None:
        return None
    one = model.score_queries(sample.take(np.arange(1)))
    if not isinstance(one, Factors):
        return None
    factors = model.score_queries(sample)
    if not isinstance(factors, Factors) or factors.items is not one.items:
        return None
    items = np.flatnonzero(allowed)
    cells = Cells.of(factors.items, items, factors.queries, model.settings.threads)
    probes = rungs(4, len(cells) / 2)
    return measured(model, sample, Shortcut(k, allowed, {"items": cells}), [probes])


def search_factors(
    model: Searching, queries: Queries, k: int, allowed: Bools, shortcut: Shortcut
) -> Lists:
    factors = model.score_queries(queries)
    assert isinstance(factors, Factors)
    (probes,) = shortcut.efforts
    return shortcut.cells["items"].best(factors.queries, k, probes, allowed, queries.histories)
