"""A translational recommender's fit on a cluster: the same steps, with the table in partitions."""

from functools import partial
from typing import Any

from tercet.cluster.connection import Cluster
from tercet.cluster.training.judging import Judge
from tercet.cluster.training.recommender import rounds_for
from tercet.cluster.training.site import opened
from tercet.cluster.training.sizing import TOO_SMALL, Sizing
from tercet.data.dataset import Dataset
from tercet.models.base.translational import Translational, quality
from tercet.progress import log
from tercet.training.epochs import scaled_negatives
from tercet.training.problem import Problem
from tercet.training.search import planned
from tercet.training.settings import TranslationalSettings


def learn_by_partitions(model: Translational, cluster: Cluster, data: Dataset) -> None:
    problem = Problem.of(data, model.settings)
    negatives = model.settings.negatives or scaled_negatives(problem)  # by all users, not a piece's
    settings = model.settings.model_copy(update={"negatives": negatives})
    with opened(cluster, settings.threads) as site:
        triple_count = len(problem.facts) + len(data.likes.items)
        sizing = Sizing(site, model.formula, settings, problem.node_count, triple_count)
        if sizing.is_small(len(data.users)):
            log.info(TOO_SMALL)
            vars(model).update(site.do(_learned, model))
            return
        epochs = settings.epochs or _epoch_count(data, settings, sizing, sizing.slowdown(problem))
        rounds = rounds_for(problem, sizing)
        log.info("Training on the cluster, %s.", rounds)
        rounds.trainer().train(epochs)
        embedding = rounds.result(model.kept_nodes(data))
    model.nodes_, model.relations_ = embedding.nodes, embedding.relations
    model.losses_ = rounds.losses[:epochs]


def _learned(model: Translational) -> dict[str, Any]:
    return model.fit(model.data)._state()


def _epoch_count(
    data: Dataset, settings: TranslationalSettings, sizing: Sizing, slowdown: float
) -> int:
    plan = planned(data, settings)
    if isinstance(plan, int):
        return round(plan * slowdown)
    validation, search = plan
    search.most = round(search.most * slowdown)
    on_one_thread = partial(quality, settings.model_copy(update={"threads": 1}))
    judge = Judge.of(validation, on_one_thread, sizing.rows_that_fit // 3, sizing.site)
    rounds = rounds_for(Problem.of(validation.train, settings), sizing)
    count = rounds.trainer().best_epoch_count(lambda _: judge(rounds), search)
    rounds.table.remove()
    return len(rounds.losses) if search.keeps_vectors else count
