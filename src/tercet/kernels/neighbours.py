"""Similarities between the rows of sparse matrices, the strongest of them, and their votes."""

import math
from typing import Any

import numpy as np
from numba import float32, float64, uint32, uint64

from tercet.kernels.jit import device, kernel
from tercet.kernels.lanes import load, row, spread, store
from tercet.kernels.selection import keep_strongest

# The first rule scales the product of two rows, and the next two take an offset from it first.
PRODUCT, CENTRED_PRODUCT, DISTANCE, CORATED_PEARSON, CORATED_DISTANCE = range(5)

# With a and b the two rows' values, the sums that a pair keeps over its common entries.
_COUNT, _A, _AA, _B, _AB, _BB = range(6)


@device
def _from_product(product: float, mine: Any, terms: Any, other: int, rule: int) -> float:
    if rule == PRODUCT:
        return product * (mine[2] * terms[2, other])
    value = product - (mine[0] * terms[1, other] + mine[1] * terms[0, other])
    if rule == DISTANCE:
        return float32(1) / (float32(1) + math.sqrt(max(float32(-2) * value, float32(0))))
    return value * (mine[2] * terms[2, other])


@device
def _from_sums(sums: Any, rule: int) -> float:
    count, a, b = float64(sums[_COUNT]), float64(sums[_A]), float64(sums[_B])
    aa, bb, ab = float64(sums[_AA]), float64(sums[_BB]), float64(sums[_AB])
    if rule == CORATED_DISTANCE:
        return float32(1) / (float32(1) + math.sqrt(float32(max(aa + bb - 2 * ab, 0.0))))
    spread_a, spread_b = count * aa - a * a, count * bb - b * b
    varies = (spread_a > 1e-5 * count * aa) & (spread_b > 1e-5 * count * bb)
    value = float32(count * ab - a * b) / math.sqrt(float32(spread_a * spread_b))
    return max(float32(-1), min(float32(1), value)) if varies else float32(0)


@device
def _add_to_sums(sums: Any, factors: Any, a: float, right: Any, column: int) -> None:
    """Add (1, a, a², b, ab, b²) for each value b in a column, as one polynomial in b."""
    starts, others, values = right
    factors[0, _A], factors[0, _AA], factors[1, _AB] = a, a * a, a
    factors[0, _COUNT] = factors[1, _B] = factors[2, _BB] = 1
    constant, linear = load(row(factors, 0), 0), load(row(factors, 1), 0)
    square = load(row(factors, 2), 0)
    for at in range(uint64(starts[column]), uint64(starts[column + 1])):
        pair, b = row(sums, uint32(others[at])), spread(values[at])
        store(pair, 0, load(pair, 0) + (constant + b * (linear + b * square)))


@device
def _add_to_products(products: Any, a: float, right: Any, column: int) -> None:
    starts, others, values = right
    for at in range(uint64(starts[column]), uint64(starts[column + 1])):
        products[uint32(others[at])] += a * values[at]


@device
def _add_and_list(products: Any, a: float, right: Any, column: int, touched: Any, size: int) -> int:
    """`_add_to_products`, while adding to `touched` the rows whose product was zero."""
    starts, others, values = right
    for at in range(uint64(starts[column]), uint64(starts[column + 1])):
        other = uint32(others[at])
        product = products[other]
        touched[uint64(size)], products[other] = other, product + a * values[at]
        size += product == 0
    return size


@device
def _take_product(products: Any, other: int, mine: Any, terms: Any, rule: int) -> float:
    product, products[other] = products[other], 0
    value = _from_product(product, mine, terms, other, rule)
    return value if product != 0 else float32(0)


@device
def _take_sums(sums: Any, other: int, mine: Any, terms: Any, rule: int, shrinkage: float) -> float:
    pair = row(sums, other)
    count = pair[_COUNT]
    if rule >= CORATED_PEARSON:
        value = _from_sums(pair, rule)
    else:
        value = _from_product(pair[_AB], mine, terms, other, rule)
    store(pair, 0, spread(0))
    if shrinkage:
        value *= count / (count + float32(shrinkage))
    return value if count else float32(0)


