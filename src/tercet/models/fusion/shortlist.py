"""`auto` on a large catalogue: a few signals nominate items, and only those get the full score.

The best nominator is usually distilled from the score itself: for each item, the list of someone
who liked only that item.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, diags_array

from tercet.arrays import Bools, Ints, offsets_of
from tercet.data.change import Change
from tercet.data.dataset import Dataset
from tercet.data.histories import Histories
from tercet.models.fusion.panel import Panel
from tercet.models.fusion.signals import Links, Match, Signal, Summed
from tercet.models.fusion.views import Views
from tercet.ranking.cells import Cells
from tercet.ranking.queries import Queries
from tercet.ranking.shortcuts import Searching, Shortcut, measured, rungs, sample_of, searched
from tercet.training.products import Sparse
from tercet.training.rows import enlarged

# The others rank much as one of these does. The dearest come first, as those are lowered first.
_NOMINATORS = (
    "similar facts", "liked together", "often follows", "often comes next", "shared fact",
    "its fans went on to this", "facts that suit your taste", "your latest taste",
    "popular at the time", "similar taste",
)  # fmt: skip
_SHARED_CELLS = {"your latest taste": "similar taste"}
_DISTILLED = "distilled"
_DEAREST_SHARE = 0.02  # of the catalogue, that one signal may nominate
_NEIGHBOURS, _NEIGHBOUR_PROBES, _NEIGHBOUR_QUOTA = 64, 8, 48
_MOST_UNINDEXED = 100  # about as many as a list has nominees
_LONG_HISTORIES = (60, 150, 400)  # past each, the efforts double
_TEMPERATURE = 2  # above 1, so that agreement among likes counts for more than one strong tie


def _nominators(panel: Panel, shortcut: Shortcut) -> list[tuple[Signal, Cells | None]]:
    chosen: list[tuple[Signal, Cells | None]] = []
    for name in _NOMINATORS:
        signal, cells = panel.signal(name), shortcut.cells.get(_SHARED_CELLS.get(name, name))
        if signal and (cells or not isinstance(signal, Match)):
            chosen.append((signal, cells))
    if shortcut.neighbours is not None:
        views = ["likes"] if panel.era_starts is None else ["likes", "recent"]
        chosen += [(Links(_DISTILLED, view, 0, False, shortcut.neighbours), None) for view in views]
    return chosen


def measured_shortcut(
    model: Searching, panel: Panel, users: Ints, k: int, allowed: Bools
) -> Shortcut | None:
    """A shortcut whose knobs are each nominator's quota, and then how many cells to probe."""
    if (sample := sample_of(model, users)) is None:
        return None
    views, is_new, cells = panel.views(sample), model.data.popularity == 0, {}
    for name in _NOMINATORS:
        signal = panel.signal(name)
        if isinstance(signal, Match) and name not in _SHARED_CELLS:
            items = np.flatnonzero(allowed & is_new if signal.serves_new else allowed)
            if len(items):
                asked = signal.vectors(views)
                cells[name] = Cells.of(signal.items, items, asked, model.settings.threads)
    shortcut = Shortcut(k, allowed, cells)
    if len(users) >= 2 * len(allowed):  # distilling costs a list for each item
        everything = np.arange(len(allowed))
        shortcut = replace(shortcut, neighbours=_distilled(model, panel, shortcut, everything))
    most = max(20 * k, _DEAREST_SHARE * len(allowed))
    quotas = [
        [0, *rungs(6 * k if signal.name == _DISTILLED else k, most)]
        for signal, _ in _nominators(panel, shortcut)
    ]
    return measured(model, sample, shortcut, [*quotas, rungs(3, len(cells["similar taste"]))])


