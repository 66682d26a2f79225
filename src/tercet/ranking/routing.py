"""Who is scored by what: the model, their peers' likes, or popularity."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Protocol

import numpy as np

from tercet.arrays import Bools, Floats, Ints
from tercet.data.dataset import Dataset
from tercet.data.histories import Histories
from tercet.data.lookup import item_numbers
from tercet.ranking import peers
from tercet.ranking.filters import Where
from tercet.ranking.parts import Part
from tercet.ranking.queries import Queries, Scores, dense, history_of
from tercet.ranking.ranker import Lists, block_size, top_k
from tercet.ranking.shortcuts import Searching, Shortcut, quick_lists
from tercet.ranking.tastes import Taste, led_by, read_tastes, stand_in

ROUTES = ("user", "history", "attributes", "popular")
ROUTES_WITH_TASTES = ("user+tastes", "history+tastes", "attributes+tastes", "tastes")
_USER, _HISTORY, _ATTRIBUTES, _NOTHING = range(4)
MODEL, PEERS, POPULARITY = range(3)


class Scoring(Searching, Protocol):
    """What the layers below a model see of it."""

    name: ClassVar[str]

    def score_pairs(self, queries: Queries, rows: Ints, items: Ints) -> Floats: ...
    def score_parts(self, query: Queries, items: Ints) -> list[list[Part]] | None: ...


@dataclass(frozen=True)
class Stated:
    """What a question says about the asker, beyond what the model holds."""

    history: Histories | None = None
    tastes: tuple[Taste, ...] = ()
    traits: tuple[int, ...] = ()

    @classmethod
    def read(
        cls, data: Dataset, history: Any, likes: Where | None, attributes: Where | None
    ) -> "Stated":
        liked = () if history is None else item_numbers(data, history, "history")
        recent = history_of(data, np.asarray(liked)) if len(liked) else None
        return cls(recent, read_tastes(data, likes), peers.read_traits(data, attributes))


class Routing:
    """A block of people, and what scores for each."""

    def __init__(self, model: Scoring, queries: Queries, stated: Stated | None = None) -> None:
        self.model, self.data, self.stated = model, model.data, stated or Stated()
        if self.stated.history is not None:
            queries = Queries(queries.users, queries.histories.merged(self.stated.history))
        self.own = queries
        """Their real histories, which alone are barred from lists and cited in reasons."""
        self.has_stand_in = bool(self.stated.tastes)
        self.sources, self.routes = self._choose()

    def _choose(self) -> tuple[Ints, Ints]:
        users, histories = self.own.users, self.own.histories
        able = self.model.can_score(self.with_stand_in(self.own))
        sources = np.where(able, MODEL, POPULARITY)
        routes = np.where(able, np.where(users < 0, _HISTORY, _USER), _NOTHING)
        cold = histories.likes.sizes == 0
        if cold.any():
            blank = histories.sizes == 0
            described = self.data.traits.have_any(users) | bool(self.stated.traits)
            by_peers = described & cold & (blank | ~able | self.has_stand_in)
            if self.has_stand_in:
                routes[cold] = _NOTHING
            else:
                routes[able & blank & _have_facts(self.data, users)] = _ATTRIBUTES
                sources[blank & (users < 0)], routes[blank & (users < 0)] = POPULARITY, _NOTHING
            sources[by_peers], routes[by_peers] = PEERS, _ATTRIBUTES
        return sources, routes

    @property
    def route_names(self) -> tuple[str, ...]:
        return ROUTES_WITH_TASTES if self.stated.tastes else ROUTES

    def with_stand_in(self, queries: Queries) -> Queries:
        """The queries as the model is asked them."""
        if not self.has_stand_in:
            return queries
        history = stand_in(self.data, self.stated.tastes, queries.histories.likes.sizes > 0)
        return Queries(queries.users, history.merged(queries.histories))

    def scores_before_tastes(self, source: int, block: Queries) -> Scores:
        if source == MODEL:
            return self.model.score_queries(self.with_stand_in(block))
        if source == PEERS:
            return peers.peer_scores(self.data, block.users, self.stated.traits)
        return np.broadcast_to(self.data.popularity, (len(block), len(self.data.items)))

    def scores(self, source: int, block: Queries) -> Scores:
        scores = self.scores_before_tastes(source, block)
        return led_by(self.stated.tastes, dense(scores))[0] if self.stated.tastes else scores

    def scorers(self) -> list[tuple[Bools, Callable[[Queries], Scores]]]:
        """Each scorer with the rows that it serves, the model's first."""
        return [(self.sources == n, partial(self.scores, n)) for n in (MODEL, PEERS, POPULARITY)]

    def lists(
        self, k: int, allowed: Bools, threads: int, shortcut: Shortcut | None = None
    ) -> Lists:
        lists = Lists.empty(len(self.own), min(k, int(np.count_nonzero(allowed))))
        for source, (chosen, score) in enumerate(self.scorers()):
            if not chosen.any():
                continue
            own = self.own if chosen.all() else self.own.take(np.flatnonzero(chosen))
            if shortcut and source == MODEL and not self.stated.tastes:
                lists.put(chosen, quick_lists(self.model, own, k, allowed, shortcut, threads))
            else:
                lists.put(chosen, top_k(score, own, k, allowed, threads))
        return lists

    def pair_scores(self, rows: Ints, items: Ints) -> Floats:
        """The score of each item for the person in the row beside it."""
        scores = np.empty(len(rows), np.float32)
        order, size = np.argsort(rows), block_size(len(self.data.items))
        for source, (chosen, score) in enumerate(self.scorers()):
            members, pairs = np.flatnonzero(chosen), order[chosen[rows[order]]]
            places = np.searchsorted(members, rows[pairs])
            for first in range(0, len(members), size):
                block = self.own.take(members[first : first + size])
                span = slice(*np.searchsorted(places, [first, first + size]))
                wanted = places[span] - first, items[pairs[span]]
                if source == MODEL and not self.stated.tastes:
                    scores[pairs[span]] = self.model.score_pairs(block, *wanted)
                else:
                    scores[pairs[span]] = dense(score(block))[wanted]
        if self.data.blocked is not None:
            scores[np.isin(items, self.data.blocked)] = -np.inf
        return scores


def _have_facts(data: Dataset, users: Ints) -> Bools:
    graph = data.graph
    if graph.highest_node < graph.first_user:
        return np.zeros(len(users), bool)
    offsets = graph.edges[0][graph.first_user :]
    return (users >= 0) & (offsets[users + 1] > offsets[users])
