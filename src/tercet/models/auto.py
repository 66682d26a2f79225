"""The default model: translational, collaborative, graph and recency signals in a learned sum."""

from functools import cached_property
from typing import Literal

import numpy as np

from tercet.arrays import Bools, Floats, Ints
from tercet.data.change import Change
from tercet.data.dataset import Dataset
from tercet.errors import TercetError
from tercet.kernels.shortlists import best_of_listed
from tercet.models.base.model import Model
from tercet.models.base.ratings import has_ratings
from tercet.models.fusion import shortlist
from tercet.models.fusion.blend import Blend
from tercet.models.fusion.fitting import fit_fusion
from tercet.models.fusion.panel import Panel
from tercet.models.fusion.scoring import Scorer, standing_of
from tercet.models.svd import SVD
from tercet.ranking.answers import allowed_items
from tercet.ranking.parts import Part
from tercet.ranking.queries import Queries, Scores
from tercet.ranking.ranker import Lists, refuse_nan
from tercet.ranking.shortcuts import SAMPLED_USERS, Shortcut, measured, sample_of
from tercet.settings import Settings

_USUAL_K, _LONGEST_UNMEASURED = 10, 100
_FEW_ALLOWED = 0.1  # the share of items below which scoring just those is quicker


class AutoSettings(Settings):
    goal: Literal["next", "any"] = "next"
    """With timestamps: what a user will like next, or what they like whenever they meet it."""


class Auto(Model):
    """Needs no tuning, and serves new users and new items."""

    name = "auto"
    settings: AutoSettings

    panel_: Panel
    blends_: list[Blend]
    """For items with likes, and for new ones."""
    validated_users_: int
    shortcut_: Shortcut | None = None
    """On large data, what gives unfiltered lists without scoring every item."""

    def learn(self, data: Dataset) -> None:
        settings = self.settings
        fitted = fit_fusion(data, settings, settings.goal == "next")
        self.panel_, self.blends_, self.validated_users_ = fitted
        self._keep_shortcut()

    def _keep_shortcut(self) -> None:
        self.shortcut_ = None
        if self.panel_.moments is not None:
            allowed = allowed_items(self.data, None, None, None)
            self.shortcut_ = self._measured(np.arange(len(self.data.users)), _USUAL_K, allowed)

    def summary(self) -> list[str]:
        timed = self.settings.goal == "next" and self.panel_.era_starts is not None
        which = "latest" if timed else "held-out"
        weighed = (
            f"weighed on the {which} likes of {self.validated_users_:,} users"
            if self.validated_users_
            else "with their usual weights, since too few users could spare a like to validate on"
        )
        lines = [f"Model: auto; {len(self.panel_.signals)} signals, {weighed}."]
        if self.shortcut_:
            lines.append(f"Its index found {self.shortcut_.recall:.1%} of a sample's exact lists.")
        return lines

    def adapt(self, data: Dataset, change: Change) -> None:
        self.panel_ = self.panel_.adapted(data, change)
        self._keep_shortcut()

    @cached_property
    def _scorers(self) -> tuple[Scorer, Scorer]:
        new_items = np.flatnonzero(self.data.popularity == 0)
        old, new = self.blends_
        return Scorer(old, self.panel_.standing), Scorer(
            new, standing_of(self.panel_, True), new_items
        )

    def score_queries(self, queries: Queries) -> Scores:
        panel, (old, new) = self.panel_, self._scorers
        scores = np.empty((len(queries), len(self.data.items)), np.float32)
        for first in range(0, len(queries), panel.block_size):
            rows = np.arange(first, min(first + panel.block_size, len(queries)))
            readings = panel.read(
                panel.views(queries if len(rows) == len(queries) else queries.take(rows))
            )
            block = scores[first : first + len(rows)]
            block[:] = old.scores(readings)
            block[:, new.items] = new.scores(readings)
        return scores

    def shortcut(self, users: Ints, k: int, allowed: Bools) -> Shortcut | None:
        if self.panel_.moments is None:
            return None
        kept, count = self.shortcut_, np.count_nonzero(allowed)
        if kept and k <= _LONGEST_UNMEASURED and kept.covers(allowed):
            return shortlist.lengthened(kept, k)
        many = len(users) >= 4 * SAMPLED_USERS and count > 50 * k
        found = self._measured(users, k, allowed) if many else None
        return found or (Shortcut(k, allowed, {}) if count < _FEW_ALLOWED * len(allowed) else None)

    def _measured(self, users: Ints, k: int, allowed: Bools) -> Shortcut | None:
        if (sample := sample_of(self, users)) is None:
            return None
        is_new, threads = self.data.popularity == 0, self.settings.threads
        return measured(
            self, sample, *shortlist.unmeasured(self.panel_, sample, k, allowed, is_new, threads)
        )

    def search(self, queries: Queries, k: int, allowed: Bools, shortcut: Shortcut) -> Lists:
        views, (old, new) = self.panel_.views(queries), self._scorers
        items = shortlist.shortlists(self.panel_, views, allowed, shortcut)
        readings = self.panel_.read_at(views, items)
        scores = old.scores_at(readings, items)
        if (is_new := (self.data.popularity[items] == 0) & (items >= 0)).any():
            scores[is_new] = new.scores_at(readings, items)[is_new]
        refuse_nan(bool(np.isnan(scores[items >= 0]).any()))
        heaps = Lists.empty(len(queries), k)
        best_of_listed(items, scores, heaps.scores, heaps.items)
        return heaps.sorted()

    def score_parts(self, query: Queries, items: Ints) -> list[list[Part]]:
        views = self.panel_.views(query)
        readings = self.panel_.read(views)
        parts: dict[int, list[Part]] = {}
        for new, scorer in enumerate(self._scorers):
            if len(own := np.unique(items[(self.data.popularity[items] == 0) == new])):
                found = scorer.parts(self.panel_, views, readings, own)
                parts.update(zip(own.tolist(), found, strict=True))
        return [parts[item] for item in items.tolist()]

    @cached_property
    def _rater(self) -> Model:
        """Fitted on first use, since most who want lists never ask for a rating."""
        return SVD(seed=self.settings.seed, threads=self.settings.threads).fit(self.data)

    def predict_ratings(self, users: Ints, items: Ints) -> Floats:
        if not has_ratings(self.data):
            raise TercetError("This model was fitted without ratings, so it predicts none.")
        return self._rater.predict_ratings(users, items)

    def score_similar(self, items: Ints) -> Scores:
        return self.panel_.likeness(items)

    def can_score(self, queries: Queries) -> Bools:
        return self.panel_.spaces["taste"].can_score(queries)
