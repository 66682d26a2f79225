"""Questions that count a user's feedback before any update has."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tercet.data.dataset import Dataset
from tercet.data.feedback import Events
from tercet.data.histories import Histories
from tercet.data.updating.fading import unfaded
from tercet.data.updating.rows import redone
from tercet.models.base.asking import Question
from tercet.ranking.routing import Stated
from tercet.server.folding import rows_of
from tercet.server.store import Event


@dataclass(frozen=True)
class LiveQuestion(Question):
    recent: Histories | None = None

    def stated(self, data: Dataset) -> Stated:
        stated = super().stated(data)
        if self.recent is None:
            return stated
        history = self.recent if stated.history is None else self.recent.merged(stated.history)
        return replace(stated, history=history)


def recent_entries(data: Dataset, events: Sequence[Event]) -> Histories | None:
    """The entries of one user's history that their events make or change, as an update would."""
    rows = rows_of(data, events)
    if rows is None:
        return None
    items, times = data.items.numbers(rows.items), rows.times
    if times is not None:
        # In their order, after the fit and before a question's own history, a second later.
        places = np.argsort(np.argsort(times, kind="stable")) + 1
        times = np.minimum(times, data.latest_time + places / (len(times) + 1))
    own = data.histories.take(np.array([data.users.number(events[0].user_id)]))
    if data.feedback.kind != "ccdf":  # there, one count moves all of a user's ratings
        own = own.where(np.isin(own.items, items))
    added = Events(np.zeros(len(items), np.int32), items, rows.values, times)
    return redone(unfaded(own), data.feedback, added)
