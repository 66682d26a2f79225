"""Where row functions run. A row function does the work of row `n`, its first argument."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from tercet.kernels.jit import kernel
from tercet.kernels.pairs import DOT, Pairing

Held: TypeAlias = Any  # an array in a target's own memory


class Target:
    """What the CPU and a GPU both do. Arguments that are only read may be NumPy arrays."""

    def run(self, function: Callable[..., None], count: int, *arguments: Any) -> None:
        raise NotImplementedError

    def put(self, array: Any) -> Held:
        raise NotImplementedError

    def get(self, held: Held) -> Any:
        raise NotImplementedError

    def empty(self, *shape: int) -> Held:
        raise NotImplementedError

    def clear(self, table: Held) -> None:
        raise NotImplementedError

    def zeros(self, *shape: int) -> Held:
        table = self.empty(*shape)
        self.clear(table)
        return table

    def products(self, pairing: Pairing, queries: Held, candidates: Held, groups: int = 1) -> Held:
        """A row for each query, and a column for each candidate of its group."""
        products = self.empty(len(queries), len(candidates) // groups)
        size = len(queries) // groups
        self.run(pairing.product, len(queries), queries, candidates, size, products)
        return products

    def products_back(
        self, pairing: Pairing, queries: Held, candidates: Held, groups: int, slopes: Held
    ) -> tuple[Held, Held]:
        """The slopes along queries and candidates, given those along their products."""
        along = self.empty(*queries.shape), self.empty(*candidates.shape)
        for back, rows in zip(pairing[1:], along, strict=True):
            self.run(back, len(rows), queries, candidates, len(queries) // groups, slopes, rows)
        return along


@cache
def _looped(function: Callable[..., None]) -> Callable[..., None]:
    @kernel
    def each_row(count: int, arguments: Any) -> None:
        for n in range(count):
            function(n, *arguments)

    return each_row


def _grouped(rows: Held, groups: int) -> Held:
    return rows.reshape(groups, -1, rows.shape[1])


class Cpu(Target):
    def run(self, function: Callable[..., None], count: int, *arguments: Any) -> None:
        _looped(function)(count, arguments)

    def put(self, array: Any) -> Held:
        return array

    def get(self, held: Held) -> Any:
        return held

    def empty(self, *shape: int) -> Held:
        return np.empty(shape, np.float32)

    def zeros(self, *shape: int) -> Held:
        return np.zeros(shape, np.float32)

    def clear(self, table: Held) -> None:
        table.view(np.uint8).fill(0)  # bytes are filled several times as fast as floats

    def products(self, pairing: Pairing, queries: Held, candidates: Held, groups: int = 1) -> Held:
        if pairing is not DOT:
            return super().products(pairing, queries, candidates, groups)
        products = _grouped(queries, groups) @ _grouped(candidates, groups).mT
        return products.reshape(len(queries), -1)

    def products_back(
        self, pairing: Pairing, queries: Held, candidates: Held, groups: int, slopes: Held
    ) -> tuple[Held, Held]:
        if pairing is not DOT:
            return super().products_back(pairing, queries, candidates, groups, slopes)
        slopes = _grouped(slopes, groups)
        return (
            (slopes @ _grouped(candidates, groups)).reshape(queries.shape),
            (slopes.mT @ _grouped(queries, groups)).reshape(candidates.shape),
        )


CPU = Cpu()
