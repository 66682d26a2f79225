"""Worker processes on this machine, which nothing but their client can reach."""

import logging
import os
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from importlib.machinery import ModuleSpec
from multiprocessing import resource_tracker
from typing import Any
from unittest.mock import patch

import dask
import psutil
from distributed import LocalCluster
from distributed.deploy.utils import nprocesses_nthreads

from tercet.cluster.scratch import scratch_folder
from tercet.extras import require
from tercet.threads import available_threads

_LOOPBACK = "127.0.0.1"
_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # Runs may overlap with more threads than cores, so idle threads must sleep and not spin.
    "distributed.nanny.pre-spawn-environ": {
        "OPENBLAS_THREAD_TIMEOUT": 4,
        "OMP_WAIT_POLICY": "PASSIVE",
    },
}


@contextmanager
def local_cluster(threads: int | None = None, **options: Any) -> Iterator[LocalCluster]:
    """A scheduler in this process and workers that have `threads` between them.

    A scheduler runs whatever it is sent, and other users of a machine share its loopback. So
    connections need a certificate that is made for the occasion. `options` go to `LocalCluster`.
    """
    require("cryptography", "cluster")
    workers, each = nprocesses_nthreads(threads or available_threads())
    with ExitStack() as cleanup:
        folder = str(cleanup.enter_context(scratch_folder()))
        cleanup.enter_context(dask.config.set(_CONFIG | {"temporary-directory": folder}))
        cleanup.enter_context(patch.dict(os.environ))  # Dask writes its workers' variables here
        # Under this name, a script that lacks a __main__ guard is not run again by each worker.
        cleanup.enter_context(
            patch.object(sys.modules["__main__"], "__spec__", ModuleSpec("__main__", None))
        )
        usual = {
            "n_workers": workers,
            "threads_per_worker": each,
            "processes": True,
            "host": _LOOPBACK,
            "security": True,
            "scheduler_kwargs": {"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
            "memory_limit": 0,
            "silence_logs": logging.CRITICAL + 1,
        }

        def start() -> LocalCluster:
            _leave_interrupts_to_the_main_thread()
            cluster = cleanup.enter_context(LocalCluster(**usual | options))
            cleanup.callback(_kill_workers, cluster)
            return cluster

        with ThreadPoolExecutor(1) as starter:
            cluster = starter.submit(start).result()
        yield cluster


def _leave_interrupts_to_the_main_thread() -> None:
    """Workers inherit this thread's mask, so Ctrl-C does not make each print a traceback."""
    if hasattr(signal, "pthread_sigmask"):
        resource_tracker.ensure_running()  # starting it later would lift the mask
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


def _kill_workers(cluster: LocalCluster) -> None:
    """Dask would wait for tasks that nobody wants any more."""
    for nanny in list(cluster.workers.values()):
        nanny.close_gracefully()  # or it would start another
        if pid := nanny.pid:
            with suppress(psutil.NoSuchProcess):
                psutil.Process(pid).kill()
