"""What user-based and item-based collaborative filtering share."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, model_validator

from tercet.arrays import Floats, Ints
from tercet.models.base.additive import Additive
from tercet.models.base.ratings import Ratings, has_ratings
from tercet.ranking.queries import Scores
from tercet.settings import Settings
from tercet.training.neighbours import Measure, Similarity
from tercet.training.products import Sparse
from tercet.training.rows import row_means
from tercet.training.smoothing import usual_smoothing

_SHORT_NAMES = {name: f"{name}-cosine" for name in ("adjusted", "damped", "smoothed")}


class NeighbourhoodSettings(Settings):
    similarity: Measure = "cosine"
    neighbours: int = Field(100, ge=1, lt=2**31)
    damping: float = Field(0.0, ge=0, le=4)
    """The exponent of the damped cosine. Giving one selects that similarity."""
    shrinkage: float | None = Field(None, ge=0, le=1e9)
    """A similarity that rests on n common entries is multiplied by n / (n + shrinkage)."""
    centred: bool = True
    negative: bool = False
    """Whether neighbours with a negative similarity count."""

    @model_validator(mode="before")
    @classmethod
    def _match_damping_and_similarity(cls, given: dict[str, Any]) -> dict[str, Any]:
        usual = "damped" if "damping" in given else cls.model_fields["similarity"].default
        name = str(given.get("similarity", usual))
        name = name.lower().replace("_", "-").replace(" ", "-")
        name = _SHORT_NAMES.get(name, name)
        return {"damping": 0.25 * (name == "damped-cosine")} | given | {"similarity": name}

    @model_validator(mode="after")
    def _refuse_idle_damping(self) -> "NeighbourhoodSettings":
        if self.damping and self.similarity != "damped-cosine":
            raise ValueError(f"damping applies to damped-cosine, not to {self.similarity}")
        return self


class Neighbourhood(Additive):
    """Similarities come from the ratings if there are any, and otherwise from the likes."""

    compares_users: ClassVar[bool]
    settings: NeighbourhoodSettings

    @cached_property
    def _rated(self) -> bool:
        return has_ratings(self.data)

    @cached_property
    def _ratings(self) -> Ratings:
        return Ratings(self.data)

    @cached_property
    def _likes(self) -> Sparse:
        return self.data.likes.matrix(len(self.data.items))

    def _similarity(self, *, users: bool, rated: bool, usual_shrinkage: float = 0) -> Similarity:
        by_user = self._ratings.by_user if rated else self._likes
        by_item = self._ratings.by_item if rated else by_user.T.tocsr()
        rows, columns = (by_user, by_item) if users else (by_item, by_user)
        given = self.settings.model_dump(
            include={"damping", "shrinkage", "negative"}, exclude_none=True
        )
        options: dict[str, Any] = {"shrinkage": usual_shrinkage} | given
        measure = self.settings.similarity
        if measure == "smoothed-cosine":
            options["smoothing"] = usual_smoothing(self.data)
        return Similarity(rows, measure, rated=rated, users=users, by_column=columns, **options)

    @cached_property
    def _of_items(self) -> Similarity:
        return self._similarity(users=False, rated=self._rated)

    @cached_property
    def _of_users(self) -> Similarity:
        return self._similarity(users=True, rated=self._rated)

    def score_similar(self, items: Ints) -> Scores:
        scores = self._of_items.of_rows(items).toarray()
        return np.where(scores == 0, self._ties, scores)

    def predict_ratings(self, users: Ints, items: Ints) -> Floats:
        ratings, settings = self._ratings, self.settings
        # The added NaN is the mean of -1, as it is of anyone with no rating.
        user_means, item_means = (
            np.append(row_means(side, np.nan), np.nan)
            for side in (ratings.by_user, ratings.by_item)
        )
        if self.compares_users:
            similarity, means, rows, columns = self._of_users, user_means, users, items
            other_means = item_means[items]
        else:
            similarity, means, rows, columns = self._of_items, item_means, items, users
            other_means = user_means[users]
        known = np.flatnonzero((users >= 0) & (items >= 0))
        centres = means[:-1] if settings.centred else np.zeros(len(means) - 1)
        predicted = np.full(len(rows), np.nan)
        predicted[known] = centres[rows[known]] + similarity.votes(
            rows[known], columns[known], centres, settings.neighbours, settings.threads
        )
        for fallback in means[rows], other_means, ratings.mean:
            predicted = np.where(np.isnan(predicted), fallback, predicted)
        return ratings.clipped(predicted)

    def summary(self) -> list[str]:
        settings = self.settings
        source = "ratings" if self._rated else "likes"
        return [
            f"Model: {self.variant}, {settings.neighbours:,} neighbours by the "
            f"{settings.similarity} similarity of {source}."
        ]
