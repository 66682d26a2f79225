"""KGCN's convolution, which weighs an entity's neighbours by the user's taste for each relation."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tercet.arrays import Bools, Floats, Ints
from tercet.kernels.convolution import convolved_scores
from tercet.models.neural import tables
from tercet.models.neural.bags import Bags
from tercet.models.neural.edges import Edges
from tercet.models.neural.examples import batches
from tercet.models.neural.losses import click_loss
from tercet.models.neural.network import Network
from tercet.models.neural.settings import KGCNSettings, KGNNLSSettings
from tercet.models.neural.tables import as_array, as_floats, as_index, pooled, rows
from tercet.models.neural.visitors import UserVectors
from tercet.ranking.queries import Queries, Scores

_LEAVES_AT_ONCE = 1 << 18
_FEWEST_FOR_KERNEL = 4  # its loops run along users


@dataclass(frozen=True)
class Tree:
    """What some items reach, hop by hop. Each level has a row for each user."""

    levels: list[Ints]
    weights: list[Tensor]
    """For each level but the last, a row for each entity with the weights of its neighbours."""


class KGCNNetwork(Network):
    settings: KGCNSettings
    owners = {"entities": "items and entities", "users": "users", "relations": "relations"}

    def build(self) -> None:
        settings, dim, edges = self.settings, self.settings.dim, Edges.of_items(self.data)
        self.relations, self.neighbours = edges.sample(settings.neighbours, settings.seed)
        self.entities = self.random("entities", len(self.neighbours), dim, 0.01)
        self.users = self.random("users", len(self.data.users), dim, 0.01)
        # Decay pulls a user with few likes towards the common taste, and not towards no taste.
        self.everyone = self.random("everyone", 1, dim, 0.1).values
        self.relation_vectors = self.random("relations", edges.relation_count, dim, 0.1).values
        inputs = 2 * dim if settings.aggregator == "concat" else dim
        self.layers = [self.linear(f"layer {n}", inputs, dim) for n in range(settings.hops)]

    def grow(self, users: Tensor, items: Ints, depth: int) -> Tree:
        tastes = users @ self.relation_vectors.T  # u·r, once for each relation
        levels, weights = [items], []
        for _ in range(depth):
            relations = self.relations.take(levels[-1], axis=0).reshape(len(items), -1)
            logits = tastes.gather(1, as_index(relations, tastes)).view(
                -1, self.settings.neighbours
            )
            weights.append(logits.T.softmax(0).T)  # a softmax along short rows is not vectorised
            levels.append(self.neighbours.take(levels[-1], axis=0).reshape(len(items), -1))
        return Tree(levels, weights)

    def before_activation(self, layer: int, own: Tensor, around: Tensor) -> Tensor:
        if self.settings.aggregator == "concat":
            return self.layers[layer](torch.cat([own, around], 1))
        return self.layers[layer](own + around if self.settings.aggregator == "sum" else around)

    def convolve(self, layer: int, own: Tensor, around: Tensor) -> Tensor:
        mixed = self.before_activation(layer, own, around)
        return mixed.tanh_() if layer == len(self.layers) - 1 else mixed.relu_()

    def score_tree(self, users: Tensor, tree: Tree) -> Tensor:
        size, vectors = self.settings.neighbours, []
        for hop, weights in enumerate(tree.weights[: len(self.layers)]):
            bags = Bags.of_rows(tree.levels[hop + 1].reshape(-1, size))
            own = rows(self.entities, tree.levels[hop])
            vectors.append(self.convolve(0, own, pooled(self.entities, bags, weights)))
        for layer in range(1, len(self.layers)):
            vectors = [
                self.convolve(layer, own, (w[..., None] * below.view(len(w), size, -1)).sum(1))
                for own, below, w in zip(vectors, vectors[1:], tree.weights, strict=False)
            ]
        return (vectors[0].view(len(users), -1, users.shape[1]) * users[:, None]).sum(2)

    def losses(self) -> Iterator[Tensor]:
        likes, generator = self.likes, self.generator
        for chosen in batches(len(likes), self.steps, generator):
            users = likes.users[chosen]
            items = likes.against(users, likes.items[chosen], self.settings.negatives, generator)
            vectors = rows(self.users, users) + self.everyone
            yield self.loss(users, vectors, self.grow(vectors, items, self.settings.depth))

    def loss(self, users: Ints, vectors: Tensor, tree: Tree) -> Tensor:
        return click_loss(self.score_tree(vectors, tree))

    @cached_property
    def _people(self) -> UserVectors:
        return UserVectors(self.data, as_array(self.users.values + self.everyone))

    def can_score(self, queries: Queries) -> Bools:
        return self._people.exist(queries)

    def score_pairs(self, queries: Queries, askers: Ints, items: Ints) -> Floats:
        users, scores = self._people.of(queries), np.empty(len(items), np.float32)
        size = _LEAVES_AT_ONCE // self.settings.neighbours**self.settings.hops
        for first in range(0, len(items), size):
            part = slice(first, first + size)
            vectors = as_floats(users[askers[part]], self.everyone)
            tree = self.grow(vectors, items[part, None], len(self.layers))
            scores[part] = as_array(self.score_tree(vectors, tree))[:, 0]
        return scores

    def score(self, queries: Queries) -> Scores:
        users = as_floats(self._people.of(queries), self.everyone)
        if len(self.layers) > 1 or len(users) < _FEWEST_FOR_KERNEL or not tables.has_kernels(users):
            return as_array(torch.stack([self._items_as_seen_by(user) @ user for user in users]))
        tastes = self.relation_vectors @ users.T
        affinities = (tastes - tastes.amax(0)).double().exp()
        affinities = torch.cat([affinities, torch.zeros_like(affinities[:1])])
        columns = as_array(users.T.contiguous()), as_array(affinities)
        return np.asarray(convolved_scores(*columns, *self._item_side).T)

    @cached_property
    def _item_side(self) -> tuple[Floats, Floats, Ints, Ints]:
        """The layer is linear before its tanh, so it is applied once for all users."""
        entities, count = self.entities.values, len(self.data.items)
        nothing = torch.zeros_like(entities)
        own = self.before_activation(0, entities[:count], nothing[:count])
        messages = self.before_activation(0, nothing, entities) - self.layers[0].bias
        padding = ((0, 0), (0, -self.settings.neighbours % 4))
        no_relation = len(self.relation_vectors)
        relations = np.pad(self.relations[:count], padding, constant_values=no_relation)
        return (
            as_array(own),
            as_array(messages),
            relations,
            np.pad(self.neighbours[:count], padding),
        )

    def _items_as_seen_by(self, user: Tensor) -> Tensor:
        """Convolve the whole graph, which visits an entity once and not once for each path."""
        vectors, tastes = self.entities.values, self.relation_vectors @ user
        for layer in range(len(self.layers)):
            count = len(self.data.items) if layer == len(self.layers) - 1 else len(vectors)
            weights = tastes[as_index(self.relations[:count].T, user)].softmax(0).T
            around = pooled(vectors, Bags.of_rows(self.neighbours[:count]), weights)
            vectors = self.convolve(layer, vectors[:count], around)
        return vectors

    def item_vectors(self) -> Tensor:
        vectors = self._items_as_seen_by(self.everyone[0] + self.users.values.mean(0))
        return vectors - vectors.mean(0)


class KGNNLSNetwork(KGCNNetwork):
    settings: KGNNLSSettings

    def loss(self, users: Ints, vectors: Tensor, tree: Tree) -> Tensor:
        labels = self.propagated_labels(users, tree) + np.log(self.settings.negatives)
        return super().loss(users, vectors, tree) + self.settings.smoothness * click_loss(labels)

    def propagated_labels(self, users: Ints, tree: Tree) -> Tensor:
        """What each item's neighbours say of it, as a logit. A like is 1 and the unknown is 0."""
        items, known = tree.levels[0], []
        for level in tree.levels[: self.settings.label_hops + 1]:
            nodes = level.reshape(*items.shape, -1)
            liked = self.likes.hold(users[:, None, None], nodes) & (nodes != items[..., None])
            known.append(as_floats(liked.ravel(), self.everyone))
        labels = known
        for _ in range(self.settings.label_hops):
            labels = [
                fixed + (1 - fixed) * (weights * below.view(weights.shape)).sum(1)
                for fixed, below, weights in zip(known, labels[1:], tree.weights, strict=False)
            ]
        return labels[0].view(items.shape)
