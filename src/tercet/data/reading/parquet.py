"""Parquet: one file, or a folder of parts as Spark, Dask, DuckDB and Arrow write them."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from tercet.data.ids import as_text
from tercet.data.reading import limits
from tercet.data.reading.opening import DAMAGE
from tercet.data.tables import Table
from tercet.errors import TercetError
from tercet.progress import progress

_ASIDES = re.compile(r"[._].*|(readme|licen[cs]e)\b.*|.*\.tercet", re.IGNORECASE)
_SPLIT = re.compile(r"(?<![a-z])(train|test|val|dev(?![a-z]))")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_UNSAFE = {
    "_delta_log": "it is a Delta table, whose files include deleted rows. Export it to Parquet",
    ".hoodie": "it is a Hudi table, whose files include old rows. Export it to Parquet",
    "_temporary": "the job that writes it has not finished, as its _temporary folder shows",
}


def is_parquet(path: Path, start: bytes) -> bool:
    return start.startswith(b"PAR1\x15") or path.suffix.lower() in (".parquet", ".pq")


def parquet_parts(source: Any) -> list[Path]:
    """The parts in order, if `source` is a folder that holds Parquet and nothing else."""
    if not isinstance(source, str | os.PathLike) or not os.path.isdir(os.path.expanduser(source)):
        return []
    folder, parts = Path(source).expanduser(), []
    try:
        for path in _entries(folder):
            if not path.is_file():
                return []
            with path.open("rb") as file:
                if not is_parquet(path, file.read(5)):
                    return []
            parts.append(path)
    except OSError as error:
        raise TercetError(f"Cannot read {source}: {error}") from None
    for name, problem in _UNSAFE.items():
        if parts and any((folder / name).glob("*")):
            raise TercetError(f"Cannot read {source}: {problem}.")
    splits = {found[0]: p.name for p in parts if (found := _SPLIT.search(p.name.lower()))}
    if len(splits) > 1:
        listed = " and ".join(splits.values())
        raise TercetError(f"{source} holds {listed}, which are not one table. Name one of them.")
    return parts


def _entries(folder: Path) -> Iterator[Path]:
    """Part 2 comes before part 10, since the later of two ratings stands."""

    def order(path: Path) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name)

    for path in sorted(folder.iterdir(), key=order):
        if "=" in path.name and not path.name.startswith(".") and path.is_dir():
            yield from _entries(path)
        elif not _ASIDES.fullmatch(path.name):
            yield path


def read_part(path: Path, folder: Path | None = None, groups: Sequence[int] | None = None) -> Table:
    """One file, with a column for each `key=value` subfolder between it and `folder`.

    `groups` limits it to some of its row groups.
    """
    import pyarrow.parquet as pq

    try:
        about = pq.read_metadata(path)
        every = [about.row_group(number) for number in range(about.num_row_groups)]
        limits.check_columns(path, about.num_columns)
        limits.check_unpacked(path, path.stat().st_size, sum(g.total_byte_size for g in every))
        # As codes, ids take a fraction of the memory and are hashed once each, not once a row.
        texts = [
            field.name
            for field in about.schema.to_arrow_schema()
            if pa.types.is_string(field.type) or pa.types.is_large_string(field.type)
        ]
        with pq.ParquetFile(path, metadata=about, read_dictionary=texts) as file:
            wanted = range(len(every)) if groups is None else groups
            table = file.read_row_groups(wanted, use_threads=False)
    except DAMAGE as error:
        raise TercetError(f"Cannot read {path}: {error}") from None
    indexes = [n for n in table.column_names if n.startswith(("__index_level_", "__null_dask_"))]
    table = table.drop_columns(indexes)
    for place in path.relative_to(folder.expanduser()).parts[:-1] if folder else ():
        key, value = map(unquote, place.split("=", 1))
        if key not in table.column_names:
            codes = np.zeros(len(table), np.int32)
            values = pa.array(["" if value == _NO_VALUE else value])
            table = table.append_column(key, pa.DictionaryArray.from_arrays(codes, values))
    return Table(
        table, str(path), 1 + sum(group.num_rows for group in every[: min(wanted, default=0)])
    )


def read_parts(folder: Path, parts: list[Path]) -> Table:
    tables = []
    with progress(f"Reading parts of {folder.name}", len(parts)) as advance:
        for path in parts:
            tables.append(read_part(path, folder))
            advance(1)
    first, *rest = tables = [table for table in tables if len(table)] or tables[:1]
    names = first.columns.column_names
    for table in rest:
        if sorted(table.columns.column_names) != sorted(names):
            raise TercetError(
                f"{folder} is not one table: {first.name} has the columns {', '.join(names)}, and "
                f"{table.name} has {', '.join(table.columns.column_names)}. Name one file."
            )
    ordered = [
        t.columns if t.columns.column_names == names else t.columns.select(names) for t in tables
    ]
    columns = [_joined([table.column(n) for table in ordered]) for n in range(len(names))]
    starts = np.cumsum([0, *map(len, tables)])
    files = tuple((int(start), t.name) for start, t in zip(starts, tables, strict=False))
    return Table(pa.table(columns, names), str(folder), parts=files)


def _joined(pieces: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    """A writer that infers types part by part gives integers in one and floats in the next."""
    kinds = {piece.type for piece in pieces}
    if len(kinds) > 1:
        try:
            schemas = [pa.schema([("", kind)]) for kind in kinds]
            common = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
            pieces = [piece.cast(common) for piece in pieces]
        except pa.ArrowException:
            pieces = [pa.chunked_array([as_text(piece)]) for piece in pieces]
    return pa.chunked_array([chunk for piece in pieces for chunk in piece.chunks], pieces[0].type)
