"""JSON and JSON Lines. Numbers stay as they were spelled, so that long ids keep every digit."""

import json
from contextlib import suppress
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa

from tercet.data.ids import TEXT, value_text
from tercet.data.reading import limits
from tercet.data.reading.text import whole_lines
from tercet.data.tables import Table
from tercet.errors import TercetError
from tercet.progress import progress

_BLOCK_CHARACTERS = 1 << 22
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode


def read_json(text: IO[str], name: str) -> Table:
    """One record a line, a list of records, or an object of columns as pandas writes it."""
    start = text.read(_BLOCK_CHARACTERS)
    if not start.strip():
        raise TercetError(f"{name} is empty.")
    first, _, later = start.lstrip().partition("\n")
    try:
        if first.startswith("{") and first.rstrip().endswith("}") and later.strip():
            return _read_lines(start + whole_lines(text, 0, name), text, name)
        records = _records(_decode(start + text.read()))
        return Table(_columns(records, name), name, unit="record")
    except json.JSONDecodeError as error:
        raise TercetError(f"{name}, line {error.lineno}: this is not JSON ({error.msg}).") from None
    except RecursionError:
        raise TercetError(f"{name} is nested too deeply to be a table.") from None


def _read_lines(block: str, text: IO[str], name: str) -> Table:
    tables, number = [], 0
    skipped: list[int] = []
    with progress("Reading records", None) as advance:
        while block:
            lines = block.removesuffix("\n").split("\n")
            blank = [n for n, line in enumerate(lines, number) if not line or line.isspace()]
            skipped += [line - before for before, line in enumerate(blank, len(skipped))]
            records = _decode_lines(lines, number)
            number += len(lines)
            tables.append(_columns(records, name))
            advance(len(records))
            block = whole_lines(text, _BLOCK_CHARACTERS, name, number)
    whole = pa.concat_tables(tables, promote_options="default")
    limits.check_columns(name, whole.num_columns)
    return Table(whole, name, skipped=np.array(skipped, np.int64), unit="line")


def _decode_lines(lines: list[str], lines_before: int) -> list[Any]:
    """The record on each line that is not blank. One call for all is twice as quick."""
    filled = list(filter(str.strip, lines))
    with suppress(json.JSONDecodeError):
        if len(records := _decode(f"[{','.join(filled)}]")) == len(filled):
            return list(records)
    records = []
    for number, line in enumerate(lines, lines_before + 1):  # to find the faulty one
        try:
            records += [_decode(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            error.lineno = number
            raise
    return list(records)


def _records(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    if isinstance(names := document.get("columns"), list) and _is_list(document.get("data"), list):
        return [dict(zip(map(str, names), row, strict=False)) for row in document["data"]]
    if len(lists := [value for value in values if _is_list(value, dict)]) == 1:
        return list(lists[0])
    if _is_list(values, list) and len(set(map(len, values))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if _is_list(values, dict):
        rows = dict.fromkeys(row for column in values for row in column)
        limits.check_columns("The JSON object", len(values))
        return [{name: column.get(row) for name, column in document.items()} for row in rows]
    return [document]


def _is_list(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, kind) for v in value)


def _columns(records: list[Any], name: str) -> pa.Table:
    if not all(type(record) is dict for record in records):
        raise TercetError(f'{name} must hold records such as {{"user_id": "ana", "item_id": 7}}.')
    try:
        return pa.table(_fields(records, name))
    except UnicodeEncodeError as error:
        raise TercetError(f"{name}: {error.object[:60]!a} holds half of a character.") from None


def _fields(records: list[dict[str, Any]], name: str, prefix: str = "") -> dict[str, pa.Array]:
    """A column for each key, and one named "outer.inner" for each key of a record inside."""
    keys = dict.fromkeys(chain.from_iterable(records))
    limits.check_columns(name, len(keys))
    columns: dict[str, pa.Array] = {}
    for key in keys:
        values = [record.get(key) for record in records]
        kinds = set(map(type, values)) - {type(None)}
        if dict in kinds:
            inner = [value if type(value) is dict else {} for value in values]
            columns |= _fields(inner, name, f"{prefix}{key}.")
            limits.check_columns(name, len(columns))
        if kinds - {str}:
            values = [None if v is None or type(v) is dict else value_text(v) for v in values]
        if kinds != {dict}:
            columns[prefix + key] = pa.array(values, TEXT)
    return columns
