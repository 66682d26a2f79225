"""What was worked out from a dataset's rows or triples, handed on where an update left them."""

from dataclasses import replace

import numpy as np

from tercet.data.dataset import Dataset
from tercet.data.graph import Graph
from tercet.data.updating.splicing import with_more_rows


def with_room(graph: Graph, item_count: int, user_count: int) -> Graph:
    """The graph with more items and users, who have no facts."""
    triples = graph.triples
    if item_count > graph.item_count:
        triples = triples.copy()
        ends = triples[:, ::2]
        ends[ends >= graph.item_count] += item_count - graph.item_count
    roomy = replace(graph, item_count=item_count, user_count=user_count, triples=triples)
    if triples is graph.triples:
        offsets, relations, neighbours = graph.edges
        vars(roomy).update(
            edges=(with_more_rows(offsets, roomy.node_count), relations, neighbours),
            highest_node=graph.highest_node,
            entity_names=graph.entity_names,
        )
    return roomy


def hand_on_totals(before: Dataset, data: Dataset) -> None:
    """After a block or a new item, a server is then ready without a pass over all rows."""
    if data.histories is not before.histories or "likers" not in vars(before):
        return
    offsets, likers = before.likers
    vars(data).update(
        likers=(with_more_rows(offsets, len(data.items)), likers),
        popularity=np.pad(before.popularity, (0, len(data.items) - len(before.items))),
        latest_time=before.latest_time,
        active_users=before.active_users,
    )
    if data.graph.triples is before.graph.triples:
        vars(data).update(public_nodes=before.public_nodes, traits=before.traits)
