"""The ranks of any models, aggregated (reciprocal rank fusion: Cormack et al., 2009)."""

from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from tercet.arrays import Floats, Ints
from tercet.data.dataset import Dataset
from tercet.data.histories import Histories
from tercet.kernels.ranks import award, part_at_cuts
from tercet.models.base.hybrid import Hybrid, lowest
from tercet.models.base.members import HybridSettings, Numbers
from tercet.ranking.parts import Part
from tercet.ranking.queries import Queries
from tercet.training.ladders import climb
from tercet.training.validation import hold_out

_WEIGHTS = (1 / 27, 1 / 9, 1 / 3, 1.0, 3.0, 9.0)  # never 0, or content would lose the new items
_USUAL_DEPTH = 300


class RankFusionSettings(HybridSettings):
    models: list[Any] = Field(["als", "item-knn", "content"], min_length=1)
    weights: Numbers | None = None
    """One for each model. Left unset, they are chosen on validation rows."""
    method: Literal["reciprocal", "borda"] = "reciprocal"
    damping: float = Field(60.0, ge=0, le=1e9)
    """Under the reciprocal method, a rank earns 1 / (damping + rank)."""
    depth: int | None = Field(None, ge=1)
    """How many of a model's best items are ranked. Below them, points fall with the score."""

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if self.weights is not None:
            if len(self.weights) != len(self.models):
                raise ValueError(f"{len(self.models)} models need as many weights")
            if min(self.weights) < 0 or not 0 < max(self.weights) <= 1e9:
                raise ValueError("weights must be from 0 to 1e9, and not all 0")
        return self


class RankFusion(Hybrid):
    """An item earns points from each model, by its rank among the unseen items."""

    name = "rank-fusion"
    settings: RankFusionSettings

    weights_: list[float] | None = None

    def learn(self, data: Dataset) -> None:
        super().learn(data)
        self.weights_ = self.settings.weights or self._validated_weights(data)

    def _validated_weights(self, data: Dataset) -> list[float] | None:
        if len(self.members_) == 1 or not (validation := hold_out(data, self.settings.seed)):
            return None
        shortlists, names = self.shortlists(validation), list(map(str, range(len(self.members_))))

        def quality(**weights: float) -> float:
            return shortlists.ndcg(self._for_each_item(list(weights.values())))

        return list(
            climb(dict.fromkeys(names, _WEIGHTS), dict.fromkeys(names, 1), quality).values()
        )

    @property
    def _weights(self) -> list[float]:
        return self.weights_ or self.settings.weights or [1.0] * len(self.members_)

    def _for_each_item(self, weights: list[float]) -> list[Floats]:
        return [np.full(len(self.data.items), weight, np.float32) for weight in weights]

    def shares(self) -> list[Floats]:
        return self._for_each_item(self._weights)

    @cached_property
    def _points(self) -> Floats:
        """For ranks 1, 1.5, 2 and so on, to the first below the depth."""
        settings, count = self.settings, len(self.data.items)
        depth = settings.depth or (count if settings.method == "borda" else _USUAL_DEPTH)
        ranks = 1 + np.arange(2 * min(depth, count) + 1, dtype=np.float32) / 2
        if settings.method == "borda":
            return ((count - ranks) / count).clip(min=0)
        return 1 / (settings.damping + ranks)

    def term(self, scores: Floats, seen: Histories) -> Floats:
        depth, lows, unseen = len(self._points) // 2, lowest(scores), scores.copy()
        unseen[seen.rows, seen.items] = -np.inf
        earned, cuts = unseen.copy(), np.full_like(lows, -np.inf)
        if depth < scores.shape[1]:
            earned.partition(-depth - 1)
            cuts[:] = earned[:, -depth - 1]
        keys = np.empty((len(scores), depth), np.int64)
        part_at_cuts(unseen, cuts, lows, float(self._points[-1]), keys, earned)
        keys.sort()
        award(keys, self._points, earned)
        return earned

    def score_parts(self, query: Queries, items: Ints) -> list[list[Part]]:
        earned = [
            (f"rank under {member.name}", weight * term[0])
            for member, term, weight in zip(
                self.members_, self.terms(self.members_, query), self._weights, strict=True
            )
            if member.can_score(query)[0]
        ]
        return [[Part(float(row[item]), signal) for signal, row in earned] for item in items]

    def summary(self) -> list[str]:
        weights = ", ".join(f"{weight:.2g}" for weight in self._weights)
        return [*super().summary(), f"  Their weights are {weights}."]
