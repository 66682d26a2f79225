"""Which entity of a graph each item is, judged by its title."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Floats, Ints, run_starts
from tercet.data import titles as text
from tercet.data.columns import TRIPLE_ROLES, Roles, named_columns, plain
from tercet.data.ids import TEXT, as_text
from tercet.data.sources import read_graphs
from tercet.data.tables import Reading, Source, Table, read_table
from tercet.errors import TercetError
from tercet.graphs.candidates import SAME_TITLE, Pairs, find_candidates
from tercet.graphs.entities import Entities, describe_entities

if TYPE_CHECKING:
    import pandas as pd

# Log-odds by how many years apart: a film opens abroad a year or two after it does at home.
_BY_YEARS_APART = np.array([2.5, 0.5, -2.0, -4.0, -9.0])
_USUAL_SHARE = 0.2  # an entity is of the right kind if this share of the sure matches is like it
_ROUNDS = 20
_YEAR_HEADERS = ("year", "releaseyear", "releasedate", "released", "yearofpublication")


@dataclass(frozen=True)
class Linking:
    links: "pd.DataFrame"
    """item_id, entity and confidence, as `Dataset` takes links."""
    doubtful: "pd.DataFrame"
    """The other items: item_id, title, the likeliest entity if any, its confidence, and why."""

    def __repr__(self) -> str:
        linked, left = len(self.links), len(self.doubtful)
        unmatched = int(self.doubtful["entity"].isna().sum())
        return (
            f"Linked {linked:,} of {linked + left:,} items. "
            f"{left - unmatched:,} are doubtful, and {unmatched:,} match no name in the graph."
        )


def link(
    items: Source,
    graph: Source,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    min_confidence: float = 0.8,
) -> Linking:
    """Match the titles in a table of items to the names of a graph's entities."""
    if not 0 < min_confidence <= 1:
        raise TercetError(f"--min-confidence must be above 0 and at most 1, not {min_confidence}.")
    roles, reading = Roles(columns), Reading(named_columns(columns), encoding)
    ids, given, years = _read_items(read_table(items, "items", reading), roles)
    tables, _ = read_graphs(graph, reading)
    if not any(map(len, tables)):
        raise TercetError("The graph has no triples.")
    heads, relations, tails = (
        pa.concat_arrays([table.ids(roles.require(table, role)) for table in tables])
        for role in TRIPLE_ROLES
    )
    roles.check_all_met()
    entities = describe_entities(heads, relations, tails)
    titles, in_title = text.split_year(given)
    years = np.where(np.isnan(in_title), years, in_title)

    pairs = find_candidates(titles, entities.owners, entities.names)
    apart = np.abs(years[pairs.items] - entities.years[pairs.entities])
    steps = np.minimum(np.nan_to_num(apart), len(_BY_YEARS_APART) - 1).astype(int)
    by_year = np.where(np.isnan(apart), 0, _BY_YEARS_APART[steps])
    by_kind = _kind_evidence(entities, _sure_entities(pairs, by_year))[pairs.entities]
    evidence = pairs.evidence + by_year + by_kind
    confidence = _confidences(pairs, evidence, _works(titles, years))

    order = np.lexsort((-confidence, pairs.items))
    best = order[run_starts(pairs.items[order])]
    contested = 1 / (1 + np.exp(-evidence)) >= min_confidence
    why = np.select(
        [contested, by_year < 0, by_kind < pairs.evidence - SAME_TITLE],
        ["another entity or item fits too", "the year differs", "another kind of thing"],
        "the title differs",
    )
    chosen = np.full(len(ids), -1)
    chosen[pairs.items[best]] = best
    rows = pa.array(chosen, mask=chosen < 0)
    found = {
        "item_id": ids,
        "title": given,
        "entity": entities.ids.take(pairs.entities).take(rows),
        "confidence": pa.array(confidence.round(3)).take(rows).fill_null(0),
        "why": pa.array(why, TEXT).take(rows).fill_null("no name is like it"),
    }
    frame = pa.table(found).to_pandas()
    sure = frame["confidence"] >= min_confidence
    return Linking(
        frame.loc[sure, ["item_id", "entity", "confidence"]].reset_index(drop=True),
        frame[~sure].sort_values("confidence", ascending=False, kind="stable", ignore_index=True),
    )


def _read_items(table: Table, roles: Roles) -> tuple[pa.Array, pa.Array, Floats]:
    """Ids, titles and years, from each item's first row."""
    ids = table.ids(roles.require(table, "item_id", "id"))
    if not len(ids):
        raise TercetError(f"{table.name} has no rows.")
    titles = as_text(table.columns[roles.require(table, "label")])
    headers = table.columns.column_names
    dated = [name for name in headers if plain(name) in _YEAR_HEADERS]
    years = text.years_in(as_text(table.columns[dated[0]])) if dated else np.full(len(ids), np.nan)
    firsts = np.asarray(pc.index_in(pc.unique(ids), ids))
    return ids.take(firsts), titles.take(firsts), years[firsts]


def _sure_entities(pairs: Pairs, by_year: Floats) -> Ints:
    """The entities that are alone in having an item's very title."""
    exact = (pairs.evidence == SAME_TITLE) & (by_year >= 0)
    items = pairs.items[exact]
    return pairs.entities[exact][np.bincount(items)[items] == 1]


def _kind_evidence(entities: Entities, sure: Ints) -> Floats:
    """Log-odds against each entity that is unlike the sure matches: a town among films, say."""
    is_sure = np.zeros(len(entities.ids), bool)
    is_sure[sure] = True
    evidence = np.zeros(len(entities.ids))
    for holders, values in entities.traits:
        counts = np.bincount(values, is_sure[holders])
        counts += 1 + (counts == 1).sum()  # the more kinds were met once, the likelier a new one
        likeness = np.zeros(len(entities.ids))
        np.maximum.at(
            likeness, holders, (counts[values] - is_sure[holders]) / counts.max(initial=1)
        )
        evidence += np.log(np.where(likeness > 0, np.minimum(likeness / _USUAL_SHARE, 1), 1))
    return evidence


def _works(titles: pa.Array, years: Floats) -> Ints:
    """A number for each item, shared by those of one title and year: two editions, say."""
    _, bare = text.keys_of(text.without_brackets(titles))
    numbers = np.asarray(pc.dictionary_encode(bare).indices, np.int64)
    return np.unique(numbers * 10_000 + np.nan_to_num(years).astype(int), return_inverse=True)[1]


def _confidences(pairs: Pairs, evidence: Floats, works: Ints) -> Floats:
    """Each pair's probability, if an item is one entity at most, and an entity one work at most.

    This is belief propagation: items claim entities, and a claim leaves less for rival works.
    """
    items, entities = pairs.items, pairs.entities
    claimants = np.unique(works[items] << 32 | entities, return_inverse=True)[1]
    copies = np.bincount(claimants)[claimants]
    odds = weights = np.exp(evidence)
    for _ in range(_ROUNDS):
        claims = odds / (1 + np.bincount(items, weights)[items] - weights) / copies
        rivals = np.bincount(entities, claims)[entities] - np.bincount(claimants, claims)[claimants]
        weights = odds / (1 + rivals)
    return weights / (1 + np.bincount(items, weights)[items])
