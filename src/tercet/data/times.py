"""Dates and times as people spell them, in seconds since 1970. With no zone, they are UTC."""

import warnings
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Floats
from tercet.data.ids import TEXT, Coded, coded
from tercet.data.tables import Table
from tercet.data.values import (
    cast_numbers,
    is_text,
    is_time,
    matching,
    read_numbers,
    to_numbers,
    to_seconds,
)

_YEAR_FIRST = r"^\d{4}[-/.]\d\d?[-/.]\d\d?(\b|T)"
_YEAR_LAST = r"^(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d{4}|\d\d)(?P<rest>[ ,T].*|)$"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(st|nd|rd|th|\.)?"
# Day, month and year must all be there, or the parser would take the missing ones from today.
_MONTH_NAMED = (
    rf"(?i)^([a-z]+,? )?({_DAY}[ -]{_MONTH}|{_MONTH}[ -]+{_DAY}),?[ -](.* )?\d\d(\d\d)?($|[ ,])"
)
DATE = f"{_YEAR_FIRST}|{_YEAR_LAST}|{_MONTH_NAMED}"

_LATEST_SECOND = 1e11  # in the year 5138, so a larger epoch time is in a finer unit
_LATEST_YEAR = 2_200
_SHEET_DAYS = (25_569, 73_051)  # 1970 and 2100, in the days that spreadsheets count
_NO_TIME = (
    "it must be a date like 2024-03-31 or epoch time, as in the whole column. "
    'To do without times, give --column timestamp= (columns={"timestamp": None} in Python)'
)
_WHICH_ORDER = (
    "the column does not show whether the day or the month comes first. "
    "Say which with --date-order dmy or --date-order mdy (date_order= in Python)"
)


def finite_times(table: Table, column: str) -> Floats:
    """A column of dates or epoch times, in seconds."""
    given = table.columns[column]
    if is_time(given) or np.isnan(to_numbers(given[:1])).all():
        seconds = read_dates(table, column)
        if not np.isnan(seconds).all():
            table.refuse(np.isnan(seconds), column, _NO_TIME)
            return seconds
    numbers = None
    if is_text(given):
        with suppress(pa.ArrowInvalid):
            numbers = cast_numbers(given, pa.float64())
    numbers = read_numbers(table, column) if numbers is None else numbers
    table.refuse(~np.isfinite(numbers), column, _NO_TIME)
    return _counted_seconds(numbers) if len(numbers) else numbers


def counted_dates(numbers: Floats) -> Floats | None:
    """The seconds for a column of dates that came as numbers, unless those may be years."""
    present = numbers[~np.isnan(numbers)]
    if not len(present) or np.isinf(present).any():
        return None
    lowest, highest = present.min(), present.max()
    if lowest > 0 and np.median(present) > _LATEST_YEAR and highest < _SHEET_DAYS[1]:
        return _sheet_seconds(numbers)
    if highest < 1900_01_01:
        return None
    seconds = numbers.copy()
    seconds[~np.isnan(numbers)] = counted = _counted_seconds(present)
    return None if highest < 1e8 and counted.max() == highest else seconds  # such as 20241399


def _sheet_seconds(days: Floats) -> Floats:
    return np.round((days - _SHEET_DAYS[0]) * 86_400, 3)


def _counted_seconds(numbers: Floats) -> Floats:
    """Seconds from epoch times in any unit, a spreadsheet's days, or digits such as 20240331."""
    lowest, highest = numbers.min(), numbers.max()
    if _SHEET_DAYS[0] <= lowest and highest < _SHEET_DAYS[1]:
        return _sheet_seconds(numbers)
    for scale, layout in ((1, "%Y%m%d"), (1e6, "%Y%m%d%H%M%S")):
        if 1900_01_01 * scale <= lowest and highest < 2100_01_01 * scale:
            digits = pa.array(numbers.astype(np.int64)).cast(TEXT)
            dates = pc.strptime(digits, layout, "s", error_is_null=True)
            if not dates.null_count:
                return to_seconds(dates)
    while highest > _LATEST_SECOND:  # row by row, since logs that were joined can differ in unit
        np.divide(numbers, 1000, out=numbers, where=numbers > _LATEST_SECOND)
        highest /= 1000
    return numbers


def read_dates(table: Table, column: str) -> Floats:
    """A column's dates, with NaN for whatever is none."""
    given = table.columns[column]
    if is_time(given):
        return to_seconds(given)
    for zone in (None, "UTC") if is_text(given) else ():
        with suppress(pa.ArrowInvalid):
            return cast_numbers(given, pa.timestamp("us", zone))
    cells = coded(given)
    text = _year_first(table, column, cells)
    seconds = np.full(len(text), np.nan)
    dated = matching(text, f"{_YEAR_FIRST}|{_MONTH_NAMED}")
    seconds[dated] = _parsed(text.filter(dated))
    return cells.each(seconds, np.nan)


def _year_first(table: Table, column: str, cells: Coded) -> pa.Array:
    """The texts with 31/03/2024 or 3/31/24 as 2024-03-31. One order holds for the whole column."""
    text = pc.utf8_normalize(cells.values, "NFKC")
    parts = pc.extract_regex(text, _YEAR_LAST)
    if parts.null_count == len(parts):
        return text
    first, second, year, rest = parts.flatten()
    firsts, seconds = to_numbers(first), to_numbers(second)
    order = table.reading.date_order
    if order is None:
        day_first, month_first = (firsts > 12).any(), (seconds > 12).any()
        if day_first and month_first:
            problem = f"{text.filter(firsts > 12)[0].as_py()!r} has the day first. Use one order"
            table.refuse(cells.each(seconds > 12, False), column, problem)
        if not (day_first or month_first):
            table.refuse(cells.each(np.abs(firsts - seconds) > 0, False), column, _WHICH_ORDER)
        order = "dmy" if day_first else "mdy"
    day, month = (first, second) if order == "dmy" else (second, first)
    years = to_numbers(year)
    years += np.select([years < 69, years < 100], [2000, 1900])
    year = pa.array(years, from_pandas=True).cast(pa.int64()).cast(TEXT)
    month, day = (pc.utf8_lpad(part, 2, "0") for part in (month, day))
    date = pc.binary_join_element_wise(year, month, day, pa.scalar("-", TEXT))
    dated = pc.binary_join_element_wise(date, pc.utf8_ltrim(rest, ","), pa.scalar("", TEXT))
    is_impossible = pa.array(to_numbers(month) > 12)  # a lenient parser would swap it with the day
    return pc.if_else(is_impossible, None, pc.coalesce(dated, text))


def _parsed(text: pa.Array) -> Floats:
    import pandas as pd

    seconds = to_seconds(text)
    for layout in (None, "mixed"):  # the first text's layout is quick; "mixed" tries each alone
        left = np.isnan(seconds)
        if not left.any():
            break
        with warnings.catch_warnings(action="ignore"):
            texts = text.filter(left).to_pandas()
            dates = pd.to_datetime(texts, format=layout, utc=True, errors="coerce")
        seconds[left] = to_seconds(pa.array(dates))
    return seconds
