"""Item and user tables: their typed columns, and the facts that those state."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Ints, distinct, run_starts
from tercet.data.cells import YES_OR_NO, is_identifier, read_cells, split_cells, stray_among_numbers
from tercet.data.ids import TEXT, Vocabulary, as_text
from tercet.data.tables import Table
from tercet.data.titles import split_year
from tercet.data.values import is_time, matching, to_numbers, to_seconds
from tercet.errors import TercetError
from tercet.stored import stored

_BINS = 10
_KIND_NOTES = {
    "label": "the label", "category": "facts", "number": "binned", "time": "binned", "text": "text",
}  # fmt: skip


@stored("attributes")
@dataclass(frozen=True, eq=False)
class Attributes:
    """A table with one row for each item, or each user, in the order of their numbers."""

    columns: dict[str, pa.Array]
    kinds: dict[str, str]
    """Each column's kind: number, time, category, text or label."""
    separators: dict[str, str] = field(default_factory=dict)
    """The columns whose lists were written "A, B" or "A; B", so that later rows are split alike."""

    def named(self, kind: str) -> list[str]:
        """The columns of one kind."""
        return [name for name in self.columns if self.kinds[name] == kind]

    @property
    def labels(self) -> pa.Array | None:
        return next((self.columns[name] for name in self.named("label")), None)

    @property
    def identifiers(self) -> list[str]:
        """The columns of codes and web addresses."""
        return [name for name in self.named("category") if is_identifier(name, self.columns[name])]

    def summary(self) -> str:
        """What became of each column."""
        notes = {name: _KIND_NOTES[kind] for name, kind in self.kinds.items()}
        for name in self.named("category"):
            if stray := stray_among_numbers(self.columns[name]):
                notes[name] = f"facts, not binned, as {stray[:30]!r} is no number"
        notes |= {name: f"facts, split at {mark!r}" for name, mark in self.separators.items()}
        notes |= dict.fromkeys(self.identifiers, "codes, facts only where shared")
        return ", ".join(f"{name} ({note})" for name, note in notes.items())

    def with_labels(self, labels: pa.Array) -> "Attributes":
        """The attributes with these labels for the rows that have none."""
        name = next(iter(self.named("label")), "label")
        if labels.null_count == len(labels) or self.kinds.get(name, "label") != "label":
            return self
        column = pc.coalesce(self.columns.get(name, labels), labels)
        return replace(
            self, columns=self.columns | {name: column}, kinds=self.kinds | {name: "label"}
        )

    def facts(self, entities: Vocabulary | None = None) -> dict[str, tuple[Ints, pa.Array]]:
        """For each column that states facts, their rows and the names of their values.

        A code or address is a fact only if it connects: to another row, or to one of `entities`.
        """
        facts = {
            name: _column_facts(name, column, self.kinds[name])
            for name, column in self.columns.items()
            if self.kinds[name] not in ("text", "label")
        }
        for name in self.identifiers:
            rows, values = facts.pop(name)
            codes = np.asarray(values.dictionary_encode().indices)
            connects = np.bincount(codes)[codes] > 1
            if entities is not None:
                connects |= entities.numbers(values) >= 0
            if connects.any():
                facts[name] = rows[connects], values.filter(connects)
        return facts


