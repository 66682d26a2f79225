"""`auto` on a large catalogue: a few signals nominate items, and only those get the full score."""

from dataclasses import replace

import numpy as np

from tercet.arrays import Bools, Ints
from tercet.models.fusion.panel import Panel
from tercet.models.fusion.signals import Match, Signal, Summed
from tercet.models.fusion.views import Views
from tercet.ranking.cells import Cells
from tercet.ranking.queries import Queries
from tercet.ranking.shortcuts import Shortcut, rungs

# The others rank much as one of these does. The dearest come first, as those are lowered first.
_NOMINATORS = (
    "similar facts", "liked together", "often follows", "often comes next", "shared fact",
    "its fans went on to this", "facts that suit your taste", "your latest taste",
    "popular at the time", "similar taste",
)  # fmt: skip
_SHARED_CELLS = {"your latest taste": "similar taste"}
_DEAREST_SHARE = 0.02  # of the catalogue, that one signal may nominate


def _nominators(panel: Panel, cells: dict[str, Cells]) -> list[tuple[Signal, Cells | None]]:
    chosen = []
    for name in _NOMINATORS:
        signal, own = panel.signal(name), cells.get(_SHARED_CELLS.get(name, name))
        if signal and (own or not isinstance(signal, Match)):
            chosen.append((signal, own))
    return chosen


def unmeasured(
    panel: Panel, sample: Queries, k: int, allowed: Bools, is_new: Bools, threads: int
) -> tuple[Shortcut, list[list[int]]]:
    """A shortcut's cells, and its knobs: how many cells to probe, then each nominator's quota."""
    views, cells = panel.views(sample), {}
    for name in _NOMINATORS:
        signal = panel.signal(name)
        if isinstance(signal, Match) and name not in _SHARED_CELLS:
            items = np.flatnonzero(allowed & is_new if signal.serves_new else allowed)
            if len(items):
                cells[name] = Cells.of(signal.items, items, signal.vectors(views), threads)
    probes = rungs(4, len(cells["similar taste"]))
    quotas = [0, *rungs(k, max(20 * k, _DEAREST_SHARE * len(allowed)))]
    return Shortcut(k, allowed, cells), [probes] + [quotas] * len(_nominators(panel, cells))


def lengthened(shortcut: Shortcut, k: int) -> Shortcut:
    """For lists of `k`, with efforts that grow in proportion."""
    efforts = (-(-effort * max(k, shortcut.k) // shortcut.k) for effort in shortcut.efforts)
    return replace(shortcut, efforts=tuple(efforts))


def shortlists(panel: Panel, views: Views, allowed: Bools, shortcut: Shortcut) -> Ints:
    """Each query's distinct nominees, after -1s. With no efforts, all that it has not seen."""
    seen = views.histories
    if not shortcut.efforts:
        items = np.tile(np.flatnonzero(allowed).astype(np.int32), (len(seen), 1))
        own = allowed[seen.items]
        items[seen.rows[own], np.searchsorted(items[0], seen.items[own])] = -1
        return items
    probes, *quotas = shortcut.efforts
    nominees: list[Ints] = [np.full((len(seen), 1), -1, np.int32)]
    for (signal, cells), quota in zip(_nominators(panel, shortcut.cells), quotas, strict=True):
        if quota and cells and isinstance(signal, Match):
            nominees.append(cells.best(signal.vectors(views), quota, probes, allowed, seen).items)
        elif quota and isinstance(signal, Summed):
            nominees.append(signal.best(views, quota, allowed))
    items = np.sort(np.hstack(nominees), axis=1)
    items[:, 1:][items[:, 1:] == items[:, :-1]] = -1
    items.sort(axis=1)
    return items[:, (items >= 0).any(axis=0).argmax() :].copy()
