"""A collaborative and a content score, mixed by how much each item's audience can tell."""

from typing import Any

import numpy as np
from pydantic import Field

from tercet.arrays import Floats, Ints
from tercet.data.dataset import Dataset
from tercet.data.histories import Histories
from tercet.models.base.hybrid import Hybrid, checked, lowest
from tercet.models.base.members import HybridSettings
from tercet.ranking.parts import Part
from tercet.ranking.queries import Queries
from tercet.training.ladders import climb
from tercet.training.validation import hold_out

_LADDERS = {
    "content_scale": (0.1, 0.25, 0.5, 1.0, 2.0),
    "damping": (0.1, 0.5, 2.0, 5.0, 15.0, 50.0, 200.0, 1000.0),
}
_USUAL = {"content_scale": 1.0, "damping": 5.0}


class WeightedHybridSettings(HybridSettings):
    models: list[Any] = Field(["als", "content"], min_length=2, max_length=2)
    """The collaborative model, then the content model."""
    damping: float | None = Field(None, gt=0, le=1e9)
    """The audience at which both have the same share."""
    content_scale: float | None = Field(None, gt=0, le=1e9)
    """With neither of these given, both are chosen on validation rows."""


class WeightedHybrid(Hybrid):
    """With n likes, an item's collaborative score has the share n / (n + damping).

    Each model's scores for a query are first scaled to a mean of 0 and a deviation of 1, and the
    content score is then multiplied by `content_scale`.
    """

    name = "weighted-hybrid"
    settings: WeightedHybridSettings

    damping_: float
    content_scale_: float = 1.0

    def learn(self, data: Dataset) -> None:
        super().learn(data)
        given = self.settings.model_dump(include=set(_LADDERS), exclude_none=True)
        mix = _USUAL | given
        if not given and (validation := hold_out(data, self.settings.seed)):
            shortlists, train = self.shortlists(validation), validation.train
            mix = climb(_LADDERS, _USUAL, lambda **mix: shortlists.ndcg(_shares(train, **mix)))
        self.damping_, self.content_scale_ = mix["damping"], mix["content_scale"]

    def shares(self) -> list[Floats]:
        return _shares(self.data, self.damping_, self.content_scale_)

    def term(self, scores: Floats, seen: Histories) -> Floats:
        return _standardised(scores)[0]

    def score_parts(self, query: Queries, items: Ints) -> list[list[Part]]:
        parts: list[list[Part]] = [[] for _ in items]
        for member, shares in zip(self.members_, self._shares, strict=True):
            if not member.can_score(query)[0]:
                continue
            standard, scale = _standardised(checked(member, member.score_queries(query)))
            theirs = member.score_parts(query, items)
            for n, item in enumerate(items):
                whole, factor = float(standard[0, item] * shares[item]), scale.item() * shares[item]
                own = (
                    [p._replace(value=float(p.value * factor)) for p in theirs[n]] if theirs else []
                )
                rest = "baseline" if theirs else f"score under {member.name}"
                parts[n] += [*own, Part(whole - sum(part.value for part in own), rest)]
        return parts

    def summary(self) -> list[str]:
        return [
            *super().summary(),
            f"  Both have the same share for an audience of {self.damping_:g}, and content is "
            f"scaled by {self.content_scale_:g}.",
        ]


def _shares(data: Dataset, damping: float, content_scale: float) -> list[Floats]:
    collaborative = data.popularity / (data.popularity + np.float32(damping))
    return [collaborative, (1 - collaborative) * np.float32(content_scale)]


def _standardised(scores: Floats) -> tuple[Floats, Floats]:
    """Each row at mean 0 and deviation 1, and the factor that scaled it."""
    if np.isneginf(scores.min()):  # a model's "never" counts as its lowest score
        scores = np.maximum(scores, lowest(scores)[:, None])
    standard = scores - scores.mean(axis=1, keepdims=True)
    deviations = np.sqrt(np.einsum("ij,ij->i", standard, standard) / scores.shape[1])[:, None]
    # Below this are only the terms that break ties, and rounding. They must not be blown up.
    factors = 1 / np.maximum(deviations, 1e-5)
    standard *= factors
    return standard, factors
