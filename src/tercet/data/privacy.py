"""Which nodes of the graph one user may be told of."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Bools, Ints, distinct
from tercet.data.graph import Graph
from tercet.data.ids import Vocabulary


def users_named(texts: pa.Array, users: Vocabulary) -> Ints:
    """The user whom each text spells, or -1. Digits alone may be a year or a code, so name none."""
    return np.where(pc.utf8_is_digit(texts), -1, users.numbers(texts))


def public_nodes(graph: Graph, users: Vocabulary) -> Bools:
    """False for a value that is a user's id, and in one last entry that stands for every user."""
    public = np.arange(graph.first_user + 1) < graph.first_user
    spelled = np.zeros(graph.node_count, bool)
    spelled[graph.item_count : graph.first_user] = users_named(graph.entities.ids, users) >= 0
    # Where a relation's values are mostly not users, "Drama" is a genre, whoever goes by that name.
    for end in (0, 2) if spelled.any() else ():
        for relation in distinct(graph.triples[spelled[graph.triples[:, end]], 1]):
            values = distinct(graph.triples[graph.triples[:, 1] == relation, end])
            if spelled[values].mean() >= 0.5:
                public[values[spelled[values]]] = False
    return public
