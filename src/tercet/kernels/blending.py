"""The loops of `auto`: spreading a history over shared facts, and adding up signals."""

import math
from typing import Any

import numpy as np
from numba import float32

from tercet.kernels.jit import kernel
from tercet.kernels.products import fetch_row


@kernel
def sparse_product(rows: Any, matrix: Any, reached: Any, out: Any) -> None:
    """out = rows @ matrix, all sparse. `reached` is a row of zeros, and `out` has room enough."""
    offsets, items, weights = rows
    starts, columns, values = matrix
    out_offsets, out_columns, out_values = out
    count = 0
    for n in range(len(offsets) - 1):
        for entry in range(offsets[n], offsets[n + 1]):
            fetch_row(matrix, items[min(entry + 6, offsets[-1] - 1)])
            for cell in range(starts[items[entry]], starts[items[entry] + 1]):
                reached[columns[cell]] += weights[entry] * values[cell]
        for entry in range(offsets[n], offsets[n + 1]):
            for cell in range(starts[items[entry]], starts[items[entry] + 1]):
                amount, reached[columns[cell]] = reached[columns[cell]], 0
                out_columns[count], out_values[count] = columns[cell], amount
                count += amount != 0
        out_offsets[n + 1] = count


@kernel
def few_products(vectors: Any, items: Any, out: Any) -> None:
    """out = vectors @ items.T. BLAS would first copy `items`, which a few vectors do not repay."""
    last = len(items) - 1
    for i in range(0, len(items), 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        for n in range(len(vectors)):
            a = b = c = d = float32(0)
            for column in range(vectors.shape[1]):
                value = vectors[n, column]
                a += value * items[i, column]
                b += value * items[j, column]
                c += value * items[k, column]
                d += value * items[m, column]
            out[n, i], out[n, j], out[n, k], out[n, m] = a, b, c, d


@kernel
def add_to_columns(values: Any, columns: Any, out: Any) -> None:
    """out[:, columns] += values."""
    for n in range(len(out)):
        for place in range(len(columns)):
            out[n, np.uint32(columns[place])] += values[n, place]


@kernel
def centre(signals: Any, seen_offsets: Any, seen: Any, summary: Any) -> None:
    """Take from each row its mean over unseen items, and set seen items to 0.

    `signals` is signals by queries by items. `summary` gets each row's mean, deviation and peak.
    """
    count, queries, width = signals.shape
    for s in range(count):
        for n in range(queries):
            values, own = signals[s, n], seen[seen_offsets[n] : seen_offsets[n + 1]]
            unseen = float32(max(1, width - len(own)))
            for item in own:
                values[item] = 0
            total = float32(0)
            for i in range(width):
                total += values[i]
            mean = total / unseen
            for item in own:
                values[item] = mean
            # Floats that are not negative sort like their bits, and integer maxima vectorise.
            squares, peak_bits = float32(0), np.int32(0)
            for i in range(width):
                value = values[i] - mean
                values[i] = value
                squares += value * value
                peak_bits = max(peak_bits, np.float32(value).view(np.int32))
            summary[0, s, n], summary[1, s, n] = mean, math.sqrt(squares / unseen)
            summary[2, s, n] = np.int32(peak_bits).view(np.float32)


@kernel
def add_terms(signals: Any, factors: Any, fame: Any, out: Any) -> None:
    """Add each signal x to `out` as (a + b·fame)·x + c·√x, with the root keeping x's sign.

    `factors` is (a, b, c) by signals by queries. `fame` has a row for each query, or one for all.
    """
    count, queries, width = signals.shape
    for n in range(queries):
        total, own = out[n], fame[n % len(fame)]
        for s in range(count):
            a, b, c, values = factors[0, s, n], factors[1, s, n], factors[2, s, n], signals[s, n]
            if a != 0 or b != 0 or c != 0:
                for i in range(width):
                    x = values[i]
                    total[i] += (a + b * own[i]) * x + c * math.copysign(math.sqrt(abs(x)), x)
