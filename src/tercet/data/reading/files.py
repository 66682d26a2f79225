"""Which reader a file needs. Its first bytes say more than its name does."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from tercet.data.layouts import read_file
from tercet.data.reading.delimited import read_delimited
from tercet.data.reading.opening import DAMAGE, copied, open_bytes, unzipped
from tercet.data.reading.parquet import is_parquet, parquet_parts, read_part, read_parts
from tercet.data.reading.records import read_json
from tercet.data.reading.text import encoding_notes, open_text
from tercet.data.reading.workbook import is_workbook, read_workbook
from tercet.data.tables import Reading, Table
from tercet.errors import TercetError

_ZIP, _OLD_WORKBOOK = (b"PK\x03\x04", b"PK\x05\x06"), b"\xd0\xcf\x11\xe0"
_JSON_NAME = re.compile(r"\.(json|jsonl|ndjson)(\.\w+)?$", re.IGNORECASE)
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')


def read_path(source: str | os.PathLike[str], what: str, reading: Reading) -> Table:
    """Read a file, a pipe, a folder of parts, or the sheet or zipped file named after a "#"."""
    path, part = Path(source).expanduser(), None
    whole, _, named = str(path).rpartition("#")
    if not os.path.exists(path) and os.path.isfile(whole):
        path, part = Path(whole), named
    if parts := parquet_parts(path):
        return read_parts(path, parts)
    if os.path.isdir(path):
        raise TercetError(
            f"Cannot read {source} as the {what} table: it is a folder, and not one of Parquet "
            "parts alone. Name a file in it."
        )
    if not os.path.exists(path):
        raise TercetError(f"Cannot read {source}: there is no such file.")
    try:
        if path.is_file():
            return _read(path, part, what, reading)
        with path.open("rb") as pipe, copied(pipe, path.name) as file, _known_as(file, path):
            return replace(_read(file, part, what, reading), name=str(path))
    except DAMAGE as error:
        raise TercetError(f"Cannot read {source}: {error}") from None


@contextmanager
def _known_as(temporary: Path, name: object) -> Iterator[None]:
    try:
        yield
    except TercetError as error:
        raise TercetError(str(error).replace(str(temporary), str(name))) from None


def _read(path: Path, part: str | None, what: str, reading: Reading, zipped: bool = False) -> Table:
    with open_bytes(path) as stream:
        start = stream.read(1024)
    if start.startswith(_OLD_WORKBOOK) or (start.startswith(_ZIP) and is_workbook(path)):
        return read_workbook(path, part, what, reading)
    if start[257:262] == b"ustar" or (zipped and start.startswith(_ZIP)):
        raise TercetError(f"Cannot read {path}: it is an archive of files. Unpack it first.")
    if start.startswith(_ZIP):
        with unzipped(path, part) as file, _known_as(file, name := f"{path}#{file.name}"):
            return replace(_read(file, None, what, reading, zipped=True), name=name)
    if part is not None:
        raise TercetError(f"Cannot read {path}#{part}: only workbooks and zip files have parts.")
    if start.startswith(b"ARROW1\0"):
        with pa.OSFile(str(path)) as arrow:
            return Table(pa.ipc.open_file(arrow).read_all(), str(path))
    if is_parquet(path, start):
        return read_part(path)

    is_json = _JSON_NAME.search(path.name) or _JSON_START.match(start)
    is_own = is_json or reading.by_position(what)
    if not is_own and (published := read_file(path, what, reading.encoding)) is not None:
        return published
    with open_text(path, reading.encoding) as text:
        name = str(path)
        table = read_json(text, name) if is_json else read_delimited(text, name, what, reading)
        return replace(table, notes=(*table.notes, *encoding_notes(text)))
