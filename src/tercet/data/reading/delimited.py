"""CSV and its kin, as text in every column. Arrow parses them; ragged rows go to `csv`."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import IO

import pyarrow as pa
import pyarrow.csv

from tercet.data.escaping import may_be_escaped, unescaped
from tercet.data.reading import limits
from tercet.data.reading.header import ROWS_SEARCHED, Rows, find_header, first_filled, is_remark
from tercet.data.reading.quotes import Quoting
from tercet.data.reading.text import whole_lines
from tercet.data.tables import Reading, Table
from tercet.errors import TercetError
from tercet.progress import progress

BLOCK_CHARACTERS = 1 << 24
_SAMPLE_CHARACTERS = 1 << 17
_SEPARATORS = "\t,;|"


def read_delimited(text: IO[str], name: str, what: str, reading: Reading) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.LINE_CHARACTERS))
    block = whole_lines(text, BLOCK_CHARACTERS, name)
    if not block or block.isspace():
        raise TercetError(f"{name} is empty.")
    end = block.find("\n", _SAMPLE_CHARACTERS) + 1 or len(block)
    lines = list(islice(io.StringIO(block[:end]), ROWS_SEARCHED))
    separator, position = _layout(lines, what, reading)
    sample, ends = _split(lines, separator)
    above = first_filled(sample) if position is None else position
    if above == len(sample):
        raise TercetError(f"{name} has no header in its first {len(sample)} lines.")
    header = None if position is None else unescaped(pa.array(sample[position])).to_pylist()
    quote = "'" if header and all(re.fullmatch("'.*'", cell.strip()) for cell in header) else '"'
    if header and quote == "'":
        header = [cell.strip()[1:-1] for cell in header]

    rows = Rows(name, header, len(sample[above]), above)
    lines_before = ends[above + (header is not None)]
    block = block[sum(map(len, lines[:lines_before])) :]
    parser = _Parser(rows, separator, quote)
    blocks = Quoting(name, separator, quote).blocks(block, text, BLOCK_CHARACTERS, lines_before)
    with progress(f"Reading rows of the {what}", None) as advance:
        for block in blocks:
            for columns in parser.parse(block):
                if may_be_escaped(block):
                    columns = [unescaped(column) for column in columns]
                rows.add(columns, compact=len(block) > BLOCK_CHARACTERS / 2)
                advance(len(columns[0]))
    if parser.short_rows:
        rows.notes.append(f"{parser.short_rows:,} rows end early, and the rest of each is blank")
    if parser.remarks:
        rows.notes.append(f"skipped {parser.remarks:,} comments")
    return replace(rows.table(what, reading), separator=separator)


def _split(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows in these lines, and how many lines come before each row and after the last."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = [(row, reader.line_num) for row in reader]
    return [row for row, _ in rows], [0, *(end for _, end in rows)]


def _layout(lines: list[str], what: str, reading: Reading) -> tuple[str, int | None]:
    """The separator and the header's row. Known column names settle both; else the sniffer says."""
    for separators in (",\t;|", " "):  # a title's words may be column names, so spaces come last
        found = [
            (header.roles, len(rows[header.position]), separator, header.position)
            for separator in separators
            if separator == "," or any(separator in line for line in lines)
            if (header := find_header(rows := _split(lines, separator)[0], what, reading))
        ]
        if found:
            _, width, separator, position = max(found, key=lambda entry: entry[:2])
            if separator != " " or (width > 1 and _sniffed(lines[position:]) == " "):
                return separator, position
    return _sniffed(lines), None


def _sniffed(lines: list[str]) -> str:
    # Without quotes the sniffer goes by counts alone, which is both surer and quicker.
    bare = [re.sub(r'"[^"\t]*"|["\']', "_", line[:4000]) for line in lines if not is_remark([line])]
    sample = "".join(line for line in bare if line.strip())
    sniffer = csv.Sniffer()
    sniffer.preferred = [*_SEPARATORS]
    for separators in (_SEPARATORS, " "):
        try:
            return sniffer.sniff(re.sub(" +", " ", sample), separators).delimiter
        except csv.Error:
            continue
    return max(",\t;|", key=sample.count)


class _Parser:
    def __init__(self, rows: Rows, separator: str, quote: str) -> None:
        self._rows, self._separator, self._quote = rows, separator, quote
        self.short_rows = self.remarks = 0

    def parse(self, block: str) -> Iterator[list[pa.Array]]:
        """The block's columns, with a row for each blank line, so that rows keep their numbers."""
        is_aligned = self._separator == " " and ("  " in block or "\n " in f"\n{block}")
        try:
            parsed = None if is_aligned else self._even(block)
        except pa.ArrowInvalid:
            parsed = None
        yield from [parsed] if parsed else self._ragged(block)

    def _even(self, block: str) -> list[pa.Array]:
        content = block.encode()
        names = list(map(str, range(self._rows.width)))
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(content) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._separator,
                quote_char=self._quote,
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.string())
            ),
        )
        return [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]

    def _ragged(self, block: str) -> Iterator[list[pa.Array]]:
        width = self._rows.width
        reader = csv.reader(
            io.StringIO(block),
            delimiter=self._separator,
            quotechar=self._quote,
            skipinitialspace=self._separator == " ",
        )
        while batch := list(islice(reader, 500_000 // width)):
            for position, row in enumerate(batch):
                if len(row) != width:
                    batch[position] = self._fitted(row, self._rows.next_row + position)
            yield [pa.array(column, pa.string()) for column in zip(*batch, strict=True)]

    def _fitted(self, row: list[str], number: int) -> list[str]:
        width = self._rows.width
        if is_remark(row):
            self.remarks += 1
            return [""] * width
        if "".join(row[width:]).strip():
            raise TercetError(
                f"{self._rows.name}, row {number}: there are {len(row):,} values, but the table "
                f"has {width:,} columns. Put double quotes around a value that holds "
                f"{self._separator!r}."
            )
        self.short_rows += len(row) < width and bool("".join(row).strip())
        return row[:width] + [""] * (width - len(row))
