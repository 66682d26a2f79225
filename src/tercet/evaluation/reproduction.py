"""Running an experiment, and setting its figures beside the published ones."""

import math
import pkgutil
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from tercet.arrays import Floats
from tercet.cluster.workers import Shared, Workers, workers_of
from tercet.errors import TercetError, unknown_name
from tercet.evaluation import protocols
from tercet.evaluation.entrants import OF_THE_RUN
from tercet.evaluation.experiment import Claim, Experiment, Part, Row
from tercet.evaluation.failures import failure_text
from tercet.evaluation.statistics import LEVEL, half_width, paired_p
from tercet.progress import log
from tercet.settings import Settings
from tercet.threads import available_threads


@dataclass(frozen=True)
class Task:
    """One fit and its measurement."""

    protocol: str
    folder: Path
    options: dict[str, Any]
    model: str
    settings: dict[str, Any]
    metrics: list[str]

    def checked_options(self) -> Any:
        try:
            return protocol_named(self.protocol).Options(**self.options)
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(map(str, problem["loc"]))
            raise TercetError(f"Bad option {name} of {self.protocol}: {problem['msg']}.") from None

    def prepare(self) -> Any:
        prepare = protocol_named(self.protocol).prepare
        return prepare(self.folder, self.checked_options(), self.settings["seed"])

    @property
    def need(self) -> str:
        """Tasks with the same need can share what `prepare` gives."""
        return repr((self.folder, self.options, self.settings["seed"]))

    @property
    def key(self) -> str:
        return repr((self.need, self.model, sorted(self.settings.items()), self.metrics))


@dataclass(frozen=True)
class _Attempt:
    figures: protocols.Figures = field(default_factory=dict)
    seconds: float = 0.0
    error: str | None = None


@dataclass
class RowResult:
    part: Part
    row: Row
    tasks: list[Task]
    """One for each seed."""
    by_seed: list[protocols.Figures] = field(default_factory=list)
    seconds: float = 0.0
    error: str | None = None

    def figure(self, metric: str) -> float:
        values = [np.nanmean(figures[metric]) for figures in self.by_seed if metric in figures]
        return float(np.mean(values)) if values and not self.error else math.nan

    def samples(self, metric: str) -> Floats:
        """What the figure's error is reckoned from: its seeds, or with one seed its test users."""
        values = [figures.get(metric, math.nan) for figures in self.by_seed]
        if len(values) == 1:
            return np.atleast_1d(np.asarray(values[0], np.float64))
        return np.array([np.nanmean(value) if np.ndim(value) else value for value in values])

    def record(self) -> dict[str, Any]:
        task = self.tasks[0]
        return {
            "part": self.part.name, "row": self.row.label, "model": task.model,
            **{metric: self.figure(metric) for metric in task.metrics},
            "half_width": {metric: half_width(self.samples(metric)) for metric in task.metrics},
            "published": self.row.published, "settings": task.settings, "seeds": len(self.tasks),
            "seconds": self.seconds, "error": self.error,
        }  # fmt: skip


def protocol_named(name: str) -> Any:
    known = [module.name.replace("_", "-") for module in pkgutil.iter_modules(protocols.__path__)]
    if name not in known:
        raise unknown_name("protocol", name, known)
    return import_module(f"{protocols.__name__}.{name.replace('-', '_')}")


def plan(
    experiment: Experiment,
    data: Path,
    parts: Sequence[str] = (),
    rows: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    seeds: int | None = None,
) -> list[RowResult]:
    """The chosen rows, not yet run. A setting replaces that of every row which gives it."""
    overrides = dict(settings or {})
    chosen = _chosen_rows(experiment, parts, rows)
    given = {key for _, row in chosen for key in experiment.settings_of(row)}
    for key in overrides.keys() - given - set(OF_THE_RUN):
        raise unknown_name("setting of these rows:", key, sorted(given))
    datasets = {str(part.dataset or experiment.dataset) for part, _ in chosen}

    results = []
    for part, row in chosen:
        # Named here, since a worker's own count could differ, and with it the fit.
        own = {"threads": available_threads()} | experiment.settings_of(row)
        own |= {key: value for key, value in overrides.items() if key in (*own, *OF_THE_RUN)}
        first = int(own.get("seed", 0))
        tasks = [
            Task(
                experiment.protocol,
                _dataset_folder(data, str(part.dataset or experiment.dataset), datasets),
                experiment.options | part.options | row.options | dict(options or {}),
                row.model, own | {"seed": seed}, part.metrics or experiment.metrics,
            )
            for seed in range(first, first + (seeds or part.seeds or experiment.seeds))
        ]  # fmt: skip
        tasks[0].checked_options()
        results.append(RowResult(part, row, tasks))
    return results


