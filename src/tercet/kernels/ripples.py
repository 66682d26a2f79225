"""RippleNet's responses, a pack of items at a time, so that what users share stays in cache."""

from typing import Any

import numpy as np
from numba import float32, uint64

from tercet.kernels.jit import device, kernel
from tercet.kernels.lanes import LANES, exp, highest, larger, load, row, spread, store

ROWS_AT_ONCE = 6  # as many sums as the registers hold

# A shared exponential cannot be shifted by each user's largest, so its range is checked instead.
_SHIFT, _LARGEST_POWER, _LEAST_SUM = 20.0, 75.0, 1e-11


@device
def _multiply(vectors: Any, items: Any, out: Any) -> None:
    """out = vectors @ items, where `items` is one pack wide."""
    for n in range(0, len(vectors), ROWS_AT_ONCE):
        a = b = c = d = e = f = spread(0)
        for column in range(vectors.shape[1]):
            pack = load(row(items, column), 0)
            a += spread(row(vectors, n)[column]) * pack
            b += spread(row(vectors, n + 1)[column]) * pack
            c += spread(row(vectors, n + 2)[column]) * pack
            d += spread(row(vectors, n + 3)[column]) * pack
            e += spread(row(vectors, n + 4)[column]) * pack
            f += spread(row(vectors, n + 5)[column]) * pack
        store(row(out, n), 0, a)
        store(row(out, n + 1), 0, b)
        store(row(out, n + 2), 0, c)
        store(row(out, n + 3), 0, d)
        store(row(out, n + 4), 0, e)
        store(row(out, n + 5), 0, f)


@kernel
def responses(
    vectors: Any, key_count: int, keys: Any, tails: Any, packs: Any, products: Any, scores: Any
) -> Any:
    """Write v·(last row of `vectors`) + Σ over hops of softmax(v·key)·(v·tail) for each item v.

    `keys` and `tails` are rows of `vectors`, by user, hop and memory, and the keys come first.
    `packs` is the items by pack, dimension and lane, and `products` is scratch. The result marks
    the packs in which an exponential left the range of a float, whose scores are of no use.
    """
    lost = np.empty(len(packs), np.bool_)
    for number in range(len(packs)):
        _multiply(vectors, packs[number], products)
        top, least = spread(0), spread(-np.inf)
        for key in range(key_count):
            power = load(row(products, key), 0) + spread(_SHIFT)
            top = larger(top, power)
            store(row(products, key), 0, exp(power))
        for user in range(keys.shape[0]):
            score = load(row(products, len(vectors) - 1), 0)
            for hop in range(keys.shape[1]):
                above = below = spread(0)
                for memory in range(keys.shape[2]):
                    strength = load(row(products, uint64(keys[user, hop, memory])), 0)
                    above += strength * load(row(products, uint64(tails[user, hop, memory])), 0)
                    below += strength
                score += above / below
                least = larger(least, spread(0) - below)
            store(row(scores, user), number * LANES, score)
        lost[number] = highest(top) > _LARGEST_POWER or -highest(least) < float32(_LEAST_SUM)
    return lost
