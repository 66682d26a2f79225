"""What the graph says about items, and how far it agrees with who likes them."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from tercet.arrays import Bools, Floats, Ints, unit_rows
from tercet.data.dataset import Dataset
from tercet.training.features import word_weights
from tercet.training.products import Sparse

_EVIDENCE = 5  # items that it takes to outweigh what is usual for a fact's relation
_COUNTED_RELATIONS = 16


@dataclass(frozen=True)
class Facts:
    """The facts, and the words of labels and text, that at least two items share."""

    matrix: Sparse
    """Items by facts, all ones."""
    kinds: Ints
    """Each fact's relation; -1 for being linked to a node in any way; -2 for a word."""
    degrees: Floats
    """Items by standardised log counts of their facts: in all, then in the main relations."""

    @classmethod
    def of(cls, data: Dataset) -> "Facts":
        graph, count = data.graph, len(data.items)
        offsets, relations, nodes = graph.edges
        items: Ints = np.repeat(np.arange(count), np.diff(offsets[: count + 1]))
        public = nodes[: len(items)] < graph.first_user  # a user is no content
        items, relations, nodes = (a[: len(public)][public] for a in (items, relations, nodes))

        # A node that is reached in several ways, or is an item, also joins items across relations.
        keys = (relations.astype(np.int64) + 1) << 32 | nodes
        ways = np.bincount(np.unique(keys) & 0xFFFFFFFF, minlength=graph.first_user)
        joining = (ways[nodes] > 1) | (nodes < count)
        holders = np.concatenate([items, items[joining], np.arange(count)])
        facts, columns = np.unique(
            np.concatenate([keys, nodes[joining], np.arange(count)]), return_inverse=True
        )
        matrix = csr_array(
            (np.ones(len(holders), np.float32), (holders, columns)), (count, len(facts))
        )
        words = word_weights(data)
        matrix = hstack([matrix, words], "csr", np.float32)
        kinds = np.append((facts >> 32) - 1, np.full(words.shape[1], -2))
        matrix.data[:] = 1
        shared = matrix.sum(axis=0) >= 2
        matrix = matrix[:, shared].sorted_indices()
        matrix.indices, matrix.indptr = matrix.indices.astype("i4"), matrix.indptr.astype("i4")

        main = np.argsort(-np.bincount(relations), kind="stable")[:_COUNTED_RELATIONS]
        chosen = [items, *(items[relations == relation] for relation in np.sort(main))]
        degrees = np.log1p([np.bincount(some, minlength=count) for some in chosen], dtype="f4").T
        degrees = (degrees - degrees.mean(axis=0)) / degrees.std(axis=0).clip(0.1)
        return cls(matrix, kinds[shared], degrees)

    @property
    def sizes(self) -> Floats:
        return np.asarray(self.matrix.sum(axis=0))

    @property
    def rarity(self) -> Floats:
        return np.log((1 + self.matrix.shape[0]) / self.sizes)

    def weighted(self, weights: Floats, evenness: float) -> Sparse:
        """The matrix with weighted columns. With `evenness` 1, every row has length 1."""
        matrix = self.matrix @ diags_array(weights.astype(np.float32))
        squares = matrix.power(2).sum(axis=1).clip(1e-12)
        scales = squares ** (-evenness / 2) / np.sqrt((squares ** (1 - evenness)).mean())
        return csr_array(diags_array(scales.astype(np.float32)) @ matrix).sorted_indices()

    def cohesion(self, vectors: Floats, known: Bools) -> tuple[Floats, Floats]:
        """How alike the `known` items with a fact are, by the mean cosine of their vectors.

        Returns what is usual for each fact's relation and size, and then a figure for each entry
        of the matrix that leaves out the entry's own item, as must be done for a new one.
        """
        centred = vectors - vectors[known].mean(axis=0) if known.any() else vectors
        directions = unit_rows(centred) * known[:, None]
        sums, counts = self.matrix.T @ directions, self.matrix.T @ known.astype(np.float32)
        pairs = np.einsum("fd,fd->f", sums, sums) - counts
        _, kinds = np.unique(
            self.kinds * 64 + np.log2(self.sizes).astype(int),
            return_inverse=True,
        )
        evidence = np.bincount(kinds, (counts - 1).clip(0)) + 2 * _EVIDENCE
        usual = (np.bincount(kinds, pairs / counts.clip(1)) / evidence).clip(1e-4)[kinds]

        items, facts = self.matrix.tocoo().coords
        with_own = np.empty(len(items), np.float32)
        for first in range(0, len(items), 1 << 14):
            part = slice(first, first + (1 << 14))
            with_own[part] = np.einsum("ed,ed->e", directions[items[part]], sums[facts[part]])
        others = counts[facts] - known[items]
        among_others = (pairs[facts] - 2 * (with_own - known[items])) / others.clip(1)
        own = (among_others + _EVIDENCE * usual[facts]) / ((others - 1).clip(0) + _EVIDENCE)
        return usual, own.clip(0).astype(np.float32)

    def holding(self, entries: Floats) -> Sparse:
        """The matrix with other values."""
        return csr_array(
            (entries, self.matrix.indices, self.matrix.indptr), self.matrix.shape, "f4"
        )

    def with_degrees(self, matrix: Sparse) -> Sparse:
        """A well-documented item tends to be a well-known one."""
        scale = np.float32(0.3 / np.sqrt(self.degrees.shape[1]))
        return hstack([matrix, csr_array(self.degrees * scale)], "csr")
