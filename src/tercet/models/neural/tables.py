"""Weights as tables of rows, so that a step costs what its batch used and no more."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tercet.arrays import Bools, Ints
from tercet.kernels import sparse_rows
from tercet.models.neural.bags import Bags

_ROWS_A_MATRIX = 32


def has_kernels(tensor: Tensor) -> bool:
    """On the CPU, Numba fuses what takes PyTorch several passes on any other device."""
    return bool(tensor.is_cpu)


def as_array(tensor: Tensor) -> Any:
    return tensor.numpy(force=True)


def as_index(numbers: Ints, beside: Tensor) -> Tensor:
    return torch.as_tensor(numbers, dtype=torch.int64, device=beside.device)


def as_floats(values: Any, beside: Tensor) -> Tensor:
    return torch.as_tensor(values, dtype=torch.float32, device=beside.device)


class Table:
    """A matrix of weights. Use `values` whole, or read some rows with `rows` and `pooled`."""

    def __init__(self, values: Tensor) -> None:
        self.values = values
        self._moving: Tensor | None = None

    def move_only(self, moving: Bools | None) -> None:
        """From now on, steps leave all rows but these as they are."""
        if moving is None or not moving.any():
            self.values.requires_grad_(False)
        else:
            self._moving = torch.as_tensor(moving, device=self.values.device)

    @cached_property
    def gradient(self) -> Tensor:
        return torch.zeros_like(self.values)

    @cached_property
    def used(self) -> Tensor:
        return self.values.new_zeros(len(self.values), dtype=torch.bool)

    @cached_property
    def _history(self) -> tuple[Tensor, Tensor, Tensor]:
        last_steps = torch.zeros_like(self.used, dtype=torch.int64)
        return torch.zeros_like(self.values), torch.zeros_like(self.values), last_steps

    def step(self, step: int, lr: float, scale: float, decay: float) -> None:
        """One Adam step down `scale` times the gradient, in the rows used since the last step."""
        if not self.values.requires_grad:
            return
        if self.values.grad is not None:
            self.gradient.add_(self.values.grad)
            self.used.fill_(True)
            self.values.grad = None
        if self._moving is not None:
            self.used &= self._moving
        mean_rate, square_rate = sparse_rows.MEAN_RATE, sparse_rows.SQUARE_RATE
        rate = lr * (1 - (1 - square_rate) ** step) ** 0.5 / (1 - (1 - mean_rate) ** step)
        values, (means, squares, last_steps) = self.values.detach(), self._history
        if has_kernels(values):
            arrays = map(as_array, (values, self.gradient, means, squares, self.used, last_steps))
            sparse_rows.adam_step(step, rate, scale, decay, *arrays)
            return
        (used,) = self.used.nonzero(as_tuple=True)
        owed = decay * (step - last_steps[used, None])
        slope = scale * self.gradient[used] + owed * values[used]
        means[used] = means[used].lerp(slope, mean_rate)
        squares[used] = squares[used].lerp(slope * slope, square_rate)
        values[used] -= rate * means[used] / (squares[used].sqrt() + sparse_rows.EPSILON)
        self.gradient[used], self.used[used], last_steps[used] = 0, False, step


def pooled(source: Table | Tensor, bags: Bags, weights: Tensor) -> Tensor:
    """Each bag's weighted sum of rows: a sparse product, with no row ever copied."""
    table, values = (source, source.values) if isinstance(source, Table) else (None, source)
    offsets, members = as_index(bags.offsets, values), as_index(bags.members, values)
    return _Pool.apply(values.contiguous(), weights.reshape(-1), offsets, members, table)


def rows(source: Table | Tensor, numbers: Ints) -> Tensor:
    values = source.values if isinstance(source, Table) else source
    if not values.requires_grad:
        return values.index_select(0, as_index(numbers.ravel(), values))
    return pooled(source, Bags.of_rows(numbers.reshape(-1, 1)), values.new_ones(numbers.size))


def transformed(source: Table | Tensor, numbers: Ints, matrices: Table, relations: Ints) -> Tensor:
    """Each numbered row times its relation's matrix, which is a row of `matrices`.

    Rows are sorted into chunks of one relation each, so a matrix is fetched once a chunk.
    """
    chunk_relations, places = _chunked(relations)
    padded = np.full(len(chunk_relations) * _ROWS_A_MATRIX, numbers[0])
    padded[places] = numbers
    vectors = rows(source, padded)
    dim = vectors.shape[1]
    squares = rows(matrices, chunk_relations).view(-1, dim, dim)
    return rows(torch.bmm(vectors.view(len(squares), -1, dim), squares).view(-1, dim), places)


def _chunked(relations: Ints) -> tuple[Ints, Ints]:
    """The relation of each chunk, and each entry's row when the chunks are laid end to end."""
    counts = np.bincount(relations)
    chunks = -(-counts // _ROWS_A_MATRIX)
    gaps = chunks * _ROWS_A_MATRIX - counts
    order = np.argsort(relations.astype(np.min_scalar_type(len(counts))), kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) + np.repeat(np.cumsum(gaps) - gaps, counts)
    return np.repeat(np.arange(len(counts)), chunks), places


class _Pool(torch.autograd.Function):
    """A table's gradient is added to its own buffer, where autograd would fill a fresh copy."""

    @staticmethod
    def forward(
        context: Any, values: Tensor, weights: Tensor, offsets: Tensor, members: Tensor,
        table: Table | None,
    ) -> Tensor:  # fmt: skip
        context.inputs = values.detach(), weights.detach().contiguous(), offsets, members
        context.table = table
        return functional.embedding_bag(
            members, values.detach(), offsets, mode="sum",
            per_sample_weights=weights.detach(), include_last_offset=True,
        )  # fmt: skip

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        values, weights, offsets, members = context.inputs
        table, weights_learn = context.table or Table(values), context.needs_input_grad[1]
        if has_kernels(values):
            weight_gradient = weights.new_empty(len(weights) if weights_learn else 0)
            tensors = (upstream.contiguous(), offsets, members, weights, values, table.gradient)
            sparse_rows.spread_back(*map(as_array, (*tensors, table.used, weight_gradient)))
        else:
            repeated = upstream.repeat_interleave(offsets.diff(), dim=0)
            # Unlike index_add_, this adds in a fixed order on a GPU, so a seed repeats.
            table.gradient.index_put_((members,), repeated * weights[:, None], accumulate=True)
            table.used[members] = True
            weight_gradient = (values[members] * repeated).sum(1) if weights_learn else None
        own_gradient = None if context.table else table.gradient
        return own_gradient, weight_gradient if weights_learn else None, None, None, None
