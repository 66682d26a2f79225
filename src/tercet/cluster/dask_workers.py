"""Tasks on a Dask cluster, a few at a time. Dask places them, and repeats a dead worker's."""

import asyncio
import secrets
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
_MOST_DEATHS = 3
_MOST_DELIVERIES = 100

_whole_worker = threading.Lock()


@dataclass(eq=False)
class _Job:
    parcel: Any
    task: Any
    workers: set[str]
    """Those that there were when it was last submitted."""
    deaths: int = 0
    deliveries: int = 0
    submitted: Any = None
    """Dask's future, for as long as it is wanted."""
    fetched: Future[Any] = field(default_factory=Future)


class DaskWorkers(Workers):
    def __init__(self, client: Client, folder: Path) -> None:
        self._client, self._folder = client, folder
        self._names: list[str] = []
        self._running: set[_Job] = set()

    def share(self, value: Any) -> Shared:
        self._names.append(f"tercet-{secrets.token_hex(16)}")
        parcel = Parcel.packed(value, self._folder / self._names[-1])
        self._deliver(parcel)
        return parcel

    def close(self) -> None:
        with suppress(OSError):  # the scheduler may be gone
            if self._client.status == "running":
                self._client.cancel([job.submitted for job in self._running])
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
        while True:
            threads = self._client.nthreads()
            if alone:  # their results are small, so those behind a slow one may pile up
                room = max(1, len(threads)) - len(self._running)
            else:
                room = max(1, _TASKS_A_THREAD * sum(threads.values())) - len(jobs)
            for parcel, task in islice(waiting, max(0, room)):
                jobs.append(_Job(parcel, task, set(threads)))
                self._submit(jobs[-1], work, alone)
            if not jobs:
                return
            if jobs[0] not in self._running:
                yield _result(jobs.popleft().fetched, lost)
                continue
            for job in self._ended():
                if isinstance(job.fetched.exception(), Undelivered) and self._redelivered(job):
                    self._submit(job, work, alone)

    def _redelivered(self, job: _Job) -> bool:
        """A task that kills each of its workers meets only new ones, so Dask cannot count them."""
        workers = set(self._client.nthreads())
        job.deaths += bool(job.workers - workers)
        job.workers, job.deliveries = workers, job.deliveries + 1
        if job.deaths > _MOST_DEATHS or job.deliveries > _MOST_DELIVERIES:
            return False
        self._deliver(job.parcel)
        return True

    def _deliver(self, parcel: Parcel) -> None:
        parcels.deliver(self._client, self._folder / parcel.name)

    def _submit(self, job: _Job, work: Callable[[Any, Any], Any], alone: bool) -> None:
        client: Any = self._client

        # Dask's own executor never answers if a result is lost, and its second making fails.
        async def fetch() -> Any:
            return await client.gather(job.submitted, asynchronous=True)

        job.submitted = client.submit(_do, work, job.parcel, job.task, alone, pure=False)
        job.fetched = asyncio.run_coroutine_threadsafe(fetch(), client.loop.asyncio_loop)
        self._running.add(job)

    def _ended(self) -> list[_Job]:
        """Wait for some jobs to end. Dask itself would wait for ever for a worker to take them."""
        jobs, last_sign_of_life = {job.fetched: job for job in self._running}, time.monotonic()
        while not (done := wait(jobs, 1, FIRST_COMPLETED).done):
            workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
            if any(worker["metrics"]["task_counts"].get("executing") for worker in workers):
                last_sign_of_life = time.monotonic()
            elif time.monotonic() - last_sign_of_life > SECONDS_OF_STANDSTILL:
                raise TercetError(
                    f"No worker has taken a task for {SECONDS_OF_STANDSTILL} s. "
                    + ("They may have paused for want of memory." if workers else "None is left.")
                )
        ended = [jobs[future] for future in done]
        for job in ended:
            self._running.remove(job)
            job.submitted.release()
        return ended


def _result(fetched: Future[Result], lost: Callable[[str], Result] | None) -> Result:
    try:
        return fetched.result()
    except (KilledWorker, Undelivered):
        if lost is None:
            raise TercetError(KILLED) from None
        return lost(KILLED)


def _do(work: Callable[[Any, Any], Result], parcel: Parcel, task: Any, alone: bool) -> Result:
    # BLAS and PyTorch have one thread count for a whole process, and it can change a fit.
    with _whole_worker if alone else nullcontext():
        return work(parcel.open(), task)
