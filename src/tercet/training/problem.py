"""What a translational model is trained on: facts and, for a recommender, likes."""

from dataclasses import dataclass, replace

import numpy as np

from tercet.arrays import Bools, Floats, Ints, Ragged, offsets_of, spans
from tercet.data.dataset import Dataset
from tercet.data.graph import Graph
from tercet.data.histories import Histories
from tercet.training.settings import TranslationalSettings


@dataclass(frozen=True)
class Runs(Ragged):
    """Runs of weighted nodes: run n is from `offsets[n]` to `offsets[n + 1]`."""

    offsets: Ints
    nodes: Ints
    weights: Floats

    def take(self, numbers: Ints) -> "Runs":
        sizes = self.offsets[numbers + 1] - self.offsets[numbers]
        entries = spans(self.offsets[numbers], sizes)
        return Runs(offsets_of(sizes), self.nodes[entries], self.weights[entries])

    def only(self, runs: Bools) -> "Runs":
        if runs.all():
            return self
        keep = np.repeat(runs, self.sizes)
        return Runs(offsets_of(self.sizes[runs]), self.nodes[keep], self.weights[keep])

    def where(self, keep: Bools) -> "Runs":
        entries = np.flatnonzero(keep)  # a random mask is slow to index by
        offsets = np.searchsorted(entries, self.offsets)
        return Runs(offsets, self.nodes[entries], self.weights[entries])


@dataclass(frozen=True)
class Piece:
    """What one piece of a larger problem must be told, since its own triples would mislead it."""

    fans: tuple[Floats, Floats]
    usual_weight: float
    """TransM's weight for the usual relation."""
    weights: Floats | None = None
    """Each fact's."""
    known: Ints | None = None
    """Every true triple among its nodes, also those that other pieces train on."""
    node_share: float = 1.0
    item_chances: Floats | None = None
    """The share of all pieces that have each item, which is high for a popular one."""
    begins_epoch: bool = True


@dataclass(frozen=True)
class Problem:
    node_count: int
    relation_count: int
    facts: Ints
    data: Dataset | None = None
    """If given, its likes are the last relation."""
    inverse: bool = False
    """Whether the second half of the relations reverse the first, so only tails are asked for."""
    fixed_nodes: Bools | None = None
    """The nodes that training must not move."""
    fixed_relations: Bools | None = None
    piece: Piece | None = None

    @classmethod
    def recommending(cls, data: Dataset, with_facts: bool) -> "Problem":
        graph = data.graph
        facts = graph.triples if with_facts else graph.triples[:0]
        return cls(graph.node_count, len(graph.relations) + 1, facts, data)

    @classmethod
    def of(cls, data: Dataset, settings: TranslationalSettings) -> "Problem":
        """`recommending`, without the users' nodes where these settings would never read them."""
        problem, graph = cls.recommending(data, settings.graph_weight > 0), data.graph
        if settings.pools_users and not (
            len(problem.facts) and graph.highest_node >= graph.first_user
        ):
            return replace(problem, node_count=graph.first_user)
        return problem

    def with_inverses(self) -> "Problem":
        backwards = self.facts[:, ::-1] + np.array([0, self.relation_count, 0], np.int32)
        facts = np.concatenate([self.facts, backwards])
        return Problem(self.node_count, 2 * self.relation_count, facts, inverse=True)

    @property
    def liked(self) -> int:
        return self.relation_count - 1

    def triples(self, fact_weight: float) -> tuple[Ints, Floats]:
        """The facts and then the likes, and their weights. Those of likes have a mean of 1."""
        weights = np.full(len(self.facts), fact_weight, np.float32)
        if self.piece and self.piece.weights is not None:
            weights = self.piece.weights
        if self.data is None:
            return self.facts, weights
        likes = self.data.likes.weights
        triples = np.concatenate([self.facts, self.liked_triples()])
        return triples, np.append(weights, likes / likes.mean())

    def liked_triples(self) -> Ints:
        assert self.data is not None
        likes = self.data.likes
        users = likes.rows + np.int32(self.data.graph.first_user)
        return np.column_stack([users, np.full_like(users, self.liked), likes.items])


def user_pools(graph: Graph, users: Ints, likes: Histories, with_facts: bool) -> Runs:
    """What each user's vector is pooled from: their likes, then their attributes and friends."""
    liked = Runs(likes.offsets, likes.items, likes.weights)
    if not with_facts or graph.highest_node < graph.first_user:
        return liked
    offsets, _, neighbours = graph.edges
    starts = offsets[users + graph.first_user]
    sizes = np.where(users < 0, 0, offsets[users + graph.first_user + 1] - starts)
    related = neighbours[spans(starts, sizes)]
    rows = np.repeat(np.arange(len(users)), sizes)
    # Items would be taken for likes. However many friends a user has, they weigh like a few.
    rows, related = rows[related >= graph.item_count], related[related >= graph.item_count]
    sizes = np.bincount(rows, minlength=len(users))
    at = likes.offsets[rows + 1]
    return Runs(
        likes.offsets + offsets_of(sizes),
        np.insert(likes.items, at, related),
        np.insert(likes.weights, at, 1 / np.sqrt(sizes[rows])),
    )
