"""Item-based collaborative filtering whose similarity is partly nearness in a graph embedding."""

from functools import cache
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, model_validator

from tercet.arrays import Floats, Ints
from tercet.data.change import Change
from tercet.data.dataset import Dataset
from tercet.data.graph import Graph
from tercet.kernels.formulas import Formula
from tercet.models.base.additive import ItemWeights, summed, tie_breaks
from tercet.ranking.queries import Scores
from tercet.settings import Settings
from tercet.training.ladders import climb
from tercet.training.mixing import Mixer, nearest_points
from tercet.training.problem import Problem
from tercet.training.products import Sparse
from tercet.training.settings import TranslationalSettings
from tercet.training.smoothing import popularity_prior, usual_smoothing
from tercet.training.trainer import Trainer
from tercet.training.validation import hold_out

_LADDERS = {
    "weight": (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 0.99, 0.997, 0.999),
    "damping": (0.0, 0.1, 0.25, 0.5, 1.0),
}
_START = {"weight": 0.5, "damping": 0.0}
_FIRST_MIXED_WEIGHT = 0.9
_LEAST_GAIN = 1.01  # over leaving the graph out
# Bernoulli sampling would hardly ever corrupt the item, and so would not push items apart.
_TRAINING = {"loss": "margin", "sampler": "uniform", "norm": 2, "lr": 0.03}
_MOST_SHORTLISTED = 10_000_000  # pairs held at once while settings are tried


class GraphCFSettings(Settings):
    weight: float | None = Field(None, ge=0, le=1)
    """The share of collaborative similarity: 1 leaves the graph out, and 0 the users."""
    damping: float | None = Field(None, ge=0, le=4)
    neighbours: int = Field(100, ge=1, lt=2**31)
    dim: int = Field(64, ge=1, le=4096)
    epochs: int = Field(50, ge=1)
    smoothed: bool = True
    """Whether the cosine is smoothed. Giving a weight or damping selects the paper's plain one."""

    @model_validator(mode="before")
    @classmethod
    def _plain_for_a_given_mix(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"smoothed": given.keys().isdisjoint(_LADDERS)} | given


class GraphCF(ItemWeights):
    formula: ClassVar[Formula]
    settings: GraphCFSettings

    weights_: Sparse
    vectors_: Floats
    nearest_: Sparse
    """Each item's nearest in the embedding."""
    mix_: dict[str, float]
    """The weight and damping, as given or chosen."""

    def learn(self, data: Dataset) -> None:
        self._embed(data)
        self.mix_ = self._chosen_mix(data)
        self._link(data)

    def adapt(self, data: Dataset, change: Change) -> None:
        graph, old = data.graph, change.before.graph
        same_nodes = (graph.item_count, graph.first_user) == (old.item_count, old.first_user)
        if not (same_nodes and np.array_equal(_item_facts(graph), _item_facts(old))):
            self._embed(data)
        self._link(data)

    def _link(self, data: Dataset) -> None:
        self.weights_ = self._mixer(data).neighbours(**self.mix_)
        self.prior_ = self._prior(data, self.mix_["weight"])

    def _prior(self, data: Dataset, weight: float) -> Floats:
        if not self.settings.smoothed:
            return tie_breaks(data)
        return tie_breaks(data) + weight * popularity_prior(data, usual_smoothing(data))

    def _embed(self, data: Dataset) -> None:
        settings, graph, count = self.settings, data.graph, len(data.items)
        facts = _item_facts(graph)
        placed = np.zeros(count, bool)
        self.vectors_ = np.zeros((count, 0), np.float32)
        if settings.weight != 1 and len(facts):
            placed[facts[:, ::2][facts[:, ::2] < count]] = True
            shared = settings.model_dump(include={"dim", "seed", "threads"})
            training = TranslationalSettings.checked(shared | _TRAINING)
            trainer = Trainer(
                self.formula, Problem(graph.first_user, len(graph.relations), facts), training
            )
            trainer.train(settings.epochs)
            self.vectors_ = trainer.embedding.nodes[:count].copy()
        self.nearest_ = nearest_points(self.vectors_, placed, settings.neighbours, settings.threads)

    def _mixer(self, data: Dataset) -> Mixer:
        by_item = data.likes.matrix(len(data.items)).T.tocsr()
        k, threads = self.settings.neighbours, self.settings.threads
        smoothing = usual_smoothing(data) if self.settings.smoothed else 0
        return Mixer(by_item, smoothing, self.vectors_, self.nearest_, k, threads)

    def _chosen_mix(self, data: Dataset) -> dict[str, float]:
        given = self.settings.model_dump(include=set(_LADDERS), exclude_none=True)
        if not self.nearest_.nnz:
            given["weight"] = 1.0
        if given.keys() == _LADDERS.keys() or not (
            validation := hold_out(data, self.settings.seed)
        ):
            return _START | given
        count, mixer = len(data.items), self._mixer(validation.train)
        shortlists = mixer.shortlists(max(self.settings.neighbours, _MOST_SHORTLISTED // count))

        @cache
        def quality(weight: float, damping: float) -> float:
            weights = mixer.neighbours_among(shortlists, weight, damping)
            prior = self._prior(validation.train, weight)
            return validation.ndcg(
                lambda block: summed(block.histories.likes.matrix(count), weights, prior),
                self.settings.threads,
            )

        def best(fixed: dict[str, float], start: dict[str, float] = _START) -> dict[str, float]:
            return climb(_LADDERS | {name: [fixed[name]] for name in fixed}, start | fixed, quality)

        if "weight" in given:
            return best(given)
        alone = best(given | {"weight": 1.0})
        mix = best(given, alone | {"weight": _FIRST_MIXED_WEIGHT})
        return mix if quality(**mix) > _LEAST_GAIN * quality(**alone) else alone

    def score_similar(self, items: Ints) -> Scores:
        return np.asarray(self.weights_[items].toarray() + self._ties)

    def summary(self) -> list[str]:
        mix = ", ".join(
            f"{name} {value:g}" + " (chosen by the fit)" * (getattr(self.settings, name) is None)
            for name, value in self.mix_.items()
        )
        graph = f"dimension {self.settings.dim}" if self.nearest_.nnz else "no graph"
        return [f"Model: {self.name}, {self.settings.neighbours:,} neighbours, {graph}, {mix}."]


def _item_facts(graph: Graph) -> Ints:
    return graph.triples[graph.triples[:, ::2].max(axis=1) < graph.first_user]
