"""Reasons that start from the asker's stated tastes or attributes."""

from collections.abc import Sequence

import numpy as np

from tercet.arrays import Ints
from tercet.data.dataset import Dataset
from tercet.data.names import Node, named_node, relation_words, relations_named
from tercet.explain import wording
from tercet.explain.evidence import is_citable, liked_together, liker_count
from tercet.explain.explanation import Edge, Reason
from tercet.explain.history import POPULARITY, TASTE
from tercet.ranking import peers
from tercet.ranking.tastes import Taste

ASKED_FOR = "you asked for"


def _place(ascending: Ints, item: int) -> int | None:
    place = int(ascending.searchsorted(item))
    return place if place < len(ascending) and ascending[place] == item else None


def _taste_words(taste: Taste) -> str:
    return f"{relation_words(taste.relation)} {taste.value}"


def tastes_met(
    data: Dataset, asker: Node, tastes: Sequence[Taste], item: int, value: float | None
) -> list[Reason]:
    return [
        Reason(TASTE, f"{ASKED_FOR} {_taste_words(taste)}", value, _path(data, asker, taste, item))
        for taste in tastes
        if _place(taste.holders, item) is not None
    ]


def _path(data: Dataset, asker: Node, taste: Taste, item: int) -> tuple[Edge, ...]:
    offsets, relations, nodes = data.graph.edges
    own = slice(offsets[item], offsets[item + 1])
    wanted = relations_named(data, taste.relation).tolist()
    # A number has one fact, its range, which the taste does not name.
    ranged = data.item_attributes.kinds.get(taste.relation) in ("number", "time")
    for relation, node in zip(relations[own].tolist(), nodes[own].tolist(), strict=True):
        fits = relation % len(data.graph.relations) in wanted and (ranged or node in taste.nodes)
        if fits and is_citable(data, node):
            fact = wording.fact_edge(data, named_node(data, item), relation, node)
            return Edge("stated", asker, "asked for", named_node(data, node), "asked for"), fact
    return ()


def tastes_near(
    data: Dataset, asker: Node, tastes: Sequence[Taste], items: Ints
) -> list[list[Reason]]:
    """For each item, the taste whose items it is most often liked with, if there is one."""
    owners = [taste for taste in tastes for _ in taste.stand_ins]
    _, affinity = liked_together(data, -1, np.concatenate([t.stand_ins for t in tastes]), items)
    found = []
    for item, strengths in zip(items.tolist(), affinity.T, strict=True):
        taste = owners[strengths.argmax()]
        wish = Node("entity", taste.value, taste.value)
        path = (
            Edge("stated", asker, "asked for", wish, "asked for"),
            Edge("co-like", wish, "liked together", named_node(data, item), "liked together"),
        )
        text = f"it tends to be liked by those who like an item with {_taste_words(taste)}"
        found.append([Reason("liked together", text, None, path)] if strengths.any() else [])
    return found


def peer_parts(
    data: Dataset, asker: Node, user: int, stated: tuple[int, ...], item: int
) -> list[Reason]:
    """The terms of `peers.peer_scores`."""
    known, own = data.traits, peers.traits_for(data, user, stated)
    reasons, prior = [], 0.0
    for trait in own:
        group = peers.group(data, trait)
        prior += group.prior
        if (place := _place(group.items, item)) is None:
            continue
        relation, node = int(known.relations[trait]), int(known.nodes[trait])
        path = (
            wording.fact_edge(data, asker, relation, node, "stated" if trait in stated else "fact"),
            Edge(
                "co-like",
                named_node(data, node),
                "liked by peers",
                named_node(data, item),
                "liked by peers",
            ),
        )
        which = "a sample of" if known.sampled[trait] else "the"
        text = (
            f"liked by {group.likers[place]:,} of {which} {group.size:,} users who, like you, "
            f"have {wording.fact_words(data, relation, node)}"
        )
        reasons.append(Reason("peers", text, float(group.shares[place]) / len(own), path))
    overall = float(peers.overall_shares(data)[item]) * prior / len(own)
    text = f"liked by {wording.users_words(liker_count(data, item))}"
    return [*reasons, Reason(POPULARITY, text, overall)]
