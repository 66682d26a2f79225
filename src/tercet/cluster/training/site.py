"""A cluster, with a folder that its workers share with their client."""

import glob
import operator
import os
import shutil
import socket
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from filelock import FileLock

from tercet.cluster.connection import Cluster, connected
from tercet.cluster.workers import Workers
from tercet.errors import TercetError
from tercet.progress import progress
from tercet.training.checkpoints import checkpoint_stem

if TYPE_CHECKING:
    from distributed import Client

Result = TypeVar("Result")

_USABLE_SHARE = 0.75  # of a worker's limit: Dask pauses a worker at 0.8
_IDLE_WORKER = 260 << 20  # Python with Dask, Arrow, NumPy and Numba
_LEAST_ROOM, _MOST_ROOM = 16 << 20, 4 << 30
_ROOM_WITHOUT_LIMIT = 1 << 30


@dataclass(frozen=True)
class Site:
    workers: Workers
    folder: Path
    slots: int
    """How many tasks can run at once."""
    room: int
    """The bytes that each of them may take."""

    def map(
        self, work: Callable[[Any], Result], tasks: Sequence[Any], title: str = "Tasks"
    ) -> list[Result]:
        results, held = [], Workers().share(work)  # it is small, so it goes with each task
        with progress(title, len(tasks)) as advance:
            for result in self.workers.map(operator.call, ((held, task) for task in tasks)):
                results.append(result)
                advance(1)
        return results

    def do(self, work: Callable[[Any], Result], value: Any) -> Result:
        """One task that has a whole worker, on a value that may be large."""
        task = self.workers.share(partial(work, value)), None
        return next(self.workers.map(lambda whole, _: whole(), [task], alone=True))

    def new_folder(self) -> Path:
        folder = self.folder / uuid.uuid4().hex
        folder.mkdir()
        return folder


def maybe_opened(cluster: "Cluster | None", threads: int) -> AbstractContextManager[Site | None]:
    return nullcontext() if cluster is None else opened(cluster, threads)


@contextmanager
def opened(cluster: Cluster, threads: int) -> Iterator[Site]:
    """The folder is made where checkpoints go, among temporary files or here: what is shared."""
    places = [Path(tempfile.gettempdir()), Path.cwd()]
    if stem := checkpoint_stem():
        places.insert(0, stem.absolute().parent)
    with connected(cluster, threads) as client, _shared_folder(client, places) as folder:
        from tercet.cluster.dask_workers import DaskWorkers

        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        rooms = [_room(worker["memory_limit"], worker["nthreads"]) for worker in workers]
        slots = sum(worker["nthreads"] for worker in workers)
        try:
            with closing(DaskWorkers(client, folder)) as tasks:
                yield Site(tasks, folder, max(1, slots), min(rooms, default=_LEAST_ROOM))
        except OSError as error:
            raise TercetError(f"Training by partitions failed in {folder}: {error}") from None


def _room(limit: int | None, threads: int) -> int:
    if not limit:
        return _ROOM_WITHOUT_LIMIT
    return int(np.clip((limit * _USABLE_SHARE - _IDLE_WORKER) / threads, _LEAST_ROOM, _MOST_ROOM))


@contextmanager
def _shared_folder(client: "Client", places: list[Path]) -> Iterator[Path]:
    prefix = f".tercet-{socket.gethostname()}-"
    for place in filter(_is_writable, places):
        _remove_abandoned(place, prefix)
        with (
            tempfile.TemporaryDirectory(None, prefix, place, ignore_cleanup_errors=True) as name,
            FileLock(Path(name, "lock")),
        ):
            Path(name, "begun").touch()
            # An error is that of a worker which has just died.
            if all(client.run(_is_writable, Path(name), on_error="return").values()):
                yield Path(name)
                return
    raise TercetError(
        "Training by partitions needs a folder that every worker can write to, under the same "
        f"path and as the same user as here. None of {', '.join(map(str, dict.fromkeys(places)))} "
        "is one. Set TMPDIR to a shared folder, or write the output to one."
    )


def _is_writable(folder: Path) -> bool:
    return os.access(folder, os.W_OK | os.X_OK)


def _remove_abandoned(place: Path, prefix: str) -> None:
    """What a killed client left is large, and may hold users who have since been forgotten."""
    for begun in glob.glob(os.path.join(glob.escape(str(place / prefix)) + "?" * 8, "begun")):
        with suppress(OSError), FileLock(Path(begun).with_name("lock"), timeout=0):
            shutil.rmtree(Path(begun).parent, ignore_errors=True)


@contextmanager
def appearing(path: Path) -> Iterator[Path]:
    """A file that appears whole or not at all, however many copies of a task write it."""
    draft = path.with_name(f"{uuid.uuid4().hex}{path.suffix}")
    yield draft
    draft.replace(path)


def save(path: Path, array: np.ndarray) -> None:
    with appearing(path) as draft:
        np.save(draft, array)
