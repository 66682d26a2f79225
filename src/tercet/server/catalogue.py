"""Finding items, facts and users by what someone types."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Floats, Ints
from tercet.data.dataset import Dataset
from tercet.data.derived import derived
from tercet.data.histories import Histories
from tercet.data.ids import TEXT, value_text
from tercet.data.names import named_node, relation_words

_MOST_FACTS = 20
_MOST_WORDS = 12


def find_items(data: Dataset, text: str, k: int) -> list[dict[str, Any]]:
    weights = data.popularity.copy()
    if data.blocked is not None:
        weights[data.blocked] = -1
    found = _best(_item_texts(data), weights, text, k).tolist()
    if (exact := data.items.number(text.strip())) >= 0 and weights[exact] >= 0:
        found = list(dict.fromkeys([exact, *found]))[:k]
    return [named_item(data, item) | {"facts": facts_of(data, item)} for item in found]


def find_facts(data: Dataset, text: str, k: int) -> list[dict[str, Any]]:
    pairs, counts, texts = _fact_index(data)
    return [
        _fact(data, *pairs[row].tolist()) | {"items": int(counts[row])}
        for row in _best(texts, counts, text, k)
    ]


def find_users(data: Dataset, text: str, k: int) -> list[dict[str, Any]]:
    sizes = data.likes.sizes
    found = _best(_user_texts(data), sizes, text, k)
    return [{"user_id": data.users[user], "likes": int(sizes[user])} for user in found]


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
def _fact_index(data: Dataset) -> tuple[Ints, Ints, pa.Array]:
    """Each distinct (relation, node), how many items have it, and its words."""
    graph = data.graph
    offsets, relations, neighbours = graph.edges
    edges = np.column_stack([relations, neighbours])[: offsets[len(data.items)]]
    relations, nodes = _filterable(data, edges, data.item_attributes.named("time")).T
    keys, counts = np.unique(relations.astype(np.int64) << 32 | nodes, return_counts=True)
    relations, nodes = keys >> 32, keys & 0xFFFFFFFF
    labels = pa.concat_arrays([_item_labels(data), graph.entity_names]).take(nodes)
    words = pa.array(map(relation_words, graph.relations.ids.to_pylist()), TEXT).take(relations)
    texts = pc.binary_join_element_wise(labels, words, pa.scalar(" ", TEXT))
    return np.column_stack([relations, nodes]), counts, _folded(texts)


def _item_labels(data: Dataset) -> pa.Array:
    labels = data.item_attributes.labels
    return data.items.ids if labels is None else pc.coalesce(labels, data.items.ids)


@derived()
def _item_texts(data: Dataset) -> pa.Array:
    return _folded(_item_labels(data))


@derived()
def _user_texts(data: Dataset) -> pa.Array:
    return _folded(data.users.ids)


def _folded(texts: pa.Array) -> pa.Array:
    """In lower case, with no accents or apostrophes, and with one space between words."""
    plain = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKD"), r"[\p{Mn}'’]", "")
    spaced = pc.replace_substring_regex(pc.utf8_lower(plain), r"[\p{P}\p{Z}\s]+", " ")
    return pc.utf8_trim_whitespace(spaced)


def _best(texts: pa.Array, weights: Floats | Ints, typed: str, k: int) -> Ints:
    """Rows that hold every typed word: equal, then so begun, then heaviest. None below 0."""
    wanted = _folded(pa.array([typed], TEXT))[0].as_py()
    rows = np.flatnonzero(weights >= 0)
    if typed.strip() and not wanted:
        return rows[:0]
    for word in wanted.split()[:_MOST_WORDS]:
        rows = rows[np.asarray(pc.match_substring(texts.take(rows), word))]
    found = texts.take(rows)
    differs = ~np.asarray(pc.equal(found, wanted)), ~np.asarray(pc.starts_with(found, wanted))
    return rows[np.lexsort((-weights[rows], *differs[::-1]))[:k]]
