"""A translational model as a recommender: items ranked by their distance from user + liked."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from tercet.arrays import Bools, Floats, Ints
from tercet.data.change import Change
from tercet.data.dataset import Dataset
from tercet.kernels.formulas import Formula
from tercet.kernels.pooling import pool
from tercet.models.base.model import Model
from tercet.ranking.queries import Factors, Queries, Scores
from tercet.training.devices import target_of
from tercet.training.embedding import Embedding, squared_lengths
from tercet.training.newcomers import extended
from tercet.training.problem import Problem, Runs, user_pools
from tercet.training.search import Search, planned
from tercet.training.settings import TranslationalSettings
from tercet.training.trainer import Trainer
from tercet.training.validation import Validation

if TYPE_CHECKING:
    from tercet.cluster.connection import Cluster

_ITEMS_AT_ONCE = 2048  # so that their points are still in cache when they are copied
_EPOCHS_A_LAST_ONE = 10  # validated vectors get one epoch with all likes for so many without


class Translational(Model):
    formula: ClassVar[Formula]
    runs_on_cuda = True
    settings: TranslationalSettings

    nodes_: Floats
    relations_: Floats
    losses_: list[float]
    """The mean training loss of each epoch."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        target_of(self.settings.device)

    def learn(self, data: Dataset) -> None:
        plan = planned(data, self.settings)
        trainer, epochs = (
            (self._trainer(data), plan) if isinstance(plan, int) else self._searched(data, *plan)
        )
        trainer.train(epochs)
        self.losses_ = trainer.losses
        self._keep(trainer.embedding, data)

    def learn_on(self, cluster: "Cluster", data: Dataset) -> None:
        from tercet.models.base.partitioned import learn_by_partitions

        learn_by_partitions(self, cluster, data)

    def adapt(self, data: Dataset, change: Change) -> None:
        before = Embedding(self.formula, self.nodes_, self.relations_)
        self._keep(extended(before, data, change, self.settings, len(self.losses_)), data)

    def _keep(self, embedding: Embedding, data: Dataset) -> None:
        self.nodes_, self.relations_ = embedding.nodes, embedding.relations
        if (count := self.kept_nodes(data)) < len(self.nodes_):
            self.nodes_ = self.nodes_[:count].copy()

    def kept_nodes(self, data: Dataset) -> int:
        """All nodes, or all but the users if no user's row is ever read."""
        graph = data.graph
        unread = self.settings.user == "pooled" and graph.highest_node < graph.first_user
        return graph.first_user if unread else graph.node_count

    def _trainer(self, data: Dataset) -> Trainer:
        return Trainer(self.formula, Problem.of(data, self.settings), self.settings)

    def _searched(
        self, data: Dataset, validation: Validation, search: Search
    ) -> tuple[Trainer, int]:
        """A trainer for all of the data, and the epochs that it has yet to run."""
        trainer = self._trainer(validation.train)
        best = trainer.best_epoch_count(partial(quality, self.settings, validation), search)
        if not search.keeps_vectors:
            del trainer
            return self._trainer(data), best
        last = max(1, len(trainer.losses) // _EPOCHS_A_LAST_ONE)
        return trainer.continued(Problem.of(data, self.settings)), last

    @cached_property
    def _scorer(self) -> "Scorer":
        return Scorer(
            Embedding(self.formula, self.nodes_, self.relations_), self.data, self.settings
        )

    def score_queries(self, queries: Queries) -> Scores:
        return self._scorer.score(queries)

    def score_similar(self, items: Ints) -> Scores:
        return self._scorer.nearness(self._scorer.items[items, :-2])

    def user_vectors(self) -> Floats:
        """For each user, the point that their items are ranked from: P(user) + liked."""
        everyone = np.arange(len(self.data.users), dtype=np.int32)
        return self._scorer.points(Queries.of_users(self.data, everyone))[:, : self.settings.dim]

    def can_score(self, queries: Queries) -> Bools:
        return self._scorer.pools(queries).sizes > 0

    @property
    def variant(self) -> str:
        return f"{self.name} ({self.settings.user} users)"

    def summary(self) -> list[str]:
        settings = self.settings
        chosen = "" if settings.epochs else ", chosen by the fit"
        return [
            f"Model: {self.variant}, {settings.loss} loss, dimension {settings.dim}, "
            f"{len(self.losses_):,} epochs{chosen}."
        ]


def quality(settings: TranslationalSettings, validation: Validation, embedding: Embedding) -> float:
    return validation.ndcg(Scorer(embedding, validation.train, settings).score, settings.threads)


class Scorer:
    """Minus the squared Euclidean distance from P(user) + r to P(item), as a matrix product.

    TransM multiplies it by its weight, and TransF has a score of its own.
    """

    def __init__(self, embedding: Embedding, data: Dataset, settings: TranslationalSettings):
        self.embedding, self.data, self.settings = embedding, data, settings
        self.liked = len(embedding.relations) - 1

    @cached_property
    def items(self) -> Floats:
        """Each item's point, minus its squared length, and 1."""
        embedding, count = self.embedding, len(self.data.items)
        items = np.empty((count, embedding.width + 2), np.float32)
        for first in range(0, count, _ITEMS_AT_ONCE):
            rows = items[first : first + _ITEMS_AT_ONCE]
            points = embedding.points(embedding.nodes, first + np.arange(len(rows)), self.liked)
            rows[:, :-2], rows[:, -2], rows[:, -1] = points.rows, -points.squares[0], 1
        return items

    def pools(self, queries: Queries) -> Runs:
        with_facts = self.settings.graph_weight > 0
        return user_pools(self.data.graph, queries.users, queries.histories.likes, with_facts)

    def score(self, queries: Queries) -> Scores:
        embedding, points = self.embedding, self.points(queries)
        if not embedding.formula.inner:
            scores = self.nearness(points)
            return Factors(scores.queries * embedding.weights[self.liked], scores.items)
        half = embedding.translation(self.liked)
        columns = [2 * points, np.zeros_like(points[:, 0]), -2 * (points - half) @ half]
        return Factors(np.column_stack(columns), self.items)

    def points(self, queries: Queries) -> Floats:
        embedding = self.embedding
        if self.settings.user == "pooled":
            pools = self.pools(queries)
            users, _ = pool(embedding.nodes, pools.offsets, pools.nodes, pools.weights)
            return embedding.project(users, np.arange(len(users)), self.liked, 1)

        nodes = queries.users + self.data.graph.first_user
        points = embedding.project(embedding.nodes, nodes, self.liked, 1)
        # A free vector knows only the likes of the fit. With others, start from their middle.
        likes = queries.histories.likes
        fitted = np.where(
            queries.users < 0, -1, self.data.histories.take(queries.users).likes.sizes
        )
        for row in np.flatnonzero((likes.sizes != fitted) & (likes.sizes > 0)):
            own = slice(likes.offsets[row], likes.offsets[row + 1])
            items = self.items[likes.items[own], : embedding.width]
            points[row] = np.average(items, axis=0, weights=likes.weights[own])
        return points

    def nearness(self, points: Floats) -> Factors:
        ones = np.ones_like(points[:, 0])
        return Factors(np.column_stack([2 * points, ones, -squared_lengths(points)]), self.items)
