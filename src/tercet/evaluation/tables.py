"""The tables of a comparison, from the outcomes of its runs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tercet.evaluation.metrics import Metric
from tercet.evaluation.runs import Outcome
from tercet.evaluation.slices import ITEM_BANDS, POPULARITY, user_index
from tercet.evaluation.split import Split
from tercet.evaluation.statistics import LEVEL, half_width, holm, paired_p, unpaired_p
from tercet.evaluation.studies import Study

Groupings = Mapping[str, Mapping[str, pd.Index]]


@dataclass(frozen=True)
class Folds:
    """One model's outcomes, one for each split."""

    splits: Sequence[Split]
    outcomes: Sequence[Outcome]
    studies: Sequence[Study] = ()
    """What chose its settings on each split, if anything did."""

    @property
    def error(self) -> str | None:
        return next((outcome.error for outcome in self.outcomes if outcome.error), None)

    @cached_property
    def by_user(self) -> pd.DataFrame:
        """A user's folds are averaged, so that they count once in a test."""
        if self.error:
            return pd.DataFrame()
        pairs = zip(self.splits, self.outcomes, strict=True)
        frames = [pd.DataFrame(outcome.by_user, user_index(split)) for split, outcome in pairs]
        return pd.concat(frames).groupby(level=0).mean() if len(frames) > 1 else frames[0]

    def values(self, name: object) -> pd.Series:
        return self.by_user.get(str(name), pd.Series(dtype=float)).dropna()

    def figure(self, metric: Metric) -> float:
        if metric.of_lists and str(metric) in self.by_user:
            return float(self.values(metric).mean())
        figures = [outcome.figures.get(str(metric), math.nan) for outcome in self.outcomes]
        return math.nan if self.error else float(np.mean(figures))

    def interval(self, metric: Metric) -> dict[str, float]:
        figure, margin = self.figure(metric), half_width(self.values(metric))
        return {"low": figure - margin, "high": figure + margin}


def main_table(models: Mapping[str, Folds], metrics: list[Metric]) -> pd.DataFrame:
    lead = metrics[0]
    figures = pd.Series({label: lead.sign * folds.figure(lead) for label, folds in models.items()})
    best = figures.idxmax() if figures.notna().any() else None
    p_values = [
        math.nan
        if best in (None, label)
        else paired_p(own.values(lead) - models[best].values(lead))
        for label, own in models.items()
    ]
    # The best was picked from these very figures, so every pair of models counts as a test.
    p_values = list(holm(p_values, math.comb(int(figures.count()), 2)))
    return pd.DataFrame(
        {
            "model": label,
            **{str(metric): folds.figure(metric) for metric in metrics},
            **folds.interval(lead),
            "best": label == best,
            "p_value": p_value,
            "fit_seconds": sum(outcome.fit_seconds for outcome in folds.outcomes)
            + sum(trial.seconds for study in folds.studies for trial in study.trials),
            "test_seconds": sum(outcome.test_seconds for outcome in folds.outcomes),
            "peak_memory_mb": max(outcome.peak_memory_mb for outcome in folds.outcomes),
            "error": folds.error,
        }
        for (label, folds), p_value in zip(models.items(), p_values, strict=True)
    )


def interval_table(models: Mapping[str, Folds], metrics: list[Metric]) -> pd.DataFrame:
    rows = [
        {"model": label, "metric": str(m), "value": folds.figure(m), **folds.interval(m)}
        for label, folds in models.items()
        for m in metrics
        if not math.isnan(folds.figure(m))
    ]
    return pd.DataFrame(rows, columns=["model", "metric", "value", "low", "high"])


def slice_table(
    models: Mapping[str, Folds], metric: Metric | None, groupings: Groupings
) -> pd.DataFrame:
    """Each group's figure. A group of users is tested against all the other users."""
    rows: list[dict[str, Any]] = []
    for label, folds in models.items():
        values = folds.values(metric)
        for by, groups in groupings.items():
            masks = {name: values.index.isin(ids) for name, ids in groups.items()}
            masks = {name: mask for name, mask in masks.items() if mask.any()}
            tests = [unpaired_p(values[mask], values[~mask]) for mask in masks.values()]
            # Two groups that cover everyone make one test, not two.
            halves = len(masks) == 2 and np.logical_xor(*masks.values()).all()
            corrected = tests if halves else holm(tests)
            for (name, mask), p_value in zip(masks.items(), corrected, strict=True):
                worse = bool(p_value < LEVEL and values[mask].mean() < values[~mask].mean())
                rows.append(_slice(label, by, name, values[mask], p_value, worse))
        for band in ITEM_BANDS:
            if len(folds.values(band)):
                rows.append(_slice(label, POPULARITY, band, folds.values(band), math.nan, False))
    return pd.DataFrame(rows, columns=list(_slice("", "", "", pd.Series([0.0]), 0, False)))


def _slice(
    model: str, by: str, group: str, values: pd.Series, p_value: float, worse: bool
) -> dict[str, Any]:
    mean, margin = float(values.mean()), half_width(values)
    return {
        "model": model, "by": by, "group": group, "users": len(values), "value": mean,
        "low": mean - margin, "high": mean + margin, "p_value": p_value, "served_worse": worse,
    }  # fmt: skip


def graph_table(
    models: Mapping[str, Folds], ablated: Mapping[tuple[str, str], Folds], metric: Metric
) -> pd.DataFrame:
    """What each model gains by the real graph over none, and over a shuffled one."""
    rows = []
    for (label, graph), folds in ablated.items():
        real = models[label]
        gain, gains = (
            real.figure(metric) - folds.figure(metric),
            real.values(metric) - folds.values(metric),
        )
        margin = half_width(gains)
        rows.append(
            [label, graph, folds.figure(metric), gain, gain - margin, gain + margin,
             paired_p(gains), folds.error]
        )  # fmt: skip
    columns = ["model", "graph", "value", "gain", "low", "high", "p_value", "error"]
    return pd.DataFrame(rows, columns=columns)


def trial_table(models: Mapping[str, Folds], metric: Metric) -> pd.DataFrame:
    rows = [
        {"model": label, "fold": fold, **row}
        for label, folds in models.items()
        for fold, study in enumerate(folds.studies, 1)
        if not study.error
        for row in study.rows()
    ]
    columns = ["model", "fold", "settings", str(metric), "half_width", "seconds", "best", "error"]
    return pd.DataFrame(rows, columns=columns)
