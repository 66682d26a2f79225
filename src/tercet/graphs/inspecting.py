"""What Tercet understood of a dataset, and what in it deserves a look before training."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tercet.arrays import Ints, distinct
from tercet.data.dataset import Dataset
from tercet.data.graph import resolved_links
from tercet.data.ids import TEXT
from tercet.graphs.accounts import automated_accounts

if TYPE_CHECKING:
    import pandas as pd

_HUB_SHARE, _HUB_ITEMS = 0.1, 5
_ROWS_SHOWN = 10
_UNSHARED = "no two share a value"
_COUNTED = (
    "Density: {likes:,} likes fill {density:.3%} of {users:,} users by {items:,} items.",
    "The median user has {median_user_likes:g} likes and the median item {median_item_likes:g}. "
    "Users with none: {users_without_likes:,}. Items with none: {items_without_likes:,}.",
)
_HEADINGS = {
    "relations": "Relations, with the share of items or users that have one, and share a value",
    "hubs": f"Hubs: values that {_HUB_SHARE:.0%} of the items or more have",
    "unconnected": "Columns and relations that connect nothing",
    "unlinked": "Items with no entity in the graph, or no facts",
    "automated": "Accounts that look automated",
}


@dataclass(frozen=True)
class Inspection:
    reading: list[str]
    """Each table's columns and roles, and the duplicates and other rows that were merged."""
    counts: dict[str, float]
    relations: "pd.DataFrame"
    hubs: "pd.DataFrame"
    unconnected: "pd.DataFrame"
    unlinked: "pd.DataFrame"
    automated: "pd.DataFrame"

    def lines(self, everything: bool = False) -> list[str]:
        """The report. Unless `everything`, a list of items, values or accounts is cut short."""
        lines = [*self.reading, *(line.format(**self.counts) for line in _COUNTED)]
        for name, heading in _HEADINGS.items():
            frame = getattr(self, name)
            whole = everything or name in ("relations", "unconnected")
            shown = frame if whole else frame.head(_ROWS_SHOWN)
            lines += ["", f"{heading} ({len(frame):,})" if len(frame) else f"{heading}: none"]
            lines += _aligned(shown) if len(frame) else []
            lines += [f"  and {len(frame) - len(shown):,} more"] if len(shown) < len(frame) else []
        return lines

    def to_dict(self) -> dict[str, Any]:
        frames = {name: getattr(self, name).to_dict("records") for name in _HEADINGS}
        return {"reading": self.reading, **self.counts, **frames}

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def _aligned(frame: "pd.DataFrame") -> list[str]:
    columns = []
    for name, values in frame.items():
        style = {"f": "{:.1%}", "i": "{:,}"}.get(values.dtype.kind)
        cells = [str(name), *map((style or "{}").format, values)]
        width = min(max(map(len, cells)), 60)
        columns.append([cell.rjust(width) if style else cell.ljust(width) for cell in cells])
    return ["  " + "  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def inspect(data: Dataset) -> Inspection:
    """Describe a dataset. Print the result, or read its frames."""
    owners, relations, values = _owned_facts(data)
    table, hubs, idle = _relations(data, owners, relations, values)
    found = automated_accounts(data.histories)
    users = np.array(sorted(found, key=lambda user: -data.histories.sizes[user]), np.int64)
    automated = {
        "user_id": data.users.ids.take(users),
        "items": data.histories.sizes[users],
        "why": pa.array(["; ".join(found[user]) for user in users], TEXT),
    }
    parts = table, hubs, _unconnected(data, idle), _unlinked(data, owners), automated
    return Inspection(list(data.report), _counts(data), *(pa.table(p).to_pandas() for p in parts))


def _counts(data: Dataset) -> dict[str, float]:
    by_user, by_item = data.likes.sizes, np.bincount(data.likes.items, minlength=len(data.items))
    return {
        "users": len(by_user),
        "items": len(by_item),
        "likes": len(data.likes.items),
        "density": len(data.likes.items) / (len(by_user) * len(by_item)),
        "median_user_likes": float(np.median(by_user)),
        "median_item_likes": float(np.median(by_item)),
        "users_without_likes": int((by_user == 0).sum()),
        "items_without_likes": int((by_item == 0).sum()),
    }


def _owned_facts(data: Dataset) -> tuple[Ints, Ints, Ints]:
    """Each fact from the side of its item or user: that node, the relation and the other end."""
    graph = data.graph
    heads, relations, tails = np.vstack([graph.triples, graph.triples[:, ::-1]]).astype(np.int64).T
    owned = (heads < graph.item_count) | (heads >= graph.first_user)
    return heads[owned], relations[owned], tails[owned]


def _relations(
    data: Dataset, owners: Ints, relations: Ints, values: Ints
) -> tuple[dict[str, Any], dict[str, Any], list[tuple[str, str]]]:
    """The tables of relations and of hubs, and the relations whose values lead nowhere."""
    graph, count = data.graph, len(data.graph.relations)

    def how_many(nodes: Ints, chosen: Any = slice(None)) -> Ints:
        return np.bincount(distinct(relations[chosen] << 32 | nodes[chosen]) >> 32, minlength=count)

    of_item = owners < graph.item_count
    neighbours = distinct(np.concatenate([
        graph.triples[:, end].astype(np.int64) << 32 | graph.triples[:, 2 - end] for end in (0, 2)
    ]))  # fmt: skip
    leads_on = np.bincount(neighbours >> 32, minlength=graph.node_count)[values] > 1
    leads_on |= (values < graph.item_count) | (values >= graph.first_user)
    items, users = how_many(owners, of_item), how_many(owners, ~of_item)
    about_users = users > items
    counted = of_item != about_users[relations]
    totals = np.where(about_users, len(data.users), len(data.items))
    facts = np.bincount(graph.triples[:, 1], minlength=count)
    about = np.select([about_users, items > 0], ["users", "items"], "entities")
    table = {
        "relation": graph.relations.ids,
        "about": pa.array(about, TEXT),
        "facts": facts,
        "values": how_many(values),
        "coverage": np.maximum(items, users) / totals,
        "shared": how_many(owners, counted & leads_on) / totals,
    }
    order = np.argsort(-table["coverage"], kind="stable")

    held = np.unique(np.column_stack([relations << 32 | values, owners])[of_item], axis=0)[:, 0]
    pairs, sizes = np.unique(held, return_counts=True)
    large = np.flatnonzero(sizes >= max(_HUB_SHARE * len(data.items), _HUB_ITEMS))
    large = large[np.argsort(-sizes[large], kind="stable")]
    hubs = {
        "relation": graph.relations.ids.take(pairs[large] >> 32),
        "value": _node_names(data, pairs[large] & 0xFFFFFFFF),
        "items": sizes[large],
        "share": sizes[large] / len(data.items),
    }
    idle = {
        _UNSHARED: (table["shared"] == 0) & (about != "entities"),
        "all have the same value": (table["values"] == 1) & (table["coverage"] == 1),
    }
    notes = [
        (graph.relations[int(n)], why) for why, flags in idle.items() for n in np.flatnonzero(flags)
    ]
    return {name: column.take(order) for name, column in table.items()}, hubs, notes


def _node_names(data: Dataset, nodes: Ints) -> pa.Array:
    entities = data.graph.entity_names
    return pa.concat_arrays([data.items.ids, entities, data.users.ids]).take(nodes)


def _unconnected(data: Dataset, idle: list[tuple[str, str]]) -> dict[str, Any]:
    notes = dict(idle)
    for attributes in (data.item_attributes, data.user_attributes):
        for name, column in attributes.columns.items():
            if column.null_count == len(column):
                notes[name] = "it is blank"
            elif attributes.kinds[name] == "text":
                notes[name] = "it is free text, which gives no facts"
            elif attributes.kinds[name] != "label" and data.graph.relations.number(name) < 0:
                notes[name] = _UNSHARED
    return {"column": pa.array(notes, TEXT), "why": pa.array(notes.values(), TEXT)}


def _unlinked(data: Dataset, owners: Ints) -> dict[str, Any]:
    """The items that the graph does not reach, the most liked first."""
    statements = data.statements
    why = np.full(len(data.items), "", object)
    why[np.bincount(owners, minlength=len(why))[: len(why)] == 0] = "no facts"
    if len(statements.triples):
        items, entities = resolved_links(statements, data.items, data.users)[0].T
        why[:] = "no entity"
        why[items] = "its entity has no facts"
        why[items[np.isin(entities, statements.triples[:, ::2])]] = ""
    likes = np.bincount(data.likes.items, minlength=len(why))
    left = np.flatnonzero(why != "")
    left = left[np.argsort(-likes[left], kind="stable")]
    titles = data.item_attributes.labels
    return {
        "item_id": data.items.ids.take(left),
        **({} if titles is None else {"title": titles.take(left).fill_null("")}),
        "likes": likes[left],
        "why": pa.array(why[left], TEXT),
    }
