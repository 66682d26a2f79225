"""SPKG's network: graph convolution, a GRU over the latest likes, and attention over its states."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tercet.arrays import Floats, Ints
from tercet.kernels.formulas import TRANSE
from tercet.models.neural.bags import Bags, renumbering
from tercet.models.neural.edges import Edges
from tercet.models.neural.examples import Examples, history_batches, in_time_order, latest_first
from tercet.models.neural.gru import BidirectionalGRU
from tercet.models.neural.losses import NEVER, softmax_loss
from tercet.models.neural.network import Network
from tercet.models.neural.settings import SPKGSettings
from tercet.models.neural.tables import as_array, as_floats, as_index, pooled, rows
from tercet.ranking.parts import Part
from tercet.ranking.queries import Queries, Scores
from tercet.training.problem import Problem
from tercet.training.settings import TranslationalSettings
from tercet.training.trainer import Trainer

_FIRST_LENGTH = 0.3  # TransE's vectors have length 1, which would drown what the likes teach


class SPKGNetwork(Network):
    settings: SPKGSettings
    owners = {"entities": "items and entities", "popularity": "items", "relations": "relations"}
    largest_gradient = 5.0
    most_epochs = 25

    def build(self) -> None:
        settings, dim, count = self.settings, self.settings.dim, len(self.data.items)
        self.longest = max(settings.recent, settings.long_term)
        self.entities = self.table("entities", self._transe_vectors)
        self.popularity = self.random("popularity", count, 1, 0)
        self.everyone = self.random("everyone", 1, dim, 0.1).values
        if settings.convolution:
            self.edges = Edges.of_items(self.data).thinned(
                count, settings.neighbours, settings.seed
            )
            self.relations = self.random("relations", self.edges.relation_count, dim, 0.01)
            self.convolution = self.linear("convolution", dim, dim)
        if settings.gru:
            self.gru = BidirectionalGRU(self, dim)
        if settings.attention:
            self.attention = self.linear("attention", dim, 1)

    @cached_property
    def timed(self) -> bool:
        return in_time_order(self.data.likes)

    def _transe_vectors(self) -> Floats:
        graph, own = self.data.graph, self.settings
        if not len(graph.triples):
            return self.uniform(graph.first_user, own.dim, 0.01)
        settings = TranslationalSettings.checked(
            {"dim": own.dim, "seed": own.seed, "threads": own.threads, "sampler": own.sampler}
        )
        trainer = Trainer(
            TRANSE, Problem(graph.node_count, len(graph.relations), graph.triples), settings
        )
        trainer.train(own.transe_epochs)
        return trainer.embedding.nodes[: graph.first_user, : own.dim] * _FIRST_LENGTH

    def convolved(self, items: Ints) -> Tensor:
        """v = e + tanh(W n + b), where n sums the item's neighbours and relations, over √count."""
        own = rows(self.entities, items)
        if not self.settings.convolution:
            return own
        entries = self.edges.neighbours.entries(items)
        weights = as_floats(np.repeat(entries.sizes**-0.5, entries.sizes), own)
        around = pooled(self.entities, entries.looked_up(self.edges.neighbours.members), weights)
        around = around + pooled(self.relations, entries.looked_up(self.edges.relations), weights)
        return own + self.convolution(around).tanh()

    def short_term(self, vectors: Tensor, recent: Bags) -> tuple[Tensor, Tensor]:
        """The state h and the attention weight α of each recent like."""
        read = self.settings.gru and len(recent.members)
        states = self.gru(vectors, recent) if read else rows(vectors, recent.members)
        if self.settings.attention:
            strengths = self.attention(states).tanh().exp()
        else:
            strengths = states.new_ones(len(states), 1)
        totals = pooled(strengths, _in_order(recent), states.new_ones(len(states)))
        return states, (strengths / rows(totals, recent.owners))[:, 0]

    def long_term(self, liked: Bags) -> tuple[Bags, Floats]:
        kept = liked.first(self.settings.long_term)
        return kept, np.repeat(kept.sizes, kept.sizes) ** -0.5

    def interests(self, vectors: Tensor, liked: Bags) -> Tensor:
        """u: the short-term interest Σ α h, plus the long-term taste and everyone's."""
        recent, (kept, weights) = liked.first(self.settings.recent), self.long_term(liked)
        states, attention = self.short_term(vectors, recent)
        short = pooled(states, _in_order(recent), attention)
        own = short + pooled(vectors, kept, as_floats(weights, vectors))
        return self.dropped(own, self.settings.dropout) + self.everyone

    def losses(self) -> Iterator[Tensor]:
        likes, generator = self.data.likes, self.generator
        for batch in history_batches(likes, self.timed, self.longest, self.steps, generator):
            yield self.loss(batch)

    def loss(self, batch: Examples) -> Tensor:
        """A softmax over the batch's targets and a sample that stands for all other items."""
        count, targets = len(self.data.items), batch.targets
        wanted = np.unique(targets.members)
        others = np.delete(np.arange(count), wanted)
        drawn = self.generator.choice(others, min(len(others), self.settings.negatives), False)
        candidates = np.append(wanted, drawn)
        columns = np.full(count, -1)
        columns[candidates] = np.arange(len(candidates))
        stands_for = np.repeat(
            [1, max(1, len(others)) / max(1, len(drawn))], [len(wanted), len(drawn)]
        )

        items, places = renumbering(count, candidates, batch.inputs.members)
        vectors = self.convolved(items)
        users = self.interests(vectors, batch.inputs.looked_up(places))
        biases = rows(self.popularity, candidates).T + as_floats(np.log(stands_for), users)
        read = columns[batch.inputs.members]
        barred = batch.inputs.owners[read >= 0], read[read >= 0]
        right = targets.owners, columns[targets.members]
        return softmax_loss(users, rows(vectors, places[candidates]), biases, barred, right)

    @cached_property
    def _items(self) -> Tensor:
        return self.convolved(np.arange(len(self.data.items)))

    def item_vectors(self) -> Tensor:
        return self._items - self._items.mean(0)

    def inputs(self, queries: Queries) -> Bags:
        return latest_first(queries.histories.likes, self.timed, self.settings.seed).first(
            self.longest
        )

    def score(self, queries: Queries) -> Scores:
        logits, normalisers = self._logits(self.inputs(queries))
        return as_array(logits.sub_(normalisers))

    def _logits(self, liked: Bags) -> tuple[Tensor, Tensor]:
        """u·v + b, and what to subtract to leave the log odds against an item drawn at random."""
        users = self.interests(self._items, liked)
        logits = torch.addmm(self.popularity.values.T, users, self._items.T)
        read = as_index(liked.owners, logits), as_index(liked.members, logits)
        of_read = logits[read]
        logits[read] = NEVER
        normalisers = logits.logsumexp(1, keepdim=True) - math.log(logits.shape[1])
        logits[read] = of_read
        return logits, normalisers

    def parts(self, query: Queries, items: Ints) -> list[list[Part]]:
        """One term for each like that is read, and a last one that owes nothing to any of them."""
        liked = self.inputs(query)
        states, attention = self.short_term(self._items, liked.first(self.settings.recent))
        kept, weights = self.long_term(liked)
        terms = torch.cat([states.new_zeros(len(liked.members), self.settings.dim), self.everyone])
        terms[: len(states)] += states * attention[:, None]
        terms[: len(weights)] += rows(self._items, kept.members) * as_floats(
            weights[:, None], terms
        )
        values = rows(self._items, items) @ terms.T
        values[:, -1:] += rows(self.popularity, items) - self._logits(liked)[1]

        what = "recent interest" if self.timed else "sampled like"
        signals = [f"{what}, attention {share:.2f}" for share in attention.tolist()]
        signals += ["long-term taste"] * (len(liked.members) - len(states)) + ["popularity"]
        return [
            list(map(Part, row, signals, [*liked.members.tolist(), -1])) for row in values.tolist()
        ]


def _in_order(bags: Bags) -> Bags:
    """The same bags, for values that come one for each member."""
    return Bags(bags.offsets, np.arange(len(bags.members)))
