"""RecBole's atomic files, whose headers are `name:type`."""

import re
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from tercet.data.layouts.labelled import without_negatives
from tercet.data.layouts.lines import read_fields
from tercet.data.layouts.places import Place
from tercet.data.layouts.sources import Sources
from tercet.data.reading.text import open_text
from tercet.data.tables import Table
from tercet.errors import TercetError

_FIELD = re.compile(r"(.+):(token|float)(_seq)?")
_NAMES = {"head_id": "head", "relation_id": "relation", "tail_id": "tail", "entity_id": "entity"}


def is_atomic(lines: list[str]) -> bool:
    return bool(lines) and all(_FIELD.fullmatch(field) for field in lines[0].strip().split("\t"))


def read_atomic(file: Place) -> Table:
    if not is_atomic(file.first_lines()):
        raise TercetError(f"{file} lacks RecBole's header of fields such as user_id:token.")
    with open_text(file.path, file.encoding) as text:
        headers = next(filter(None, map(str.strip, text))).split("\t")
    table = read_fields(file, headers, "\t", skip=1)
    columns = {}
    for header, column in zip(table.columns.column_names, table.columns.columns, strict=True):
        name, _, kind = header.rpartition(":")
        column = _unquoted(column.combine_chunks())
        if kind == "token_seq" and not name.lower().endswith(("title", "name", "description")):
            column = pc.replace_substring(column, " ", "|")
        columns[_NAMES.get(name, name)] = column
    return replace(table, columns=pa.table(columns))


def _unquoted(column: pa.Array) -> pa.Array:
    """RecBole reads its files with pandas, to which a field in quotes is what they hold."""
    if not pc.any(pc.starts_with(column, '"')).as_py():
        return column
    inside = pc.struct_field(pc.extract_regex(column, r'^"(?P<text>(?:[^"]|"")*)"$'), "text")
    return pc.coalesce(pc.replace_substring(inside, '""', '"'), column)


def read(folder: Place) -> Sources | None:
    files = folder.find("*.inter")
    if not files:
        return None
    parts = {part: folder.first(f"*.{part}.inter") for part in ("train", "test")}
    if len(files) > 1 and not parts["train"]:
        names = " and ".join(file.name for file in files)
        raise TercetError(f"{folder} holds {names}. Give the one to read in place of the folder.")
    chosen = parts["train"] or files[0]
    items, users, graph, links = (
        read_atomic(file) if (file := folder.first(f"*.{suffix}")) else None
        for suffix in ("item", "user", "kg", "link")
    )
    sources = Sources("RecBole", read_atomic(chosen), items, users, [graph] if graph else [], links)
    if parts["train"] and parts["test"]:
        sources.held_out = without_negatives(read_atomic(parts["test"]))[0]
    sources.notes += [f"{file} is held out." for file in files if file != chosen]
    return sources
