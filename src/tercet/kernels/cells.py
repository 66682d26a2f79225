"""Inner products with the items of some cells, of which only the best are kept.

A tile is one row that holds LANES items' vectors, column by column, so that a pack of products
needs no sum across lanes. `members` has each lane's item, or -1.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tercet.kernels.jit import device, kernel
from tercet.kernels.lanes import LANES, Pack, load, not_below, row, spread, store
from tercet.kernels.topk import is_open, offer


@device
def _hopeful(products: Pack, best_scores: Any, n: int) -> Any:
    return np.int64(not_below(products, spread(best_scores[n, 0])))


@kernel
def scan_cells(
    queries: Any, tiles: Any, members: Any, first_tiles: Any, visit_offsets: Any, visitors: Any,
    barred: Any, best_scores: Any, best_items: Any,
) -> None:  # fmt: skip
    """Offer each cell's items to the heaps of the queries that visit it, four queries at a time."""
    products = np.empty((1, 4 * LANES), np.float32)
    for cell in range(len(first_tiles) - 1):
        last = visit_offsets[cell + 1] - 1
        for visit in range(visit_offsets[cell], last + 1, 4):
            a, b = visitors[visit], visitors[min(visit + 1, last)]
            c, d = visitors[min(visit + 2, last)], visitors[min(visit + 3, last)]
            w, x, y, z = row(queries, a), row(queries, b), row(queries, c), row(queries, d)
            real = -1 if visit + 3 <= last else (1 << LANES * (last + 1 - visit)) - 1
            for tile in range(first_tiles[cell], first_tiles[cell + 1]):
                p = q = r = s = spread(0)
                for i in range(queries.shape[1]):
                    column = load(row(tiles, tile), i * LANES)
                    p += column * spread(w[i])
                    q += column * spread(x[i])
                    r += column * spread(y[i])
                    s += column * spread(z[i])
                hopeful = real & (
                    _hopeful(p, best_scores, a)
                    | _hopeful(q, best_scores, b) << LANES
                    | _hopeful(r, best_scores, c) << 2 * LANES
                    | _hopeful(s, best_scores, d) << 3 * LANES
                )
                store(row(products, 0), 0, p)
                store(row(products, 0), LANES, q)
                store(row(products, 0), 2 * LANES, r)
                store(row(products, 0), 3 * LANES, s)
                while hopeful:
                    bit = trailing_zeros(hopeful)
                    hopeful &= hopeful - 1
                    n, item = visitors[visit + bit // LANES], members[tile, bit % LANES]
                    if item >= 0 and is_open(barred, n, item):
                        offer(best_scores, best_items, n, products[0, bit], item)
