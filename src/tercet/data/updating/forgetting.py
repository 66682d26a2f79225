"""Taking users out of a dataset: their ids, histories, attributes and triples."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from tercet.arrays import Bools
from tercet.data.attributes import Attributes
from tercet.data.cells import split_cells
from tercet.data.dataset import Dataset
from tercet.data.graph import resolved_links
from tercet.data.ids import TEXT, Vocabulary
from tercet.data.privacy import users_named
from tercet.data.statements import Statements
from tercet.data.updating.facts import renumbered
from tercet.data.updating.splicing import without_rows


def without_users(data: Dataset, gone: Bools) -> Dataset:
    """The dataset with no trace of some users, apart from its graph, which must be built again."""
    kept = np.flatnonzero(~gone)
    order = data.users.order[~gone[data.users.order]]
    own = data.user_attributes
    remaining = replace(
        own, columns={name: cells.take(kept) for name, cells in own.columns.items()}
    )
    return data.replace(
        users=Vocabulary(data.users.ids.take(kept), (np.cumsum(~gone, dtype=np.int32) - 1)[order]),
        histories=without_rows(data.histories, np.flatnonzero(gone)),
        user_attributes=_without_mentions(remaining, data.users, gone),
        item_attributes=_without_mentions(data.item_attributes, data.users, gone),
        statements=_without_statements(data, gone),
    )


def _without_mentions(attributes: Attributes, users: Vocabulary, gone: Bools) -> Attributes:
    """Clear the users from columns that hold user ids, such as "invited by" or "uploader"."""
    columns = dict(attributes.columns)
    for name in attributes.named("category"):
        rows, values = split_cells(columns[name])
        named = users_named(values, users)
        mentions = (named >= 0) & gone[named]
        # Someone called "Drama" must not take a genre with them.
        if mentions.any() and np.mean(users_named(values.unique(), users) >= 0) >= 0.5:
            cells = columns[name].to_pylist()
            for row in rows[mentions]:
                cells[row] = "|".join(values.filter((rows == row) & ~mentions).to_pylist()) or None
            columns[name] = pa.array(cells, TEXT)
    return replace(attributes, columns=columns)


def _without_statements(data: Dataset, gone: Bools) -> Statements:
    statements = data.statements
    theirs = _own_entities(data, gone)
    triples = statements.triples[~theirs[statements.triples[:, ::2]].any(axis=1)]
    item_links = statements.item_links[~theirs[statements.item_links[:, 1]]]
    owners, linked = statements.user_links.T
    stays = ~gone[owners] & ~theirs[linked]
    user_links = np.column_stack([(np.cumsum(~gone) - 1)[owners[stays]], linked[stays]])

    # Values that only they had, such as an address, go too.
    used = np.zeros(len(statements.entities), bool)
    for entities in triples[:, ::2], item_links[:, 1], user_links[:, 1]:
        used[entities] = True
    return renumbered(
        replace(statements, triples=triples, item_links=item_links, user_links=user_links),
        Vocabulary.of(statements.entities.ids.filter(used)),
        Vocabulary.of(statements.relations.ids.take(np.unique(triples[:, 1]))),
    )


def _own_entities(data: Dataset, gone: Bools) -> Bools:
    """The entities that are these users: linked to them alone, or spelled like them."""
    statements = data.statements
    item_links, user_links, _ = resolved_links(statements, data.items, data.users)
    linked, of_items = np.zeros((2, len(statements.entities)), bool)
    linked[user_links[gone[user_links[:, 0]], 1]] = True
    of_items[item_links[:, 1]] = True
    shared = of_items.copy()
    shared[user_links[~gone[user_links[:, 0]], 1]] = True

    heads, _, tails = statements.triples.T
    named = users_named(statements.entities.ids, data.users)
    spelled = (named >= 0) & gone[named] & ~of_items
    spelled[tails[of_items[heads] & ~linked[tails]]] = False  # an item's fact, by coincidence
    return linked & ~shared | spelled