@kernel
def nearest(
    left: Any, own: Any, selves: Any, right: Any, terms: Any, priority: Any, rule: int,
    shrinkage: float, floor: float, k: int, scratch: Any, sums: Any, out: Any,
) -> None:  # fmt: skip
    """For each row of `left`, its k strongest similarities above `floor`, as the sparse `out`.

    `right` holds the rows to compare with, by column. `own` and `terms` give each side's two
    offset factors and its scale. Row n is never matched with `selves[n]`. Only rows with an entry
    in common are similar at all. `sums` and the products in `scratch` start at zero, and are left
    so. Where products are enough `sums` is None, and Numba then compiles none of its branches.
    """
    offsets, columns, values = left
    products, factors, everyone, touched, found, spare = scratch
    out_offsets, out_ids, out_values = out
    keys, out_keys = found.view(np.int32), out_values.view(np.int32)
    starts, least = right[0], float32(floor)
    for n in range(len(selves)):
        work, size = 0, 0
        for entry in range(offsets[n], offsets[n + 1]):
            work += starts[columns[entry] + 1] - starts[columns[entry]]
        few = 2 * work < len(products)  # then list the rows met, and otherwise scan them all

        for entry in range(offsets[n], offsets[n + 1]):
            if few:
                size = _add_and_list(products, values[entry], right, columns[entry], touched, size)
            if sums is not None:
                _add_to_sums(sums, factors, values[entry], right, columns[entry])
            elif not few:
                _add_to_products(products, values[entry], right, columns[entry])
        if selves[n] >= 0:
            products[selves[n]] = 0
            if sums is not None:
                store(row(sums, selves[n]), 0, spread(0))

        mine = own[0, n], own[1, n], own[2, n]
        ids, count = touched if few else everyone, size if few else len(products)
        if sums is not None:
            for place in range(count):
                products[uint32(ids[place])] = 0
                found[place] = _take_sums(sums, uint32(ids[place]), mine, terms, rule, shrinkage)
        elif few:
            for place in range(count):
                found[place] = _take_product(products, uint32(touched[place]), mine, terms, rule)
        else:  # the same without look-ups, so that it vectorises
            for place in range(count):
                found[place] = _take_product(products, place, mine, terms, rule)
        for place in range(count):
            found[place] = found[place] if found[place] > least else float32(0)
        out_offsets[n + 1] = keep_strongest(
            ids, keys, count, k, priority, spare, out_ids, out_keys, out_offsets[n]
        )


@kernel
def votes(
    similar: Any, pair_offsets: Any, columns: Any, raters: Any, centres: Any, k: int,
    priority: Any, out: Any,
) -> None:  # fmt: skip
    """Σ sim·(rating − centre) / Σ|sim| over the k most similar raters of each pair's column.

    Row n of `similar` serves the pairs from `pair_offsets[n]` on. `raters` holds the ratings by
    column. A pair that no similar row has rated keeps its value in `out`.
    """
    offsets, ids, values = similar
    starts, others, ratings = raters
    size = len(centres)
    lookup, rating_of = np.zeros(size, np.float32), np.empty(size, np.float32)
    found, kept = np.empty(size, np.float32), np.empty(size, np.float32)
    kept_ids, spare = np.empty(size, np.int32), np.empty(size + 1, np.int32)
    keys, kept_keys = found.view(np.int32), kept.view(np.int32)
    for n in range(len(offsets) - 1):
        for at in range(offsets[n], offsets[n + 1]):
            lookup[uint32(ids[at])] = values[at]
        for pair in range(pair_offsets[n], pair_offsets[n + 1]):
            first, stop = starts[columns[pair]], starts[columns[pair] + 1]
            for at in range(uint64(first), uint64(stop)):
                other = uint32(others[at])
                found[at - uint64(first)], rating_of[other] = lookup[other], ratings[at]
            count = keep_strongest(
                others[first:stop], keys, stop - first, k, priority, spare, kept_ids, kept_keys, 0
            )
            total = weight = 0.0
            for at in range(count):
                total += kept[at] * (rating_of[kept_ids[at]] - centres[kept_ids[at]])
                weight += abs(kept[at])
            if count:
                out[pair] = total / weight
        for at in range(offsets[n], offsets[n + 1]):
            lookup[uint32(ids[at])] = 0
