"""New attributes, triples and links, merged into a dataset's own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Ints
from tercet.data.attributes import Attributes, read_attributes
from tercet.data.columns import Roles
from tercet.data.dataset import Dataset
from tercet.data.graph import distinct_triples, resolved_links
from tercet.data.ids import Vocabulary
from tercet.data.statements import Statements, read_statements
from tercet.data.tables import Table


def id_column(table: Table, roles: Roles, what: str) -> str:
    return roles.require(table, f"{what}_id", "id")


def with_attributes(
    old: Attributes, owners: Vocabulary, table: Table | None, roles: Roles, what: str
) -> Attributes:
    """A row for each of `owners`, where each filled cell of `table` replaces the old one."""
    columns = {
        name: pa.concat_arrays([column, pa.nulls(len(owners) - len(column), column.type)])
        for name, column in old.columns.items()
    }
    if table is None:
        return replace(old, columns=columns)
    table, label = _under_old_names(table, roles.find(table, "label"), old)
    settled = {name: kind for name, kind in old.kinds.items() if _has_values(columns[name])}
    new = read_attributes(
        table, id_column(table, roles, what), label, owners, settled, old.separators
    )
    for name, column in new.columns.items():
        columns[name] = pc.coalesce(column, columns[name]) if name in settled else column
    return Attributes(columns, old.kinds | new.kinds | settled, old.separators | new.separators)


def _has_values(column: pa.Array) -> bool:
    return bool(column.null_count < len(column))


def _under_old_names(table: Table, label: str | None, old: Attributes) -> tuple[Table, str | None]:
    """The table with "Genre" renamed to the fit's "genre", and "name" to its "title"."""
    headers = table.columns.column_names
    missing = {name.casefold(): name for name in old.columns if name not in headers}
    names = {header: missing.get(header.strip().casefold(), header) for header in headers}
    for old_label in old.named("label"):
        if label and old_label not in names.values() and names[label] not in old.columns:
            names[label] = old_label
        label = next((header for header in headers if names[header] == old_label), None)
    renamed = table.columns.rename_columns([names[header] for header in headers])
    return replace(table, columns=renamed), label and names[label]


def with_statements(
    data: Dataset,
    tables: Sequence[Table],
    links: dict[str, tuple[pa.Array, pa.Array]],
    roles: Roles,
    items: Vocabulary,
    users: Vocabulary,
) -> Statements:
    old, new = data.statements, read_statements(tables, links, roles, items, users)
    if not len(new.entities):
        return old
    # The first links given would end matching by spelling, and so cut off the entities matched.
    item_links, user_links, _ = resolved_links(old, data.items, data.users)
    old = replace(
        old,
        item_links=item_links if len(new.item_links) else old.item_links,
        user_links=user_links if len(new.user_links) else old.user_links,
    )
    entities = Vocabulary.of(old.entities.ids, new.entities.ids)
    relations = Vocabulary.of(old.relations.ids, new.relations.ids)
    first, second = (renumbered(part, entities, relations) for part in (old, new))
    labels = [part.labels for part in (second, first) if part.labels is not None]
    return replace(
        first,
        labels=pc.coalesce(*labels) if labels else None,
        triples=distinct_triples(np.concatenate([first.triples, second.triples])),
        item_links=np.unique(np.concatenate([first.item_links, second.item_links]), axis=0),
        user_links=np.unique(np.concatenate([first.user_links, second.user_links]), axis=0),
    )


def renumbered(statements: Statements, entities: Vocabulary, relations: Vocabulary) -> Statements:
    """The same statements in other vocabularies, which hold every name that they use."""
    entity = entities.numbers(statements.entities.ids)
    heads, names, tails = statements.triples.T
    names = relations.numbers(statements.relations.ids)[names]

    def relinked(links: Ints) -> Ints:
        return np.column_stack([links[:, 0], entity[links[:, 1]]]).astype(np.int32)

    return replace(
        statements,
        entities=entities,
        relations=relations,
        labels=statements.labels_of(entities),
        triples=np.column_stack([entity[heads], names, entity[tails]]),
        item_links=relinked(statements.item_links),
        user_links=relinked(statements.user_links),
    )
