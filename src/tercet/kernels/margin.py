"""The papers' margin loss by SGD: compare a true and a false triple, and update."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import float32, int64, uint64

from tercet.kernels.formulas import L1, L2, Formula
from tercet.kernels.jit import device, kernel
from tercet.kernels.lanes import (
    Pack,
    Row,
    lanes,
    load,
    magnitude,
    part,
    prefetch,
    row,
    sign,
    spread,
    store,
    total,
)
from tercet.kernels.negatives import KEPT, KEPT_END, RELATION, RIGHT, WRONG, draw_pairs, window
from tercet.kernels.vectors import add_scaled, dot

SPARE_ROWS = 6

_CHUNK = 528  # pairs drawn before any is trained on, so that their rows can be fetched ahead
_STRETCH = 32 * _CHUNK  # triples that share a window of negatives
_AHEAD = 4


@device
def _steepness(distance: float, metric: int) -> float:
    """The factor from a residual (its sign, for L1) to the distance's gradient."""
    if metric == L2:
        return float32(1) / max(distance, float32(1e-6))
    return float32(1 if metric == L1 else 2)


def margin_step(formula: Formula) -> Callable[..., float]:
    """The function that trains on one true and one false triple, and returns their loss.

    Both hold `kept`: as their head if `side` is 1, as their tail if it is -1.
    """
    prepare, project, project_back = formula.prepare, formula.project, formula.project_back
    constrain_node, constrain_relation = formula.constrain_node, formula.constrain_relation
    weighted, inner, stride = formula.weighted, formula.inner, formula.stride

    @device
    def residuals(
        kept: Row, relation: Row, side: float, right: Row, wrong: Row,
        spare: Row, memos: tuple[float, float, float], i: int, dim: int,
    ) -> tuple[Pack, Pack]:  # fmt: skip
        query = project(kept, relation, spare, memos[0], i, dim) + load(relation, i) * spread(side)
        return (
            query - project(right, relation, part(spare, dim), memos[1], i, dim),
            query - project(wrong, relation, part(spare, 2 * dim), memos[2], i, dim),
        )

    @device
    def step(
        kept: Row, relation: Row, side: float, right: Row, wrong: Row,
        spare: Row, metric: int, margin: float, rate: float, dim: int,
    ) -> float:  # fmt: skip
        side *= float32(stride)
        right_spare, wrong_spare = part(spare, dim), part(spare, 2 * dim)
        memos = (
            prepare(kept, relation, spare, dim),
            prepare(right, relation, right_spare, dim),
            prepare(wrong, relation, wrong_spare, dim),
        )
        right_sum, wrong_sum = spread(0), spread(0)
        for i in lanes(dim):
            to_right, to_wrong = residuals(kept, relation, side, right, wrong, spare, memos, i, dim)
            if metric == L1:
                right_sum += magnitude(to_right)
                wrong_sum += magnitude(to_wrong)
            else:
                right_sum += to_right * to_right
                wrong_sum += to_wrong * to_wrong
        near, far = total(right_sum), total(wrong_sum)
        if metric == L2:
            near, far = math.sqrt(near), math.sqrt(far)
        if inner:
            near, far = near - dot(right, right, dim), far - dot(wrong, wrong, dim)
        weight = relation[dim] if weighted else float32(1)
        loss = margin + weight * (near - far)
        if loss <= 0:
            return float32(0)

        rate *= weight
        kept_move, right_move = part(spare, 3 * dim), part(spare, 4 * dim)
        wrong_move = part(spare, 5 * dim)
        pull, push = (
            spread(rate * _steepness(near, metric)),
            spread(-rate * _steepness(far, metric)),
        )
        for i in lanes(dim):
            to_right, to_wrong = residuals(kept, relation, side, right, wrong, spare, memos, i, dim)
            if metric == L1:
                to_right, to_wrong = sign(to_right), sign(to_wrong)
            query_move = spread(0) - to_right * pull - to_wrong * push
            store(right_move, i, to_right * pull)
            store(wrong_move, i, to_wrong * push)
            store(kept_move, i, query_move)
            store(relation, i, load(relation, i) + query_move * spread(side))
        if inner:
            add_scaled(right_move, right, float32(2) * rate, dim)
            add_scaled(wrong_move, wrong, float32(-2) * rate, dim)
        project_back(kept, relation, spare, memos[0], kept_move, kept, relation, dim)
        project_back(right, relation, right_spare, memos[1], right_move, right, relation, dim)
        project_back(wrong, relation, wrong_spare, memos[2], wrong_move, wrong, relation, dim)
        constrain_node(kept, dim)
        constrain_node(right, dim)
        constrain_node(wrong, dim)
        constrain_relation(relation, dim)
        return loss

    return step


@cache
def margin_kernel(formula: Formula) -> Callable[..., tuple[float, int]]:
    """The CPU loop that trains `formula` on runs of triples.

    It returns the summed loss, and the number of pairs that had any.
    """
    step, node_rows = margin_step(formula), formula.node_rows

    @device
    def train_pairs(
        nodes: Any, relations: Any, weights: Any, first: int, count: int, pairs: Any,
        metric: int, margin: float, rate: float, spare: Any, uses: Any,
    ) -> tuple[float, int]:  # fmt: skip
        dim, summed, active = spare.shape[1], float32(0), 0
        for n in range(count):
            soon = uint64(min(n + _AHEAD, count - 1))
            for i in lanes(node_rows * dim):
                prefetch(row(nodes, pairs[KEPT, soon]), i)
                prefetch(row(nodes, pairs[RIGHT, soon]), i)
                prefetch(row(nodes, pairs[WRONG, soon]), i)
            if pairs[RIGHT, n] != pairs[WRONG, n]:
                uses[pairs[RELATION, n]] += 1
                loss = step(
                    row(nodes, pairs[KEPT, n]), row(relations, pairs[RELATION, n]),
                    float32(1 - int64(pairs[KEPT_END, n])),
                    row(nodes, pairs[RIGHT, n]), row(nodes, pairs[WRONG, n]), row(spare, 0),
                    metric, margin, rate * weights[uint64(first + n)], dim,
                )  # fmt: skip
                if loss > 0:
                    summed, active = summed + loss, active + 1
        return summed, active

    @kernel
    def train(
        nodes: Any, relations: Any, triples: Any, weights: Any, runs: Any,
        negatives: int, head_shares: Any, choices: Any, known: Any, similar: Any, seed: int,
        metric: int, margin: float, rate: float, spare: Any, uses: Any,
    ) -> tuple[float, int]:  # fmt: skip
        pairs, summed, active = np.empty((5, _CHUNK), np.uint32), 0.0, 0
        for run in range(len(runs)):
            for first in range(runs[run, 0], runs[run, 1], _CHUNK):
                count = min(_CHUNK, runs[run, 1] - first)
                stretch = runs[run, 0] + (first - runs[run, 0]) // _STRETCH
                start, stride = window(len(choices), seed - stretch)
                for negative in range(negatives):
                    draw_pairs(
                        triples, first, count, head_shares, choices[start::stride], known, similar,
                        seed + negative * len(triples), pairs,
                    )  # fmt: skip
                    loss, with_loss = train_pairs(
                        nodes, relations, weights, first, count, pairs,
                        metric, float32(margin), float32(rate), spare, uses,
                    )  # fmt: skip
                    summed, active = summed + loss, active + with_loss
        return summed, active

    return train
