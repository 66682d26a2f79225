"""Triples and links as the user gave them, before entities are resolved to items and users."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Ints
from tercet.data.attributes import first_present
from tercet.data.columns import Roles
from tercet.data.ids import TEXT, Coded, Vocabulary, composed
from tercet.data.rdf import LABEL
from tercet.data.tables import Table
from tercet.errors import TercetError
from tercet.stored import stored


@stored("statements")
@dataclass(frozen=True, eq=False)
class Statements:
    entities: Vocabulary
    relations: Vocabulary
    triples: Ints
    """Rows of (entity, relation, entity)."""
    item_links: Ints
    """Rows of (item, entity)."""
    user_links: Ints
    labels: pa.Array | None = None
    """Each entity's `rdfs:label`, or null."""

    def labels_of(self, entities: Vocabulary) -> pa.Array | None:
        """The labels in the order of another vocabulary."""
        if self.labels is None:
            return None
        numbers = self.entities.numbers(entities.ids)
        return self.labels.take(pa.array(numbers, mask=numbers < 0))


def read_links(table: Table | None, roles: Roles) -> dict[str, tuple[pa.Array, pa.Array]]:
    """For `item_id` and `user_id`, the ids in a links table and their entities, null if blank."""
    nothing = pa.array([], TEXT)
    links = {"item_id": (nothing, nothing), "user_id": (nothing, nothing)}
    if table is None:
        return links
    entities = table.ids(roles.require(table, "entity"), blanks=True)
    keys = {role: column for role in links if (column := roles.find(table, role))}
    if not keys:
        roles.require(table, "item_id")
    filled = np.zeros(len(table), int)
    for role, column in keys.items():
        ids = table.ids(column, blanks=True)
        links[role] = ids.drop_null(), entities.filter(ids.is_valid())
        filled += np.asarray(ids.is_valid())
    table.refuse(filled == 0, next(iter(keys.values())), "every row needs an id")
    if (filled > 1).any():
        place = table.place(int(filled.argmax()))
        raise TercetError(f"{table.name}, {place}: a link names an item or a user, not both.")
    return links


def read_statements(
    tables: Sequence[Table],
    links: dict[str, tuple[pa.Array, pa.Array]],
    roles: Roles,
    items: Vocabulary,
    users: Vocabulary,
) -> Statements:
    heads, names, tails = (
        Coded.joined([table.coded_ids(roles.require(table, role)) for table in tables])
        for role in ("head", "relation", "tail")
    )
    is_label = names.each(np.asarray(pc.equal(names.values, LABEL)), False)
    labelled, labels = heads.where(is_label).text(), composed(tails.where(is_label).text())
    heads, names, tails = (column.where(~is_label) for column in (heads, names, tails))
    linked = [entities for _, entities in links.values()]
    spelled = Vocabulary.of(heads.values, tails.values, labelled, *linked)
    # However its accents are stored, a name is one entity. But ids stay exactly as they are.
    usual = composed(spelled.ids)
    if usual.equals(spelled.ids):
        entities, entity_of = spelled, spelled.order
    else:
        is_id = (items.numbers(spelled.ids) >= 0) | (users.numbers(spelled.ids) >= 0)
        usual = pc.if_else(is_id, spelled.ids, usual)
        entities = Vocabulary.of(usual)
        entity_of = entities.numbers(usual)
    entity_of = np.append(entity_of, np.int32(-1))
    names = names.respelled(composed(names.values))
    relations = Vocabulary.of(names.values)

    def numbers(texts: pa.Array) -> Ints:
        return entity_of[spelled.numbers(texts)]

    def numbered(role: str, owners: Vocabulary) -> Ints:
        ids, linked = links[role]
        pairs = np.column_stack([owners.numbers(ids), numbers(linked)])
        return pairs[pairs[:, 1] >= 0]

    columns = (heads, numbers), (names, relations.numbers), (tails, numbers)
    triples = np.column_stack([number(column.values)[column.codes] for column, number in columns])
    return Statements(
        entities,
        relations,
        triples,
        numbered("item_id", items),
        numbered("user_id", users),
        first_present(labels, numbers(labelled), len(entities)) if len(labels) else None,
    )