def run_rows(results: Sequence[RowResult], cluster: Any = None) -> Generator[RowResult, None, None]:
    """Fill in each row and yield it. Data that cannot be read stops all; a failed fit does not."""
    threads = max(
        Settings.checked({"threads": r.tasks[0].settings["threads"]}).threads for r in results
    )
    done: dict[str, _Attempt] = {}
    with workers_of(cluster, threads) as workers:
        tasks = _distinct_tasks(results, workers)
        attempts = workers.map(_attempt, tasks, alone=True, lost=lambda text: _Attempt(error=text))
        for result in results:
            for task in result.tasks:
                if task.key not in done:
                    done[task.key] = next(attempts)
                result.by_seed.append(done[task.key].figures)
                result.seconds += done[task.key].seconds
                result.error = result.error or done[task.key].error
            if not result.error:  # a table can take long, and may be interrupted
                lead = result.tasks[0].metrics[0]
                log.info("Finished %s with %s %.4f", result.row.label, lead, result.figure(lead))
            yield result


def _distinct_tasks(
    results: Sequence[RowResult], workers: Workers
) -> Iterator[tuple[Shared, Task]]:
    """Each with its data, which is read here: workers need not have the folder."""
    prepared: dict[str, Shared] = {}
    seen = set()
    for result in results:
        log.info("Running %s: %s", result.part.name, result.row.label)
        prepared = {
            task.need: prepared[task.need] for task in result.tasks if task.need in prepared
        }
        for task in result.tasks:
            if task.key not in seen:
                seen.add(task.key)
                if task.need not in prepared:
                    prepared[task.need] = workers.share(task.prepare())
                yield prepared[task.need], task


def _attempt(prepared: Any, task: Task) -> _Attempt:
    run, start = protocol_named(task.protocol).run, time.perf_counter()
    try:
        figures = run(prepared, task.model, task.settings, task.metrics)
    except Exception as error:
        return _Attempt(error=failure_text(error))
    return _Attempt(dict(figures), time.perf_counter() - start)


def verdict(claim: Claim, results: Sequence[RowResult]) -> str | None:
    """Whether a claim holds among one part's results. None unless all of its rows were run."""
    ran = {r.row.label: r for r in results if not math.isnan(r.figure(claim.metric))}
    others = claim.beats or [r.label for r in results[0].part.all_rows() if r.label != claim.row]
    if not ran.keys() >= {claim.row, *others}:
        return None
    own, sign = ran[claim.row], -1 if claim.lower_is_better else 1
    ahead, unclear = [], []
    for other in map(ran.__getitem__, others):
        mine, theirs = own.samples(claim.metric), other.samples(claim.metric)
        if mine.shape == theirs.shape and paired_p(mine - theirs) >= LEVEL:
            unclear.append(other.row.label)
        elif sign * own.figure(claim.metric) <= sign * other.figure(claim.metric):
            ahead.append(other.row.label)
    if ahead:
        return f"Does not hold: {claim.row} is behind {', '.join(ahead)}"
    return f"Unclear: within chance of {', '.join(unclear)}" if unclear else "Holds"


def _chosen_rows(
    experiment: Experiment, parts: Sequence[str], rows: Sequence[str]
) -> list[tuple[Part, Row]]:
    names = [part.name for part in experiment.parts]
    for name in parts:
        if name not in names:
            raise unknown_name("part", name, names)
    every = [(p, r) for p in experiment.parts if not parts or p.name in parts for r in p.all_rows()]

    def answers_to(row: Row, name: str) -> bool:
        return name.lower() in (row.label.lower(), row.model)

    for name in rows:
        if not any(answers_to(row, name) for _, row in every):
            raise unknown_name("row", name, dict.fromkeys(row.label for _, row in every))
    return [(p, r) for p, r in every if not rows or any(answers_to(r, name) for name in rows)]


def _dataset_folder(data: Path, name: str, needed: set[str]) -> Path:
    """`data` holds each dataset in a folder of its name, or is the only one that is needed."""
    data = data.expanduser()
    if (data / name).is_dir():
        return data / name
    if data.is_dir() and (len(needed) == 1 or data.resolve().name == name):
        return data
    raise TercetError(
        f"There is no folder {data / name if data.is_dir() else data}. "
        f"`tercet fetch {name}` downloads the data, and --part runs only some parts."
    )
