"""Which row is the header, and which rows below it are no data."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Bools, Ints
from tercet.data.columns import KEY_ROLES, TRIPLE_ROLES, plain, roles_of
from tercet.data.ids import as_text
from tercet.data.reading import limits
from tercet.data.reading.compact import compacted, joined
from tercet.data.tables import Reading, Table
from tercet.data.values import NUMBER

ROWS_SEARCHED = 100
_TOTALS = re.compile(r"((grand|sub) ?)?(totals?|sum):?", re.IGNORECASE)


class Header(NamedTuple):
    roles: int
    """How many roles it names."""
    position: int


def find_header(rows: Sequence[Sequence[str]], what: str, reading: Reading) -> Header | None:
    """The row that names the most columns known to Tercet, if all above it could be titles."""
    named = {plain(name): role for role, name in reading.named(what).items() if not name.isdigit()}
    best, widest = None, 0
    for position, row in enumerate(rows[:ROWS_SEARCHED]):
        filled = [cell for cell in row if cell.strip()]
        if best and len(filled) <= widest:
            continue
        names = list(map(plain, filled))
        roles = {role for name in names for role in roles_of(name)}
        roles |= {named[name] for name in names if name in named}
        is_keyed = what != "graph" and not roles.isdisjoint(KEY_ROLES)
        if is_keyed or len(roles.intersection(TRIPLE_ROLES)) > 1:
            is_clear = len(roles) > 1 or any(n.endswith("id") and roles_of(n) for n in names)
            is_first = len(names) > widest or (best is None and (widest < 2 or is_clear))
            if is_first and (best is None or len(roles) > best.roles):
                best = Header(len(roles), position)
        widest = max(widest, min(len(names), 1) if is_remark(row) else len(names))
    return best


def is_remark(row: Sequence[str]) -> bool:
    return bool(row) and row[0].startswith(("# ", "```", "sep="))


def first_filled(rows: Sequence[Sequence[str]]) -> int:
    """Where a table with no known header starts. One cell above three or more is a title."""
    sizes = [
        0 if is_remark(row) else sum(bool(cell.strip()) for cell in row)
        for row in rows[:ROWS_SEARCHED]
    ]
    least = 2 if max(sizes, default=0) >= 3 else 1
    return next((n for n, size in enumerate(sizes) if size >= least), len(rows))


class Rows:
    """Gathers the rows below a header, without the blank ones and repeats of the header."""

    def __init__(self, name: str, header: Sequence[str] | None, width: int, above: int) -> None:
        limits.check_columns(name, width)
        self.name, self.width = name, width
        self._header = None if header is None else [cell.strip() for cell in header]
        self._first_row = above + 1 + (header is not None)
        self.notes = [f"skipped {above:,} rows above the table"] if above else []
        self._chunks: list[list[pa.Array]] = []
        self._skipped: list[Ints] = [np.empty(0, np.int64)]
        self._kept = self._seen = self._repeats = 0
        self._compact = False

    @property
    def next_row(self) -> int:
        return self._first_row + self._seen

    def add(self, columns: list[pa.Array], compact: bool = False) -> None:
        """Take more rows. From the first that are `compact` on, all are kept in little memory."""
        skip = _rows_like(columns, [""] * self.width)
        if self._header:
            repeats = _rows_like(columns, self._header) & ~skip
            self._repeats += int(repeats.sum())
            skip |= repeats
        if skip.any():
            positions = np.flatnonzero(skip)
            self._skipped.append(self._kept + positions - np.arange(len(positions)))
            columns = [column.filter(~skip) for column in columns]
        self._seen += len(skip)
        self._kept += len(columns[0])
        self._compact |= compact
        if self._compact and len(columns[0]):
            earlier = self._chunks[-1] if self._chunks else [None] * self.width
            columns = list(map(compacted, columns, earlier))
        self._chunks.append(columns)

    def table(self, what: str, reading: Reading) -> Table:
        if not self._chunks:
            self.add([pa.array([], pa.string())] * self.width)
        by_position = not self._header and reading.by_position(what)
        names = self._header or [str(n + 1) if by_position else "" for n in range(self.width)]
        columns = {n: joined(c) for n, c in enumerate(zip(*self._chunks, strict=True))}
        columns = {n: c for n, c in columns.items() if names[n] or as_text(c.unique()).drop_null()}
        headers = [names[n] or f"column {n + 1}" for n in columns]
        if self._repeats:
            self.notes.append(f"skipped {self._repeats:,} repeats of the header")
        whole = pa.table(list(columns.values()), headers)
        skipped = np.concatenate(self._skipped)
        table = Table(whole, self.name, self._first_row, skipped, notes=tuple(self.notes))
        table = _without_footer(table)
        return table if self._header or by_position else _with_guessed_header(table, what)


def _rows_like(columns: Sequence[pa.Array], values: Sequence[str]) -> Bools:
    """The rows that hold just these values, but for spaces. Most fail at the first column."""
    like = np.ones(len(columns[0]), bool)
    for column, value in zip(columns, values, strict=True):
        like &= np.asarray(pc.equal(pc.utf8_trim_whitespace(column), value))
        if not like.any():
            break
    return like


def _cells(table: Table, position: int) -> list[str | None]:
    return [as_text(column.slice(position, 1))[0].as_py() for column in table.columns.columns]


def _without_footer(table: Table) -> Table:
    if len(table) < 2:
        return table
    cells = _cells(table, len(table) - 1)
    first, *rest = [cell for cell in cells if cell] or [""]
    sums = rest and None in cells and all(re.match(NUMBER, re.sub(r"[,\s]", "", c)) for c in rest)
    if not (first == "```" or (_TOTALS.fullmatch(first) and sums)):
        return table
    note = f"skipped {table.place(len(table) - 1)}, {first!r}"
    return replace(table, columns=table.columns[:-1], notes=(*table.notes, note))


def _with_guessed_header(table: Table, what: str) -> Table:
    """No row names a known column. The first is a triple if it looks like those below it."""
    if not len(table):
        return table
    first = [cell or "" for cell in _cells(table, 0)]
    if what == "graph" and len(first) == 3:
        columns = [as_text(column) for column in table.columns.columns]
        recurs = any(pc.any(pc.equal(c[1:], c[0])).as_py() for c in columns)
        _, relations, tails = (len(column.unique()) for column in columns)
        is_alone = len(table) == 1  # an unknown header with no rows would be of no use
        is_triple = is_alone or recurs or any(re.search(r"^\W*\d|/", cell) for cell in first)
        if is_triple and relations > 5 * tails + 20:
            return table  # the relation seems to come last: the user must say
        if is_triple:
            note = "no header, so read as head, relation, tail"
            named = table.columns.rename_columns(list(TRIPLE_ROLES))
            return replace(table, columns=named, notes=(*table.notes, note))
    assert table.skipped is not None
    return replace(
        table,
        columns=table.columns[1:].rename_columns(first),
        first_row=table.first_row + 1,
        skipped=np.maximum(table.skipped - 1, 0),
    )
