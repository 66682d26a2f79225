"""Some users of a dataset and some of its facts, numbered anew as a dataset of their own."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tercet.arrays import Ints, distinct
from tercet.cluster.training.table import Rows, Table
from tercet.data.dataset import Dataset
from tercet.data.graph import Graph
from tercet.data.histories import Histories
from tercet.data.ids import Vocabulary


def nodes_of(data: Dataset, users: Ints, facts: Ints, more: Ints) -> Ints:
    """The users, their items, the ends of the facts and some `more` nodes, sorted."""
    items = data.histories.take(users).items
    return distinct(
        np.concatenate([users + data.graph.first_user, items, facts[:, ::2].ravel(), more])
    )


def write_excerpt(
    path: Path, data: Dataset, users: Ints, facts: Ints, nodes: Ints, **extras: Any
) -> None:
    """A user who is among `nodes` only through a fact has no history in the excerpt."""
    graph = data.graph
    firsts = np.searchsorted(nodes, [graph.item_count, graph.first_user])
    present = nodes[firsts[1] :] - graph.first_user
    histories = data.histories.take(np.where(np.isin(present, users), present, -1))
    facts = facts.copy()
    facts[:, ::2] = np.searchsorted(nodes, facts[:, ::2])
    np.savez(
        path, nodes=nodes, firsts=firsts, relation_count=len(graph.relations), facts=facts,
        offsets=histories.offsets, items=np.searchsorted(nodes, histories.items).astype(np.int32),
        weights=histories.weights, **extras,
    )  # fmt: skip


@dataclass(frozen=True)
class Excerpt:
    data: Dataset
    """With histories and a graph, but no ids."""
    nodes: Ints
    """The number that each node has in the whole dataset."""
    extras: dict[str, np.ndarray]

    @classmethod
    def read(cls, path: Path) -> "Excerpt":
        with np.load(path) as file:
            saved = dict(file)
        nodes, (items, first_user) = saved.pop("nodes"), saved.pop("firsts").tolist()
        data = object.__new__(Dataset)
        data.histories = Histories(*map(saved.pop, ("offsets", "items", "weights")))
        data.items, data.users = _nameless(items), _nameless(len(data.histories))
        entities, relations = _nameless(first_user - items), _nameless(saved.pop("relation_count"))
        data.graph = Graph(items, entities, len(data.users), relations, saved.pop("facts"))
        return cls(data, nodes, saved)

    def rows(self, table: Table) -> Rows:
        """The rows of its nodes. A table may end before the users."""
        return table.take(self.nodes[self.nodes < table.grouping.node_count])


def _nameless(count: int) -> Vocabulary:
    return Vocabulary(pa.nulls(int(count)), np.empty(0, np.int32))
