"""What truly links a history to some items: shared facts, and other users who like both."""

from typing import NamedTuple

import numpy as np

from tercet.arrays import Floats, Ints, spans
from tercet.data.dataset import Dataset
from tercet.data.derived import derived
from tercet.kernels.together import count_together

_FEWEST_TOGETHER = 2  # "one other user" would tell of one person's history
_ACROSS_RELATIONS = 0.5  # the worth of "acted in one, directed the other" beside a like role
_OF_A_RANGE = 0.4  # few people like a film for being from 1972 to 1980


class Shared(NamedTuple):
    """Two edges that meet at a node. Relations are numbered as in `Graph.edges`."""

    history_relation: int
    """-1 where the node is the history item itself."""
    node: int
    item_relation: int


class Evidence:
    """Arrays are history items by scored items."""

    def __init__(self, data: Dataset, user: int, history: Ints, items: Ints) -> None:
        self.together, affinity = liked_together(data, user, history, items)
        self._cells, self._edges, worths = _shared_facts(data, history, items)
        self._width, shape = len(items), affinity.shape
        overlap = np.bincount(self._cells, worths**2, affinity.size).reshape(shape)
        self.strengths: Floats = _scaled(affinity) + _scaled(overlap)
        self.strengths[history[:, None] == items] = 0

    def shared(self, row: int, column: int) -> list[Shared]:
        """The facts that two items share, the rarest first."""
        cell = row * self._width + column
        start, stop = self._cells.searchsorted((cell, cell + 1))
        return [Shared(*edge) for edge in self._edges[start:stop].tolist()]


def _scaled(values: np.ndarray) -> np.ndarray:
    return values / np.maximum(values.max(axis=0, initial=0), 1e-9)


def liked_together(data: Dataset, user: int, history: Ints, items: Ints) -> tuple[Ints, Floats]:
    """How many other users like each pair, and its cosine. Both are 0 unless chance is beaten."""
    offsets, likers = data.likers
    firsts, seconds = (np.ascontiguousarray(numbers, np.int32) for numbers in (history, items))
    counts = count_together(offsets, likers, len(data.users), user, firsts, seconds)
    audiences = np.outer(*(offsets[n + 1] - offsets[n] for n in (firsts, seconds)))
    counts *= (counts >= _FEWEST_TOGETHER) & (counts > audiences / data.active_users)
    return counts, counts / np.sqrt(np.maximum(audiences, 1))


def liker_count(data: Dataset, item: int) -> int:
    offsets = data.likers[0]
    return int(offsets[item + 1] - offsets[item])


def is_citable(data: Dataset, node: int) -> bool:
    return bool(_rarities(data).take(node, mode="clip") > 0)


@derived()
def _rarities(data: Dataset) -> Floats:
    """How much it says to share each of `Dataset.public_nodes`; 0 where it must not be cited."""
    degrees = np.diff(data.graph.edges[0][: len(data.public_nodes) + 1])
    worths = np.log1p(len(data.items) / np.maximum(degrees, 1)) * data.public_nodes
    if data.blocked is not None:
        worths[data.blocked] = 0
    return worths


@derived()
def _relation_worths(data: Dataset) -> Floats:
    """By relations as `Graph.edges` numbers them."""
    table, relations = data.item_attributes, data.graph.relations
    ranged = [relations.number(name) for name in table.named("number") + table.named("time")]
    return np.where(np.isin(np.arange(2 * len(relations)), ranged), _OF_A_RANGE, 1)


def _shared_facts(data: Dataset, history: Ints, items: Ints) -> tuple[Ints, Ints, Floats]:
    """For each meeting of edges, its cell, the fields of `Shared` and its worth; by cell."""
    columns, item_relations, nodes = _edges_of(data, items)
    rows, history_relations, ends = _edges_of(data, history)
    rows, ends = np.append(rows, np.arange(len(history))), np.append(ends, history)
    history_relations = np.append(history_relations, np.full(len(history), -1))

    by_node = np.argsort(nodes)
    starts, stops = (nodes[by_node].searchsorted(ends, side) for side in ("left", "right"))
    left = np.repeat(np.arange(len(ends)), stops - starts)
    right = by_node[spans(starts, stops - starts)]
    edges = np.column_stack([history_relations[left], nodes[right], item_relations[right]])
    alike = (edges[:, 0] == edges[:, 2]) | (edges[:, 0] < 0)
    worths = _rarities(data).take(edges[:, 1], mode="clip") * _relation_worths(data)[edges[:, 2]]
    worths *= np.where(alike, 1, _ACROSS_RELATIONS)
    cells = rows[left] * len(items) + columns[right]
    order = np.argsort(cells - worths / (worths.max(initial=0) + 1), kind="stable")
    order = order[worths[order] > 0]
    return cells[order], edges[order], worths[order]


def _edges_of(data: Dataset, nodes: Ints) -> tuple[Ints, Ints, Ints]:
    offsets, relations, neighbours = data.graph.edges
    sizes = offsets[nodes + 1] - offsets[nodes]
    entries = spans(offsets[nodes], sizes)
    return np.repeat(np.arange(len(nodes)), sizes), relations[entries], neighbours[entries]
