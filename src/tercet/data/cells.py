"""What a column of an item or user table holds: numbers, dates, lists of values, or prose."""

import ast
import json
import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Bools, Floats, Ints
from tercet.data.ids import TEXT, as_text, composed, value_text
from tercet.data.tables import Table
from tercet.data.times import DATE, counted_dates, read_dates
from tercet.data.values import (
    NUMBER,
    is_numeric,
    is_time,
    matching,
    read_numbers,
    spelled_numbers,
    to_numbers,
)

YES_OR_NO = r"(?i)^(true|false|yes|no|y|n)$"

_PROSE_WORDS = 6  # from this mean length on, values that rarely repeat are free text
_STRAY_SHARE = 0.01  # among many different numbers, so few other values are typing slips
_NO_VALUE = r"(?i)^(#?n/a|nan|null|\\n|\(no genres listed\)|#(div/0!|value!|ref!|name\?|num!))$"
_NO_NUMBER = r"(?i)^(na|none|nat|unknown|tbd|[-–—?])$"  # as text these may mean something: Namibia
_WORD = r"(\p{Lu}+|\pL\p{Ll}*)"  # in shorter or mixed text, such as a code, case may matter
_WORDS = rf"^(\p{{Lu}}{{3,}}|\pL\p{{Ll}}{{2,}})([ &/-]+{_WORD})*$"
_CODE = r"^[+-]?0\d|^\d{16,}$"
_ID_HEADER = re.compile(
    r"(?i:(^|[\W_])(ids?|uuid|guid|mbid|url|uri|isbn\d*|asin|sku|ean|upc|zip|(zip|post(al)?).?code)|^(imdb|tmdb)id)$"
    r"|[a-z](Id|ID|Url|URL)$|^(column \d+|Unnamed: \d+|index)$"
)
_DATE_HEADER = re.compile(
    r"(?i)^(?!.*to[\W_]?date$)(date[\W_]|.*(?-i:[a-z]Date$)|(.*[\W_]|release|birth|start|end)?date$)"
    r"|^(created|updated|modified|added|published|released|joined|born)[\W_]?(at|on)?$"
    r"|^(timestamp|datetime|birthday|dob)$"
)


class Cells(NamedTuple):
    column: pa.Array
    kind: str
    separator: str | None = None
    """What divided a cell's values before they were joined by "|"."""
    note: str | None = None


def is_identifier(header: str, text: pa.Array) -> bool:
    """Whether these are codes or web addresses, whose order and size mean nothing."""
    present = text.drop_null()
    return bool(_ID_HEADER.search(header)) or (
        len(present) > 0 and matching(present, r"(?i)^(https?://|www\.)\S+$").mean() > 0.9
    )


def read_cells(
    table: Table, header: str, kind: str | None = None, separator: str | None = None
) -> Cells:
    """A column, typed. An earlier table may have settled its `kind` and `separator`."""
    given = table.columns[header]
    text = composed(as_text(given))
    if kind == "label":
        return Cells(text, kind)
    text = pc.if_else(matching(text, _NO_VALUE), None, text)
    meant = np.asarray(text.is_valid()) & ~matching(text, _NO_NUMBER)
    settled = kind is not None
    kind = kind or _ordered_kind(header, given, text.filter(meant))
    if kind == "time" if settled else kind == "number" and _DATE_HEADER.search(header.strip()):
        counted = None if is_time(given) else counted_dates(to_numbers(text))
        if counted is not None and not np.isnan(counted[meant]).any():
            return Cells(_time_column(counted), "time")
    if kind == "number":
        numbers = read_numbers(table, header)
        strays = np.isnan(numbers) & meant
        table.refuse(np.isinf(numbers) | (strays & settled), header, "it must be a finite number")
        note = None
        if strays.any():
            first = int(strays.argmax())
            example = f"{text[first].as_py()[:30]!r} in {table.place(first)}"
            note = f"{strays.sum():,} values of {header}, such as {example}, are no numbers"
            note += ", and count as blank"
        return Cells(pa.array(numbers, from_pandas=True), kind, note=note)
    if kind == "time":
        seconds = read_dates(table, header)
        if settled:
            table.refuse(np.isnan(seconds) & meant, header, "it must be a date like 2024-03-31")
        if not np.isnan(seconds[meant]).any():
            return Cells(_time_column(seconds), kind)
    if kind == "text":
        return Cells(text, kind)

    text = _with_lists_joined(text)
    if not settled and is_identifier(header, text):
        text = composed(table.ids(header, blanks=True)) if _all_whole(text) else text
    separator = separator if settled else _list_separator(text)
    if separator:
        text = pc.replace_substring_regex(text, rf"\s*{separator}\s*", "|")
    _, parts = split_cells(text)
    if matching(parts, YES_OR_NO).all():
        text = pc.utf8_lower(text)
    words = (pc.mean(pc.count_substring(parts, " ")).as_py() or 0) + 1
    is_prose = not settled and words >= _PROSE_WORDS and len(parts.unique()) > len(parts) / 2
    if is_prose or settled or is_identifier(header, text):
        return Cells(text, "text" if is_prose else "category", separator)
    text, note = _in_one_case(header, text)
    return Cells(text, "category", separator, note)


