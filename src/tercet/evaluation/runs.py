"""One model fitted and measured on one split. Runs share nothing, so any process can take one."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import psutil

from tercet.arrays import Floats
from tercet.cluster.workers import Shared, Workers
from tercet.evaluation.ablation import ABLATIONS
from tercet.evaluation.entrants import assigned_text, changed
from tercet.evaluation.failures import failure_text
from tercet.evaluation.metrics import Metric, measure, sliced_metric
from tercet.evaluation.slices import by_item_popularity
from tercet.evaluation.split import Split
from tercet.models.base.model import Model
from tercet.progress import log

_SECONDS_BETWEEN_LOOKS = 0.02


@dataclass(frozen=True)
class Run:
    model: Model
    """Its settings go with it, `threads` too, since the number of threads can change a fit."""
    metrics: list[Metric]
    graph: str | None = None
    """One of `ABLATIONS`, or None for the real graph."""
    changes: dict[str, Any] = field(default_factory=dict)
    is_trial: bool = False

    def __str__(self) -> str:
        changes = f" with {assigned_text(self.changes)}" if self.changes else ""
        return self.model.name + changes + (f", graph: {self.graph}" if self.graph else "")


@dataclass
class Outcome:
    figures: dict[str, float] = field(default_factory=dict)
    by_user: dict[str, Floats] = field(default_factory=dict)
    """By metric, and by band of item popularity."""
    settings: dict[str, Any] = field(default_factory=dict)
    fit_seconds: float = 0.0
    test_seconds: float = 0.0
    peak_memory_mb: float = 0.0
    error: str | None = None


def outcomes_of(runs: Iterable[tuple[Shared, Run]], workers: Workers) -> Iterator[Outcome]:
    """Do each run on the split that is shared beside it. A failure becomes an `error`."""

    def announced() -> Iterator[tuple[Shared, Run]]:
        for split, run in runs:
            log.info("%s %s", "Trying" if run.is_trial else "Running", run)
            yield split, run

    return workers.map(_execute, announced(), alone=True, lost=lambda text: Outcome(error=text))


def _execute(split: Split, run: Run) -> Outcome:
    outcome = Outcome(settings=run.model.settings.model_dump() | run.changes)
    with _watching_memory(outcome):
        try:
            _fit_and_measure(split, run, outcome)
        except Exception as error:
            outcome.error = failure_text(error)
    return outcome


def _fit_and_measure(split: Split, run: Run, outcome: Outcome) -> None:
    model = changed(run.model, run.changes)
    outcome.settings = model.settings.model_dump()
    if run.graph:
        split = replace(split, train=ABLATIONS[run.graph](split.train, split.seed))
    start = time.perf_counter()
    model.fit(split.train)
    outcome.fit_seconds = time.perf_counter() - start

    found = measure(model, split, run.metrics)
    outcome.figures, outcome.by_user = found.figures, found.by_user
    if found.places and not run.is_trial and (metric := sliced_metric(run.metrics)):
        outcome.by_user |= by_item_popularity(found.places, metric, split.train.popularity)
    outcome.test_seconds = time.perf_counter() - start - outcome.fit_seconds


@contextmanager
def _watching_memory(outcome: Outcome) -> Iterator[None]:
    """Sample the process's memory, since the system's own peak covers earlier runs too."""
    process, done = psutil.Process(), threading.Event()

    def look() -> None:
        outcome.peak_memory_mb = max(outcome.peak_memory_mb, process.memory_info().rss / 1e6)

    def watch() -> None:
        while not done.wait(_SECONDS_BETWEEN_LOOKS):
            look()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
        look()
