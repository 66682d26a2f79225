"""Choosing settings on validation rows, over a grid or with Optuna, in waves of trials.

A wave is drawn before any of its trials is known. So its trials can run at once, and a search
finds the same on one machine as on many.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from tercet.cluster.workers import Shared, Workers
from tercet.errors import TercetError
from tercet.evaluation.runs import Outcome, Run, outcomes_of
from tercet.evaluation.search import Search
from tercet.evaluation.statistics import half_width
from tercet.extras import require

_RANDOM_TRIALS = 10
_WAVE_SHARE = 4  # a later wave is the trials so far over this: more would waste what they show

Wave = list[dict[str, Any]]


@dataclass(frozen=True)
class Trial:
    settings: dict[str, Any]
    figure: float
    half_width: float
    seconds: float
    error: str | None = None


class Study:
    """One search for the best changes to a run, by its first metric on a validation split."""

    def __init__(self, search: Search, run: Run, validation: Shared, seed: int) -> None:
        self.search, self.validation, self.metric = search, validation, run.metrics[0]
        self.run = replace(run, metrics=[self.metric], is_trial=True)
        self.trials: list[Trial] = []
        self._known: dict[str, Trial] = {}
        self._waves = self._grid() if search.trials is None else self._drawn(search.trials, seed)
        self._wave: Wave = []

    def next_runs(self) -> list[Run] | None:
        """Those of the next wave, or None at the end. Settings that come up again are not rerun."""
        for settings in self._wave:
            trial = self._known[repr(settings)]
            self.trials.append(trial)
            self._known[repr(settings)] = replace(trial, seconds=0.0)
        self._wave = next(self._waves, [])
        new = {repr(s): s for s in self._wave if repr(s) not in self._known}
        return [replace(self.run, changes=s) for s in new.values()] if self._wave else None

    def record(self, run: Run, outcome: Outcome) -> None:
        error, name = outcome.error, str(self.metric)
        if not (error or outcome.figures):
            error = f"{run.model.name} predicts no ratings, so it has no {name}."
        self._known[repr(run.changes)] = Trial(
            {key: outcome.settings.get(key, value) for key, value in run.changes.items()},
            outcome.figures.get(name, math.nan),
            half_width(outcome.by_user.get(name, [])),
            outcome.fit_seconds + outcome.test_seconds,
            error,
        )

    @property
    def error(self) -> str | None:
        failed = all(trial.error for trial in self.trials)
        return f"Every trial failed. The first: {self.trials[0].error}" if failed else None

    @property
    def best(self) -> Trial:
        if self.error:
            raise TercetError(self.error)
        finished = (trial for trial in self.trials if not trial.error)
        return max(finished, key=lambda trial: self.metric.sign * trial.figure)

    def rows(self) -> list[dict[str, Any]]:
        best = self.best
        return [
            {
                "settings": trial.settings, str(self.metric): trial.figure,
                "half_width": trial.half_width, "seconds": trial.seconds, "best": trial is best,
                "error": trial.error,
            }
            for trial in self.trials
        ]  # fmt: skip

    def _grid(self) -> Iterator[Wave]:
        space = self.search.space
        yield [dict(zip(space, values, strict=True)) for values in product(*space.values())]

    def _drawn(self, count: int, seed: int) -> Iterator[Wave]:
        optuna = require("optuna", "research")
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(seed=seed % 2**32, n_startup_trials=_RANDOM_TRIALS)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        while (done := len(self.trials)) < count:
            as_given: Wave = [] if done else [{}]  # it goes first, so that tuning has to beat it
            size = done // _WAVE_SHARE if done else _RANDOM_TRIALS
            asked = [study.ask() for _ in range(min(size, count - done - len(as_given)))]
            space = self.search.space.items()
            yield as_given + [
                {key: _suggest(a, key, values) for key, values in space} for a in asked
            ]
            for question, trial in zip(asked, self.trials[done + len(as_given) :], strict=True):
                if trial.error:
                    study.tell(question, state=optuna.trial.TrialState.FAIL)
                else:
                    study.tell(question, self.metric.sign * trial.figure)


def conduct(studies: Sequence[Study], workers: Workers) -> None:
    """Run studies to their ends, side by side."""
    while waves := {s: runs for s in studies if (runs := s.next_runs()) is not None}:
        studies = list(waves)
        trials = [(study, run) for study, runs in waves.items() for run in runs]
        outcomes = outcomes_of(((study.validation, run) for study, run in trials), workers)
        for (study, run), outcome in zip(trials, outcomes, strict=True):
            study.record(run, outcome)


def _suggest(trial: Any, key: str, values: list[Any] | tuple[Any, Any]) -> Any:
    if isinstance(values, list):
        return values[trial.suggest_categorical(key, range(len(values)))]
    low, high = values
    whole = isinstance(low, int) and isinstance(high, int)
    return (trial.suggest_int if whole else trial.suggest_float)(key, low, high, log=low > 0)
