"""A dataset brought up to date, at a cost that follows the news more than the whole."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from tercet.arrays import Ints
from tercet.data.change import Change, change_between
from tercet.data.columns import Roles, named_columns
from tercet.data.dataset import Dataset
from tercet.data.feedback import Events, describe
from tercet.data.graph import build_graph, with_entity_labels
from tercet.data.ids import TEXT, id_list
from tercet.data.lookup import item_numbers
from tercet.data.sources import read_sources
from tercet.data.statements import read_links
from tercet.data.tables import Source, Table
from tercet.data.updating.carrying import hand_on_totals, with_room
from tercet.data.updating.facts import id_column, with_attributes, with_statements
from tercet.data.updating.fading import DAY, faded, half_life_seconds, unfaded
from tercet.data.updating.forgetting import without_users
from tercet.data.updating.rows import (
    Rows,
    check_rule,
    check_scale,
    read_rows,
    with_rows,
)
from tercet.data.updating.splicing import with_row_count
from tercet.errors import TercetError, UnknownIdError

_NO_IDS = pa.array([], TEXT)


@dataclass(frozen=True)
class News:
    """What an update brings. The tables and their options are those of `Dataset`."""

    interactions: Source | Rows | None = None
    items: Source | None = None
    users: Source | None = None
    graph: Source | None = None
    links: Source | None = None
    columns: Mapping[str, str] | None = None
    like_from: float | None = None
    feedback: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    forget: Any = None
    block: Any = None
    unblock: Any = None
    half_life: float | str | timedelta | None = None


def updated(before: Dataset, news: News) -> tuple[Dataset, Change]:
    """The dataset with the news in it, and how it differs. `before` stays as it is."""
    check_rule(before.feedback, news.feedback, news.like_from)
    notes: list[str] = []
    data, events = _with_tables(before.replace(histories=unfaded(before.histories)), news, notes)

    gone = np.zeros(len(data.users), bool)
    if news.forget is not None:
        gone[_known_users(data, news.forget)] = True
    if gone.any():
        data = without_users(data, gone)
        notes.append(f"Forgot {_counted(gone.sum(), 'user')}.")
    if not data.histories.weights.any():
        raise TercetError("This update would leave no likes at all, so nothing was changed.")

    if gone.any() or _brings_facts(before, data, news):
        data.item_attributes = with_entity_labels(
            data.item_attributes, data.items, data.users, data.statements
        )
        data.graph, graph_notes = build_graph(
            data.items, data.users, data.item_attributes, data.user_attributes, data.statements
        )
        notes += graph_notes
    else:
        data.graph = with_room(before.graph, len(data.items), len(data.users))
    if news.half_life is not None:
        data.half_life = half_life_seconds(news.half_life)
    data.histories = faded(data.histories, data.feedback, data.half_life)
    data.blocked = _blocked(data, news)
    data.report = _report(data)
    hand_on_totals(before, data)

    old_users = np.arange(len(gone), dtype=np.int32)
    old_users[len(before.users) :] = -1
    active = np.zeros(len(gone), bool)
    active[events.users] = True
    change = change_between(before, data, old_users[~gone], active[~gone], events.items)
    return data, replace(change, notes=(*notes, *data.report[1:]))


def _with_tables(data: Dataset, news: News, notes: list[str]) -> tuple[Dataset, Events]:
    """Everything merged but the graph, and the new rows as numbers."""
    reading = data.reading.given(
        named_columns(news.columns),
        encoding=news.encoding,
        decimal=news.decimal,
        date_order=news.date_order,
    )
    roles = Roles(reading.columns)
    rows = news.interactions if isinstance(news.interactions, Rows) else None
    unread = None if rows else news.interactions
    found = read_sources(unread, news.items, news.users, news.graph, news.links, reading)
    interactions, items, users, links = found.interactions, found.items, found.users, found.links
    graphs = found.graph
    tables = [table for table in (interactions, items, users, links, *graphs) if table is not None]
    for role, name in (news.columns or {}).items():
        if name and not any(name in table.columns.column_names for table in tables):
            raise TercetError(f"No table has the column {name!r}, named as {role}.")
    notes += [f"{table.name}: {_counted(len(table), 'row')}." for table in tables]

    if interactions is not None and len(interactions):
        rows = read_rows(interactions, roles, data, news.feedback == "events")
        if news.like_from is None:
            check_scale(interactions, rows, data)
    linked = read_links(links, roles)

    def listed(table: Table | None, what: str) -> pa.Array:
        return _NO_IDS if table is None else table.ids(id_column(table, roles, what))

    all_items = data.items.extended(
        rows.items if rows else _NO_IDS, linked["item_id"][0], listed(items, "item")
    )
    all_users = data.users.extended(
        rows.users if rows else _NO_IDS, linked["user_id"][0], listed(users, "user")
    )
    if tables or rows:
        new_users, new_items = len(all_users) - len(data.users), len(all_items) - len(data.items)
        notes.append(f"New: {_counted(new_users, 'user')} and {_counted(new_items, 'item')}.")

    histories = with_row_count(data.histories, len(all_users))
    events = Events(np.empty(0, np.int32), np.empty(0, np.int32), None, None)
    if rows:
        numbers = all_users.numbers(rows.users), all_items.numbers(rows.items)
        events = Events(*numbers, rows.values, rows.times)
        histories = with_rows(histories, data.feedback, events)
    merged = data.replace(
        users=all_users,
        items=all_items,
        histories=histories,
        item_attributes=with_attributes(data.item_attributes, all_items, items, roles, "item"),
        user_attributes=with_attributes(data.user_attributes, all_users, users, roles, "user"),
        statements=with_statements(data, graphs, linked, roles, all_items, all_users),
    )
    return merged, events


def _brings_facts(before: Dataset, data: Dataset, news: News) -> bool:
    if news.items is not None or news.users is not None or data.statements is not before.statements:
        return True
    # An entity may be spelled like a newcomer, and so be that item or user.
    newcomers = [data.items.ids[len(before.items) :], data.users.ids[len(before.users) :]]
    return bool((data.statements.entities.numbers(pa.concat_arrays(newcomers)) >= 0).any())


def _known_users(data: Dataset, users: Any) -> Ints:
    ids = id_list(users, "users to forget")
    numbers = data.users.numbers(ids)
    if (numbers < 0).any():
        unknown = ids[int(numbers.argmin())].as_py()
        raise UnknownIdError(f"Cannot forget {unknown!r}: the model has no such user.")
    return numbers


def _blocked(data: Dataset, news: News) -> Ints | None:
    block, unblock = (
        item_numbers(data, () if items is None else items, f"items to {verb}")
        for items, verb in ((news.block, "block"), (news.unblock, "unblock"))
    )
    for both in np.intersect1d(block, unblock):
        raise TercetError(f"{data.items[both]!r} cannot be both blocked and unblocked.")
    blocked = np.setdiff1d(
        block if data.blocked is None else np.append(data.blocked, block), unblock
    )
    return blocked.astype(np.int32) if len(blocked) else None


def _report(data: Dataset) -> list[str]:
    """Totals only: the fit's report quotes files and ids, which may be a forgotten user's."""
    likes = np.count_nonzero(data.histories.weights)
    lines = [
        describe(data.feedback, data.histories.take(np.empty(0, int)), 0)[0],
        f"In all: {_counted(len(data.users), 'user')}, {_counted(len(data.items), 'item')}, "
        f"{_counted(likes, 'like')} and {_counted(len(data.graph.triples), 'fact')}.",
    ]
    if data.half_life is not None:
        lines.append(f"Likes fade with a half-life of {data.half_life / DAY:g} days.")
    if data.blocked is not None:
        lines.append(f"Blocked: {_counted(len(data.blocked), 'item')}.")
    return lines


def _counted(count: Any, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
