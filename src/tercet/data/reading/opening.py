"""A file's bytes, unpacked."""

import bz2
import gzip
import io
import lzma
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from tercet.data.reading import limits
from tercet.errors import TercetError

DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)

_UNPACKERS: dict[bytes | tuple[bytes, ...], Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda path: pa.input_stream(path, compression="zstd"),
}


class _Limited(io.RawIOBase):
    """Counts what is unpacked, because the size that an archive states may be false."""

    def __init__(self, stream: Any, path: Path) -> None:
        self._stream, self._path = stream, path
        self._packed, self._unpacked = path.stat().st_size, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = int(self._stream.readinto(buffer))
        self._unpacked += count
        limits.check_unpacked(self._path, self._packed, self._unpacked)
        return count


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, unpacked if it is gzip, bzip2, xz or Zstandard, whatever its name."""
    try:
        with path.open("rb") as file:
            start = file.peek(8)
            unpack = next((u for magic, u in _UNPACKERS.items() if start.startswith(magic)), None)
            if unpack is None:
                yield file
            else:
                with unpack(path) as stream:
                    yield io.BufferedReader(_Limited(stream, path), 1 << 16)
    except DAMAGE as error:
        raise TercetError(f"Cannot read {path}: {error}") from None


@contextmanager
def copied(stream: IO[bytes], name: str) -> Iterator[Path]:
    """A temporary file with the stream's bytes, which can then be read more than once."""
    with tempfile.TemporaryDirectory(prefix="tercet-") as folder:
        path = Path(folder, "_" if name in ("", "..") else name)
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        yield path


@contextmanager
def unzipped(path: Path, member: str | None) -> Iterator[Path]:
    """The archive's one file, or the one that is named."""
    with zipfile.ZipFile(path) as archive:
        members = {
            place: entry
            for entry in archive.infolist()
            if not (place := PurePosixPath(entry.filename)).name.startswith(".")
            and not entry.filename.endswith("/")
        }
        if member:
            chosen = [place for place in members if member in (str(place), place.name)]
        else:
            remarks = ("readme", "license", "licence")
            chosen = [place for place in members if place.stem.lower() not in remarks]
        if len(chosen) != 1:
            listed = ", ".join(map(str, islice(members, 20))) or "no file"
            raise TercetError(f"{path} holds {listed}. Choose one by writing {path}#NAME.")
        entry = members[chosen[0]]
        limits.check_unpacked(path, path.stat().st_size, entry.file_size)  # zipfile stops there
        try:
            stream = archive.open(entry)
        except (RuntimeError, NotImplementedError):
            raise TercetError(
                f"{path} has a password or a rare packing. Unpack it first."
            ) from None
        with stream, copied(stream, chosen[0].name) as file:
            yield file
