"""Text files without a header or quoting, as most research datasets are."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.data.ids import TEXT
from tercet.data.layouts.places import Place
from tercet.data.reading.text import encoding_notes, open_text, whole_lines
from tercet.data.tables import Table
from tercet.errors import TercetError
from tercet.progress import progress

_BLOCK_CHARACTERS = 1 << 24


def read_lines(
    file: Place, separator: str | None, tabulate: Callable[[Table], pa.Table], skip: int = 0
) -> Table:
    """What `tabulate` makes of each block of lines, given as one column of lists of fields.

    With no separator, any space divides. Blank lines, and the first `skip` others, are left out.
    """

    with open_text(file.path, file.encoding) as text:
        parts, kept, done, to_skip = [], [], 0, skip
        with progress(f"Reading lines of {file.name}", None) as advance:
            while block := whole_lines(text, _BLOCK_CHARACTERS, file, done):
                lines = pc.split_pattern(pa.array([block[:-1]], TEXT), "\n").flatten()
                trimmed = pc.ascii_trim_whitespace(lines)
                keep = np.array(pc.binary_length(trimmed)) > 0
                skipped = np.flatnonzero(keep)[:to_skip]
                keep[skipped], to_skip = False, to_skip - len(skipped)
                fields = (
                    pc.split_pattern(lines, separator)
                    if separator
                    else pc.ascii_split_whitespace(trimmed)
                )
                rows = Table(pa.table({"fields": fields}), str(file), first_row=done + 1)
                parts.append(tabulate(rows if keep.all() else rows.where(keep, "")))
                kept.append(keep)
                done += len(lines)
                advance(len(lines))
        if not parts:
            raise TercetError(f"{file} is empty.")
        blank = np.flatnonzero(~np.concatenate(kept))
        before = blank - np.arange(len(blank))
        return Table(pa.concat_tables(parts), str(file), skipped=before, notes=encoding_notes(text))


def read_fields(
    file: Place, names: Sequence[str], separator: str | None = None, skip: int = 0
) -> Table:
    """A table of text from lines that all hold one field for each name."""

    def tabulate(rows: Table) -> pa.Table:
        fields = rows.columns["fields"]
        sizes = np.asarray(pc.list_value_length(fields))
        for row in np.flatnonzero(sizes != len(names))[:1]:
            raise TercetError(
                f"{file}, {rows.place(row)}: there are {sizes[row]} fields, "
                f"but this layout has {len(names)} ({', '.join(names)})."
            )
        return pa.table([pc.list_element(fields, n) for n in range(len(names))], list(names))

    return read_lines(file, separator, tabulate, skip)
