"""Items, facts and users as the page shows and searches them."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Ints
from tercet.data.dataset import Dataset
from tercet.data.derived import derived
from tercet.data.histories import Histories
from tercet.data.ids import TEXT, value_text
from tercet.data.names import named_node, relation_words
from tercet.server.finding import Finder

_MOST_FACTS = 20


def find_items(data: Dataset, text: str, k: int) -> list[dict[str, Any]]:
    finder = _item_finder(data)
    found = finder.best(text, k)
    if (exact := data.items.number(text.strip())) >= 0 and finder.weights[exact] >= 0:
        found = list(dict.fromkeys([exact, *found]))[:k]
    return [named_item(data, item) | {"facts": facts_of(data, item)} for item in found]


def find_facts(data: Dataset, text: str, k: int) -> list[dict[str, Any]]:
    pairs, finder = _fact_finder(data)
    return [
        _fact(data, *pairs[row].tolist()) | {"items": int(finder.weights[row])}
        for row in finder.best(text, k)
    ]


def find_users(data: Dataset, text: str, k: int) -> list[dict[str, Any]]:
    finder = _user_finder(data)
    return [
        {"user_id": data.users[n], "likes": int(finder.weights[n])} for n in finder.best(text, k)
    ]


def latest_likes(data: Dataset, user: str, recent: Histories | None, k: int) -> dict[str, Any]:
    own = data.histories.take(np.array([data.users.number(user)]))
    likes = (own if recent is None else own.merged(recent)).likes
    lateness = likes.times
    if lateness is None:
        lateness = np.isin(likes.items, () if recent is None else recent.items).astype(np.float32)
    latest = likes.items[np.argsort(-lateness, kind="stable")[:k]].tolist()
    return {
        "user_id": user,
        "likes": len(likes.items),
        "items": [named_item(data, n) for n in latest],
    }


@derived(1 << 12)
def facts_of(data: Dataset, item: int) -> list[dict[str, str]]:
    """An item's numbers, then the facts that it shares with the most other items."""
    table = data.item_attributes
    cells = (
        (name, value_text(table.columns[name][item].as_py())) for name in table.named("number")
    )
    numbers = [_named(name, value, value) for name, value in cells if value is not None]
    offsets, relations, neighbours = data.graph.edges
    own = slice(offsets[item], offsets[item + 1])
    pairs = np.column_stack([relations[own], neighbours[own]])
    pairs = _filterable(data, pairs, table.named("number") + table.named("time"))
    pairs = pairs[np.argsort(offsets[pairs[:, 1]] - offsets[pairs[:, 1] + 1], kind="stable")]
    return (numbers + [_fact(data, *pair) for pair in pairs[:_MOST_FACTS].tolist()])[:_MOST_FACTS]


def named_item(data: Dataset, item: int) -> dict[str, Any]:
    node = named_node(data, item)
    return {"item_id": node.id, "label": node.label}


def _named(relation: str, value: str, label: str) -> dict[str, str]:
    words = relation_words(relation)
    return {"relation": relation, "relation_label": words, "value": value, "label": label}


@derived(1 << 14)
def _fact(data: Dataset, relation: int, node: int) -> dict[str, str]:
    """A fact whose relation and value make a condition or a taste."""
    name, end = data.graph.relations[relation], named_node(data, node)
    if data.item_attributes.kinds.get(name) != "number":
        return _named(name, str(end.id), end.label)
    bounds = str(end.id).removeprefix(f"{name} ")
    return _named(name, bounds.replace(" to ", ".."), bounds)


def _filterable(data: Dataset, pairs: Ints, left_out: list[str]) -> Ints:
    """Of items' (relation, neighbour) edges, those that a condition can ask for and anyone see."""
    inward, relations = np.divmod(pairs[:, 0], max(1, len(data.graph.relations)))
    nodes = pairs[:, 1]
    kept = data.is_public(nodes) & ((inward == 0) | (nodes >= len(data.items)))
    for name in left_out:
        kept &= relations != data.graph.relations.number(name)
    if data.blocked is not None:
        kept &= ~np.isin(nodes, data.blocked)
    return np.column_stack([relations, nodes])[kept]


@derived()
def _fact_finder(data: Dataset) -> tuple[Ints, Finder]:
    """Each distinct (relation, node), and their words, weighed by how many items have them."""
    graph = data.graph
    offsets, relations, neighbours = graph.edges
    edges = np.column_stack([relations, neighbours])[: offsets[len(data.items)]]
    relations, nodes = _filterable(data, edges, data.item_attributes.named("time")).T
    keys, counts = np.unique(relations.astype(np.int64) << 32 | nodes, return_counts=True)
    relations, nodes = keys >> 32, keys & 0xFFFFFFFF
    labels = pa.concat_arrays([_item_labels(data), graph.entity_names]).take(nodes)
    words = pa.array(map(relation_words, graph.relations.ids.to_pylist()), TEXT).take(relations)
    texts = pc.binary_join_element_wise(labels, words, pa.scalar(" ", TEXT))
    return np.column_stack([relations, nodes]), Finder(texts, counts)


def _item_labels(data: Dataset) -> pa.Array:
    labels = data.item_attributes.labels
    return data.items.ids if labels is None else pc.coalesce(labels, data.items.ids)


@derived()
def _item_finder(data: Dataset) -> Finder:
    weights = data.popularity.copy()
    if data.blocked is not None:
        weights[data.blocked] = -1
    return Finder(_item_labels(data), weights)


@derived()
def _user_finder(data: Dataset) -> Finder:
    return Finder(data.users.ids, np.bincount(data.likers[1], minlength=len(data.users)))
