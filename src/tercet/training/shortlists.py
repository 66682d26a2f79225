"""Trying many mixes of a few scores on validation rows, with each score worked out only once."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from tercet.arrays import Floats, Ints
from tercet.ranking.queries import Queries
from tercet.ranking.ranker import block_size
from tercet.threads import parallel_map
from tercet.training.validation import Validation

_BEST_OF_EACH = 100


class Shortlists:
    """For each validation user, the best unseen items under each term, with every term's value."""

    def __init__(
        self, validation: Validation, terms: Callable[[Queries], Iterable[Floats]], threads: int
    ) -> None:
        self._validation, self._threads = validation, threads
        queries, count = validation.queries, len(validation.train.items)
        most = min(_BEST_OF_EACH, count)

        def shortlist(rows: Ints) -> tuple[Ints, Floats]:
            block = queries.take(rows)
            tables = list(terms(block))
            for table in tables:
                table[block.histories.rows, block.histories.items] = table.min()
            items = np.hstack([np.argpartition(table, -most)[:, -most:] for table in tables])
            return items, np.stack([np.take_along_axis(table, items, 1) for table in tables], 1)

        blocks = np.array_split(np.arange(len(queries)), -(-len(queries) // block_size(count)))
        items, values = zip(*parallel_map(shortlist, blocks, threads), strict=True)
        self._items, self._values = np.concatenate(items), np.concatenate(values)

    def ndcg(self, shares: Sequence[Floats]) -> float:
        """The quality of the sum of the terms, each times its share for the item."""
        mixed = sum(self._values[:, n] * share[self._items] for n, share in enumerate(shares))

        def score(block: Queries) -> Floats:
            rows = np.searchsorted(self._validation.queries.users, block.users)
            scores = np.full((len(rows), len(shares[0])), -np.inf, np.float32)
            np.put_along_axis(scores, self._items[rows], np.asarray(mixed)[rows], 1)
            return scores

        return self._validation.ndcg(score, self._threads)
