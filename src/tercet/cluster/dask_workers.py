"""Tasks on a Dask cluster, a few at a time. Dask places them, and repeats a dead worker's."""

import secrets
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker

from tercet.cluster import parcels
from tercet.cluster.connection import KILLED
from tercet.cluster.parcels import Parcel, Undelivered
from tercet.cluster.workers import Result, Shared, Workers
from tercet.errors import TercetError

SECONDS_OF_STANDSTILL = 60
_TASKS_A_THREAD = 2  # one running, and one on its way in or out
_MOST_DELIVERIES = 4

_whole_worker = threading.Lock()


@dataclass
class _Job:
    parcel: Any
    task: Any
    future: Future[Any] = field(default_factory=Future)
    deliveries: int = 0


class DaskWorkers(Workers):
    def __init__(self, client: Client) -> None:
        self._client = client
        self._folder = tempfile.TemporaryDirectory(prefix="tercet-", ignore_cleanup_errors=True)
        self._names: list[str] = []
        self._running: dict[Future[Any], _Job] = {}

    def share(self, value: Any) -> Shared:
        self._names.append(f"tercet-{secrets.token_hex(16)}")
        path = Path(self._folder.name) / self._names[-1]
        parcel = Parcel.packed(value, path)
        parcels.deliver(self._client, path)
        return parcel

    def close(self) -> None:
        with self._folder, suppress(OSError):  # the scheduler may be gone
            for future in self._running:
                future.cancel()
            if self._client.status == "running":
                parcels.discard(self._client, self._names)

    def map(
        self,
        work: Callable[[Any, Any], Result],
        tasks: Iterable[tuple[Shared, Any]],
        *,
        alone: bool = False,
        lost: Callable[[str], Result] | None = None,
    ) -> Iterator[Result]:
        waiting, jobs = iter(tasks), deque[_Job]()
        executor = self._client.get_executor(pure=False)

        def submit(job: _Job) -> None:
            job.future = executor.submit(_do, work, job.parcel, job.task, alone)
            self._running[job.future] = job

        while True:
            threads = self._client.nthreads()
            if alone:  # their results are small, so those behind a slow one may pile up
                room = max(1, len(threads)) - len(self._running)
            else:
                room = max(1, _TASKS_A_THREAD * sum(threads.values())) - len(jobs)
            for parcel, task in islice(waiting, max(0, room)):
                jobs.append(_Job(parcel, task))
                submit(jobs[-1])
            if not jobs:
                return
            if jobs[0].future not in self._running:
                yield _result(jobs.popleft().future, lost)
                continue
            for job in self._ended():
                error = job.future.exception()
                # A task that kills each worker meets only new ones, and Dask cannot count that.
                if isinstance(error, Undelivered) and job.deliveries < _MOST_DELIVERIES:
                    job.deliveries += 1
                    parcels.deliver(self._client, Path(self._folder.name) / job.parcel.name)
                    submit(job)

    def _ended(self) -> list[_Job]:
        """Wait for some jobs to end. Dask itself would wait for ever for a worker to take them."""
        last_sign_of_life = time.monotonic()
        while not (ended := wait(self._running, 1, FIRST_COMPLETED).done):
            workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
            if any(worker["metrics"]["task_counts"].get("executing") for worker in workers):
                last_sign_of_life = time.monotonic()
            elif time.monotonic() - last_sign_of_life > SECONDS_OF_STANDSTILL:
                raise TercetError(
                    f"No worker has taken a task for {SECONDS_OF_STANDSTILL} s. "
                    + ("They may have paused for want of memory." if workers else "None is left.")
                )
        return [self._running.pop(future) for future in ended]


def _result(future: Future[Result], lost: Callable[[str], Result] | None) -> Result:
    try:
        return future.result()
    except (KilledWorker, Undelivered):
        if lost is None:
            raise TercetError(KILLED) from None
        return lost(KILLED)


def _do(work: Callable[[Any, Any], Result], parcel: Parcel, task: Any, alone: bool) -> Result:
    # BLAS and PyTorch have one thread count for a whole process, and it can change a fit.
    with _whole_worker if alone else nullcontext():
        return work(parcel.open(), task)
