"""A translational model as a recommender: items ranked by their distance from user + liked."""

from collections.abc import Callable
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
from tercet.training.settings import TranslationalSettings
from tercet.training.trainer import Trainer
from tercet.training.validation import Validation, hold_out

if TYPE_CHECKING:
    from tercet.cluster.connection import Cluster

_EPOCHS_WITHOUT_VALIDATION = {"softmax": 40, "adversarial": 40, "margin": 400}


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
        epochs = self.epoch_count(data, self._search)
        trainer = self._trainer(data)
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

    def epoch_count(self, data: Dataset, search: Callable[[Validation], int]) -> int:
        """The given number, or else the one that `search` finds on validation rows."""
        if self.settings.epochs:
            return self.settings.epochs
        validation = hold_out(data, self.settings.seed)
        return search(validation) if validation else _EPOCHS_WITHOUT_VALIDATION[self.settings.loss]

    def _search(self, validation: Validation) -> int:
        judge = partial(quality, self.settings, validation)
        return self._trainer(validation.train).best_epoch_count(judge)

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
        items = embedding.project(embedding.nodes, np.arange(len(data.items)), self.liked)
        self.items = np.column_stack([items, -squared_lengths(items), np.ones_like(items[:, 0])])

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
        embedding, pools = self.embedding, self.pools(queries)
        if self.settings.user == "pooled":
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
