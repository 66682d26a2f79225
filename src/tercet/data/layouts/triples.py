"""Graphs without a header: plain triples, OpenKE's, and entity2rec's file for each relation."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.data.ids import TEXT
from tercet.data.layouts.lines import read_fields
from tercet.data.layouts.places import Place
from tercet.data.layouts.sources import Sources
from tercet.data.tables import Table
from tercet.errors import TercetError

_TRIPLE = ["head", "relation", "tail"]
_PARTS = ("train", "valid", "test")


def _separator(lines: list[str]) -> str | None:
    return "\t" if lines and "\t" in lines[0] else None


def _holds_triples(lines: list[str]) -> bool:
    return {len(line.split(_separator(lines))) for line in lines[:-1] or lines} == {3}


def read_triples(file: Place) -> Table:
    return read_fields(file, _TRIPLE, _separator(file.first_lines()))


def _read_counted(file: Place, names: list[str]) -> Table:
    """One of OpenKE's files, whose first line says how many follow."""
    lines = file.first_lines()
    stated = "".join(lines[:1]).strip()
    counted = stated.isdecimal()
    table = read_fields(file, names, _separator(lines[counted:]), skip=int(counted))
    if counted and int(stated) != len(table):
        raise TercetError(f"{file} should have {int(stated):,} rows, but has {len(table):,}.")
    return table


def read_openke(file: Place) -> Table:
    """Numbered triples in the order head, tail, relation, under the names that lie beside them."""
    table = _read_counted(file, ["head", "tail", "relation"])
    columns = {role: table.columns[role] for role in _TRIPLE}
    for kind, roles in ("entity", ["head", "tail"]), ("relation", ["relation"]):
        if listed := file.at(file.path.parent).first(f"{kind}2id.txt"):
            names = _read_counted(listed, ["name", "number"])
            for role in roles:
                rows = pc.index_in(table.ids(role), names.ids("number"))
                table.refuse(np.asarray(rows.is_null()), role, f"{listed.name} does not list it")
                columns[role] = names.ids("name").take(rows)
    return replace(table, columns=pa.table(columns))


def read_edgelist(file: Place) -> Table:
    """`head tail` lines. The file is named after the relation, perhaps with `_` for `:`."""
    relation = re.sub(r"^(dbo|dbp|dct)_", r"\1:", file.name.removesuffix(".edgelist"))
    table = read_fields(file, ["head", "tail"])
    names = pa.repeat(pa.scalar(relation, TEXT), len(table))
    return replace(table, columns=table.columns.add_column(1, "relation", names))


def read_mappings(file: Place) -> Table:
    table = read_fields(file, ["item_id", "name", "entity"], "\t")
    return replace(table, columns=table.columns.drop_columns("name"))


def read_item_entities(file: Place) -> Table:
    return read_fields(file, ["item_id", "entity"])


def _edgelists(folder: Place) -> list[Place]:
    # entity2rec keeps the likes among the relations, and they are no facts about items.
    files = folder.find("graphs/*.edgelist", "*.edgelist")
    return [file for file in files if "feedback" not in file.name]


def has_graph(folder: Place) -> bool:
    return bool(_edgelists(folder) or folder.first("kg.txt"))


def read_graph(folder: Place) -> Sources:
    """The triples and links of a folder that `has_graph`."""
    if triples := folder.first("kg.txt"):
        links = folder.first("item_index2entity_id.txt")
        linked = read_item_entities(links) if links else None
        return Sources("KGCN", graph=[read_triples(triples)], links=linked)
    links = folder.first("mappings.tsv", "original/mappings.tsv")
    graph = [read_edgelist(file) for file in _edgelists(folder)]
    return Sources("entity2rec", graph=graph, links=read_mappings(links) if links else None)


def read(folder: Place) -> Sources | None:
    """A folder for link prediction. Its graph is the training part."""
    for layout, ending, reader in (
        ("OpenKE", "2id.txt", read_openke),
        ("WN18RR", ".txt", lambda file: file.table("graph")),
    ):
        files = [folder.first(part + ending) for part in _PARTS]
        if files[0] and (layout == "OpenKE" or _holds_triples(files[0].first_lines())):
            train = reader(files[0])
            valid, test = (reader(file) if file else None for file in files[1:])
            return Sources(layout, graph=[train], train=train, valid=valid, test=test)
    return None
