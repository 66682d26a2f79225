"""From what a user calls a cluster to a connected Dask client."""

import asyncio
import atexit
import logging
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, TypeAlias

from tercet.cluster.build import check_builds
from tercet.errors import TercetError
from tercet.extras import require

if TYPE_CHECKING:
    from distributed import Client

Cluster: TypeAlias = "str | Client"
"""A scheduler's address, "local", or a Dask client."""

SECONDS_TO_ANSWER = 5
KILLED = "Several workers died on one task. It probably needs more memory than a worker has."
_NOISY = ("distributed", "distributed.client", "distributed.gc", "tornado.application", "asyncio")


@contextmanager
def connected(cluster: Cluster, threads: int | None = None) -> Iterator["Client"]:
    """A client whose cluster has workers, all with this Tercet. What this starts, it stops.

    "local" shares out `threads`, by default all cores, among new processes on this machine.
    """
    distributed = require("distributed", "cluster")
    with undone_before_exit() as cleanup:
        if isinstance(cluster, str):
            cleanup.enter_context(_silence())
            client = cleanup.enter_context(_opened(cluster.strip(), threads))
        elif isinstance(cluster, distributed.Client) and not cluster.asynchronous:
            client = cluster
        else:
            raise TercetError(
                f'A cluster is an address, "local" or a blocking Dask client, not {cluster!r}.'
            )
        if client.status != "running":
            raise TercetError("This Dask client is closed.")
        try:
            await_workers(client, SECONDS_TO_ANSWER)
            if not is_local(cluster):
                check_builds(client)
            yield client
        except distributed.KilledWorker:
            raise TercetError(KILLED) from None
        except (CancelledError, distributed.comm.CommClosedError) as error:
            raise TercetError(f"The cluster went away before the work was done. {error}") from None


@contextmanager
def undone_before_exit() -> Iterator[ExitStack]:
    """An unfinished generator is closed only after Dask's thread has stopped, and would hang."""
    with ExitStack() as cleanup:
        close = atexit.register(cleanup.close)
        cleanup.callback(atexit.unregister, close)
        yield cleanup


def is_local(cluster: Cluster) -> bool:
    return isinstance(cluster, str) and cluster.strip().lower() == "local"


def await_workers(client: "Client", seconds: float) -> None:
    try:
        client.wait_for_workers(1, seconds)
    except TimeoutError:
        address = client.scheduler.address
        raise TercetError(
            f"The cluster at {address} has had no workers for {seconds:g} s. "
            f"Start one with: dask worker {address}"
        ) from None


@contextmanager
def _opened(address: str, threads: int | None) -> Iterator["Client"]:
    from distributed import Client

    if is_local(address):
        from tercet.cluster.local import local_cluster

        with local_cluster(threads) as own, Client(own, set_as_default=False) as client:
            yield client
        return
    # A Client that fails to connect leaves a thread behind, and holds up the exit.
    with ThreadPoolExecutor(1) as away_from_any_running_loop:
        away_from_any_running_loop.submit(asyncio.run, _knock(address)).result()
    with Client(address, set_as_default=False) as client:
        yield client


async def _knock(address: str) -> None:
    from distributed import Security, rpc

    if not address:
        raise TercetError('The cluster is empty text. Give an address, or "local".')
    try:
        credentials = Security().get_connection_args("client")
        async with rpc(address, connection_args=credentials) as server:
            identity = await asyncio.wait_for(server.identity(), SECONDS_TO_ANSWER)
    except OSError:
        raise TercetError(
            f"No Dask scheduler answered at {address} within {SECONDS_TO_ANSWER} s. "
            'Check the address, or give "local" for processes on this machine.'
        ) from None
    except (ValueError, TypeError, RuntimeError) as error:
        raise TercetError(
            f"Cannot connect to {address}: {error}. An address looks like tcp://10.0.0.5:8786."
        ) from None
    if identity["type"] != "Scheduler":
        raise TercetError(f"{address} is a Dask {identity['type'].lower()}, not the scheduler.")


@contextmanager
def _silence() -> Iterator[None]:
    """Dask logs every event that it recovers from. What it cannot recover from, it raises."""
    levels = {logger: logger.level for logger in map(logging.getLogger, _NOISY)}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="distributed")
        for logger in levels:
            logger.setLevel(logging.CRITICAL + 1)
        try:
            yield
        finally:
            for logger, level in levels.items():
                logger.setLevel(level)
