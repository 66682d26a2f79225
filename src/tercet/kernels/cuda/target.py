"""An NVIDIA GPU as a target."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda

from tercet.kernels.cuda import warp
from tercet.kernels.cuda.binding import warp_a_row
from tercet.kernels.lanes import row
from tercet.kernels.targets import Held, Target
from tercet.kernels.vectors import clear

WARPS_A_BLOCK = 4
MOST_SCRATCH = 48 * 1024 // 4  # the floats of shared memory that a block gets without asking


def clear_row(n: int, table: Any) -> None:
    clear(row(table, n), table.shape[1])


class Gpu(Target):
    def run(self, function: Callable[..., None], count: int, *arguments: Any) -> None:
        self._launch(warp_a_row(function, False), count, 0, arguments)

    def race(
        self, function: Callable[..., None], count: int, scratch: int, *arguments: Any
    ) -> None:
        """`run` with no atomic sums, and with `scratch` floats of shared memory a row."""
        self._launch(warp_a_row(function, True), count, scratch, arguments)

    def _launch(self, kernel: Any, count: int, scratch: int, arguments: tuple[Any, ...]) -> None:
        if not count:
            return
        warps = min(WARPS_A_BLOCK, MOST_SCRATCH // max(1, scratch))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Grid size")  # a step moves few relations
            configured = kernel[-(-count // warps), warps * warp.WIDTH, 0, 4 * warps * scratch]
            configured(count, self._sent(arguments))

    def _sent(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self._sent, value))
        return self.put(value) if isinstance(value, np.ndarray) else value

    def put(self, array: Any) -> Held:
        return cuda.to_device(np.ascontiguousarray(array))

    def get(self, held: Held) -> Any:
        return held.copy_to_host()

    def empty(self, *shape: int) -> Held:
        return cuda.device_array(shape, np.float32)

    def clear(self, table: Held) -> None:
        self.run(clear_row, len(table), table)


GPU = Gpu()
