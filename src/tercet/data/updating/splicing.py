"""Adding, replacing and removing a few rows of many, at the cost of one plain copy."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from tercet.arrays import Ints, offsets_of
from tercet.data.histories import Histories


def with_more_rows(offsets: Ints, count: int) -> Ints:
    """The offsets of `count` rows, of which the added ones are empty."""
    return np.pad(offsets, (0, count + 1 - len(offsets)), "edge")


def with_row_count(histories: Histories, count: int) -> Histories:
    """The histories with empty rows added at the end."""
    if count == len(histories):
        return histories
    return replace(histories, offsets=with_more_rows(histories.offsets, count))


def with_replaced_rows(histories: Histories, users: Ints, later: Histories) -> Histories:
    """The histories with the rows of some users, who ascend, replaced."""
    sizes = histories.sizes
    sizes[users] = later.sizes
    starts, stops = (histories.offsets[rows].tolist() for rows in (users, users + 1))
    between = list(map(slice, [0, *stops], [*starts, None]))
    replaced = list(map(slice, later.offsets.tolist(), [*later.offsets[1:].tolist(), None]))

    def column(name: str) -> Any:
        old, new = getattr(histories, name), getattr(later, name)
        if old is None:
            return None
        pairs = zip(between, replaced, strict=True)
        return np.concatenate([part for kept, own in pairs for part in (old[kept], new[own])])

    return Histories(offsets_of(sizes), *(column(field.name) for field in fields(Histories)[1:]))


def without_rows(histories: Histories, users: Ints) -> Histories:
    emptied = with_replaced_rows(histories, users, histories.take(np.full(len(users), -1)))
    return replace(emptied, offsets=np.delete(emptied.offsets, users))
