"""Loops for when few items are scored: finding the hopeful ones, and reading only those.

`rows` and `matrix` are sparse, as (offsets, indices, values). Row n of `items` is query n's
shortlist, where -1 is no item. `barred` is as for `topk.is_open`.
"""

from typing import Any

import numpy as np
from numba import float32, uint32, uint64

from tercet.kernels.jit import device, kernel
from tercet.kernels.lanes import LANES, prefetch, row
from tercet.kernels.products import add_dense_product, fetch_row
from tercet.kernels.selection import keep_strongest
from tercet.kernels.topk import offer

_AHEAD = 6  # items whose rows are on their way from memory


@device
def _add_rows(rows: Any, n: int, matrix: Any, longest: int, sums: Any) -> None:
    offsets, members, weights = rows
    starts, columns, values = matrix
    for entry in range(offsets[n], offsets[n + 1]):
        fetch_row(matrix, members[min(entry + _AHEAD, offsets[-1] - 1)])
        start, stop, weight = starts[members[entry]], starts[members[entry] + 1], weights[entry]
        if stop - start <= longest:
            for cell in range(uint64(start), uint64(stop)):
                sums[uint32(columns[cell])] += weight * values[cell]


@device
def _nominate(n: int, ids: Any, scores: Any, count: Any, work: Any, out: Any) -> None:
    """Write to `out[n]` the ids with the highest of `count` scores, given as their bits."""
    priority, spare, kept = work
    keep_strongest(ids, scores, count, out.shape[1], priority, spare, out[n], kept, 0)


@kernel
def best_of_sparse(rows: Any, matrix: Any, longest: int, barred: Any, work: Any, out: Any) -> None:
    """The best items of each row of `rows @ matrix`, leaving out matrix rows over `longest`."""
    offsets, members, _ = rows
    starts, columns, _ = matrix
    allowed, seen_offsets, seen = barred
    sums = np.zeros(len(allowed), np.float32)
    ids, scores = np.empty(len(allowed) + 1, np.int32), np.empty(len(allowed) + 1, np.float32)
    for n in range(len(out)):
        _add_rows(rows, n, matrix, longest, sums)
        for entry in range(seen_offsets[n], seen_offsets[n + 1]):
            sums[seen[entry]] = 0
        count = uint64(0)
        for entry in range(offsets[n], offsets[n + 1]):
            start, stop = starts[members[entry]], starts[members[entry] + 1]
            if stop - start <= longest:
                for cell in range(uint64(start), uint64(stop)):
                    item = uint32(columns[cell])
                    score, sums[item] = sums[item], 0
                    ids[count], scores[count] = item, score
                    count += uint64((score > 0) & allowed[item])
        _nominate(n, ids, scores.view(np.int32), np.int64(count), work, out)


@kernel
def best_of_dense(
    rows: Any, table: Any, members: Any, places: Any, barred: Any, work: Any, out: Any
) -> None:
    """The best items of each row of `rows @ table`, whose columns are the items `members`."""
    offsets, inside, weights = rows
    allowed, seen_offsets, seen = barred
    sums, open_members = np.empty((1, len(members)), np.float32), allowed[members]
    for n in range(len(out)):
        if offsets[n] < offsets[n + 1]:
            sums[:] = 0
            add_dense_product(offsets[n:], inside, weights, table, sums)
            for place in range(len(members)):
                sums[0, place] = max(sums[0, place], float32(0)) * float32(open_members[place])
            for entry in range(seen_offsets[n], seen_offsets[n + 1]):
                if places[seen[entry]] >= 0:
                    sums[0, places[seen[entry]]] = 0
            _nominate(n, members, sums[0].view(np.int32), len(members), work, out)


@kernel
def best_of_listed(heaps: Any, items: Any, scores: Any, best_scores: Any, best_items: Any) -> None:
    """Offer each row of `items` to the heap that is numbered beside it."""
    for n in range(len(items)):
        for place in range(items.shape[1]):
            if items[n, place] >= 0:
                offer(best_scores, best_items, heaps[n], scores[n, place], items[n, place])


@kernel
def sparse_at(rows: Any, matrix: Any, width: int, items: Any, out: Any) -> None:
    """The cells of `rows @ matrix` at `items`."""
    sums = np.zeros(width + 1, np.float32)  # the last is item -1
    for n in range(len(items)):
        for item in items[n]:  # other cells keep what earlier queries left, and are never read
            sums[item] = 0
        _add_rows(rows, n, matrix, width, sums)
        for place in range(items.shape[1]):
            out[n, place] = sums[items[n, place]]


@kernel
def dense_at(rows: Any, table: Any, columns: Any, out: Any) -> None:
    """Add to `out` the cells of `rows @ table` at `columns`, where -1 is none."""
    offsets, members, weights = rows
    places = np.empty(columns.shape[1] + 1, np.uint32)
    for n in range(len(columns)):
        count = 0
        for place in range(columns.shape[1]):
            places[count] = place
            count += columns[n, place] >= 0
        for entry in range(offsets[n], offsets[n + 1]):
            member, weight = uint32(members[entry]), weights[entry]
            for at in range(count):
                out[n, places[at]] += weight * table[member, uint32(columns[n, places[at]])]


@kernel
def overlaps_at(rows: Any, matrix: Any, width: int, items: Any, out: Any) -> None:
    """The cells of `rows @ matrix.T` at `items`."""
    offsets, members, weights = rows
    starts, columns, values = matrix
    own, last = np.zeros(width, np.float32), items.shape[1] - 1
    for n in range(len(items)):
        for entry in range(offsets[n], offsets[n + 1]):
            own[members[entry]] = weights[entry]
        for place in range(items.shape[1]):
            fetch_row(matrix, max(0, items[n, min(place + _AHEAD, last)]))
            item = items[n, place]
            if item >= 0:
                overlap = float32(0)
                for cell in range(uint64(starts[item]), uint64(starts[item + 1])):
                    overlap += values[cell] * own[uint32(columns[cell])]
                out[n, place] = overlap
        for entry in range(offsets[n], offsets[n + 1]):
            own[members[entry]] = 0


@kernel
def products_at(vectors: Any, table: Any, items: Any, out: Any) -> None:
    """The cells of `vectors @ table.T` at `items`."""
    dim, last = table.shape[1], items.shape[1] - 1
    for n in range(len(items)):
        for place in range(items.shape[1]):
            later = items[n, min(place + _AHEAD, last)]
            for i in range(0, dim + LANES - 1, LANES):
                prefetch(row(table, max(np.int64(later), 0)), i)
            item = items[n, place]
            if item >= 0:
                product = float32(0)
                for i in range(dim):
                    product += vectors[n, i] * table[uint32(item), i]
                out[n, place] = product
