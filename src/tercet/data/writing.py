"""Tables out, one after another, so that a result of any size takes little memory."""

import gzip
import json
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tercet.data.escaping import escaped, may_need_escaping
from tercet.data.ids import TEXT, as_text
from tercet.data.values import is_text
from tercet.errors import TercetError
from tercet.files import replacing

_DELIMITERS = {".csv": ",", ".tsv": "\t", "": ","}
_TEXT_FORMATS = (*_DELIMITERS, ".json", ".jsonl", ".ndjson")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767  # Excel's limits
_SHEET_DIGITS = 15
_TEXT_CELLS, _ROW_GROUP_CELLS = 1 << 18, 1 << 21
_NEEDS_BACKSLASH = re.compile(rb'["\\\x00-\x1f]')
_to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def check_format(path: str | os.PathLike[str]) -> str:
    """The extension that decides how `path` is written. Call it early to fail before long work."""
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix not in _TEXT_FORMATS and not name.endswith((".parquet", ".xlsx")):
        raise TercetError(
            f"Cannot write {path}: end its name in .csv, .tsv, .json or .jsonl (each may have .gz "
            "after it), .parquet or .xlsx."
        )
    return suffix


def write_tables(
    tables: Iterable[pa.Table], path: str | os.PathLike[str], raw: bool = False
) -> None:
    """Write a file in the format of its extension. A failure leaves any old file as it was.

    Unless `raw`, text in a CSV or TSV file is escaped where a spreadsheet would run it.
    """
    suffix = check_format(path)
    with replacing(path) as draft:
        if suffix == ".parquet":
            _write_parquet(tables, draft)
        elif suffix == ".xlsx":
            _write_workbook(tables, draft, str(path))
        else:
            packed = str(path).lower().endswith(".gz")
            with gzip.open(draft, "wb", compresslevel=4) if packed else draft.open("wb") as file:
                if suffix in _DELIMITERS:
                    write_delimited(tables, file, _DELIMITERS[suffix], raw)
                else:
                    _write_json(tables, file, as_list=suffix == ".json")


def write_delimited(
    tables: Iterable[pa.Table],
    file: IO[bytes] | Any,
    delimiter: str,
    raw: bool = False,
    header: bool = True,
) -> None:
    for number, table in enumerate(_batches(tables, _TEXT_CELLS)):
        if header and number == 0:
            names = [pa.array([name], TEXT) for name in table.column_names]
            _write_rows(names, file, delimiter, raw)
        _write_rows([column.combine_chunks() for column in table.columns], file, delimiter, raw)


def _batches(tables: Iterable[pa.Table], cells: int) -> Iterator[pa.Table]:
    """The rows in tables of one size. A file's bytes then do not depend on how its rows came."""
    waiting: list[pa.Table] = []
    count, is_first = 0, True
    for table in tables:
        waiting.append(table)
        count, size = count + len(table), cells // max(table.num_columns, 1) + 1
        while count >= size:
            joined = pa.concat_tables(waiting, promote_options="permissive")
            yield joined[:size]
            waiting, count, is_first = [joined[size:]], count - size, False
    if count or (is_first and waiting):
        yield pa.concat_tables(waiting, promote_options="permissive")


def _write_rows(columns: list[pa.Array], file: Any, delimiter: str, raw: bool) -> None:
    style = "none"  # to Arrow, "needed" means around every text
    for position, column in enumerate(columns):
        if not (text := _text_of(column)):
            continue
        characters = bytes(_characters(text))
        if not raw and may_need_escaping(characters):
            text = escaped(text)
        if any(mark in characters for mark in f'"\r\n{delimiter}'.encode()):
            style = "needed"
        columns[position] = text
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=delimiter, quoting_style=style, batch_size=1 << 14
    )
    pyarrow.csv.write_csv(pa.table(columns, [""] * len(columns)), file, options)


