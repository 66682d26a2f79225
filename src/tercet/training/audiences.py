"""Items as clouds of their users, and the item-to-item weights that come from comparing those."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from tercet.arrays import Floats, Ints
from tercet.data.dataset import Dataset
from tercet.progress import progress
from tercet.ranking.queries import Queries
from tercet.ranking.ranker import top_k
from tercet.topology.clouds import Clouds
from tercet.training.neighbours import top_neighbours
from tercet.training.products import Sparse

_ACTIVITY_DAMPING = 0.5  # a shared user with n likes counts n to the minus this
_ITEMS_A_STEP = 4096


def audience_clouds(data: Dataset, user_vectors: Floats, seed: int) -> Clouds:
    """For each item, the vectors of the users who like it, with users in one random order."""
    order = np.random.default_rng(seed).permutation(len(data.users))
    by_item = data.likes.take(order).matrix(len(data.items)).T.tocsr()
    return Clouds.of(user_vectors[order], by_item.indptr, by_item.indices)


def shortlist(data: Dataset, k: int, threads: int) -> Sparse:
    """Items by items: the cosine of each item's audience with the k that overlap it most."""
    likes = data.likes
    damped = likes.sizes[likes.rows] ** (-_ACTIVITY_DAMPING / 2)
    by_item = likes.matrix(len(data.items), damped.astype(np.float32)).T.tocsr()
    return top_neighbours(by_item, k, "cosine", threads)


def as_shares_of_rows(pairs: Sparse, similarities: Floats) -> Sparse:
    """A matrix with the entries of `pairs`, holding `similarities` scaled to add up to 1 a row."""
    rows = pairs.tocoo().row
    weights = similarities / np.bincount(rows, similarities)[rows]
    return csr_array((weights.astype(np.float32), pairs.indices, pairs.indptr), shape=pairs.shape)


def nearest_logarithms(
    similarities: Callable[[Ints], Floats], count: int, k: int, floor: float, threads: int
) -> tuple[Sparse, Floats]:
    """The log similarities of each item's k nearest: above the weakest of them, and that one."""
    everything, found = np.ones(count, bool), []
    with progress("Comparing barcodes, item", count) as advance:
        for first in range(0, count, _ITEMS_A_STEP):
            items = np.arange(first, min(count, first + _ITEMS_A_STEP), dtype=np.int32)
            queries = Queries.of_items(items)
            lists = top_k(
                lambda q: similarities(q.histories.items), queries, k, everything, threads
            )
            found.append(lists)
            advance(len(items))
    logarithms = np.log(np.concatenate([lists.scores for lists in found]).clip(min=floor))
    weakest = logarithms[:, -1].copy()
    columns = np.concatenate([lists.items for lists in found]).ravel()
    entries = (logarithms - weakest[:, None]).ravel(), columns, np.arange(count + 1) * k
    above = csr_array(entries, shape=(count, count))
    above.eliminate_zeros()
    return above, weakest
