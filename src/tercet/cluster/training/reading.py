"""Triples from Parquet, read piece by piece on the workers, into files that the client maps."""

import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Ints
from tercet.cluster.training.numbering import SAMPLES_A_RANGE, Numbering, Range, ranges, within
from tercet.cluster.training.site import Site, save
from tercet.data.columns import TRIPLE_ROLES, Roles
from tercet.data.graph import distinct_triples
from tercet.data.ids import Coded, Vocabulary, coded
from tercet.data.reading.parquet import parquet_parts, read_part
from tercet.data.tables import Reading, Source, Table, read_table
from tercet.errors import TercetError
from tercet.mapped import spooled

_BYTES_A_ROW = 400  # with its ids as text, several times over
_MOST_ROWS = 1 << 22

_Groups = tuple[Path, Path | None, list[int]]
"""A file, the folder that it is a part of, and some of its row groups."""


def parquet_files(source: Source) -> list[Path]:
    """The parts of a folder, or the one file, if `source` is Parquet."""
    if isinstance(source, str | os.PathLike) and str(source).lower().endswith(".parquet"):
        path = Path(source).expanduser()
        return [path] if path.is_file() else parquet_parts(source)
    return parquet_parts(source)


@dataclass(frozen=True)
class _Piece:
    part: str
    columns: dict[str, str]
    source: Table | _Groups
    verbatim: tuple[bool, ...] = (False, False, False)
    """The columns in which "7.0" is not 7, because another piece has more than whole numbers."""


class _Scan(NamedTuple):
    rows: int
    relations: pa.Array
    samples: list[str]
    whole: list[bool]
    respelled: list[bool]


class Numbered(NamedTuple):
    entities: Vocabulary
    relations: Vocabulary
    parts: dict[str, Ints]
    rows: dict[str, int]
    """Of each part, before repeats were dropped."""


