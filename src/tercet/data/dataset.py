"""The user's tables as one set of ids, histories and facts."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Bools, Floats, Ints
from tercet.data.attributes import Attributes, read_attributes, with_title_years
from tercet.data.columns import Roles, named_columns
from tercet.data.feedback import Events, Feedback, describe, read_feedback, to_histories
from tercet.data.graph import Graph, build_graph, with_entity_labels
from tercet.data.histories import Histories
from tercet.data.ids import Coded, Vocabulary, coded, composed
from tercet.data.layouts import Sources
from tercet.data.privacy import public_nodes
from tercet.data.sources import read_sources
from tercet.data.statements import Statements, read_links, read_statements
from tercet.data.tables import Reading, Source, Table
from tercet.data.traits import Traits, find_traits
from tercet.errors import TercetError
from tercet.stored import kept, stored


@stored("dataset")
@dataclass(init=False, eq=False, repr=False)
class Dataset:
    """Interactions, and whatever is known about their items and users.

    Each source is a path or a pandas, Polars or Arrow table. `graph` may be a list of them, and
    `interactions` a folder in a published layout.
    `columns` maps a role such as "user_id" to the column that plays it. `feedback` is "events",
    "ratings", "counts" or "ccdf", and `like_from` the lowest rating that is a like.
    `encoding`, `decimal` ("." or ",") and `date_order` ("dmy" or "mdy") settle what a file leaves
    open; an error asks for them when they are needed.
    """

    users: Vocabulary
    items: Vocabulary
    histories: Histories
    feedback: Feedback
    item_attributes: Attributes
    user_attributes: Attributes
    statements: Statements
    graph: Graph
    report: list[str]
    """How the data was read, and how many rows each step dropped."""
    reading: Reading = Reading()  # noqa: RUF009
    """How the user said to read the tables, kept so that later ones are read alike."""
    blocked: Ints | None = None
    half_life: float | None = None

    def __init__(
        self,
        interactions: Source,
        items: Source | None = None,
        users: Source | None = None,
        graph: Source | None = None,
        links: Source | None = None,
        *,
        columns: Mapping[str, str] | None = None,
        like_from: float | None = None,
        feedback: str | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
    ) -> None:
        self.reading = Reading(named_columns(columns), encoding, decimal, date_order)
        roles = Roles(self.reading.columns)
        sources = read_sources(interactions, items, users, graph, links, self.reading)
        self.report = list(sources.notes)
        events, linked, name = self._read_events(sources, roles, feedback, like_from)
        sources.interactions = None  # their text is many times the size of their numbers
        _release_memory()
        self.histories = to_histories(events, self.feedback, len(self.users))
        self.report += describe(self.feedback, self.histories, len(events.users))
        del events
        if not self.histories.weights.any():
            raise TercetError(f"{name} holds no likes. {self.report[-2]}")

        self.statements = read_statements(sources.graph, linked, roles, self.items, self.users)
        roles.check_all_met()
        self.item_attributes = with_entity_labels(
            self.item_attributes, self.items, self.users, self.statements
        )
        self.graph, notes = build_graph(
            self.items, self.users, self.item_attributes, self.user_attributes, self.statements
        )
        self.report += [f"{t.summary}." for t in (*sources.graph, sources.links) if t and t.notes]
        self.report += [*notes, f"In all: {len(self.users):,} users and {len(self.items):,} items."]
        del sources
        _release_memory()

    def _read_events(
        self, sources: Sources, roles: Roles, feedback: str | None, like_from: float | None
    ) -> tuple[Events, dict[str, tuple[pa.Array, pa.Array]], str]:
        """Number the users and items. The rows as numbers, the links, and the rows' source."""
        rows = sources.interactions
        if rows is None:
            raise TercetError("The interactions must be a file's path or a data frame, not None.")
        used = {role: roles.require(rows, role) for role in ("user_id", "item_id")}
        if not len(rows):
            raise TercetError(f"{rows.name} has no rows.")
        users, items = map(rows.coded_ids, used.values())
        self.feedback, also_used, values, times = read_feedback(rows, roles, feedback, like_from)
        position = len(self.report)

        linked = read_links(sources.links, roles)
        self.items, self.item_attributes = self._catalogue(
            "item", sources.items, roles, items.values, linked["item_id"][0]
        )
        self.users, self.user_attributes = self._catalogue(
            "user", sources.users, roles, users.values, linked["user_id"][0]
        )
        for ids, vocabulary in (users, self.users), (items, self.items):
            ids.codes[:] = vocabulary.numbers(ids.values)[ids.codes]
        events = Events(users.codes, items.codes, values, times)
        if sources.items is None:
            also_used |= self._label_items(rows, roles, events)
        self.report.insert(position, _reading(rows, used | also_used))
        return events, linked, rows.name

    def _label_items(self, rows: Table, roles: Roles, events: Events) -> dict[str, str]:
        """Take labels from a column of the interactions, if it goes with the item, not the user."""
        try:
            column = roles.find(rows, "label")
        except TercetError:  # several would do, and none is needed
            return {}
        if column is None:
            return {}
        labels = coded(rows.columns[column])
        by_item, agreement = _one_each(labels, events.items, len(self.items))
        rival = (
            _one_each(labels, events.users, len(self.users))[1] if "name" in column.lower() else 0
        )
        if agreement < 0.9 or agreement <= rival:
            return {}
        names = Coded(composed(labels.values), by_item).text()
        self.item_attributes = with_title_years(Attributes({column: names}, {column: "label"}))
        return {"label": column}

    def _catalogue(
        self, what: str, table: Table | None, roles: Roles, active: pa.Array, linked: pa.Array
    ) -> tuple[Vocabulary, Attributes]:
        """Every item, or every user, that any table names, with their attributes."""
        if table is None:
            return Vocabulary.of(active, linked), Attributes({}, {})
        key = roles.require(table, f"{what}_id", "id")
        listed = table.ids(key)
        owners = Vocabulary.of(active, linked, listed)
        notes: list[str] = []
        attributes = read_attributes(table, key, roles.find(table, "label"), owners, notes=notes)
        missing = len(active) - (pc.sum(pc.is_in(active, listed)).as_py() or 0)
        if missing == len(active) and len(listed):
            raise TercetError(
                f"{table.name} shares no {what} id with the interactions: it has ids like "
                f"{listed[0].as_py()!r}, and they have ids like {active[0].as_py()!r}."
            )
        self.report.append(
            f"{table.summary}; {attributes.summary() or 'ids only'}. "
            f"{missing:,} {what}s with interactions are not in it, and are kept."
        )
        self.report += notes
        return owners, attributes

    def replace(self, **parts: Any) -> "Dataset":
        """A dataset with other histories, or another graph, that shares everything else."""
        changed = copy(self)
        changed.__dict__ = {name: getattr(self, name) for name in self.__dataclass_fields__} | parts
        return changed

    @property
    def likes(self) -> Histories:
        return self.histories.likes

    @kept
    def popularity(self) -> Floats:
        """How many users like each item."""
        return self.histories.audiences(len(self.items))

    @kept
    def latest_time(self) -> float:
        times = self.histories.times
        return 0.0 if times is None else float(np.nanmax(times, initial=0))

    @kept
    def likers(self) -> tuple[Ints, Ints]:
        """The users who like each item, as (offsets by item, users)."""
        by_item = self.likes.matrix(len(self.items), np.ones(len(self.likes.items), bool)).tocsc()
        return by_item.indptr.astype(np.int64), by_item.indices.astype(np.int32, copy=False)

    @kept
    def active_users(self) -> int:
        """How many users like anything."""
        return int(np.count_nonzero(self.likes.sizes))

    @kept
    def traits(self) -> Traits:
        return find_traits(self)

    @kept
    def public_nodes(self) -> Bools:
        return public_nodes(self.graph, self.users)

    def is_public(self, nodes: Ints | int) -> Bools:
        """Which nodes one user may be told of: no other user, and no value that is a user's id."""
        return self.public_nodes.take(nodes, mode="clip")

    def __repr__(self) -> str:
        return "\n".join(self.report)


def _release_memory() -> None:
    """Give back what Arrow's allocator and NumPy's keep for reuse, so that a fit can have it."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()


def _one_each(labels: Coded, owners: Ints, count: int) -> tuple[Ints, float]:
    """Each owner's first label, and the share of labelled rows that agree with it."""
    chosen = np.full(count, -1, np.int32)
    filled = labels.codes >= 0
    codes, owners = labels.codes[filled], owners[filled]
    chosen[owners[::-1]] = codes[::-1]
    return chosen, np.count_nonzero(chosen[owners] == codes) / max(len(codes), 1)


def _reading(table: Table, used: Mapping[str, str]) -> str:
    roles = ", ".join(role if name == role else f"{name} as {role}" for role, name in used.items())
    unused = [name for name in table.columns.column_names if name not in used.values()]
    ignored = f" Not used: {', '.join(unused)}." if unused else ""
    return f"{table.summary}; {roles}.{ignored}"
