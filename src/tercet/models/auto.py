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
from tercet.models.fusion import building, shortlist
from tercet.models.fusion.blend import Blend, Readings
from tercet.models.fusion.fitting import fit_fusion
from tercet.models.fusion.panel import Panel
from tercet.models.fusion.scoring import Scorer, standing_of
from tercet.models.svd import SVD
from tercet.ranking.answers import allowed_items
from tercet.ranking.parts import Part
from tercet.ranking.queries import Queries, Scores
from tercet.ranking.ranker import Lists, refuse_nan
from tercet.ranking.shortcuts import SAMPLED_USERS, Shortcut
from tercet.settings import Settings
from tercet.threads import blas_threads

_USUAL_K, _DEEPEST_UNMEASURED = 10, 200
_ROWS_WORTH_THREADS = 20_000  # with fewer, handing work over costs more than it saves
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
        if len(data.histories.items) < _ROWS_WORTH_THREADS:
            settings = settings.model_copy(update={"threads": 1})
        with blas_threads(settings.threads):
            fitted = fit_fusion(data, settings, settings.goal == "next")
        self.panel_, self.blends_, self.validated_users_ = fitted
        self._keep_shortcut()

    def _keep_shortcut(self) -> None:
        self.shortcut_ = None
        if self.panel_.moments is not None:
            allowed = allowed_items(self.data, None, None, None)
            everyone = np.arange(len(self.data.users))
            self.shortcut_ = shortlist.measured_shortcut(
                self, self.panel_, everyone, _USUAL_K, allowed
            )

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
        if building.can_follow(self.panel_, data, change):
            self.panel_ = building.following(self.panel_, data, change)
            return
        kept = self.shortcut_ if building.has_barely_grown(self.panel_, data, change) else None
        kept = kept and shortlist.stretched(kept, data, change)
        self.panel_ = building.adapted(self.panel_, data, change, kept is not None)
        if kept:
            self.shortcut_ = shortlist.with_unindexed_rows(self, self.panel_, kept)
        else:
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
        if kept and not (allowed > kept.allowed).any():
            depth = k + np.count_nonzero(kept.allowed) - count  # each excluded item may be a best
            if depth <= _DEEPEST_UNMEASURED:
                return shortlist.lengthened(kept, int(depth))
        many = len(users) >= 4 * SAMPLED_USERS and count > 50 * k
        found = shortlist.measured_shortcut(self, self.panel_, users, k, allowed) if many else None
        return found or (Shortcut(k, allowed, {}) if count < _FEW_ALLOWED * len(allowed) else None)

    def search(self, queries: Queries, k: int, allowed: Bools, shortcut: Shortcut) -> Lists:
        lists = Lists.empty(len(queries), k)
        for rows, own in shortlist.by_history_length(queries, shortcut):
            views = self.panel_.views(queries if len(rows) == len(queries) else queries.take(rows))
            items = shortlist.shortlists(self.panel_, views, allowed, own)
            scores = self._scores_at(self.panel_.read_unseen(views, items), items)
            refuse_nan(bool(np.isnan(scores[items >= 0]).any()))
            best_of_listed(rows, items, scores, lists.scores, lists.items)
        return lists.sorted()

    def _scores_at(self, readings: Readings, items: Ints) -> Floats:
        old, new = self._scorers
        scores = old.scores_at(readings, items)
        if (is_new := (self.data.popularity[items] == 0) & (items >= 0)).any():
            scores[is_new] = new.scores_at(readings, items)[is_new]
        return scores

    def score_pairs(self, queries: Queries, rows: Ints, items: Ints) -> Floats:
        places = np.arange(len(rows)) - np.searchsorted(rows, rows)
        width = places.max(initial=0) + 1
        if self.panel_.moments is None or width > _FEW_ALLOWED * len(self.data.items):
            return super().score_pairs(queries, rows, items)
        wanted = np.full((len(queries), width), -1, np.int32)
        wanted[rows, places] = items
        readings = self.panel_.read_at(self.panel_.views(queries), wanted)
        return self._scores_at(readings, wanted)[rows, places]

    def score_parts(self, query: Queries, items: Ints) -> list[list[Part]]:
        views = self.panel_.views(query)
        parts: dict[int, list[Part]] = {}
        for new, scorer in enumerate(self._scorers):
            if len(own := np.unique(items[(self.data.popularity[items] == 0) == new])):
                readings = self.panel_.read_at(views, own[None].astype(np.int32))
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
