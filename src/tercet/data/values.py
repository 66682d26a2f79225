"""Numbers, read from text or from typed columns."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Bools, Floats
from tercet.data.ids import as_text, coded
from tercet.data.tables import Table

NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"

_DECORATION = r"^\p{Sc} ?| ?[\p{Sc}%]$"
_SPACED_THOUSANDS = r"^[+-]?\d{1,3}([ '’]\d{3})+([.,]\d*)?$"


def is_numeric(column: pa.Array) -> bool:
    kind = column.type
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_time(column: pa.Array) -> bool:
    return pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)


def is_text(column: pa.Array) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def matching(text: pa.Array, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def to_numbers(column: pa.Array) -> Floats:
    """The values as float64, with NaN for whatever is no plain number."""
    if not (is_numeric(column) or pa.types.is_boolean(column.type)):
        text = as_text(column)
        column = pc.if_else(pc.match_substring_regex(text, NUMBER), text, None)
    return np.require(np.asarray(column.cast(pa.float64(), safe=False)), requirements="W")


def to_seconds(column: pa.Array) -> Floats:
    """Times or ISO dates as seconds since 1970, with NaN for whatever is neither."""
    if not is_time(column):
        import pandas as pd

        text = as_text(column).to_pandas()
        column = pa.array(pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce"))
    zone = getattr(column.type, "tz", None)
    return to_numbers(column.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64())) / 1e6


def to_quantities(column: pa.Array, like: pa.Array | None = None) -> Floats:
    """Seconds if `like`, by default the column itself, holds times, and otherwise numbers."""
    return to_seconds(column) if is_time(column if like is None else like) else to_numbers(column)


def cast_numbers(column: pa.ChunkedArray, kind: pa.DataType) -> Floats:
    """The column by way of `kind`, a chunk at a time so that no second copy of it is made."""
    column[:200].cast(kind)  # a cast is slow to fail on many values
    numbers, start = np.empty(len(column)), 0
    for chunk in column.chunks:
        values = chunk.cast(kind)
        convert = to_seconds if is_time(values) else to_numbers
        numbers[start : start + len(chunk)] = convert(values)
        start += len(chunk)
    return numbers


def read_numbers(table: Table, column: str, whole: bool = False) -> Floats:
    """A column's numbers, however they are spelled, with NaN for whatever is none.

    `whole` says that they are likely to be whole, so that 1.234 may well be over a thousand.
    """
    given = table.columns[column]
    if is_numeric(given) or pa.types.is_boolean(given.type):
        return to_numbers(given)
    if is_text(given):
        with suppress(pa.ArrowInvalid):
            return cast_numbers(given, pa.int64())
    cells = coded(given)
    by_point, by_comma = spelled_numbers(cells.values)
    shows_point = (np.isnan(by_comma) & ~np.isnan(by_point)).any()
    shows_comma = (np.isnan(by_point) & ~np.isnan(by_comma)).any()
    if table.reading.decimal is None and shows_point == shows_comma:
        doubtful = np.isfinite(by_point) & np.isfinite(by_comma) & (by_point != by_comma)
        if table.separator != ";" and not shows_comma:
            # Where commas divide the columns they are no decimal marks, and 1.234 is as it seems.
            has_comma = matching(cells.values, ",")
            doubtful &= np.where(has_comma, table.separator != ",", whole and bool(table.separator))
        if doubtful.any():
            table.refuse(cells.each(doubtful, False), column, _WHICH_MARK)
    is_comma = table.reading.decimal == "," or (shows_comma and table.reading.decimal is None)
    usual, other = (by_comma, by_point) if is_comma else (by_point, by_comma)
    return cells.each(np.where(np.isnan(usual), other, usual), np.nan)


_WHICH_MARK = (
    "the column does not show whether its decimal mark is a point or a comma. "
    "Say which with --decimal . or --decimal , (decimal= in Python)"
)


def spelled_numbers(text: pa.Array) -> tuple[Floats, Floats]:
    """Each text as a number if the decimal mark is a point, and if it is a comma. NaN if none."""
    text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")
    text = pc.replace_substring_regex(text, _DECORATION, "")
    spaced = pc.match_substring_regex(text, _SPACED_THOUSANDS)
    text = pc.if_else(spaced, pc.replace_substring_regex(text, "[ '’]", ""), text)

    def read(mark: str, other: str) -> Floats:
        thousands = rf"^[+-]?[1-9]\d{{0,2}}(\{other}\d{{3}})+(\{mark}\d*)?$"
        fits = matching(text, thousands) | ~matching(text, rf"\{other}")
        bare = pc.replace_substring(pc.replace_substring(text, other, ""), mark, ".")
        return np.where(fits, to_numbers(bare), np.nan)

    return read(".", ","), read(",", ".")


def finite_numbers(table: Table, column: str, whole: bool = False) -> Floats:
    numbers = read_numbers(table, column, whole)
    largest = np.finfo(np.float32).max
    table.refuse(
        ~((numbers <= largest) & (numbers >= -largest)), column, "it must be a finite number"
    )
    return numbers
