"""Row functions that apply a formula to many rows, and the optimiser's step that follows.

Rows come in groups of `size`. Group g has the relation `which[g]`, and moves by `sides[g]` times
its r: 1 to ask for tails, -1 to ask for heads, and 0 for the nodes that might answer.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from numba import float32

from tercet.kernels.formulas import Formula
from tercet.kernels.jit import device
from tercet.kernels.lanes import lanes, load, prefetch, row, spread, store, total
from tercet.kernels.vectors import accumulate, add_scaled, dot

_AHEAD = 8  # rows fetched before they are needed, as a large table lies outside the cache


class Projection(NamedTuple):
    forward: Callable[..., None]
    back: Callable[..., None]


def projection(formula: Formula) -> Projection:
    return _projection(formula.prepare, formula.project, formula.project_back)


@cache
def _projection(
    prepare: Callable[..., Any], project: Callable[..., Any], project_back: Callable[..., None]
) -> Projection:
    @device
    def forward(
        n: int, table: Any, numbers: Any, relations: Any, which: Any, sides: Any, size: int,
        points: Any, spares: Any, memos: Any, squares: Any,
    ) -> None:  # fmt: skip
        dim, group = points.shape[1], n // size
        for i in lanes(table.shape[1] if n + _AHEAD < len(numbers) else 0):
            prefetch(row(table, numbers[n + _AHEAD]), i)
        node, relation, spare = row(table, numbers[n]), row(relations, which[group]), row(spares, n)
        memo, side, sums = prepare(node, relation, spare, dim), spread(sides[group]), spread(0)
        for i in lanes(dim):
            point = project(node, relation, spare, memo, i, dim) + load(relation, i) * side
            store(row(points, n), i, point)
            sums += point * point
        memos[n], squares[0, n] = memo, total(sums)

    @device
    def back(
        n: int, table: Any, numbers: Any, relations: Any, which: Any, sides: Any, size: int,
        points: Any, spares: Any, memos: Any, slopes: Any, stretches: Any,
        slots: Any, node_sums: Any, group_sums: Any,
    ) -> None:  # fmt: skip
        """The slope along point n is `slopes[n]` less `stretches[0, n]` times the point."""
        dim, group = points.shape[1], n // size
        slope, group_sum = row(slopes, n), row(group_sums, group)
        add_scaled(slope, row(points, n), -stretches[0, n], dim)
        if sides[group]:
            accumulate(group_sum, slope, sides[group], dim)
        project_back(
            row(table, numbers[n]), row(relations, which[group]), row(spares, n), memos[n],
            slope, row(node_sums, slots[n]), group_sum, dim,
        )  # fmt: skip

    return Projection(forward, back)


@cache
def constraining(constrain: Callable[..., None]) -> Callable[..., None]:
    @device
    def constrain_row(n: int, table: Any, numbers: Any, dim: int) -> None:
        constrain(row(table, numbers[n]), dim)

    return constrain_row


@cache
def adagrad(constrain: Callable[..., None]) -> Callable[..., None]:
    @device
    def move_row(
        n: int, table: Any, squares: Any, gradients: Any, numbers: Any, offsets: Any, sources: Any,
        rate: float, dim: int,
    ) -> None:  # fmt: skip
        """Step a row against the sum of its gradients, which overwrites the first of them.

        One accumulator a row keeps the gradient's direction and costs no second table.
        """
        number, width = numbers[n], table.shape[1]
        soon = n + _AHEAD if n + _AHEAD < len(numbers) else n
        for i in lanes(width):
            prefetch(row(table, numbers[soon]), i)
            prefetch(row(gradients, sources[offsets[soon]]), i)
        gradient = row(gradients, sources[offsets[n]])
        for entry in range(offsets[n] + 1, offsets[n + 1]):
            add_scaled(gradient, row(gradients, sources[entry]), float32(1), width)
        square = squares[number] + dot(gradient, gradient, width)
        squares[number] = square
        add_scaled(row(table, number), gradient, float32(-rate) / math.sqrt(square), width)
        constrain(row(table, number), dim)

    return move_row
