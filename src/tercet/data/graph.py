"""The knowledge graph: facts about items and users, from triples and from their tables."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Ints, distinct, offsets_of, run_starts, spans
from tercet.data.attributes import Attributes, first_present
from tercet.data.ids import Vocabulary, id_list
from tercet.data.rdf import local_names
from tercet.data.statements import Statements
from tercet.stored import kept, stored

SAME_AS = "same as"


@stored("graph")
@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes are numbered items first, then entities, then users. Likes are not in the triples."""

    item_count: int
    entities: Vocabulary
    user_count: int
    relations: Vocabulary
    triples: Ints
    """Distinct rows of (head, relation, tail), sorted."""
    labels: pa.Array | None = None
    """Each entity's `rdfs:label`, or null. See `entity_names`."""

    @kept
    def entity_names(self) -> pa.Array:
        """What to show for each entity: the label, or the name in an address, or the id."""
        names = local_names(self.entities.ids)
        return names if self.labels is None else pc.coalesce(self.labels, names)

    @property
    def first_user(self) -> int:
        return self.item_count + len(self.entities)

    @property
    def node_count(self) -> int:
        return self.first_user + self.user_count

    @kept
    def highest_node(self) -> int:
        """The highest node in any triple: below `first_user` if none is about a user."""
        return int(self.triples[:, ::2].max(initial=-1))

    @kept
    def edges(self) -> tuple[Ints, Ints, Ints]:
        """Every triple from both ends, as (offsets by node, relations, neighbours).

        From its tail's end, relation r is numbered r + len(relations).
        """
        heads, relations, tails = self.triples.T
        owners = np.append(heads, tails)
        # Sorting keys is several times as fast as a stable argsort.
        order = np.sort(owners.astype(np.int64) << 32 | np.arange(len(owners))) & 0xFFFFFFFF
        offsets = offsets_of(np.bincount(owners, minlength=self.node_count))
        both_ways = np.append(relations, relations + np.int32(len(self.relations)))
        return offsets, both_ways[order], np.append(tails, heads)[order]


def distinct_triples(triples: Ints) -> Ints:
    """The distinct rows, sorted. Packed into one integer each, they sort many times as fast."""
    heads, relations, tails = triples.T
    head_bits, relation_bits, tail_bits = (int(c.max(initial=0)).bit_length() for c in triples.T)
    if head_bits + relation_bits + tail_bits > 63 or triples.min(initial=0) < 0:
        ordered = triples[np.lexsort((tails, relations, heads))]
        return np.ascontiguousarray(ordered[run_starts(*ordered.T)], np.int32)
    keys = distinct((heads.astype(np.int64) << relation_bits | relations) << tail_bits | tails)
    rows = np.empty((len(keys), 3), np.int32)
    rows[:, 0] = keys >> (relation_bits + tail_bits)
    rows[:, 1] = keys >> tail_bits & (1 << relation_bits) - 1
    rows[:, 2] = keys & (1 << tail_bits) - 1
    return rows


def build_graph(
    items: Vocabulary,
    users: Vocabulary,
    item_attributes: Attributes,
    user_attributes: Attributes,
    statements: Statements,
) -> tuple[Graph, list[str]]:
    """The graph, and a few lines on how it came about."""
    item_links, user_links, notes = resolved_links(statements, items, users)
    item_facts, user_facts = (
        own.facts(statements.entities) for own in (item_attributes, user_attributes)
    )
    linked = np.append(item_links[:, 1], user_links[:, 1])
    owner_counts = np.bincount(linked, minlength=len(statements.entities))
    shared = owner_counts[linked] > 1

    is_node = owner_counts > 0
    is_node[statements.triples[:, ::2]] = True  # but not those that have a label and nothing else
    entities = Vocabulary.of(
        statements.entities.ids.filter(is_node & (owner_counts != 1)),
        *(values for _, values in [*item_facts.values(), *user_facts.values()]),
    )
    relation_names = [*item_facts, *user_facts, *([SAME_AS] if shared.any() else [])]
    relations = Vocabulary.of(statements.relations.ids, id_list(relation_names, "relations"))
    first_user = len(items) + len(entities)

    # An entity with one owner is that item or user. A shared one stays a node of its own, and each
    # owner gets its facts too.
    owners = np.append(item_links[:, 0], user_links[:, 0] + first_user)
    node_of = entities.numbers(statements.entities.ids) + len(items)
    node_of[linked[~shared]] = owners[~shared]
    heads, names, tails = statements.triples.T
    stated = np.column_stack(
        [node_of[heads], relations.numbers(statements.relations.ids)[names], node_of[tails]]
    )
    parts = [stated, _triples(owners[shared], relations.number(SAME_AS), node_of[linked[shared]])]
    for end in (0, 2):
        parts.append(_copied(stated, end, node_of[linked[shared]], owners[shared]))
    for facts, first_node in ((item_facts, 0), (user_facts, first_user)):
        for name, (rows, values) in facts.items():
            nodes = entities.numbers(values) + len(items)
            parts.append(_triples(rows + first_node, relations.number(name), nodes))

    triples = distinct_triples(np.concatenate(parts))
    graph = Graph(
        len(items), entities, len(users), relations, triples, statements.labels_of(entities)
    )
    repeats = len(stated) - len(distinct_triples(statements.triples))
    return graph, [*notes, _summary(graph, repeats)]


