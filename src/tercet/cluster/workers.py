"""Independent tasks, done in this process or on a cluster by the same code."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

if TYPE_CHECKING:
    from tercet.cluster.connection import Cluster

Result = TypeVar("Result")


class Shared(Protocol):
    """A value that many tasks need."""

    def open(self) -> Any: ...


@dataclass(frozen=True)
class _Held:
    value: Any

    def open(self) -> Any:
        return self.value


class Workers:
    """This process, as the only worker."""

    def share(self, value: Any) -> Shared:
        return _Held(value)

    def map(
        self,
        work: Callable[[Any, Any], Result],
        tasks: Iterable[tuple[Shared, Any]],
        *,
        alone: bool = False,
        lost: Callable[[str], Result] | None = None,
    ) -> Iterator[Result]:
        """`work(shared value, task)` for each pair, in order. Tasks are drawn as there is room.

        A task takes one thread of a worker or, if `alone`, the whole worker. `lost` turns a
        message into the result of a task that keeps killing workers, which is otherwise an error.
        """
        return (work(shared.open(), task) for shared, task in tasks)


@contextmanager
def workers_of(cluster: "Cluster | None", threads: int | None = None) -> Iterator[Workers]:
    if cluster is None:
        yield Workers()
        return
    from tercet.cluster.connection import connected, undone_before_exit

    with connected(cluster, threads) as client, undone_before_exit() as cleanup:
        from tercet.cluster.dask_workers import DaskWorkers
        from tercet.cluster.scratch import scratch_folder

        workers = DaskWorkers(client, cleanup.enter_context(scratch_folder()))
        cleanup.callback(workers.close)
        yield workers
