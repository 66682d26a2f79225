"""The entities that a title may name, each with the evidence that its spelling gives."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Floats, Ints, run_starts
from tercet.data import titles as text
from tercet.data.ids import TEXT
from tercet.graphs.spelling import near_pairs

# Evidence is in log-odds against "the graph does not have this item".
SAME_TITLE = 5.0
_OTHER_ARTICLE = -1.5
_OTHER_TITLE = -1.0
_LESS_LITERAL = -1.6  # where another name has the title's very accents, case and marks
_SHORTER_NAME = -3.4  # "Ever After" for "Ever After: A Cinderella Story"
_LONGER_NAME = -4.5  # "Tron: Legacy" for "Tron" is more often a sequel, unless both are numbered
_ANY_SLIP = -1.0
_SLIPS = -20.0  # times the share of characters that differ
_LEAST_ALIKE = 0.72


@dataclass(frozen=True)
class Pairs:
    items: Ints
    entities: Ints
    evidence: Floats


def _spellings(*kinds: tuple[Ints, pa.Array, float]) -> pa.Table:
    """A row for each way to spell an owner's name: its owner, its keys and what using it costs."""
    tables = []
    for owners, names, cost in kinds:
        present = np.asarray(pc.greater(pc.binary_length(names), 0).fill_null(False))
        given = names.filter(present).cast(TEXT)
        columns = [owners[present], given, *text.keys_of(given), np.full(len(given), float(cost))]
        tables.append(pa.table(columns, ["owner", "given", "full", "bare", "cost"]))
    return pa.concat_tables(tables).combine_chunks()


def find_candidates(titles: pa.Array, owners: Ints, names: pa.Array) -> Pairs:
    """Pairs of a title's row and a name's owner, each once, sorted."""
    rows = np.arange(len(titles))
    main = text.without_brackets(titles)
    wanted = _spellings(
        (rows, main, 0),
        (rows, pc.if_else(pc.equal(titles, main), None, titles), 0),
        (*text.other_titles(titles), _OTHER_TITLE),
        (rows, text.without_subtitle(main), _SHORTER_NAME),
    )
    shortened = text.without_subtitle(names)
    numbered = pc.match_substring_regex(shortened, r" (\d\d?|[IVX]{2,})$")
    offered = _spellings(
        (owners, names, 0),
        (owners, pc.if_else(numbered, shortened, None), _OTHER_TITLE),
        (owners, shortened, _LONGER_NAME),
    )

    same = wanted.join(offered, "bare", join_type="inner", right_suffix=" name")
    articles_differ = np.asarray(pc.not_equal(same["full"], same["full name"]))
    evidence = (
        SAME_TITLE + np.add(same["cost"], same["cost name"]) + _OTHER_ARTICLE * articles_differ
    )
    items = np.asarray(same["owner"])
    literal = np.asarray(pc.equal(same["given"], same["given name"])) & (evidence == SAME_TITLE)
    evidence += _LESS_LITERAL * (~literal & np.isin(items, items[literal]))
    exact = Pairs(items, np.asarray(same["owner name"]), evidence)

    settled = np.isin(wanted["owner"], exact.items[evidence == SAME_TITLE])
    near = _near(
        wanted.filter(~settled & np.greater(wanted["cost"], _SHORTER_NAME)),
        offered.filter(np.equal(offered["cost"], 0)),
    )
    items, entities, evidence = (
        np.append(*parts) for parts in zip(vars(exact).values(), vars(near).values(), strict=True)
    )
    order = np.lexsort((-evidence, entities, items))
    best = order[run_starts(items[order], entities[order])]
    return Pairs(items[best], entities[best], evidence[best])


def _near(wanted: pa.Table, offered: pa.Table) -> Pairs:
    titles, names = (table["bare"].combine_chunks() for table in (wanted, offered))
    rows, columns, alike = near_pairs(titles, names, _LEAST_ALIKE)
    wanted, offered = wanted.take(rows), offered.take(columns)
    # A sequel differs from its original by one character, which is no slip.
    numbers = (text.digits_of(table["bare"]) for table in (wanted, offered))
    keep = np.asarray(pc.equal(*numbers), bool) & (alike < 1)
    evidence = SAME_TITLE + _ANY_SLIP + _SLIPS * (1 - alike) + np.asarray(wanted["cost"])
    return Pairs(
        np.asarray(wanted["owner"])[keep], np.asarray(offered["owner"])[keep], evidence[keep]
    )
