"""Content-based recommendation, from an item's facts and text alone."""

from functools import cached_property

import numpy as np
from pydantic import Field

from tercet.arrays import Bools, Floats, Ints
from tercet.data.dataset import Dataset
from tercet.data.histories import Histories
from tercet.models.base.additive import Additive, history_parts, summed
from tercet.ranking.parts import Part
from tercet.ranking.queries import Queries, Scores
from tercet.settings import Settings
from tercet.training.features import Features, item_features
from tercet.training.products import Sparse


class ContentSettings(Settings):
    text_weight: float = Field(1.0, ge=0, le=1e6)
    """How much a word counts beside an equally rare fact. 0 leaves labels and text out."""


class Content(Additive):
    """The cosine between an item's TF-IDF vector and the sum of those of the liked items."""

    name = "content"
    settings: ContentSettings

    def learn(self, data: Dataset) -> None:
        """The vectors follow from the dataset, so no update can leave them stale."""

    @cached_property
    def _features(self) -> Features:
        return item_features(self.data, self.settings.text_weight)

    @cached_property
    def _by_feature(self) -> Sparse:
        return self._features.matrix.T.tocsr()

    @cached_property
    def _described(self) -> Bools:
        return np.diff(self._features.matrix.indptr) > 0

    def can_score(self, queries: Queries) -> Bools:
        likes = queries.histories.likes
        return likes.where(self._described[likes.items]).sizes > 0

    def _profiles(self, likes: Histories) -> tuple[Sparse, Floats]:
        """Each row's sum of liked vectors at length 1, and the length that it had."""
        profiles = likes.matrix(len(self.data.items)) @ self._features.matrix
        rows = np.repeat(np.arange(len(likes)), np.diff(profiles.indptr))
        lengths = np.sqrt(np.bincount(rows, profiles.data**2, len(likes)))
        profiles.data /= lengths[rows]
        return profiles, lengths

    def factors(self, queries: Queries) -> tuple[Sparse, Sparse]:
        return self._profiles(queries.histories.likes)[0], self._by_feature

    def score_similar(self, items: Ints) -> Scores:
        return summed(self._features.matrix[items], self._by_feature, self._ties)

    def score_parts(self, query: Queries, items: Ints) -> list[list[Part]]:
        likes, matrix, facts = query.histories.likes, self._features.matrix, self._features.facts
        weights = likes.weights / (self._profiles(likes)[1][0] or 1)
        liked, scored = matrix[likes.items].multiply(weights[:, None]).tocsc(), matrix[items]
        in_words = (liked[:, len(facts) :] @ scored[:, len(facts) :].T).toarray()
        parts = history_parts(in_words, likes, "similar words", self._ties[items])
        for n, own in enumerate(parts):
            stated = scored[[n], : len(facts)]
            shared = liked[:, stated.indices].multiply(stated.data).tocoo()
            for value, row, column in zip(shared.data, shared.row, shared.col, strict=True):
                relation, node = facts[stated.indices[column]].tolist()
                own.append(Part(float(value), "shared fact", int(likes.items[row]), relation, node))
        return parts

    def summary(self) -> list[str]:
        described, facts = int(self._described.sum()), len(self._features.facts)
        if not described:
            return ["Model: content. No item has facts or text, so every list is of popular items."]
        words = self._features.matrix.shape[1] - facts
        return [
            f"Model: content; {facts:,} facts and {words:,} words describe {described:,} items."
        ]
