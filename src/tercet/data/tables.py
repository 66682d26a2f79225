"""Files and data frames, read into one kind of table."""

import codecs
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Bools, Ints, offsets_of
from tercet.data.ids import Coded, arrow_column, as_text, coded
from tercet.errors import TercetError, unknown_name
from tercet.stored import stored

Source: TypeAlias = Any  # a path, or a pandas, Polars or Arrow table, or a dict of columns

_ROUNDED = r"^\d[.,]\d+E\+(1[1-9]|[2-9]\d)$"  # how a spreadsheet saves a long number
_WHOLE = r"^-?(0|[1-9]\d*)([.,]0{1,2})?$"


@stored("reading")
@dataclass(frozen=True)
class Reading:
    """The user's answers to what a table may leave open."""

    columns: dict[str, str] = field(default_factory=dict)
    """The column for each role, such as "user_id", or for one table's, such as "items.item_id"."""
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise TercetError(f"--decimal takes . or , and not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise unknown_name("date order", str(self.date_order), ["dmy", "mdy"])
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise TercetError(f"Unknown encoding {self.encoding!r}. Try one like cp1251.") from None

    def given(self, columns: Mapping[str, str] | None = None, **answers: str | None) -> "Reading":
        """These answers, with later ones in their place."""
        later: dict[str, Any] = {name: value for name, value in answers.items() if value}
        return replace(self, columns=self.columns | dict(columns or {}), **later)

    def named(self, what: str) -> dict[str, str]:
        """The columns that were named for roles in the `what` table."""
        own = {key: name for key, name in self.columns.items() if key.startswith(f"{what}.")}
        shared = {role: name for role, name in self.columns.items() if "." not in role}
        return shared | {key.partition(".")[2]: name for key, name in own.items()}

    def by_position(self, what: str) -> bool:
        """Whether columns were named by number, as those of a file with no header are."""
        triple = ("head", "relation", "tail")
        named = self.named(what).items()
        return any(name.isdigit() and (role in triple) == (what == "graph") for role, name in named)


@dataclass(frozen=True)
class Table:
    """Columns as their source gave them, and what it takes to point at a row in a message."""

    columns: pa.Table
    name: str
    first_row: int = 1
    """What the first data row is called: in a text file, row 1 is the header."""
    skipped: Ints | None = None
    """For each row of the file that held no data, how many data rows came before it."""
    unit: str = "row"
    separator: str | None = None
    notes: tuple[str, ...] = ()
    """What the reader left out or assumed."""
    parts: tuple[tuple[int, str], ...] = ()
    """For a folder, how many rows come before each of its files, and the file's name."""
    what: str = ""
    reading: Reading = field(default_factory=Reading)

    def __len__(self) -> int:
        return int(self.columns.num_rows)

    @property
    def summary(self) -> str:
        notes = f" ({'; '.join(self.notes)})" if self.notes else ""
        return f"{self.name}: {len(self):,} rows{notes}"

    def place(self, position: int) -> str:
        """What the user would call a row: its number in a spreadsheet and, if other, its line."""
        skipped = 0 if self.skipped is None else np.searchsorted(self.skipped, position, "right")
        row = position + self.first_row + int(skipped)
        for before, name in reversed(self.parts):
            if row > before:
                return f"row {row - before} of {os.path.relpath(name, self.name)}"
        earlier = self.columns[:position].columns if self.separator else []
        chunks = (chunk.cast(pa.string()) for column in earlier for chunk in column.chunks)
        breaks = sum(pc.sum(pc.count_substring(chunk, "\n")).as_py() or 0 for chunk in chunks)
        return f"{self.unit} {row}" + (f" (line {row + breaks})" if breaks else "")

    def refuse(self, faulty: Bools, column: str, problem: str) -> None:
        """Raise an error that names the first faulty row, if there is one."""
        if not faulty.any():
            return
        position, others = int(faulty.argmax()), int(faulty.sum()) - 1
        value = as_text(self.columns[column].slice(position, 1))[0].as_py()
        shown = "is blank" if value is None else f"is {value[:60]!r}"
        more = f" {others:,} more rows have this fault." if others else ""
        raise TercetError(
            f"{self.name}, {self.place(position)}: {column} {shown}, but {problem}.{more}"
        )

    def where(self, keep: Bools, note: str) -> "Table":
        """Some of the rows, which keep their numbers in messages."""
        kept_before = offsets_of(keep)
        earlier = [] if self.skipped is None else [kept_before[self.skipped]]
        skipped = np.sort(np.concatenate([*earlier, kept_before[:-1][~keep]]))
        notes = (*self.notes, note)
        return replace(self, columns=self.columns.filter(keep), skipped=skipped, notes=notes)

    def coded_ids(self, column: str, blanks: bool = False) -> Coded:
        """A column of ids. Where all are whole numbers, "7.0" is 7."""
        given = self.columns[column]
        ids = coded(given)
        if not blanks:
            self.refuse(ids.codes < 0, column, "every row needs one")
        if pa.types.is_floating(given.type):
            exact_below = 2.0 ** (np.finfo(given.type.to_pandas_dtype()).nmant + 1)
            rounded = np.abs(np.asarray(ids.values.cast(pa.float64()))) >= exact_below
        else:
            rounded = np.asarray(pc.match_substring_regex(ids.values, _ROUNDED))
        if rounded.any():
            problem = "a number that long has lost its last digits. Keep such ids as text"
            self.refuse(ids.each(rounded, False), column, problem)
        if pc.all(pc.match_substring_regex(ids.values, _WHOLE)).as_py():
            return ids.respelled(pc.replace_substring_regex(ids.values, r"[.,]0+$", ""))
        return ids

    def ids(self, column: str, blanks: bool = False) -> pa.Array:
        """A column as text. It is never blank, or with `blanks`, null there."""
        return self.coded_ids(column, blanks).text()


def read_table(source: Source, what: str, reading: Reading | None = None) -> Table:
    """Read a file or frame. `what` is its part, such as "items", or "graph" for triples."""
    what = "graph" if what == "triples" else what
    if isinstance(source, Table):
        table, reading = source, reading or source.reading
    elif isinstance(source, str | os.PathLike):
        from tercet.data.reading.files import read_path

        table = read_path(source, what, reading or Reading())
    else:
        table = Table(_frame_columns(source, what), f"The {what} table")
    return replace(table, what=what, reading=reading or Reading())


def _frame_columns(frame: Any, what: str) -> pa.Table:
    if hasattr(frame, "index") and hasattr(frame, "reset_index"):
        named = [n for n in frame.index.names if n and n not in getattr(frame, "columns", ())]
        frame = frame.reset_index(named) if named else frame
    try:
        if isinstance(frame, list) and frame and all(isinstance(row, Mapping) for row in frame):
            keys = dict.fromkeys(key for row in frame for key in row)
            frame = {key: [row.get(key) for row in frame] for key in keys}
        if hasattr(frame, "items"):
            columns = [arrow_column(column) for _, column in frame.items()]
            return pa.table(columns, [str(name) for name, _ in frame.items()])
        return frame.to_arrow() if hasattr(frame, "to_arrow") else pa.table(frame)
    except TercetError:
        raise
    except (TypeError, ValueError) as error:
        raise TercetError(f"The {what} must be a file's path or a data frame: {error}") from None
