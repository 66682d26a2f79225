"""Item-to-item strengths from who liked what, in which order, and how near the items lie."""

import numpy as np
from scipy.sparse import coo_array, csr_array

from tercet.arrays import Floats, Ints, unit_rows
from tercet.data.dataset import Dataset
from tercet.data.histories import Histories
from tercet.models.fusion.views import balanced, places_from_last
from tercet.ranking.queries import Factors, Queries
from tercet.ranking.ranker import top_k
from tercet.training.neighbours import top_neighbours
from tercet.training.products import Sparse
from tercet.training.rows import priority_by, strongest

_LONGEST_LAG = 20
_MOST_LAGGED_PAIRS = 20_000_000


def bounded_likes(data: Dataset, typical_weight: float, seed: int) -> Histories:
    """The likes with balanced weights, and a sample in place of each outsize history."""
    likes = data.likes
    sizes = likes.sizes
    most = max(200, 20 * np.median(sizes[sizes > 0]))
    kept = np.random.default_rng(seed).random(len(likes.items)) * np.repeat(sizes, sizes) < most
    weights = balanced(likes, typical_weight)
    return Histories(likes.offsets, likes.items, weights, times=likes.times).where(kept)


def _scaled(rows: Floats, matrix: Sparse, columns: Floats) -> Sparse:
    """The matrix with its rows and columns multiplied. It shares the indices."""
    values = np.repeat(rows.astype(np.float32), np.diff(matrix.indptr))
    values *= matrix.data
    values *= columns.astype(np.float32)[matrix.indices]
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def walks(likes: Sparse, neighbours: int, threads: int) -> tuple[Sparse, Sparse]:
    """Item to user to item, with busy users damped: as a chance, and then as a cosine."""
    audiences, lengths = likes.sum(axis=0).clip(1), likes.sum(axis=1).clip(1)
    by_item = _scaled(np.ones_like(audiences), likes.T.tocsr(), lengths**-0.25)
    # A cosine divides by the root of both audiences. This leaves the power 0.25 of each.
    near = top_neighbours(by_item, neighbours, "damped-cosine", threads, damping=-0.5)
    chances = _scaled(audiences**0.25 / (audiences + 3), near, audiences**0.1)
    return chances, _scaled(audiences**-0.25, near, audiences**-0.25)


def nearest_points(points: Floats, members: Ints, neighbours: int, threads: int) -> Sparse:
    """The nearest of each member among the others, for users whose tastes have several centres."""
    count, directions = len(members), unit_rows(points[members] - points[members].mean(axis=0))
    queries = Queries.of_items(np.arange(count, dtype=np.int32))
    lists = top_k(
        lambda block: Factors(directions[block.histories.items], directions),
        queries, neighbours, np.ones(count, bool), threads,
    )  # fmt: skip
    rows, places = np.nonzero(lists.scores > 0)
    pairs = members[rows], members[lists.items[rows, places]]
    return csr_array((lists.scores[rows, places] ** 4, pairs), (len(points), len(points)))


def sequels(likes: Histories, item_count: int, neighbours: int) -> Sparse:
    """How often an item comes soon after another in a history or, at half weight, soon before."""
    rows = likes.rows
    order = np.lexsort((-places_from_last(likes), rows))
    items = likes.items[order]
    counts = csr_array((item_count, item_count), dtype=np.float32)
    for lag in range(1, 1 + int(np.clip(_MOST_LAGGED_PAIRS // len(items), 1, _LONGEST_LAG))):
        same = rows[lag:] == rows[:-lag]
        pairs = items[:-lag][same], items[lag:][same]
        counts += coo_array((np.full(same.sum(), lag**-0.5, np.float32), pairs), counts.shape)
    audiences = likes.audiences(item_count)
    damped = _scaled((audiences + 3) ** -0.5, counts + counts.T / 2, audiences.clip(1) ** -0.25)
    return strongest(damped, neighbours, priority_by(audiences))
