"""Any models on one split, under one evaluator."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tercet.cluster.workers import Workers, workers_of
from tercet.data.dataset import Dataset
from tercet.data.tables import Source
from tercet.errors import TercetError
from tercet.evaluation import tables
from tercet.evaluation.ablation import ABLATIONS, has_graph
from tercet.evaluation.entrants import entrants, shared_out
from tercet.evaluation.given import among, given_split, is_later
from tercet.evaluation.metrics import (
    Metric,
    metrics_named,
    predicts_ratings,
    sliced_metric,
    usual_metrics,
)
from tercet.evaluation.provenance import provenance
from tercet.evaluation.result import Comparison
from tercet.evaluation.runs import Outcome, Run, outcomes_of
from tercet.evaluation.search import Search
from tercet.evaluation.slices import ACTIVITY, activity_groups, attribute_groups
from tercet.evaluation.split import Split
from tercet.evaluation.splitting import Splitter
from tercet.evaluation.studies import Study, conduct
from tercet.models.base.model import Model
from tercet.settings import Settings

Case = tuple[str, str | None]
"""A model's label, and which of `ABLATIONS` it is fitted under."""


def compare(
    data: Any,
    models: Any,
    *,
    split: str | None = None,
    test: Source | None = None,
    candidates: Any = None,
    metrics: str | Sequence[str] | None = None,
    group_by: str | Sequence[str] = (),
    ablate: bool = False,
    sweep: Mapping[str, Any] | None = None,
    tune: int | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    threads: int | None = None,
    device: str | None = None,
    cluster: Any = None,
) -> Comparison:
    """Fit `models`, which are names or objects, and measure them on the same test rows.

    Those are cut from `data` by `split`, or are the table `test`. The first of `metrics` decides
    which model is best. `group_by` names columns of the user table. `ablate` fits each model with
    no graph and with a shuffled one too. `sweep` lists values of settings to choose from on
    validation rows, and `tune` is a number of Optuna trials. `cluster`, which is a Dask client, a
    scheduler's address or "local", shares out the fits, and changes no figure.
    """
    of_run = {"seed": seed, "threads": threads, "device": device}
    given = dict(settings or {}) | {
        key: value for key, value in of_run.items() if value is not None
    }
    seed = Settings.checked({"seed": given.get("seed")}).seed
    fitted = entrants(models, given)
    searches = _searches(fitted, sweep, tune)
    wanted = None if metrics is None else metrics_named(metrics)
    if split is not None and test is not None:
        raise TercetError("Give a split or a test table, not both.")
    splitter = Splitter.named(split) if split else None

    data = data if isinstance(data, Dataset) else Dataset(data)
    columns = [group_by] if isinstance(group_by, str) else group_by
    groupings = {column: attribute_groups(data, column) for column in columns}
    if test is None:
        splitter = splitter or Splitter.usual(by_time=data.histories.times is not None)
        splits = splitter.splits(data, seed)
    else:
        splits = [given_split(data, test, seed)]
        splitter = Splitter.usual(by_time=is_later(splits[0]))
    if candidates is not None:
        splits = [among(one, candidates) for one in splits]
    wanted = _metrics_for(wanted, splits[0], fitted.values())
    if groupings and not sliced_metric(wanted):
        raise TercetError("Groups are compared by a list metric. Add one, such as ndcg@10.")
    record = provenance(data, splits, str(splitter) if test is None else "given test rows", seed)

    graphs = [None, *(ABLATIONS if ablate and has_graph(data) else ())]
    runs = {
        (label, graph): Run(model, wanted[:1] if graph else wanted, graph)
        for graph in graphs
        for label, model in fitted.items()
    }
    with workers_of(cluster, max(model.settings.threads for model in fitted.values())) as workers:
        studies = _studies(runs, searches, splits, splitter, workers)
        folds = _folds(runs, studies, splits, workers)

    result = _tabulate(folds, wanted, {ACTIVITY: activity_groups(splits), **groupings})
    result.record = record
    each = "Fold 1: " if len(splits) > 1 else ""
    result.notes = [each + note for note in (splits[0].summary(), *splits[0].notes)]
    if ablate and not has_graph(data):
        result.notes.append("The data has no graph to leave out.")
    return result


def _searches(
    models: dict[str, Model], space: Mapping[str, Any] | None, trials: int | None
) -> dict[str, Search]:
    shares = shared_out(space or {}, [type(model) for model in models.values()])
    return {
        label: Search.of(model, share if space else None, trials)
        for (label, model), share in zip(models.items(), shares, strict=True)
    }


def _studies(
    runs: Mapping[Case, Run],
    searches: Mapping[str, Search],
    splits: list[Split],
    splitter: Splitter,
    workers: Workers,
) -> dict[Case, list[Study]]:
    """For each case with settings to choose, a finished study on each split's training rows."""
    studies: dict[Case, list[Study]] = {case: [] for case in runs if searches[case[0]].space}
    for split in splits if studies else ():
        validation = splitter.validation(split.train, split.seed)
        shared = workers.share(validation)
        for case, own in studies.items():
            own.append(Study(searches[case[0]], runs[case], shared, validation.seed))
    conduct(
        [study for of_split in zip(*studies.values(), strict=True) for study in of_split], workers
    )
    return studies


def _folds(
    runs: Mapping[Case, Run],
    studies: Mapping[Case, list[Study]],
    splits: list[Split],
    workers: Workers,
) -> dict[Case, tables.Folds]:
    outcomes, tasks = {}, {}
    for fold, shared in enumerate(map(workers.share, splits)):
        for case, run in runs.items():
            study = studies[case][fold] if case in studies else None
            if study and study.error:
                outcomes[case, fold] = Outcome(error=study.error)
            else:
                tasks[case, fold] = (
                    shared,
                    replace(run, changes=study.best.settings) if study else run,
                )
    outcomes |= zip(tasks, outcomes_of(tasks.values(), workers), strict=True)
    return {
        case: tables.Folds(
            splits, [outcomes[case, fold] for fold in range(len(splits))], studies.get(case, ())
        )
        for case in runs
    }


def _metrics_for(
    wanted: list[Metric] | None, split: Split, models: Iterable[Model]
) -> list[Metric]:
    if wanted is None:
        return usual_metrics(split.has_ratings and any(map(predicts_ratings, models)))
    if any(metric.of_ratings for metric in wanted):
        split.rated()  # refuses now, rather than after every fit
    return wanted


def _tabulate(
    folds: Mapping[Case, tables.Folds],
    metrics: list[Metric],
    groupings: tables.Groupings,
) -> Comparison:
    real = {label: own for (label, graph), own in folds.items() if graph is None}
    ablated = {
        (label, graph): folds[label, graph]
        for label in real
        for graph in ABLATIONS
        if (label, graph) in folds
    }
    sliced = sliced_metric(metrics)
    result = Comparison(tables.main_table(real, metrics))
    result.metrics, result.sliced_metric = list(map(str, metrics)), str(sliced) if sliced else None
    result.intervals = tables.interval_table(real, metrics)
    result.slices = tables.slice_table(real, sliced, groupings)
    result.graph_effect = tables.graph_table(real, ablated, metrics[0])
    result.trials = tables.trial_table(real, metrics[0])
    result.by_user = {label: own.by_user for label, own in real.items()}
    result.settings = {label: [o.settings for o in own.outcomes] for label, own in real.items()}
    return result
