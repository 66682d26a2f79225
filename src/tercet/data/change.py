"""How an updated dataset relates to the one before it."""

from dataclasses import dataclass, field

import numpy as np

from tercet.arrays import Bools, Floats, Ints
from tercet.data.dataset import Dataset
from tercet.data.graph import Graph


@dataclass(frozen=True)
class Change:
    """Items keep their numbers, and new ones come last. Everything else may be renumbered."""

    before: Dataset
    old_users: Ints
    """For each user now, their number before, or -1. A forgotten user's number is not in it."""
    old_nodes: Ints
    old_relations: Ints
    changed_users: Ints
    """The users, by their numbers now, who are new or have new rows, weights or facts."""
    changed_items: Ints
    """Likewise, and the items of forgotten users."""
    notes: tuple[str, ...] = ()
    """What the update did, for a person to read."""
    same_graph: bool = False
    """Whether every node, relation and triple is as it was, under the same number."""
    described_items: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    """Those of `changed_items` that are new, or whose facts differ."""

    @property
    def is_empty(self) -> bool:
        """Whether a model has nothing to learn, as after a block or a new title."""
        if len(self.changed_users) or len(self.changed_items):
            return False
        return self.same_graph and len(self.old_users) == len(self.before.users)

    def risen_items(self, data: Dataset) -> Ints:
        """The items that got over half of their likes in this update, such as their first.

        What a fit learned about them, perhaps only that nobody likes them, no longer holds.
        """
        then, now = (
            np.bincount(side.likes.items, minlength=len(data.items)) for side in (self.before, data)
        )
        return np.flatnonzero(now > 2 * then)

    @property
    def forgotten(self) -> Ints:
        """The users who are gone, by their numbers before."""
        return np.flatnonzero(inverse(self.old_users, len(self.before.users)) < 0)


def carried(table: Floats, old_numbers: Ints) -> Floats:
    """The rows of `table` in their new order, with zeros for each -1."""
    if not len(table):
        return np.zeros((len(old_numbers), *table.shape[1:]), table.dtype)
    rows = table.take(old_numbers, axis=0)
    rows[old_numbers < 0] = 0
    return rows


def inverse(old_numbers: Ints, old_count: int) -> Ints:
    """For each old number, the new one or -1."""
    new_numbers = np.full(old_count, -1, np.int32)
    new_numbers[old_numbers[old_numbers >= 0]] = np.flatnonzero(old_numbers >= 0)
    return new_numbers


def change_between(
    before: Dataset, data: Dataset, old_users: Ints, active: Bools, met: Ints
) -> Change:
    """`active` marks the users with new rows, and `met` lists those rows' items."""
    old, graph = before.graph, data.graph
    old_items = np.arange(graph.item_count)
    old_items[old.item_count :] = -1
    entities = _old_numbers(old, graph, "entities")
    old_nodes = np.concatenate(
        [
            old_items,
            np.where(entities < 0, -1, entities + old.item_count),
            np.where(old_users < 0, -1, old_users + old.first_user),
        ]
    ).astype(np.int32)
    old_relations = _old_numbers(old, graph, "relations")

    changed = np.zeros(graph.node_count, bool)
    if graph.entities is not old.entities:
        _follow_renamed_ranges(before, data, old_nodes, old_relations)
        changed[_ends_of_differences(old, graph, old_nodes, old_relations)] = True
    changed |= old_nodes < 0
    users, items = changed[graph.first_user :], changed[: graph.item_count]
    described = np.flatnonzero(items)
    users |= active
    items[met] = True
    forgotten = np.flatnonzero(inverse(old_users, len(before.users)) < 0)
    items[before.histories.take(forgotten).items] = True
    if before.histories.fading is not None or data.histories.fading is not None:
        idle = np.flatnonzero(~users)
        then, now = before.histories.take(old_users[idle]), data.histories.take(idle)
        reweighted = now.where(then.weights != now.weights)
        users[idle[reweighted.sizes > 0]] = items[reweighted.items] = True
    who, what = (np.flatnonzero(marks).astype(np.int32) for marks in (users, items))
    same_graph = (
        np.array_equal(old_nodes, np.arange(old.node_count))
        and np.array_equal(old_relations, np.arange(len(old.relations)))
        and np.array_equal(old.triples, graph.triples)
    )
    return Change(before, old_users, old_nodes, old_relations, who, what, (), same_graph, described)


def _old_numbers(old: Graph, graph: Graph, kind: str) -> Ints:
    then, now = getattr(old, kind), getattr(graph, kind)
    return np.arange(len(now), dtype=np.int32) if then is now else then.numbers(now.ids)


def _follow_renamed_ranges(
    before: Dataset, data: Dataset, old_nodes: Ints, old_relations: Ints
) -> None:
    """One new film can turn "year 1990 to 1994" into "year 1990 to 1995". It is the same node."""
    old, graph = before.graph, data.graph
    vanished = inverse(old_nodes, old.node_count) < 0
    for attributes in data.item_attributes, data.user_attributes:
        for name in attributes.named("number") + attributes.named("time"):
            relation = graph.relations.number(name)
            if relation < 0:
                continue
            then = old.triples[old.triples[:, 1] == old_relations[relation]]
            value_then = np.full(old.node_count + 1, -1)  # the last is for owners that are new
            value_then[then[:, 0]] = then[:, 2]
            now = graph.triples[graph.triples[:, 1] == relation]
            moves = np.column_stack([now[:, 2], value_then[old_nodes[now[:, 0]]]])
            pairs, owners = np.unique(moves[old_nodes[now[:, 2]] < 0], axis=0, return_counts=True)
            for node, old_node in pairs[np.argsort(-owners, kind="stable")]:
                if old_node >= 0 and vanished[old_node] and old_nodes[node] < 0:
                    old_nodes[node], vanished[old_node] = old_node, False


def _ends_of_differences(old: Graph, graph: Graph, old_nodes: Ints, old_relations: Ints) -> Ints:
    """The nodes, as numbered now, of the triples that only one of the graphs holds."""
    node, relation = inverse(old_nodes, old.node_count), inverse(old_relations, len(old.relations))
    heads, names, tails = old.triples.T
    then = np.column_stack([node[heads], relation[names], node[tails]])
    both = np.concatenate([then, graph.triples])
    shape = (graph.node_count + 1, len(graph.relations) + 1, graph.node_count + 1)
    keys = np.ravel_multi_index(tuple(both.T + 1), shape)
    order = np.argsort(keys, kind="stable")
    twins = np.flatnonzero(np.diff(keys[order]) == 0)
    differs = np.ones(len(both), bool)
    differs[order[twins]] = differs[order[twins + 1]] = False
    ends = both[differs | (both < 0).any(axis=1)][:, ::2]
    return ends[ends >= 0]