def _text_of(column: pa.Array) -> pa.Array | None:
    """The column as it will be spelled, or None for numbers and times."""
    if pa.types.is_nested(column.type):
        return as_text(column)
    is_plain = pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type)
    return None if is_plain else column.cast(TEXT)


def _characters(text: pa.Array) -> memoryview:
    """The bytes of all the values, end to end. They are far quicker to search than each value."""
    _, offsets, characters = text.buffers()
    starts = memoryview(offsets).cast("B").cast("q")[text.offset :]
    return memoryview(characters)[starts[0] : starts[len(text)]]


def _write_parquet(tables: Iterable[pa.Table], path: Path) -> None:
    import pyarrow.parquet

    rest = _batches(tables, _ROW_GROUP_CELLS)
    first = next(rest)
    repeating = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with pyarrow.parquet.ParquetWriter(path, first.schema, use_dictionary=repeating) as writer:
        for table in chain([first], rest):
            writer.write_table(table)


def _finite(column: pa.Array) -> pa.Array:
    """JSON and workbooks have no NaN or infinity, so those are null."""
    return pc.if_else(pc.is_finite(column), column, None)


def _write_json(tables: Iterable[pa.Table], file: Any, as_list: bool) -> None:
    opening = b"[" if as_list else b""
    between = ",\n" if as_list else "\n"
    for table in filter(len, _batches(tables, _TEXT_CELLS)):
        pieces: list[pa.Array] = []
        for name, column in zip(table.column_names, table.columns, strict=True):
            key = f"{', ' if pieces else '{'}{_to_json(name)}: "
            pieces += [pa.scalar(key, TEXT), _json_values(column.combine_chunks())]
        records = _concatenated(*pieces, pa.scalar("}" + between, TEXT))
        file.writelines([opening, _characters(records)[: -len(between)]])
        opening = between.encode()
    ending = b"[]\n" if opening == b"[" else b"]\n" if as_list else opening
    file.write(ending)


def _json_values(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type):
        text = _finite(column).cast(TEXT)
        whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
        text = pc.if_else(whole, _concatenated(text, pa.scalar(".0", TEXT)), text)
    elif pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
        text = column.cast(TEXT)
    elif is_text(column) and not _NEEDS_BACKSLASH.search(_characters(text := column.cast(TEXT))):
        text = _concatenated(pa.scalar('"', TEXT), text, pa.scalar('"', TEXT))
    else:
        text = pa.array(map(_to_json, column.to_pylist()), TEXT)
    return text.fill_null("null")


def _concatenated(*pieces: pa.Array | pa.Scalar) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, pa.scalar("", TEXT))


def _rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    for batch in table.to_batches(max_chunksize=1 << 16):
        columns = [  # by way of text, float32's 0.1 stays 0.1
            _finite(c).cast(TEXT).cast(pa.float64()) if pa.types.is_floating(c.type) else c
            for c in batch.columns
        ]
        yield from zip(*(column.to_pylist() for column in columns), strict=True)


def _write_workbook(tables: Iterable[pa.Table], path: Path, name: str) -> None:
    from xlsxwriter import Workbook

    too_large = TercetError(
        f"Cannot write {name}: a sheet holds {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} columns and "
        f"{_CELL_CHARACTERS:,} characters in a cell, and the result has more. Use .csv or .parquet."
    )
    kept, rows = [], 1
    for table in tables:  # cells are slow to write, so count the rows first
        kept.append(table)
        rows += len(table)
        if rows > _SHEET_ROWS:
            raise too_large
    with Workbook(path, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        text_format = book.add_format({"num_format": "@"})  # it stays text when it is edited, too
        header = [table.column_names for table in kept[:1]]
        for row, values in enumerate(chain(header, *map(_rows, kept))):
            for column, value in enumerate(values):
                if type(value) is float or (type(value) is int and abs(value) < 10**_SHEET_DIGITS):
                    failed = sheet.write_number(row, column, value)
                elif value is not None:
                    failed = sheet.write_string(row, column, str(value), text_format)
                else:
                    continue
                if failed:
                    raise too_large
