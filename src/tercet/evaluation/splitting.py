"""The ways of choosing test rows.

They work on a dataset's merged pairs, so a repeated pair never lands on both sides. They look at
ids and times and never at ratings, so what a test row says cannot decide which rows are trained on.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from tercet.arrays import Bools, Floats, Ints, distinct
from tercet.data.dataset import Dataset
from tercet.data.histories import Histories
from tercet.data.ids import TEXT, Vocabulary
from tercet.data.values import to_seconds
from tercet.errors import TercetError, unknown_name
from tercet.evaluation.split import Split
from tercet.ranking.queries import Queries

_SHARE = 0.2
_MOST_FOLDS = 100
_SORTED_AT_ONCE = 1000  # many short sorts stay in the cache, and are several times as quick
_REVEALED = 5  # how many likes a new user shows, at most


@dataclass(frozen=True)
class Splitter:
    """A way to split and its size, written as "random", "last:5" or "time:2020-01-31"."""

    name: str
    size: float
    date: float | None = None
    """For a time cut on a given day, its seconds since 1970."""

    @classmethod
    def usual(cls, by_time: bool) -> "Splitter":
        """A fifth of each user's rows: the latest, or any."""
        return cls("last" if by_time else "per-user", _SHARE)

    @classmethod
    def named(cls, text: str) -> "Splitter":
        given, _, size = (part.strip() for part in text.partition(":"))
        name = given.lower().replace("_", "-").replace(" ", "-")
        name = _OTHER_NAMES.get(name, name)
        if name not in _SPLITS:
            raise unknown_name("split", given, _SPLITS)
        if not size:
            return cls(name, {"last": 1, "k-fold": 5}.get(name, _SHARE))
        try:
            number = float(size[:-1]) / 100 if size.endswith("%") else float(size)
        except ValueError:
            number = math.nan
        if name == "k-fold" or (name == "last" and not 0 < number < 1):
            least, most = (1, 10**6) if name == "last" else (2, _MOST_FOLDS)
            if number.is_integer() and least <= number <= most:
                return cls(name, int(number))
            raise TercetError(f"In {text!r}, give a whole number from {least} to {most:,}.")
        if 0 < number < 1:
            return cls(name, number)
        if name == "time" and not np.isnan(date := to_seconds(pa.array([size], TEXT))[0]):
            return cls(name, _SHARE, float(date))
        or_date = ", or a date such as 2020-01-31" if name == "time" else ""
        raise TercetError(f"In {text!r}, give a test share between 0 and 1{or_date}.")

    def __str__(self) -> str:
        size = (
            f"{self.size:g}" if self.date is None else pd.Timestamp(self.date, unit="s").isoformat()
        )
        return f"{self.name}:{size}"

    def splits(self, data: Dataset, seed: int) -> list[Split]:
        """One split, or one for each fold."""
        data = data if self.name in ("last", "time") else without_times(data)
        return [replace(split, seed=seed) for split in _SPLITS[self.name](self, data, seed)]

    def validation(self, train: Dataset, seed: int) -> Split:
        """Rows to choose settings on, cut from training data in the way that the test rows were."""
        inner = Splitter("random", _SHARE) if self.name == "k-fold" else replace(self, date=None)
        # The test's own seed would choose again the very rows that are already gone.
        return inner.splits(train, seed ^ 0x5EED)[0]


def without_times(data: Dataset) -> Dataset:
    """For a split that ignores time. Given times, a model would answer "what next?" instead."""
    return data.replace(histories=replace(data.histories, times=None))


def draws(data: Dataset, seed: int) -> Floats:
    """A number from 0 to 1 for each pair, which depends on its two ids and the seed alone."""
    histories = data.histories
    users, items = _hashes(data.users, seed), _hashes(data.items, seed)
    return _fractions(
        pd.util.hash_array(users[histories.rows] * np.uint64(3) + items[histories.items])
    )


def places_by_user(histories: Histories, *keys: Floats) -> Ints:
    """Each entry's place among its user's, from 0, in the order of the first key, then the next."""
    rows, offsets = histories.rows, histories.offsets
    order = np.empty(len(rows), np.int64)
    cuts = distinct(np.append(offsets[rows[::_SORTED_AT_ONCE]], len(rows)))
    for part in map(slice, cuts[:-1], cuts[1:]):
        order[part] = part.start + np.lexsort([key[part] for key in (*keys[::-1], rows)])
    places = np.empty_like(order)
    places[order] = np.arange(len(rows)) - offsets[rows]
    return places


