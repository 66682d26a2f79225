"""A large value, such as a model, as a file that is sent to each machine once and mapped there."""

import mmap
import os
import pickle
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cloudpickle

from tercet.errors import TercetError
from tercet.progress import progress

if TYPE_CHECKING:
    from distributed import Client

_ALIGNMENT = 64
_PIECE_BYTES = 4 << 20

# On a worker:
_found: dict[str, Path] = {}
_opening = threading.Lock()


class Undelivered(Exception):
    """A task has reached a worker that joined after its parcel was sent."""


@dataclass(frozen=True)
class Parcel:
    name: str
    """Random, so a file of this name on any machine is this parcel."""
    spans: tuple[tuple[int, int], ...]
    """Where the pickle lies in the file, and then each of its arrays."""

    @classmethod
    def packed(cls, value: Any, path: Path) -> "Parcel":
        arrays: list[pickle.PickleBuffer] = []
        frame = cloudpickle.dumps(value, protocol=5, buffer_callback=arrays.append)
        spans = []
        with path.open("wb") as file:
            for part in (frame, *(array.raw() for array in arrays)):
                file.write(bytes(-file.tell() % _ALIGNMENT))
                spans.append((file.tell(), file.tell() + file.write(part)))
        return cls(path.name, tuple(spans))

    def open(self) -> Any:
        if self.name not in _found:
            raise Undelivered(self.name)
        with _opening:
            return _mapped(self)


@lru_cache(maxsize=2)
def _mapped(parcel: Parcel) -> Any:
    with _found[parcel.name].open("rb") as file:
        # Copy-on-write: the workers of a machine share the pages, and kernels get writable arrays.
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    frame, *arrays = (content[start:stop] for start, stop in parcel.spans)
    return pickle.loads(frame, buffers=arrays)


def deliver(client: "Client", path: Path) -> None:
    """Send the file to one worker of each machine that cannot see it, until all can."""
    from distributed.comm import get_address_host

    copies, waiting = [path], None
    while waiting := [w for w, sees in _ask(client, waiting, _find, copies).items() if not sees]:
        one_a_host = list({get_address_host(worker): worker for worker in waiting}.values())
        received = send(client, path, one_a_host)
        copies += received.values()
        waiting = [worker for worker in waiting if worker in received or worker not in one_a_host]


def discard(client: "Client", names: list[str]) -> None:
    _ask(client, None, _discard, names)


def send(client: "Client", path: Path, workers: list[str]) -> dict[str, Path]:
    """In pieces, each of which goes to the scheduler once, and from there to all the workers."""
    size = path.stat().st_size
    with path.open("rb") as file, progress("Sending to the cluster, MB", size >> 20) as advance:
        for start in range(0, size, _PIECE_BYTES):
            piece = file.read(_PIECE_BYTES)
            copies = _ask(client, workers, _receive, path.name, start, piece)
            workers = list(copies)
            advance(len(piece) >> 20)
    return copies


def _ask(client: "Client", workers: list[str] | None, work: Any, *values: Any) -> dict[str, Any]:
    """The answers of `workers`, by default all, less any that have died."""
    answers = client.run(work, *values, workers=workers, on_error="return")
    for worker, answer in answers.items():
        if isinstance(answer, Exception) and not isinstance(answer, OSError):
            raise TercetError(f"The worker {worker} cannot take the data: {answer}")
    return {worker: answer for worker, answer in answers.items() if not isinstance(answer, OSError)}


def _find(copies: list[Path]) -> bool:
    """Look for a copy that this worker may read."""
    for path in copies:
        if path.name not in _found and os.access(path, os.R_OK):
            _found[path.name] = path
    return copies[0].name in _found


def _receive(name: str, start: int, piece: bytes, dask_worker: Any) -> Path:
    path = Path(dask_worker.local_directory) / name
    try:
        path.touch(0o600)
        with path.open("r+b") as file:
            file.seek(start)
            file.write(piece)
    except OSError as error:  # which `_ask` would take for the worker's death
        raise TercetError(f"{error.strerror} in {path.parent}. See --local-directory.") from None
    return path


def _discard(names: list[str], dask_worker: Any) -> None:
    _mapped.cache_clear()
    for name in names:
        _found.pop(name, None)
        (Path(dask_worker.local_directory) / name).unlink(missing_ok=True)
