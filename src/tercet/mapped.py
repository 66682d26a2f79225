"""Arrays that lie in a file, so that one larger than the memory can pass through it in blocks."""

import math
import mmap
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

BLOCK_BYTES = 1 << 23


class _Spool(mmap.mmap):
    """A shared mapping, whose pages can be dropped without loss."""


def spooled(pieces: Iterable[np.ndarray], folder: Path) -> np.ndarray:
    """One or more arrays end to end, in a file that has no name and ends with the result."""
    rest = iter(pieces)
    first = next(rest)
    with tempfile.TemporaryFile(dir=folder) as file:
        for piece in chain([first], rest):
            file.write(np.ascontiguousarray(piece, first.dtype).data)
        file.flush()
        if not file.tell():
            return first
        return np.frombuffer(_Spool(file.fileno(), 0), first.dtype).reshape(-1, *first.shape[1:])


def release(array: Any) -> None:
    """Give back the memory that reading a spooled array has taken. Others stay as they are."""
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    if isinstance(array, _Spool) and hasattr(mmap, "MADV_DONTNEED"):
        array.madvise(mmap.MADV_DONTNEED)


def blocks(array: np.ndarray) -> Iterator[np.ndarray]:
    """Any array as runs of its rows, and an empty one as itself. Each is released after use."""
    step = max(1, BLOCK_BYTES // max(1, array.itemsize * math.prod(array.shape[1:])))
    for first in range(0, max(1, len(array)), step):
        yield array[first : first + step]
        release(array)
