"""The one place where threads start, so that one setting governs ours and those of BLAS."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")

_inside_map = threading.local()
_blas_lock = threading.Lock()
_blas_requests: list[int] = []
_blas_own_counts: dict[str, int] = {}


def available_threads() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _blas_libraries(scipy_is_loaded: bool) -> list[Any]:
    # Finding the libraries is slow, and SciPy brings a second one when it is imported.
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _obey_requests() -> None:
    for library in _blas_libraries("scipy.linalg" in sys.modules):
        now = library.get_num_threads()
        own = _blas_own_counts.setdefault(library.filepath, now)
        if (wanted := min(_blas_requests, default=own)) != now:
            library.set_num_threads(wanted)
    if not _blas_requests:
        _blas_own_counts.clear()


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """Hold BLAS to `count` threads. The limit is per process, so the lowest request wins."""
    with _blas_lock:
        _blas_requests.append(count)
        _obey_requests()
    try:
        yield
    finally:
        with _blas_lock:
            _blas_requests.remove(count)
            _obey_requests()


@cache
def _pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix="tercet")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def parallel_map(
    work: Callable[[Task], Result], tasks: Sequence[Task], threads: int
) -> list[Result]:
    """`work` on each task, in task order. It pays only where `work` releases the GIL.

    BLAS runs on one thread meanwhile, and a map inside a map runs in place.
    """
    if min(threads, len(tasks)) <= 1 or getattr(_inside_map, "active", False):
        return [work(task) for task in tasks]
    waiting = list(enumerate(tasks))[::-1]
    results: list[Any] = [None] * len(tasks)

    def drain() -> None:
        _inside_map.active = True
        try:
            while True:
                try:
                    position, task = waiting.pop()
                except IndexError:
                    return
                results[position] = work(task)
        finally:
            waiting.clear()  # after an error or Ctrl-C, the other threads stop too
            _inside_map.active = False

    with blas_threads(1):
        others = [_pool(threads - 1).submit(drain) for _ in range(min(threads, len(tasks)) - 1)]
        try:
            drain()
        finally:
            wait(others)
    for other in others:
        other.result()
    return results
