"""`auto` on a large catalogue: a few signals nominate items, and only those get the full score.

The best nominator is usually distilled from the score itself: for each item, the list of someone
who liked only that item.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from tercet.arrays import Bools, Ints, offsets_of
from tercet.models.fusion.panel import Panel
from tercet.models.fusion.signals import Links, Match, Signal, Summed
from tercet.models.fusion.views import Views
from tercet.ranking.cells import Cells
from tercet.ranking.queries import Queries
from tercet.ranking.shortcuts import Searching, Shortcut, measured, rungs, sample_of, searched
from tercet.training.products import Sparse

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
        shortcut = replace(shortcut, neighbours=_distilled(model, panel, shortcut))
    most = max(20 * k, _DEAREST_SHARE * len(allowed))
    quotas = [
        [0, *rungs(6 * k if signal.name == _DISTILLED else k, most)]
        for signal, _ in _nominators(panel, shortcut)
    ]
    return measured(model, sample, shortcut, [*quotas, rungs(3, len(cells["similar taste"]))])


def _distilled(model: Searching, panel: Panel, shortcut: Shortcut) -> Sparse:
    items = np.arange(len(shortcut.allowed), dtype=np.int32)
    efforts = *[_NEIGHBOUR_QUOTA] * len(_nominators(panel, shortcut)), _NEIGHBOUR_PROBES
    lists = searched(
        model, Queries.of_items(items), _NEIGHBOURS, shortcut.allowed,
        replace(shortcut, efforts=efforts), model.settings.threads,
    )  # fmt: skip
    scores = lists.scores.clip(-1e30)
    chances = np.exp((scores - scores[:, :1]) / _TEMPERATURE)
    chances /= chances.sum(axis=1, keepdims=True)
    listed = lists.items >= 0
    offsets = offsets_of(listed.sum(axis=1)).astype(np.int32)
    return csr_array((chances[listed], lists.items[listed], offsets), (len(items), len(items)))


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


def shortlists(panel: Panel, views: Views, allowed: Bools, shortcut: Shortcut) -> Ints:
    """Each query's distinct nominees, among -1s. With no efforts, all that it has not seen."""
    seen = views.histories
    if not shortcut.efforts:
        items = np.tile(np.flatnonzero(allowed).astype(np.int32), (len(seen), 1))
        own = allowed[seen.items]
        items[seen.rows[own], np.searchsorted(items[0], seen.items[own])] = -1
        return items
    *quotas, probes = shortcut.efforts
    nominees: list[Ints] = [np.full((len(seen), 1), -1, np.int32)]
    for (signal, cells), quota in zip(_nominators(panel, shortcut), quotas, strict=True):
        if quota and cells and isinstance(signal, Match):
            nominees.append(cells.best(signal.vectors(views), quota, probes, allowed, seen).items)
        elif quota and isinstance(signal, Summed):
            nominees.append(signal.best(views, quota, allowed))
    items = np.sort(np.hstack(nominees), axis=1)
    items[:, 1:][items[:, 1:] == items[:, :-1]] = -1
    items.sort(axis=1)
    return items[:, (items >= 0).any(axis=0).argmax() :].copy()
