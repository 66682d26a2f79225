"""RippleNet's memories: triples that spread out from a user's likes, addressed by the item."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tercet.arrays import Floats, Ints
from tercet.kernels.lanes import LANES, aligned_zeros, padded
from tercet.kernels.ripples import ROWS_AT_ONCE, responses
from tercet.models.neural import tables
from tercet.models.neural.bags import Bags
from tercet.models.neural.edges import Edges, jitter
from tercet.models.neural.examples import history_batches, latest_first
from tercet.models.neural.losses import click_loss
from tercet.models.neural.network import Network
from tercet.models.neural.settings import RippleNetSettings
from tercet.models.neural.tables import as_array, as_index, rows, transformed
from tercet.ranking.queries import Queries, Scores

_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, so repeats of a like take other edges
_PAIRS_AT_ONCE = 2048
_MATCHES_A_TILE = {"cpu": 1 << 20, "cuda": 1 << 26}


class RippleNetwork(Network):
    settings: RippleNetSettings
    owners = {"entities": "items and entities", "relations": "relations"}

    def build(self) -> None:
        self.edges = Edges.of_items(self.data)
        self.entities = self.random("entities", len(self.edges.neighbours), self.settings.dim, 0.1)
        # Decay pulls the tail of a rare triple towards this, and not towards nothing.
        self.any_tail = self.random("any tail", 1, self.settings.dim, 0.1).values
        self.matrices = self.square_matrices("relations", self.edges.relation_count)

    def ripples(self, liked: Bags, seed: int) -> tuple[Ints, Ints, Ints]:
        """Heads, relations and tails, by user, hop and memory. A hop's tails head the next."""
        rounds, places = np.divmod(np.arange(self.settings.memories), liked.sizes[:, None])
        heads = sources = liked.members[liked.offsets[:-1, None] + places]
        hops = []
        for hop in range(self.settings.hops):
            fractions = (jitter(sources, seed + hop) + rounds * _GOLDEN) % 1
            hops.append((heads, *self.edges.follow(heads, fractions)))
            heads = hops[-1][2]
        heads, relations, tails = (np.stack(part, axis=1) for part in zip(*hops, strict=True))
        return heads, relations, tails

    def memories(self, heads: Ints, relations: Ints, tails: Ints) -> tuple[Tensor, Tensor]:
        """Rh and t, by user and triple."""
        keys = transformed(self.entities, heads.ravel(), self.matrices, relations.ravel())
        shape = (len(heads), -1, self.settings.dim)
        return keys.view(shape), rows(self.entities, tails).view(shape)

    def score_own_items(self, keys: Tensor, values: Tensor, items: Ints) -> Tensor:
        """v·Σo for each user's row of `items`, as Σ p (v·t), so that no o is ever formed."""
        vectors = rows(self.entities, items).view(*items.shape, -1)
        matches, worths = keys @ vectors.mT, values @ vectors.mT
        shares = matches.view(-1, self.settings.memories, items.shape[1]).softmax(1)
        return (shares.view(worths.shape) * worths).sum(1) + vectors @ self.any_tail[0]

    def losses(self) -> Iterator[Tensor]:
        settings, generator, likes = self.settings, self.generator, self.data.likes
        # A user's only like has no other to ripple from.
        likes = likes.where(np.repeat(likes.sizes > 1, likes.sizes))
        for batch in history_batches(likes, False, settings.memories, self.steps, generator):
            keys, values = self.memories(
                *self.ripples(batch.inputs, int(generator.integers(2**62)))
            )
            owners, places = batch.targets.owners, batch.targets.places
            items = np.zeros((len(batch.users), places.max() + 1, 1 + settings.negatives), np.int64)
            items[owners, places] = self.likes.against(
                batch.users[owners], batch.targets.members, settings.negatives, generator
            )
            scores = self.score_own_items(keys, values, items.reshape(len(items), -1))
            scores = rows(scores.view(-1, items.shape[2]), owners * items.shape[1] + places)
            plausibility = (keys * values).sum(2).sigmoid().mean() * settings.hops
            yield click_loss(scores) - settings.graph_weight * plausibility

    def _ripples_of(self, queries: Queries) -> tuple[Ints, Ints, Ints]:
        liked = latest_first(queries.histories.likes, False, self.settings.seed)
        return self.ripples(liked, self.settings.seed)

    def score_pairs(self, queries: Queries, askers: Ints, items: Ints) -> Floats:
        keys, values = self.memories(*self._ripples_of(queries))
        scores = np.empty((len(items), 1), np.float32)
        for first in range(0, len(items), _PAIRS_AT_ONCE):
            part = slice(first, first + _PAIRS_AT_ONCE)
            own = as_index(askers[part], keys)
            scores[part] = as_array(self.score_own_items(keys[own], values[own], items[part, None]))
        return scores[:, 0]

    def score(self, queries: Queries) -> Scores:
        """Users who like one item share its ripple, so each distinct Rh or t meets an item once."""
        heads, relations, tails = self._ripples_of(queries)
        kinds = self.edges.relation_count
        asked, key_of = np.unique(heads * kinds + relations, return_inverse=True)
        ends, end_of = np.unique(tails, return_inverse=True)
        keys = transformed(self.entities, asked // kinds, self.matrices, asked % kinds)
        values, items = rows(self.entities, ends), self.item_vectors()
        if tables.has_kernels(keys):
            scores, left = self._fused_scores(keys, values, key_of, end_of)
        else:
            scores, left = np.empty((len(queries), len(items)), np.float32), np.arange(len(items))
        width = max(64, _MATCHES_A_TILE[self.settings.device] // heads.size)
        for first in range(0, len(left), width):
            vectors = rows(items, tile := left[first : first + width]).T
            shares = (keys @ vectors)[as_index(key_of, keys)].softmax(2)
            worths = (values @ vectors)[as_index(end_of, keys)]
            scores[:, tile] = as_array(self.any_tail @ vectors + (shares * worths).sum((1, 2)))
        return scores

    def _fused_scores(
        self, keys: Tensor, values: Tensor, key_of: Ints, end_of: Ints
    ) -> tuple[Floats, Ints]:
        """The kernel's scores, and the items that it could not score."""
        padding = keys.new_zeros(-(len(keys) + len(values) + 1) % ROWS_AT_ONCE, keys.shape[1])
        vectors = as_array(torch.cat([keys, values, padding, self.any_tail]))
        packs, count = self._item_packs, len(self.data.items)
        scores, scratch = (
            aligned_zeros(len(key_of), padded(count)),
            aligned_zeros(len(vectors), LANES),
        )
        lost = responses(vectors, len(keys), key_of, end_of + len(keys), packs, scratch, scores)
        return scores[:, :count], np.flatnonzero(lost.repeat(LANES)[:count])

    @cached_property
    def _item_packs(self) -> Floats:
        items = as_array(self.item_vectors())
        items = np.pad(items, [(0, -len(items) % LANES), (0, 0)])
        packs = aligned_zeros(items.size // LANES, LANES).reshape(-1, items.shape[1], LANES)
        packs[:] = items.reshape(-1, LANES, items.shape[1]).transpose(0, 2, 1)
        return np.asarray(packs)

    def item_vectors(self) -> Tensor:
        return self.entities.values[: len(self.data.items)]
