"""Taking a store's events and changes into a model, or into the dataset of a fit.

A model records how far it has got, in the same file as the result. So nothing is folded twice,
whenever a process dies, and whichever old or new model file is put in place.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from tercet.data.dataset import Dataset
from tercet.data.ids import TEXT
from tercet.data.updating.news import News, updated
from tercet.data.updating.rows import UNRATED_LIKE, Rows
from tercet.errors import TercetError
from tercet.models.base.model import Model
from tercet.progress import log
from tercet.server.store import Change, Event, Mark, Store

Target = TypeVar("Target", Model, Dataset)

_CLOCK_SLACK = 5.0  # seconds between two records of one event


def mark_of(model: Model, store: Store) -> Mark:
    return Mark(store.id, *vars(model).get("store_marks_", {}).get(store.id, ()))


def marked(model: Model, mark: Mark) -> Model:
    marks = vars(model).get("store_marks_", {}) | {mark.store: (mark.events, mark.changes)}
    twin = object.__new__(type(model))  # unlike a copy, it keeps the caches that make it warm
    vars(twin).update(vars(model), store_marks_=marks)
    return twin


def with_changes(model: Model, store: Store) -> Model:
    """The model with the store's new items, blocks and erasures, but not its events."""
    mark = mark_of(model, store)
    changes = store.changes(mark.changes)
    if not changes:
        return model
    return marked(_changed(model, changes, store), mark._replace(changes=changes[-1].position))


def folded(model: Model, store: Store, without: Iterable[str] = ()) -> tuple[Model, str]:
    """The model with all that the store holds for it, but some users' events; and a note."""
    events, changes, end = store.since(mark_of(model, store))
    model, gone = _changed(model, changes, store), set(without)
    rows = rows_of(model.data, [event for event in events if event.user_id not in gone])
    return marked(_updated(model, interactions=rows), end), _note(store, events, changes, rows)


def folded_data(data: Dataset, store: Store) -> tuple[Dataset, Mark, str]:
    """The dataset with all of the store, the mark for a model fitted on it, and a note."""
    events, changes, end = store.since(Mark(store.id))
    data = _changed(data, changes, store)
    rows = rows_of(data, _not_in(data, events))
    return _updated(data, interactions=rows), end, _note(store, events, changes, rows)


def rows_of(data: Dataset, events: Sequence[Event]) -> Rows | None:
    """The events about known items, as the dataset's kind of feedback. None if there are none."""
    if not events:
        return None
    users, items, *numbers = zip(*events, strict=True)
    ratings, counts, times = np.array(numbers, np.float64)
    user_ids, item_ids = pa.array(users, TEXT), pa.array(items, TEXT)
    kept, values = data.items.numbers(item_ids) >= 0, counts
    if data.feedback.kind == "ratings":
        values = np.where(np.isnan(ratings), UNRATED_LIKE, ratings)
        kept &= ~np.isnan(ratings) | (counts > 0)
    if not kept.all():
        return rows_of(data, [event for event, keep in zip(events, kept, strict=True) if keep])
    return Rows(user_ids, item_ids, values, None if data.histories.times is None else times)


def is_mentioned(data: Dataset, user: str) -> bool:
    """Whether the graph has the user as a value, such as an item's uploader."""
    entity = data.graph.entities.number(user)
    return entity >= 0 and not data.is_public(len(data.items) + entity)


def _not_in(data: Dataset, events: list[Event]) -> list[Event]:
    """Tables that have a pair as of some time are taken to hold its earlier events."""
    histories = data.histories
    if not events or histories.times is None:
        return events
    users, items, *_, times = zip(*events, strict=True)
    wanted = data.users.numbers(pa.array(users, TEXT)).astype(np.int64) << 32
    wanted |= data.items.numbers(pa.array(items, TEXT))
    keys = histories.keys
    places = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    held = (keys[places] == wanted) & (histories.times[places] + _CLOCK_SLACK >= times)
    return [event for event, is_held in zip(events, held, strict=True) if not is_held]


def _changed(target: Target, changes: Sequence[Change], store: Store) -> Target:
    """All changes in one update or, if the model refuses that, each one that it takes."""
    try:
        return applied(target, changes, store)
    except TercetError as error:
        if len(changes) == 1:
            log.warning("Left out a change (%s) in %s: %s", changes[0].kind, store.path, error)
            return target
    for change in changes:
        target = _changed(target, [change], store)
    return target


def applied(target: Target, changes: Sequence[Change], store: Store) -> Target:
    data = target if isinstance(target, Dataset) else target.data
    items: dict[str, dict[str, Any]] = {}
    graph, links, blocks, digests = [], [], {}, set()
    for _, kind, body in changes:
        if kind == "items":
            for row in body["items"]:
                filled = {name: cell for name, cell in row.items() if cell not in (None, "", [])}
                items.setdefault(row["item_id"], {}).update(filled)
            graph += body["graph"]
            links += body["links"]
        elif kind == "forget":
            digests.add(body)
        else:
            blocks.update(dict.fromkeys(body, kind))
    known = [item for item in blocks if item in items or data.items.number(item) >= 0]
    users = data.users.ids.to_pylist() if digests else []
    return _updated(
        target,
        items=list(items.values()),
        graph=graph,
        links=links,
        block=[item for item in known if blocks[item] == "block"],
        unblock=[item for item in known if blocks[item] == "unblock"],
        forget=[user for user in users if store.digest(user) in digests],
    )


def _updated(target: Target, **news: Any) -> Target:
    news = {name: value for name, value in news.items() if value}
    if not news:
        return target
    if isinstance(target, Model):
        return target.updated(**news)
    return updated(target, News(**news))[0]


def _note(store: Store, events: list[Event], changes: list[Change], rows: Rows | None) -> str:
    taken = len(rows.users) if rows else 0
    kinds = Counter(change.kind for change in changes)
    parts = [f"{taken:,} of {len(events):,} events", *(f"{n:,} × {k}" for k, n in kinds.items())]
    return f"Folded in from {store.path}: {', '.join(parts)}."
