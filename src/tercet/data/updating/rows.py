"""New interactions, merged into the histories as if the fit had read them after its own."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from tercet.arrays import Floats
from tercet.data.columns import Roles
from tercet.data.dataset import Dataset
from tercet.data.derived import derived
from tercet.data.feedback import Events, Feedback, read_feedback, to_histories
from tercet.data.histories import Histories
from tercet.data.tables import Table
from tercet.data.updating.splicing import with_replaced_rows
from tercet.errors import TercetError

UNRATED_LIKE = np.inf
_OFF_THE_SCALE = 1.5


@dataclass(frozen=True)
class Rows:
    """Interactions that have been read, with times if and only if the dataset has them."""

    users: pa.Array
    items: pa.Array
    values: Floats
    """Ratings or counts, by the dataset's kind of feedback."""
    times: Floats | None


def check_rule(rule: Feedback, kind: str | None, like_from: float | None) -> None:
    """Refuse to read new rows by another rule than the old ones, unless all are plain likes."""
    if kind not in (None, "events", rule.kind) or like_from not in (None, rule.like_from):
        threshold = "" if rule.like_from is None else f" with likes from {rule.like_from:g}"
        raise TercetError(
            f"The model was fitted on {rule.kind}{threshold}, and an update reads its rows alike. "
            "Leave out --feedback and --like-from, or fit again."
        )


def read_rows(table: Table, roles: Roles, data: Dataset, all_likes: bool) -> Rows:
    """Read by the dataset's rule. Rows with no time are later than all of the dataset's."""
    users, items = (table.ids(roles.require(table, role)) for role in ("user_id", "item_id"))
    rule = Feedback("events") if all_likes else data.feedback
    if rule.kind == "ratings" and roles.find(table, "rating") is None:
        raise TercetError(
            f"{table.name} has no rating column, but the model was fitted on ratings. Name it with "
            "--column rating=NAME, or use --feedback events to take every row as a like."
        )
    _, _, values, times = read_feedback(table, roles, rule.kind, rule.like_from)
    if values is None:
        values = np.full(len(table), UNRATED_LIKE if data.feedback.kind == "ratings" else 1.0)
    if data.histories.times is None:
        times = None
    elif times is None:
        times = np.full(len(table), data.latest_time + 1)
    return Rows(users, items, values, times)


def check_scale(table: Table, rows: Rows, data: Dataset) -> None:
    """Refuse ratings far above the fit's, where 6 of 10 would pass for a like."""
    highest = float(np.max(rows.values, where=rows.values != UNRATED_LIKE, initial=0))
    if data.feedback.kind == "ratings" and is_off_the_scale(data, highest):
        top, like_from = top_rating(data), data.feedback.like_from or 0
        raise TercetError(
            f"{table.name} has a rating of {highest:g}, but the model's go up to {top:g}. Put the "
            f"rows on its scale or, if they are, confirm it with --like-from {like_from:g}."
        )


def is_off_the_scale(data: Dataset, rating: float) -> bool:
    return 0 < _OFF_THE_SCALE * top_rating(data) < rating


@derived()
def top_rating(data: Dataset) -> float:
    ratings = data.histories.ratings
    return 0 if ratings is None else float(np.nanmax(ratings, initial=data.feedback.like_from or 0))


def with_rows(histories: Histories, rule: Feedback, events: Events) -> Histories:
    """The histories, which must not be faded, with more events."""
    users, rows = np.unique(events.users, return_inverse=True)
    own = Events(rows.astype(np.int32), events.items, events.values, events.times)
    return with_replaced_rows(histories, users, redone(histories.take(users), rule, own))


def redone(histories: Histories, rule: Feedback, events: Events) -> Histories:
    """`with_rows` where every row has events. Only the entries that they touch are made anew."""
    touched = np.full(len(histories.items), rule.kind == "ccdf")  # one count moves all ratings
    if len(touched):
        keys, new_keys = histories.keys, events.users.astype(np.int64) << 32 | events.items
        places = np.searchsorted(keys, new_keys).clip(max=len(keys) - 1)
        touched[places[keys[places] == new_keys]] = True
    old = histories.where(touched)

    assert events.values is not None
    both = Events(
        np.append(old.rows, events.users),
        np.append(old.items, events.items),
        np.append(_values(old, rule), events.values),
        None if old.times is None or events.times is None else np.append(old.times, events.times),
    )
    later = to_histories(both, rule, len(histories))
    if later.ratings is not None:
        later.ratings[later.ratings == UNRATED_LIKE] = np.nan
    if histories.counts is not None and later.counts is None:
        later = replace(later, counts=counts_of(later, rule))
    return histories.merged(later)


def _values(histories: Histories, rule: Feedback) -> Floats:
    if rule.kind != "ratings":
        return counts_of(histories, rule)
    assert histories.ratings is not None
    # A like stays one, though its rating may have been rounded to below the threshold.
    lowest = np.where(histories.weights > 0, rule.like_from or 0, -np.inf)
    return np.where(np.isnan(histories.ratings), UNRATED_LIKE, np.fmax(histories.ratings, lowest))


def counts_of(histories: Histories, rule: Feedback) -> Floats:
    if histories.counts is not None:
        return histories.counts
    counts = np.exp2(histories.weights.astype(np.float64)) - 1
    return counts.round() if rule.kind == "events" else counts
