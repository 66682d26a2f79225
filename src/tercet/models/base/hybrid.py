"""A model whose score is a sum of terms, one from each of other models."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from tercet.arrays import Bools, Floats, Ints
from tercet.data.change import Change
from tercet.data.dataset import Dataset
from tercet.data.histories import Histories
from tercet.errors import TercetError
from tercet.models.base.members import HybridSettings, built, chosen_settings
from tercet.models.base.model import Model
from tercet.ranking.queries import Queries, Scores, dense
from tercet.training.shortlists import Shortlists
from tercet.training.validation import Validation

_FROM_THE_HYBRID = {"seed", "threads", "device"}


class Hybrid(Model):
    settings: HybridSettings

    members_: list[Model]

    @abstractmethod
    def term(self, scores: Floats, seen: Histories) -> Floats:
        """One member's scores on the scale that all share, as a new array."""

    @abstractmethod
    def shares(self) -> list[Floats]:
        """For each member, what its term for each item is multiplied by."""

    def learn(self, data: Dataset) -> None:
        self.members_ = [self._built(member).fit(data) for member in self.settings.models]

    def _built(self, member: dict[str, Any]) -> Model:
        return built(member, **self.settings.model_dump(include=_FROM_THE_HYBRID))

    def shortlists(self, validation: Validation) -> Shortlists:
        """The terms of members that have not seen the held-out likes. They repeat no search."""
        members = [
            self._built(given | chosen_settings(fitted)).fit(validation.train)
            for given, fitted in zip(self.settings.models, self.members_, strict=True)
        ]
        return Shortlists(validation, partial(self.terms, members), self.settings.threads)

    def terms(self, members: list[Model], queries: Queries) -> Iterator[Floats]:
        """Each member's term, which is 0 for a query that it cannot answer."""
        for member in members:
            able = member.can_score(queries)
            if able.all():
                yield self.term(checked(member, member.score_queries(queries)), queries.histories)
                continue
            term = np.zeros((len(queries), len(member.data.items)), np.float32)
            if able.any():
                term[able] = next(self.terms([member], queries.take(np.flatnonzero(able))))
            yield term

    @cached_property
    def _shares(self) -> list[Floats]:
        return self.shares()

    def _mixed(self, terms: Iterable[Floats]) -> Floats:
        total, *others = (
            np.multiply(term, share, out=term)
            for term, share in zip(terms, self._shares, strict=True)
        )
        for term in others:
            total += term
        return np.asarray(total)

    def score_queries(self, queries: Queries) -> Scores:
        return self._mixed(self.terms(self.members_, queries))

    def score_similar(self, items: Ints) -> Scores:
        themselves = Queries.of_items(items).histories
        return self._mixed(
            self.term(checked(member, member.score_similar(items)), themselves)
            for member in self.members_
        )

    def adapt(self, data: Dataset, change: Change) -> None:
        self.members_ = [member.adapted(data, change) for member in self.members_]

    def carried_to(self, data: Dataset) -> Self:
        """An update with nothing to learn, such as a new title, must still reach the members."""
        model = super().carried_to(data)
        model.members_ = [member.carried_to(data) for member in self.members_]
        return model

    def can_score(self, queries: Queries) -> Bools:
        return np.logical_or.reduce([member.can_score(queries) for member in self.members_])

    def summary(self) -> list[str]:
        lines = [f"  {line}" for member in self.members_ for line in member.summary()]
        return [f"Model: {self.name} of {', '.join(m.name for m in self.members_)}.", *lines]


def checked(member: Model, answer: Scores) -> Floats:
    scores = dense(answer)
    if np.isnan(scores.max()):
        raise TercetError(f"{member.name} gave a NaN score, so its lists cannot be trusted.")
    return np.ascontiguousarray(scores, np.float32)


def lowest(scores: Floats) -> Floats:
    """Each row's lowest score but for "never", which is minus infinity."""
    lows = scores.min(axis=1)
    if np.isneginf(lows).any():
        lows = scores.min(axis=1, where=np.isfinite(scores), initial=0)
    return np.asarray(lows)
