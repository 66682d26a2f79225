"""The model file: a safetensors file of raw arrays, and in its metadata a JSON tree of the rest.

docs/architecture.md describes the format.
"""

import dataclasses
import json
import math
import mmap
import os
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tercet.errors import TercetError
from tercet.files import replacing
from tercet.mapped import blocks
from tercet.stored import STORED_CLASSES, kept_names

FORMAT_VERSION = 1

_VERIFIED_UP_TO = 64 << 20  # checksums need a full read, which a large file is mapped to avoid


def write(root: object, path: str | os.PathLike[str]) -> None:
    encoder = _Encoder()
    tree = encoder.encode(root)
    document = json.dumps({"format": FORMAT_VERSION, "root": tree, "objects": encoder.objects})
    metadata = {"tercet": f"{zlib.crc32(document.encode()):08x}{document}"}
    with replacing(path) as draft:
        try:
            _write_safetensors(encoder.arrays, draft, metadata)
        except OSError as error:
            raise TercetError(f"Cannot write {path}: {error.strerror or error}.") from None


def _write_safetensors(arrays: dict[str, np.ndarray], path: Path, metadata: dict[str, str]) -> None:
    """In blocks: the library's writer would bring all of a mapped array into memory."""
    aligned = sorted(arrays.items(), key=lambda named: -named[1].itemsize)
    header: dict[str, Any] = {"__metadata__": metadata}
    end = 0
    for name, array in aligned:
        kind = "BOOL" if array.dtype == bool else f"{array.dtype.kind.upper()}{8 * array.itemsize}"
        span = [end, end := end + array.nbytes]
        header[name] = {"dtype": kind, "shape": array.shape, "data_offsets": span}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for _, array in aligned:
            file.writelines(block.data for block in blocks(array.reshape(-1)))


def read(
    path: str | os.PathLike[str], builders: Mapping[str, Callable[..., Any]], private: bool = False
) -> Any:
    """Open a file by mapping it. `builders` make the kinds of object that have `to_stored`.

    With `private` it is read whole and verified, and nothing later done to the file matters.
    """
    try:
        with Path(path).expanduser().open("rb") as file:
            header_size = int.from_bytes(file.read(8), "little")
            if b'"tercet"' not in file.read(64):
                raise TercetError(f"{path} is not a Tercet model file.")
            # Copy-on-write, so that arrays are writable and kernels need no read-only twin.
            source = (-1, file.seek(0, os.SEEK_END)) if private else (file.fileno(), 0)
            content = mmap.mmap(*source, access=mmap.ACCESS_COPY)
            if private:
                file.seek(0)
                file.readinto(content)
    except OSError as error:
        raise TercetError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        header = json.loads(content[8 : 8 + header_size])
        metadata = header.pop("__metadata__")["tercet"]
        document = json.loads(metadata[8:])
        if document["format"] > FORMAT_VERSION:
            raise TercetError(
                f"{path} has format version {document['format']}, and this Tercet reads up to "
                f"{FORMAT_VERSION}. Upgrade Tercet to open it."
            )
        body = memoryview(content)[8 + header_size :]
        _expect(f"{zlib.crc32(metadata[8:].encode()):08x}" == metadata[:8])
        _expect(
            len(body) == max((entry["data_offsets"][1] for entry in header.values()), default=0)
        )
        verifies = private or len(body) <= _VERIFIED_UP_TO
        decoder = _Decoder(header, body, document["objects"], builders, verifies)
        return decoder.decode(document["root"])
    except TercetError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, pa.ArrowException):
        raise TercetError(f"{path} is truncated or damaged. Restore it, or fit again.") from None


def _expect(sound: bool) -> None:
    if not sound:
        raise ValueError