def read_triples(sources: Mapping[str, Source], reading: Reading, site: Site) -> Numbered:
    """What one machine would read: sorted ids, and each part's distinct triples, sorted."""
    size, roles = min(site.room // _BYTES_A_ROW, _MOST_ROWS), Roles(reading.columns)
    pieces = []
    for part, source in sources.items():
        header, found = _cut(source, reading, size)
        columns = {role: roles.require(header, role) for role in TRIPLE_ROLES}
        pieces += [_Piece(part, columns, piece) for piece in found]
    roles.check_all_met()
    numbering, stride = Numbering(site.new_folder(), len(pieces)), max(1, size // SAMPLES_A_RANGE)
    scan = partial(_scan, numbering, stride)
    scans = _scanned(scan, dict(enumerate(pieces)), site)
    scans |= _scanned(scan, dict(_misread(pieces, scans)), site)

    entities, firsts = numbering.vocabulary(site, (scan.samples for scan in scans.values()))
    relations = Vocabulary.of(*(scan.relations for scan in scans.values()))
    tasks = [(n, relations.numbers(scan.relations)) for n, scan in scans.items()]
    samples = site.map(partial(_number, numbering, firsts, stride), tasks, "Numbering, piece")
    parts, rows = {}, {}
    for part in sources:
        own = [n for n, piece in enumerate(pieces) if piece.part == part]
        heads = list(enumerate(ranges(samples[n] for n in own)))
        paths = site.map(partial(_gather, numbering.folder, part, own), heads, "Sorting, range")
        parts[part] = spooled(map(np.load, paths), site.folder.parent)
        rows[part] = sum(scans[n].rows for n in own)
    shutil.rmtree(numbering.folder, ignore_errors=True)
    return Numbered(entities, relations, parts, rows)


def _cut(source: Source, reading: Reading, size: int) -> tuple[Table, list[Table | _Groups]]:
    """A table with the columns of `source`, and its rows in pieces of about `size`."""
    import pyarrow.parquet as pq

    found: list[Table | _Groups] = []
    folder = Path(source).expanduser().absolute() if parquet_parts(source) else None
    for path in (path.absolute() for path in parquet_files(source)):
        empty, about = read_part(path, folder, []), pq.read_metadata(path)
        sizes = np.array([about.row_group(n).num_rows for n in range(about.num_row_groups)], int)
        groups = np.flatnonzero(sizes)
        turns = (np.cumsum(sizes)[groups] - 1) // size
        found += [(path, folder, groups[turns == n].tolist()) for n in np.unique(turns)]
        source = empty if len(groups) else source
    table = read_table(source, "graph", reading)
    if not (found or len(table)):
        raise TercetError(f"{table.name} has no triples.")
    return table, found or [table]


def _scanned(scan: partial[_Scan], pieces: dict[int, _Piece], site: Site) -> dict[int, _Scan]:
    """What the workers cannot see, the client reads, one piece at a time."""
    files = {p.part: p.source[0] for p in pieces.values() if isinstance(p.source, tuple)}
    seen = [part for part, path in files.items() if all(site.map(Path.exists, [path] * site.slots))]
    sent = {n: piece for n, piece in pieces.items() if piece.part in seen}
    scans = dict(zip(sent, site.map(scan, list(sent.items()), "Reading, piece"), strict=True))
    return {n: scans.get(n) or scan((n, piece)) for n, piece in pieces.items()}


def _misread(pieces: list[_Piece], scans: dict[int, _Scan]) -> Iterator[tuple[int, _Piece]]:
    for part in {piece.part for piece in pieces}:
        own = [n for n, piece in enumerate(pieces) if piece.part == part]
        verbatim = ~np.all([scans[n].whole for n in own], axis=0)
        for n in own:
            if (verbatim & scans[n].respelled).any():
                yield n, replace(pieces[n], verbatim=tuple(verbatim.tolist()))


def _scan(numbering: Numbering, stride: int, task: tuple[int, _Piece]) -> _Scan:
    """Save a piece's entities, and its triples in numbers of its own."""
    number, piece = task
    source = piece.source if isinstance(piece.source, Table) else read_part(*piece.source)
    table, roles = read_table(source, "graph"), Roles(piece.columns)
    columns: list[Coded] = []
    whole, respelled = [], []
    for role, verbatim in zip(TRIPLE_ROLES, piece.verbatim, strict=True):
        name = roles.require(table, role)
        ids = written = table.coded_ids(name)
        whole.append(pc.all(pc.match_substring_regex(ids.values, r"^-?(0|[1-9]\d*)$")).as_py())
        if whole[-1]:
            written = coded(table.columns[name])
        respelled.append(not written.values.equals(ids.values))
        columns.append(written if verbatim else ids)
    heads, relations, tails = columns
    entities = Vocabulary.of(heads.values, tails.values)
    head, tail = (entities.numbers(end.values)[end.codes] for end in (heads, tails))
    numbering.save(number, entities.ids)
    save(numbering.folder / f"codes-{number}.npy", np.column_stack([head, relations.codes, tail]))
    samples = entities.ids.take(
        np.arange(_offset(number, stride), len(entities), stride)
    ).to_pylist()
    return _Scan(len(table), relations.values, samples, whole, respelled)


def _number(numbering: Numbering, firsts: Ints, stride: int, task: tuple[int, Ints]) -> list[int]:
    """Save a piece's triples in the common numbers, sorted. Returns a sample of their heads."""
    number, relations = task
    triples = np.load(numbering.folder / f"codes-{number}.npy")
    triples[:, ::2] = numbering.numbers(number, firsts)[triples[:, ::2]]
    triples[:, 1] = relations[triples[:, 1]]
    triples = distinct_triples(triples)
    save(numbering.folder / f"sorted-{number}.npy", triples)
    return list(triples[_offset(number, stride) :: stride, 0].tolist())


def _gather(folder: Path, part: str, pieces: list[int], task: tuple[int, Range]) -> Path:
    number, heads = task
    found = []
    for piece in pieces:
        triples = np.load(folder / f"sorted-{piece}.npy", "r")
        found.append(np.array(triples[within(triples[:, 0], heads)]))
    save(path := folder / f"{part}-{number}.npy", distinct_triples(np.concatenate(found)))
    return path


def _offset(piece: int, stride: int) -> int:
    """Where a piece's samples begin, so that small pieces have their share of all samples."""
    return int(np.random.default_rng(piece).integers(stride))
