"""JSON and JSON Lines. Numbers stay as they were spelled, so that long ids keep every digit."""

import json
from collections.abc import Iterator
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
            records = []
            for line in block.removesuffix("\n").split("\n"):
                number += 1
                if not line.strip():
                    skipped.append(number - 1 - len(skipped))
                    continue
                try:
                    records.append(_decode(line))
                except json.JSONDecodeError as error:
                    error.lineno = number
                    raise
            tables.append(_columns(records, name))
            advance(len(records))
            block = whole_lines(text, _BLOCK_CHARACTERS, name, number)
    whole = pa.concat_tables(tables, promote_options="default")
    limits.check_columns(name, whole.num_columns)
    return Table(whole, name, skipped=np.array(skipped, np.int64), unit="line")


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


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        if type(value) is dict:
            yield from _fields(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value if value is None or type(value) is str else value_text(value)


def _columns(records: list[Any], name: str) -> pa.Table:
    if not all(type(record) is dict for record in records):
        raise TercetError(f'{name} must hold records such as {{"user_id": "ana", "item_id": 7}}.')
    flat = [dict(_fields(record)) for record in records]
    keys = dict.fromkeys(key for record in flat for key in record)
    limits.check_columns(name, len(keys))
    try:
        return pa.table({key: pa.array([record.get(key) for record in flat], TEXT) for key in keys})
    except UnicodeEncodeError as error:
        raise TercetError(f"{name}: {error.object[:60]!a} holds half of a character.") from None