def _in_one_case(header: str, text: pa.Array) -> tuple[pa.Array, str | None]:
    """The cells with "crime" and "CRIME" as "Crime", where that is their commonest spelling."""
    lists = pc.split_pattern(text, "|")
    parts = as_text(lists.values)
    counted = pa.Table.from_struct_array(parts.drop_null().value_counts())
    words = counted.sort_by([("counts", "descending"), ("values", "ascending")])["values"]
    words = words.filter(pc.match_substring_regex(words, _WORDS)).combine_chunks()
    folded = pc.utf8_lower(words)
    usual = words.take(pc.index_in(folded, folded))
    if usual.equals(words):
        return text, None
    respelled = pc.coalesce(usual.take(pc.index_in(parts, words)), lists.values)
    lists = type(lists).from_arrays(lists.offsets, respelled, mask=text.is_null())
    first = pc.index(pc.equal(words, usual), False).as_py()
    rare, common = words[first].as_py(), usual[first].as_py()
    note = f"values of {header} that differ only in case, as {rare!r} and {common!r} do, are one"
    return pc.binary_join(lists, pa.scalar("|", TEXT)), note


def stray_among_numbers(text: pa.Array) -> str | None:
    """The first value that is no number, in a column where most are."""
    values = text.drop_null()
    is_number = matching(values, NUMBER)
    is_stray = not is_number.all() and is_number.mean() > 0.5
    return values[int(is_number.argmin())].as_py() if is_stray else None


def _all_whole(text: pa.Array) -> bool:
    return bool(matching(text.drop_null(), r"^\d+\.0$").all())


def _ordered_kind(header: str, given: pa.ChunkedArray, text: pa.Array) -> str | None:
    values = text.unique()
    if is_time(given):
        return "time"
    if not len(values) or is_identifier(header, values):
        return None
    if is_numeric(given):
        return "number"
    if matching(values, DATE).all():
        return "time"
    numerals = values.filter(matching(values, r"^\PL{0,2}\pN"))
    if len(numerals) < 0.9 * len(values) or matching(numerals, _CODE).any():
        return None
    numbers = numerals.filter(np.isfinite(np.fmax(*spelled_numbers(numerals))))
    strays = 1 - pc.mean(pc.is_in(text, numbers)).as_py()
    return "number" if not strays or (strays <= _STRAY_SHARE and len(numbers) >= 20) else None


def _time_column(seconds: Floats) -> pa.Array:
    microseconds = pa.array(np.round(seconds * 1e6), from_pandas=True)
    return microseconds.cast(pa.int64(), safe=False).cast(pa.timestamp("us"))


def split_cells(text: pa.Array, separator: str = "|") -> tuple[Ints, pa.Array]:
    """The values in "A|B" cells, and the row that each came from."""
    lists = pc.split_pattern(text, separator)
    parts = as_text(lists.flatten())
    rows = np.asarray(pc.list_parent_indices(lists))
    return rows[np.asarray(parts.is_valid())], parts.drop_null()


def _with_lists_joined(text: pa.Array) -> pa.Array:
    """ "A|B" for each "['A', 'B']", which is how a frame's lists end up in a CSV file."""
    listed: Bools = matching(text, r"""(?s)^\[\s*(['"{\d].*)?\]$""")
    if not listed.any():
        return text
    joined = [value_text(_literal(cell)) or None for cell in text.filter(listed).to_pylist()]
    return pc.replace_with_mask(text, listed, pa.array(joined, TEXT))


def _literal(cell: str) -> Any:
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return cell


def _list_separator(text: pa.Array) -> str | None:
    """The mark in "Crime, Drama", but not in "Mann, Michael", whose parts keep their places."""
    cells = text.drop_null().unique()
    if matching(cells, r"\|").any():
        return None
    for separator in ";,":
        is_list = matching(cells, separator)
        if not is_list.any():
            continue
        rows, parts = split_cells(cells.filter(is_list), separator)
        is_first = np.diff(rows, prepend=-1) > 0
        leading, later = parts.filter(is_first), parts.filter(~is_first)
        movable = pa.concat_arrays(
            [cells.filter(~is_list), leading.filter(pc.is_in(leading, later))]
        )
        if len(later) and pc.mean(pc.is_in(later, movable)).as_py() >= 0.5:
            return separator
    return None
