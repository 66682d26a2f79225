"""Readable names for nodes and relations, and the way back from a name as someone typed it."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Ints
from tercet.data.dataset import Dataset
from tercet.data.derived import derived
from tercet.data.ids import TEXT, composed


class Node(NamedTuple):
    kind: str
    """"item", "entity", or "user" for the one who asks."""
    id: str | None
    label: str


@derived(1 << 16)
def named_node(data: Dataset, node: int) -> Node:
    """An item or an entity."""
    if node < len(data.items):
        labels, own = data.item_attributes.labels, data.items[node]
        return Node("item", own, (None if labels is None else labels[node].as_py()) or own)
    entity = node - len(data.items)
    return Node("entity", data.graph.entities[entity], data.graph.entity_names[entity].as_py())


def relation_words(name: str) -> str:
    """ "dbo:musicComposer" as "music composer", and "film.film.directed_by" as "directed by"."""
    last = name if " " in name else re.split(r"[:/#.]", name.rstrip(":/#."))[-1]
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", last).lower().strip() or name


@derived(256)
def relations_named(data: Dataset, name: str) -> Ints:
    """The relation of this name or, failing that, those that read the same."""
    relations = data.graph.relations
    if (exact := relations.number(name)) >= 0:
        return np.array([exact])
    words = relation_words(name)
    return np.flatnonzero([relation_words(own) == words for own in relations.ids.to_pylist()])


def nodes_named(data: Dataset, texts: pa.Array) -> Ints:
    """The entities and items with these ids, or with these labels in any case."""
    graph, statements = data.graph, data.statements
    entities, items = graph.entities.numbers(texts), data.items.numbers(texts)
    links = statements.item_links
    found = [
        entities[entities >= 0] + graph.item_count,
        items[(entities < 0) & (items >= 0)],
        links[np.isin(links[:, 1], statements.entities.numbers(texts)), 0],
        np.flatnonzero(pc.is_in(_folded_labels(data), pc.utf8_lower(composed(texts)))),
    ]
    return np.unique(np.concatenate(found))


@derived()
def _folded_labels(data: Dataset) -> pa.Array:
    labels = data.item_attributes.labels
    of_items = pa.nulls(len(data.items), TEXT) if labels is None else labels
    return pc.utf8_lower(pa.concat_arrays([of_items, data.graph.entity_names]))