class _Encoder:
    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self.objects: list[dict[str, Any]] = []
        self._written: dict[int | str, tuple[object, Any]] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list):
            return [self.encode(entry) for entry in value]
        if isinstance(value, tuple):
            return {"tuple": self.encode(list(value))}
        if isinstance(value, dict):
            return {
                "dict": [[self.encode(key), self.encode(entry)] for key, entry in value.items()]
            }
        # Models inside a model share its dataset, and sparse matrices hold views of one array.
        key = str(value.__array_interface__) if isinstance(value, np.ndarray) else id(value)
        if key not in self._written:
            kind, fields = self._describe(value)
            self.objects.append({"kind": kind, **{k: self.encode(v) for k, v in fields.items()}})
            self._written[key] = value, {"object": len(self.objects) - 1}
        return self._written[key][1]

    def _describe(self, value: Any) -> tuple[str, dict[str, Any]]:
        if isinstance(value, np.ndarray):
            name, array = str(len(self.arrays)), np.asarray(value, order="C")
            self.arrays[name] = array
            about = {"tensor": name, "dtype": array.dtype.name, "shape": list(array.shape)}
            crc32 = 0
            for block in blocks(array.reshape(-1)):
                crc32 = zlib.crc32(block.data, crc32)
            return "array", about | {"crc32": crc32}
        if isinstance(value, pa.Array):
            sink = pa.BufferOutputStream()
            batch = pa.record_batch({"values": value})
            with pa.ipc.new_stream(sink, batch.schema) as stream:
                stream.write_batch(batch)
            return "column", {"stream": np.frombuffer(sink.getvalue(), np.int64)}
        if getattr(value, "format", None) == "csr":
            parts = ("data", "indices", "indptr", "shape")
            return "sparse", {name: getattr(value, name) for name in parts}
        if hasattr(value, "to_stored"):
            kind, fields = value.to_stored()
            return kind, fields
        if STORED_CLASSES.get(getattr(value, "stored_name", "")) is type(value):
            names = [field.name for field in dataclasses.fields(value)] + kept_names(type(value))
            return value.stored_name, {"fields": {name: getattr(value, name) for name in names}}
        raise TypeError(f"A {type(value).__name__} cannot go into a model file.")


class _Decoder:
    def __init__(
        self,
        header: dict[str, Any],
        body: memoryview,
        objects: list[dict[str, Any]],
        builders: Mapping[str, Callable[..., Any]],
        verifies: bool,
    ) -> None:
        self._header, self._body, self._objects, self._verifies = header, body, objects, verifies
        self._builders: dict[str, Callable[..., Any]] = {
            "array": self._array,
            "column": _column,
            "sparse": _sparse,
            **builders,
        }
        self._built: dict[int, Any] = {}

    def decode(self, node: Any) -> Any:
        match node:
            case list():
                return [self.decode(entry) for entry in node]
            case {"tuple": entries}:
                return tuple(self.decode(entries))
            case {"dict": pairs}:
                return dict(self.decode(pairs))
            case {"object": number}:
                if number not in self._built:
                    self._built[number] = self._build(**self._objects[number])
                return self._built[number]
        return node

    def _build(self, kind: str, **parts: Any) -> Any:
        if kind in self._builders:
            return self._builders[kind](**{key: self.decode(part) for key, part in parts.items()})
        fields = self.decode(parts["fields"])
        owner, dot, _ = kind.partition(".")
        if dot and kind not in STORED_CLASSES:
            with suppress(ModuleNotFoundError):
                import_module(f"tercet.models.{owner}")
        if kind not in STORED_CLASSES:
            raise TercetError(f"The model file holds a {kind!r}, which needs a newer Tercet.")
        record = object.__new__(STORED_CLASSES[kind])
        for field in dataclasses.fields(record):
            _expect(field.name in fields or field.default is not dataclasses.MISSING)
            object.__setattr__(record, field.name, fields.get(field.name, field.default))
        for name in fields.keys() & kept_names(type(record)):
            object.__setattr__(record, name, fields[name])
        return record

    def _array(self, tensor: str, dtype: str, shape: list[int], crc32: int) -> np.ndarray:
        start, stop = self._header[tensor]["data_offsets"]
        _expect(stop - start == math.prod(shape) * np.dtype(dtype).itemsize)
        _expect(not self._verifies or zlib.crc32(self._body[start:stop]) == crc32)
        return np.frombuffer(self._body[start:stop], dtype).reshape(shape)


def _column(stream: np.ndarray) -> pa.Array:
    return pa.ipc.open_stream(pa.py_buffer(stream)).read_next_batch().column(0)


def _sparse(data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, shape: tuple[int]) -> Any:
    from scipy.sparse import csr_array

    return csr_array((data, indices, indptr), shape=shape)