def read_attributes(
    table: Table,
    key: str,
    label: str | None,
    owners: Vocabulary,
    known_kinds: Mapping[str, str] | None = None,
    known_separators: Mapping[str, str] | None = None,
    notes: list[str] | None = None,
) -> Attributes:
    """The table's columns, typed, and in the order of `owners`. `notes` gains what was left out."""
    names = [header.strip() for header in table.columns.column_names]
    for name in names:
        if name and names.count(name) > 1:
            raise TercetError(f"{table.name} has two columns named {name!r}. Rename one.")
    numbers = owners.numbers(table.ids(key))
    has_repeats = len(distinct(numbers)) < len(numbers)

    found = Attributes({}, {})
    for header, name in zip(table.columns.column_names, names, strict=True):
        if not name or (header == key and header != label):
            continue
        known = "label" if header == label else (known_kinds or {}).get(name)
        column, kind, separator, note = read_cells(
            table, header, known, (known_separators or {}).get(name)
        )
        if has_repeats and kind == "category":
            aligned = _joined(column, numbers, len(owners))
        else:
            aligned = first_present(column, numbers, len(owners))
            if has_repeats:
                differs = np.asarray(pc.not_equal(column, aligned.take(numbers)).fill_null(False))
                table.refuse(differs, header, f"an earlier row gives this {key} another {name}")
        found.columns[name], found.kinds[name] = aligned, kind
        if note and notes is not None:
            notes.append(f"{table.name}: {note}.")
        if separator:
            found.separators[name] = separator
    return with_title_years(found)


def with_title_years(attributes: Attributes) -> Attributes:
    """A `year` column from titles such as "Toy Story (1995)", where no column gives the year."""
    labels = attributes.labels
    if (
        labels is None
        or attributes.named("time")
        or any("year" in n.lower() for n in attributes.columns)
    ):
        return attributes
    years = pa.array(split_year(labels)[1], from_pandas=True)
    if 2 * len(years.drop_null()) <= len(labels.drop_null()):
        return attributes
    columns, kinds = attributes.columns | {"year": years}, attributes.kinds | {"year": "number"}
    return replace(attributes, columns=columns, kinds=kinds)


def first_present(column: pa.Array, numbers: Ints, count: int) -> pa.Array:
    """For each of `count` owners, the first value in the rows that `numbers` gives to it."""
    rows = np.flatnonzero(column.is_valid())[::-1]
    position = np.full(count, -1)
    position[numbers[rows]] = rows
    return column.take(pa.array(position, mask=position < 0))


def _joined(text: pa.Array, numbers: Ints, count: int) -> pa.Array:
    """Each owner's distinct values from all their rows, as one "A|B" cell."""
    rows, parts = split_cells(text)
    values = Vocabulary.of(parts)
    owners, named = np.unique(np.stack([numbers[rows], values.numbers(parts)]), axis=1)
    offsets = np.searchsorted(owners, np.arange(count + 1))
    lists = pa.LargeListArray.from_arrays(offsets, values.ids.take(named))
    return as_text(pc.binary_join(lists, pa.scalar("|", TEXT)))


def _column_facts(name: str, column: pa.Array, kind: str) -> tuple[Ints, pa.Array]:
    if kind == "category":
        rows, values = split_cells(column)
        # "yes" or "3" in one column has nothing to do with the same in another.
        if not (matching(values, YES_OR_NO).all() or matching(values, r"^\d+$").all()):
            return rows, values
    else:
        rows = np.flatnonzero(column.is_valid())
        values = _bin_names(column.drop_null())
    return rows, pc.binary_join_element_wise(pa.scalar(name, TEXT), values, pa.scalar(" ", TEXT))


def _bin_names(column: pa.Array) -> pa.Array:
    """Each value's range among about _BINS of equal size. Few distinct values stay apart."""
    order = np.asarray(pc.sort_indices(column))
    ordered = column.take(order)
    numbers = to_seconds(ordered) if is_time(ordered) else to_numbers(ordered)
    _, starts = np.unique(numbers, return_index=True)
    if len(starts) > _BINS:
        starts = starts[run_starts(starts * _BINS // len(numbers))]
    sizes = np.diff(starts, append=len(numbers))
    shown = ordered.cast(pa.date32(), safe=False) if is_time(ordered) else ordered
    ends = (as_text(shown.take(rows)).to_pylist() for rows in (starts, starts + sizes - 1))
    names = [low if low == high else f"{low} to {high}" for low, high in zip(*ends, strict=True)]
    bins = np.empty(len(numbers), np.int64)
    bins[order] = np.repeat(np.arange(len(starts)), sizes)
    return pa.array(names, TEXT).take(bins)
