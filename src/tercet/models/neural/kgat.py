"""KGAT's attentive propagation over one graph of users, items and entities."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tercet.arrays import Bools, Floats, Ints, run_starts
from tercet.models.neural.bags import Bags, renumbering
from tercet.models.neural.edges import Edges
from tercet.models.neural.examples import batches, step_count
from tercet.models.neural.network import Network
from tercet.models.neural.settings import KGATSettings
from tercet.models.neural.tables import (
    Table,
    as_array,
    as_floats,
    pooled,
    rows,
    transformed,
)
from tercet.models.neural.visitors import UserVectors
from tercet.ranking.queries import Factors, Queries, Scores

_EDGES_AT_ONCE = 1 << 13


class KGATNetwork(Network):
    settings: KGATSettings
    owners = {"nodes": "nodes", "translations": "relations", "projections": "relations"}

    def build(self) -> None:
        graph, likes, dim = self.data.graph, self.data.likes, self.settings.dim
        liked = np.full_like(likes.items, len(graph.relations))
        like_triples = np.column_stack([likes.rows + graph.first_user, liked, likes.items])
        triples = np.concatenate([graph.triples, like_triples])
        self.edges = Edges.of_triples(triples, graph.node_count, len(graph.relations) + 1)
        self.heads = self.edges.neighbours.owners
        self.nodes = self.random("nodes", graph.node_count, dim, 0.01)
        self.translations = self.random("translations", self.edges.relation_count, dim, 0.01)
        self.projections = self.square_matrices("projections", self.edges.relation_count)
        self.layers = [
            (self.linear(f"sum {n}", dim, dim), self.linear(f"product {n}", dim, dim))
            for n in range(self.settings.hops)
        ]

    @cached_property
    def _by_relation(self) -> list[tuple[int, Ints]]:
        """Runs of edges that share a relation, each in the order of its heads."""
        order = np.argsort(self.edges.relations, kind="stable")
        cuts = np.union1d(
            run_starts(self.edges.relations[order]), np.arange(0, len(order), _EDGES_AT_ONCE)
        )
        return [(int(self.edges.relations[run[0]]), run) for run in np.split(order, cuts[1:])]

    @torch.no_grad()
    def attention(self) -> Floats:
        """For each edge, the softmax over its head's edges of (W t)·tanh(W h + r)."""
        nodes, ends, dim = self.nodes.values, self.edges.neighbours, self.settings.dim
        logits = np.empty(len(self.heads), np.float32)
        for relation, run in self._by_relation:
            matrix, starts = (
                self.projections.values[relation].view(dim, dim),
                run_starts(self.heads[run]),
            )
            # Moved to the head's side, both products are done once a head and not once an edge.
            moved = (
                rows(nodes, self.heads[run[starts]]) @ matrix + self.translations.values[relation]
            )
            owners = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(run)))
            asked = rows(moved.tanh_() @ matrix.T, owners)
            logits[run] = as_array(asked.mul_(rows(nodes, ends.members[run])).sum(1))
        weights = np.exp(logits - np.maximum.reduceat(logits, ends.offsets[:-1])[self.heads])
        return np.asarray(weights / np.add.reduceat(weights, ends.offsets[:-1])[self.heads])

    def propagate(self, nodes: Ints, attention: Floats) -> Tensor:
        """The layers of some nodes side by side, from only the edges that those nodes depend on."""
        ends, needed, plan = self.edges.neighbours, nodes, []
        for layer in reversed(range(len(self.layers))):
            entries = ends.entries(needed)
            own, around = needed, entries.looked_up(ends.members)
            places: Ints = np.arange(len(ends))
            if layer:
                needed, places = renumbering(len(ends), own, around.members)
                own, around = places[own], around.looked_up(places)
            plan.append((own, around, attention[entries.members], places[nodes]))

        source: Table | Tensor = self.nodes
        outputs = []
        for (by_sum, by_product), (own, around, weights, wanted) in zip(
            self.layers, plan[::-1], strict=True
        ):
            itself = rows(source, own)
            outputs.append(itself if own is nodes else rows(source, wanted))
            nearby = pooled(source, around, as_floats(weights, itself))
            mixed = functional.leaky_relu(by_sum(itself + nearby))
            mixed = mixed + functional.leaky_relu(by_product(itself * nearby))
            source = self.dropped(mixed, self.settings.dropout)
        return torch.cat([*outputs, source], 1)

    def losses(self) -> Iterator[Tensor]:
        likes, generator, attention = self.likes, self.generator, self.attention()
        for chosen in batches(len(likes), self.steps, generator):
            users = likes.users[chosen]
            items = likes.against(users, likes.items[chosen], self.settings.negatives, generator)
            users = users + self.data.graph.first_user
            nodes, places = renumbering(self.data.graph.node_count, users, items)
            vectors = self.propagate(nodes, attention)
            item_vectors = rows(vectors, places[items]).view(*items.shape, -1)
            scores = (rows(vectors, places[users])[:, None] * item_vectors).sum(2)
            yield functional.softplus(scores[:, 1:] - scores[:, :1]).mean()

        # Half of the edges, which is each triple once on average, from one end or the other.
        steps = step_count(len(self.heads), 2 * self.settings.batch)
        for chosen in batches(len(self.heads), 2 * steps, generator)[:steps]:
            yield self.transr_loss(
                chosen, generator.integers(len(self.edges.neighbours), size=len(chosen))
            )

    def transr_loss(self, edges: Ints, false_tails: Ints) -> Tensor:
        tails = np.append(self.edges.neighbours.members[edges], false_tails)
        relations = np.tile(self.edges.relations[edges], 2)
        ends = Bags.of_rows(np.column_stack([np.tile(self.heads[edges], 2), tails]))
        gaps = pooled(self.nodes, ends, as_floats([1, -1], self.nodes.values).repeat(len(tails)))
        projected = transformed(gaps, np.arange(len(tails)), self.projections, relations)
        true, false = (projected + rows(self.translations, relations)).square().sum(1).chunk(2)
        return functional.softplus(true - false).mean()

    @cached_property
    def _fitted(self) -> tuple[UserVectors, Floats]:
        graph = self.data.graph
        nodes = np.r_[: graph.item_count, graph.first_user : graph.node_count]
        items, users = np.split(
            as_array(self.propagate(nodes, self.attention())), [graph.item_count]
        )
        return UserVectors(self.data, users), items

    def can_score(self, queries: Queries) -> Bools:
        return self._fitted[0].exist(queries)

    def score(self, queries: Queries) -> Scores:
        people, items = self._fitted
        return Factors(people.of(queries), items)

    def item_vectors(self) -> Tensor:
        items = self._fitted[1]
        return torch.as_tensor(items - items.mean(0))
