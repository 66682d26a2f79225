"""Sweeps and tuning of one model, on validation rows only."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from tercet.cluster.workers import workers_of
from tercet.data.dataset import Dataset
from tercet.errors import TercetError
from tercet.evaluation.entrants import changed, entrants
from tercet.evaluation.metrics import Metric
from tercet.evaluation.runs import Run
from tercet.evaluation.search import Search
from tercet.evaluation.splitting import Splitter
from tercet.evaluation.studies import Study, conduct
from tercet.models.base.model import Model
from tercet.settings import Settings


class Trials(pd.DataFrame):
    """A data frame with a row for each trial, and the winner as attributes."""

    _metadata = ["best_settings", "best_model"]

    best_settings: dict[str, Any]
    best_model: Model
    """Not yet fitted."""


def sweep(data: Any, model: Any, values: Mapping[str, Any], **options: Any) -> Trials:
    """Try every combination of `values`, such as {"dim": [16, 64]}. `options` are `tune`'s."""
    return tune(data, model, values, trials=None, **options)


def tune(
    data: Any,
    model: Any,
    space: Mapping[str, Any] | None = None,
    *,
    trials: int | None = 30,
    metric: str = "ndcg@10",
    split: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    cluster: Any = None,
) -> Trials:
    """Search `space` with Optuna. A list in it holds choices, and a (low, high) pair a range.

    The rows that `compare` would test on, with this split and seed, are set aside unread. So the
    best model can go straight into such a comparison. `cluster` is as for `compare`.
    """
    of_run = Settings.checked({"seed": seed, "threads": threads}).model_dump(exclude_unset=True)
    [start] = entrants([model], of_run).values()
    search, goal = Search.of(start, space, trials), Metric.named(metric)
    data = data if isinstance(data, Dataset) else Dataset(data)
    splitter = Splitter.named(split) if split else Splitter.usual(data.histories.times is not None)
    if not search.space:
        raise TercetError(f"Name the settings of {start.name} to search over.")
    if splitter.name == "k-fold":
        raise TercetError("Under k-fold every row is a test row. Tune in each fold, with compare.")
    [outer] = splitter.splits(data, seed)
    validation = splitter.validation(outer.train, seed)
    with workers_of(cluster, start.settings.threads) as workers:
        study = Study(search, Run(start, [goal]), workers.share(validation), validation.seed)
        conduct([study], workers)
    rows = pd.DataFrame(study.rows())
    settings = pd.DataFrame(list(rows.pop("settings")), rows.index)
    result = Trials(settings.join(rows))
    result.best_settings = study.best.settings
    result.best_model = changed(start, result.best_settings)
    return result
