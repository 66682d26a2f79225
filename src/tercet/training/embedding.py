"""The vectors of a translational model, and the points that its formula makes of them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tercet.arrays import Floats, Ints
from tercet.kernels.formulas import TRANSE, Formula
from tercet.kernels.lanes import aligned_zeros, padded
from tercet.kernels.projection import constraining, projection
from tercet.kernels.targets import CPU, Held, Target


class Points(NamedTuple):
    """P(node) + side * r for some nodes, with all that their gradients need."""

    source: tuple[Any, ...]
    rows: Held
    spares: Held
    memos: Held
    squares: Held
    """One row, of the points' squared lengths."""


@dataclass(frozen=True)
class Embedding:
    formula: Formula
    nodes: Floats
    """One row a node: its vectors, each padded with zeros."""
    relations: Floats
    """One row a relation: its vector, then its projection's rows, each padded like a node's."""
    target: Target = CPU
    """Whose memory holds the two tables."""

    @classmethod
    def random(
        cls, formula: Formula, node_count: int, relation_count: int, dim: int, seed: int
    ) -> "Embedding":
        generator = np.random.default_rng(seed)
        width = padded(dim)
        nodes = aligned_zeros(node_count, formula.node_rows * width)
        generator.standard_normal(dtype=np.float32, out=nodes)
        nodes[:, dim:] = 0  # a second vector starts at zero, so that TransD starts as TransE
        nodes /= np.sqrt(squared_lengths(nodes))[:, None]

        # Room for a padded square, if the projection is one.
        projection_rows = len(formula.first_projection(generator, width))
        relations = aligned_zeros(relation_count, (1 + projection_rows) * width)
        for relation in relations.reshape(relation_count, -1, width):
            vector, rows = generator.standard_normal(dim), formula.first_projection(generator, dim)
            relation[0, :dim] = vector / np.linalg.norm(vector)
            relation[1 : 1 + len(rows), :dim] = rows
        embedding = cls(formula, nodes, relations)
        embedding.constrain_relations()
        return embedding

    @property
    def width(self) -> int:
        """The padded length of one vector."""
        return int(self.nodes.shape[1]) // self.formula.node_rows

    @property
    def weights(self) -> Floats:
        """What each relation's distances are multiplied by."""
        if self.formula.weighted:
            return np.array(self.target.get(self.relations)[:, self.width])
        return np.ones(len(self.relations), np.float32)

    @property
    def has_free_relations(self) -> bool:
        return self.formula.constrain_relation is TRANSE.constrain_relation

    def on(self, target: Target) -> "Embedding":
        """This embedding if it is on `target`, or else a copy that is."""
        if target is self.target:
            return self
        nodes, relations = (target.put(self.target.get(t)) for t in (self.nodes, self.relations))
        return replace(self, nodes=nodes, relations=relations, target=target)

    def constrain_relations(self) -> None:
        if self.has_free_relations:
            return
        numbers = np.arange(len(self.relations), dtype=np.int32)
        constrain = constraining(self.formula.constrain_relation)
        self.target.run(constrain, len(numbers), self.relations, numbers, self.width)

    def points(self, table: Held, numbers: Ints, relations: Any, sides: Any = 0) -> Points:
        """Project rows of `table`, which lie in equal groups: one for each of `relations`.

        A group's side is 1 to ask for tails, -1 to ask for heads, and 0 for possible answers.
        """
        target, which, count = self.target, _int32(relations).ravel(), len(numbers)
        moves = np.full(len(which), np.multiply(sides, self.formula.stride), np.float32)
        listed = map(target.put, (_int32(numbers), which, moves))
        source = table, next(listed), self.relations, *listed, count // len(which)
        rows, spares = target.empty(count, self.width), target.empty(count, self.width)
        memos, squares = target.empty(count), target.empty(1, count)
        target.run(projection(self.formula).forward, count, *source, rows, spares, memos, squares)
        return Points(source, rows, spares, memos, squares)

    def points_back(
        self, points: Points, slopes: Held, stretches: Held, slots: Ints,
        node_sums: Held, group_sums: Held,
    ) -> None:  # fmt: skip
        """Add point n's gradient to row `slots[n]` of `node_sums` and to its group's relation.

        The slope along a point is its row of `slopes`, less its stretch times the point.
        """
        self.target.run(
            projection(self.formula).back, len(slots), *points.source, *points[1:4],
            slopes, stretches, _int32(slots), node_sums, group_sums,
        )  # fmt: skip

    def project(self, table: Held, numbers: Ints, relation: int, side: int = 0) -> Floats:
        """The points of some rows of `table` under one relation."""
        return np.asarray(self.target.get(self.points(table, numbers, relation, side).rows))

    def translation(self, relation: int | Ints) -> Floats:
        """What takes a head's projection to the point that asks for its tails."""
        return self.relations[relation, : self.width] * np.float32(self.formula.stride)


def _int32(numbers: Any) -> Ints:
    return np.array(numbers, np.int32, ndmin=1)  # fresh, so that kernels meet one type of array


def squared_lengths(vectors: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", vectors, vectors))