def _distilled(model: Searching, panel: Panel, shortcut: Shortcut, items: Ints) -> Sparse:
    """Items by items, with the rows of the sorted `items` filled."""
    shortcut, count = replace(shortcut, neighbours=None), len(shortcut.allowed)
    efforts = *[_NEIGHBOUR_QUOTA] * len(_nominators(panel, shortcut)), _NEIGHBOUR_PROBES
    lists = searched(
        model, Queries.of_items(items.astype(np.int32)), _NEIGHBOURS, shortcut.allowed,
        replace(shortcut, efforts=efforts), model.settings.threads,
    )  # fmt: skip
    scores = lists.scores.clip(-1e30)
    chances = np.exp((scores - scores[:, :1]) / _TEMPERATURE)
    chances /= chances.sum(axis=1, keepdims=True)
    listed = lists.items >= 0
    offsets = offsets_of(np.bincount(items, listed.sum(axis=1), count).astype(int)).astype(np.int32)
    return csr_array((chances[listed], lists.items[listed], offsets), (count, count))


def stretched(shortcut: Shortcut, data: Dataset, change: Change) -> Shortcut | None:
    """The same index for updated data, unless too many items would then lie outside it."""
    unindexed = np.union1d(change.described_items, change.risen_items(data))
    if shortcut.unindexed is not None:
        unindexed = np.union1d(unindexed, shortcut.unindexed)
    if len(unindexed) > _MOST_UNINDEXED:
        return None
    added = len(data.items) - len(shortcut.allowed)
    allowed = np.pad(shortcut.allowed, (0, added), constant_values=True)
    return replace(shortcut, allowed=allowed, unindexed=unindexed)


def with_unindexed_rows(model: Searching, panel: Panel, shortcut: Shortcut) -> Shortcut:
    """With fresh lists distilled for the unindexed items, so that liking one nominates others."""
    if shortcut.neighbours is None or shortcut.unindexed is None or not len(shortcut.unindexed):
        return shortcut
    holds = np.ones(len(shortcut.allowed), np.float32)
    holds[shortcut.unindexed] = 0
    older = diags_array(holds) @ enlarged(shortcut.neighbours, len(holds))
    fresh = _distilled(model, panel, shortcut, shortcut.unindexed)
    return replace(shortcut, neighbours=older + fresh)


def lengthened(shortcut: Shortcut, k: int) -> Shortcut:
    """For longer lists: efforts grow in proportion, and signals that were not needed join in."""
    if k <= shortcut.k:
        return shortcut
    efforts = (max(effort * k // shortcut.k, k - shortcut.k) for effort in shortcut.efforts)
    return replace(shortcut, efforts=tuple(efforts))


def by_history_length(queries: Queries, shortcut: Shortcut) -> Iterator[tuple[Ints, Shortcut]]:
    """Groups of queries, each with its efforts. A long history has more items near the top."""
    groups = np.searchsorted(_LONG_HISTORIES, queries.histories.likes.sizes)
    for group in np.unique(groups).tolist():
        efforts = tuple(effort << group for effort in shortcut.efforts)
        yield np.flatnonzero(groups == group), replace(shortcut, efforts=efforts)


def _unseen(items: Ints, seen: Histories) -> Ints:
    """The sorted `items` once for each history, with -1 for those that it holds."""
    rows = np.tile(items.astype(np.int32), (len(seen), 1))
    own = np.isin(seen.items, items)
    rows[seen.rows[own], np.searchsorted(items, seen.items[own])] = -1
    return rows


def shortlists(panel: Panel, views: Views, allowed: Bools, shortcut: Shortcut) -> Ints:
    """Each query's distinct nominees, among -1s. With no efforts, all that it has not seen."""
    seen = views.histories
    if not shortcut.efforts:
        return _unseen(np.flatnonzero(allowed), seen)
    *quotas, probes = shortcut.efforts
    nominees: list[Ints] = [np.full((len(seen), 1), -1, np.int32)]
    if shortcut.unindexed is not None:
        nominees.append(_unseen(shortcut.unindexed[allowed[shortcut.unindexed]], seen))
    for (signal, cells), quota in zip(_nominators(panel, shortcut), quotas, strict=True):
        if quota and cells and isinstance(signal, Match):
            nominees.append(cells.best(signal.vectors(views), quota, probes, allowed, seen).items)
        elif quota and isinstance(signal, Summed):
            nominees.append(signal.best(views, quota, allowed))
    items = np.sort(np.hstack(nominees), axis=1)
    items[:, 1:][items[:, 1:] == items[:, :-1]] = -1
    items.sort(axis=1)
    return items[:, (items >= 0).any(axis=0).argmax() :].copy()
