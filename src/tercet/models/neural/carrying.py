"""A network's weights carried over to an updated dataset, and the rows that have yet to learn."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

import numpy as np

from tercet.arrays import Bools, Floats, Ints
from tercet.data.change import Change, carried
from tercet.data.dataset import Dataset
from tercet.models.neural.visitors import UserVectors
from tercet.ranking.queries import Queries

Owners: TypeAlias = Literal["items", "items and entities", "nodes", "users", "relations"]
"""What a table has a row for. Relations are numbered as in `Edges`."""


def carried_weights(
    weights: Mapping[str, Floats], owners: Mapping[str, Owners], data: Dataset, change: Change
) -> tuple[dict[str, Floats], dict[str, Bools]]:
    """The tables for `data` and, unless only users have changed, the rows of each to train.

    A changed user gets the vector that their history is answered with. New nodes start at zero, as
    do items whose audience has doubled or halved: what was learned of those no longer holds.
    """
    graph, old_nodes = data.graph, change.old_nodes.copy()
    then, now = (
        np.bincount(side.likes.items, minlength=graph.item_count) for side in (change.before, data)
    )
    old_nodes[np.flatnonzero((now > 2 * then) | (then > 2 * now))] = -1
    spans = {
        "items": slice(0, graph.item_count),
        "items and entities": slice(0, graph.first_user),
        "nodes": slice(0, graph.node_count),
    }
    tables, moving, needs_training = dict(weights), {}, False
    for name in owners.keys() & weights.keys():
        kind, old = owners[name], weights[name]
        if kind == "relations":
            numbers = _old_relations(change, len(old))
        else:
            numbers = change.old_users if kind == "users" else old_nodes[spans[kind]]
        table, new = carried(old, numbers), numbers < 0
        if kind == "relations":
            table[new] = old.mean(axis=0)
        first_user = len(table) - len(data.users) * (kind in ("nodes", "users"))
        needs_training |= bool(new[:first_user].any())
        if first_user < len(table):
            changed = first_user + change.changed_users
            table[changed] = _as_answered(old[-len(change.before.users) :], data, change)
            new[changed] = True
        tables[name], moving[name] = table, new
    return tables, moving if needs_training else {}


def _old_relations(change: Change, old_rows: int) -> Ints:
    """A network may have one relation of its own, "liked", after the graph's."""
    old_count, in_graph = old_rows // 2, len(change.before.graph.relations)
    forwards = np.append(change.old_relations, np.arange(in_graph, old_count))
    backwards = np.where(forwards < 0, -1, forwards + old_count)
    return np.concatenate([forwards, backwards, [old_rows - 1]])


def _as_answered(vectors: Floats, data: Dataset, change: Change) -> Floats:
    histories = data.histories.take(change.changed_users)
    histories = histories.where(histories.items < len(change.before.items))
    return UserVectors(change.before, vectors).of(
        Queries(change.old_users[change.changed_users], histories)
    )