def with_entity_labels(
    attributes: Attributes, items: Vocabulary, users: Vocabulary, statements: Statements
) -> Attributes:
    """The items' attributes, where an item with no label takes that of its entity."""
    if statements.labels is None:
        return attributes
    linked, entities = resolved_links(statements, items, users)[0].T
    return attributes.with_labels(
        first_present(statements.labels.take(entities), linked, len(items))
    )


def _triples(heads: Ints, relation: int, tails: Ints) -> Ints:
    return np.column_stack([heads, np.full(len(heads), relation), tails])


def _copied(triples: Ints, end: int, originals: Ints, stand_ins: Ints) -> Ints:
    """The triples that have one of `originals` at `end`, once for each of its stand-ins."""
    order = np.argsort(originals, kind="stable")
    starts, stops = (
        np.searchsorted(originals[order], triples[:, end], s) for s in ("left", "right")
    )
    copies = np.repeat(triples, stops - starts, axis=0)
    copies[:, end] = stand_ins[order][spans(starts, stops - starts)]
    return copies


def resolved_links(
    statements: Statements, items: Vocabulary, users: Vocabulary
) -> tuple[Ints, Ints, list[str]]:
    """The given links or, for want of them, the entities that are spelled like ids."""
    item_links, user_links = (
        np.unique(links, axis=0) for links in (statements.item_links, statements.user_links)
    )
    notes: list[str] = []
    if not len(statements.triples):
        return item_links, user_links, notes
    as_item, as_user = (owners.numbers(statements.entities.ids) for owners in (items, users))
    as_item[user_links[:, 1]] = -1
    if len(item_links):
        notes.append(f"Links: {len(np.unique(item_links[:, 0])):,} items have an entity.")
    else:
        item_links = np.column_stack([as_item[as_item >= 0], np.flatnonzero(as_item >= 0)])
        notes.append(f"Links: none given; {len(item_links):,} entities matched an item id.")
    if not len(user_links) and (as_user >= 0).any():
        if (items.numbers(users.ids) >= 0).sum() <= 0.1 * min(len(users), len(items)):
            as_user[item_links[:, 1]] = -1
            named = _names_of_users(statements, as_user)
            user_links = np.column_stack([as_user[named], named])
        else:
            notes.append("Users and items share ids, so triples about users need user_id links.")
    if len(user_links):
        notes.append(f"Links: {len(np.unique(user_links[:, 0])):,} users have an entity.")
    return item_links, user_links, notes


def _names_of_users(statements: Statements, as_user: Ints) -> Ints:
    """Entities spelled like users, where most at their end of a relation are: no coincidence."""
    relations = statements.triples[:, 1]
    found = []
    for ends in statements.triples[:, 0], statements.triples[:, 2]:
        is_user = as_user[ends] >= 0
        about_users = np.bincount(relations, is_user) > np.bincount(relations) / 2
        found.append(ends[is_user & about_users[relations]])
    return np.unique(np.concatenate(found))


def _summary(graph: Graph, repeats: int) -> str:
    if not len(graph.triples):
        return "Graph: no facts."
    ends = graph.triples[:, ::2]
    described = np.count_nonzero(np.bincount(ends[ends < graph.item_count]))
    dropped = f", after dropping {repeats:,} repeated triples" if repeats else ""
    return (
        f"Graph: {len(graph.triples):,} facts in {len(graph.relations):,} relations{dropped}. "
        f"{described:,} of {graph.item_count:,} items have facts."
    )