def _hashes(ids: Vocabulary, seed: int) -> Ints:
    texts = ids.ids.to_numpy(zero_copy_only=False)
    return np.asarray(pd.util.hash_array(texts, hash_key=f"{seed:016x}", categorize=False))


def _fractions(hashes: Ints) -> Floats:
    return (hashes >> np.uint64(11)) / 2.0**53


def _lowest(values: Floats | Ints, among: Bools, share: float) -> Bools:
    """A share of `among`, and at least one of them."""
    able = np.flatnonzero(among)
    chosen = np.zeros(len(among), bool)
    chosen[able[np.argsort(values[able])[: max(1, round(share * len(able)))]]] = True
    return chosen


def _times(splitter: Splitter, data: Dataset) -> Floats:
    if data.histories.times is None:
        raise TercetError(
            f"The split {splitter.name!r} needs times, and the interactions have none. "
            "Name their column with --column timestamp=NAME, or choose another split."
        )
    return np.nan_to_num(data.histories.times, nan=-np.inf)


def _holding_out(data: Dataset, test: Bools) -> list[Split]:
    return [Split.cutting(data, ~test, test)]


def _random(splitter: Splitter, data: Dataset, seed: int) -> list[Split]:
    return _holding_out(data, draws(data, seed) < splitter.size)


def _folds(splitter: Splitter, data: Dataset, seed: int) -> list[Split]:
    folds = (draws(data, seed) * splitter.size).astype(int)
    return [Split.cutting(data, folds != n, folds == n) for n in range(int(splitter.size))]


def _first_of_each_user(data: Dataset, size: float, *order: Floats) -> list[Split]:
    """Test on a share or a number of each user's rows: at least one, and never all."""
    sizes = data.histories.sizes[data.histories.rows]
    quotas = np.maximum(1, np.round(size * sizes)) if size < 1 else size
    return _holding_out(
        data, places_by_user(data.histories, *order) < np.minimum(quotas, sizes - 1)
    )


def _per_user(splitter: Splitter, data: Dataset, seed: int) -> list[Split]:
    return _first_of_each_user(data, splitter.size, draws(data, seed))


def _last(splitter: Splitter, data: Dataset, seed: int) -> list[Split]:
    return _first_of_each_user(data, splitter.size, -_times(splitter, data), draws(data, seed))


def _time(splitter: Splitter, data: Dataset, seed: int) -> list[Split]:
    times = _times(splitter, data)
    if splitter.date is not None:
        return _holding_out(data, times >= splitter.date)
    cut = np.quantile(times, 1 - splitter.size, method="higher")
    return _holding_out(data, times >= cut if cut > times.min() else times > cut)


def _new_items(splitter: Splitter, data: Dataset, seed: int) -> list[Split]:
    met = np.bincount(data.histories.items, minlength=len(data.items)) > 0
    new = _lowest(_hashes(data.items, seed), met, splitter.size)
    test = new[data.histories.items]
    split = Split.cutting(data, ~test, test, kept_items=new)
    return [replace(split, candidates=new[data.items.numbers(split.train.items.ids)])]


def _new_users(splitter: Splitter, data: Dataset, seed: int) -> list[Split]:
    """Whole users, who then show a few likes as `recommend(history=...)` takes them."""
    histories, likes = data.histories, data.likes
    new = _lowest(_hashes(data.users, seed), histories.sizes > 0, splitter.size)[histories.rows]
    liked = histories.weights > 0
    places = places_by_user(likes, draws(data, seed)[liked])
    shown = np.zeros(len(new), bool)
    shown[liked] = new[liked] & (places < np.minimum(_REVEALED, likes.sizes[likes.rows] // 2))
    split = Split.cutting(data, ~new, new & ~shown)

    given = histories.where(shown).take(data.users.numbers(split.user_ids))
    numbers = split.train.items.numbers(data.items.ids)[given.items]
    given = Histories(given.offsets, numbers, np.ones_like(given.weights)).where(numbers >= 0)
    return [replace(split, queries=Queries(split.queries.users, given))]


_SPLITS: dict[str, Callable[[Splitter, Dataset, int], list[Split]]] = {
    "random": _random,
    "per-user": _per_user,
    "last": _last,
    "time": _time,
    "new-users": _new_users,
    "new-items": _new_items,
    "k-fold": _folds,
}
_OTHER_NAMES = {"user": "per-user", "last-n": "last", "kfold": "k-fold", "temporal": "time"}
