"""The layouts of KGCN and KGAT, in which item n is entity n."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.data.layouts.lines import read_fields, read_lines
from tercet.data.layouts.places import Place
from tercet.data.layouts.sources import Sources
from tercet.data.layouts.triples import read_triples
from tercet.data.tables import Table
from tercet.data.values import finite_numbers, to_numbers


def read_labelled(file: Place) -> Table:
    return read_fields(file, ["user_id", "item_id", "label"])


def holds_lists(lines: list[str]) -> bool:
    """Whether these are `user item item ...`: whole numbers, on lines of differing lengths."""
    rows = [line.split() for line in lines]
    whole = all(field.isdecimal() for row in rows for field in row)
    return whole and len(set(map(len, rows))) > 1 and len({row[0] for row in rows}) == len(rows)


def read_lists(file: Place) -> Table:
    def tabulate(rows: Table) -> pa.Table:
        fields = rows.columns["fields"].combine_chunks()
        items = pc.list_slice(fields, 1)
        users = pc.list_element(fields, 0).take(pc.list_parent_indices(items))
        return pa.table({"user_id": users, "item_id": items.flatten()})

    return Table(read_lines(file, None, tabulate).columns, str(file), unit="pair")


def _own_entities(pairs: list[Table], graph: Table) -> Table:
    """Links for the items, which are numbered before all other entities."""
    last = max(finite_numbers(table, "item_id").max(initial=-1) for table in pairs)
    ends = [graph.ids("head"), graph.ids("tail"), *(table.ids("item_id") for table in pairs)]
    entities = pc.unique(pa.chunked_array(ends))
    items = entities.filter(np.less_equal(to_numbers(entities), last))
    return Table(pa.table({"item_id": items, "entity": items}), "The links by number")


def read(folder: Place) -> Sources | None:
    triples = folder.first("kg_final.txt")
    if labelled := folder.first("ratings_final.txt"):
        sources = Sources("KGCN", read_labelled(labelled))
    elif triples and (lists := folder.first("train.txt", "interactions.txt")):
        sources = Sources("KGAT", read_lists(lists))
        if test := folder.first("test.txt"):
            sources.held_out = read_lists(test)
            sources.notes.append(f"{test} is held out.")
    else:
        return None
    if triples:
        sources.graph = [read_triples(triples)]
        pairs = [table for table in (sources.interactions, sources.held_out) if table is not None]
        sources.links = _own_entities(pairs, sources.graph[0])
    return sources
