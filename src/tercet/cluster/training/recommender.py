"""A translational recommender trained by partitions, on the schedule that its loss needs."""

from collections.abc import Callable, Iterator
from functools import partial

from tercet.arrays import Floats, Ints
from tercet.cluster.training.pairs import PairRounds
from tercet.cluster.training.rounds import Rounds
from tercet.cluster.training.shards import ShardRounds, Shards
from tercet.cluster.training.sizing import Sizing
from tercet.kernels.formulas import TRANSE
from tercet.mapped import blocks
from tercet.training.problem import Problem


def rounds_for(problem: Problem, sizing: Sizing) -> Rounds:
    """Rounds that are ready for their first epoch, after any `transe_epochs`."""
    site, settings = sizing.site, sizing.settings
    make: Callable[..., Rounds]
    if settings.loss == "softmax":
        shards = Shards.of(problem, sizing.shard_count(problem), site)
        make = partial(
            ShardRounds, site, problem=problem, shards=shards, grouping=sizing.for_merging()
        )
    else:
        triples = _weighted_triples(problem, settings.fact_weight)
        buckets = sizing.buckets(triples, problem.relation_count)
        make = partial(PairRounds, site, buckets=buckets, recommending=True)
    transe = None
    if epochs := getattr(settings, "transe_epochs", 0):
        transe = make(TRANSE, settings)
        transe.trainer().train(epochs)
    return make(sizing.formula, settings, transe=transe)


def _weighted_triples(problem: Problem, fact_weight: float) -> Iterator[tuple[Ints, Floats]]:
    triples, weights = problem.triples(fact_weight)
    first = 0
    for block in blocks(triples):
        yield block, weights[first : first + len(block)]
        first += len(block)
