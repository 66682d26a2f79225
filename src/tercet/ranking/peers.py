"""Someone with attributes and no likes gets what the users who share those attributes like."""

from typing import NamedTuple

import numpy as np

from tercet.arrays import Floats, Ints
from tercet.data.dataset import Dataset
from tercet.data.derived import derived
from tercet.data.ids import as_text
from tercet.data.names import nodes_named, relations_named
from tercet.data.values import to_quantities
from tercet.errors import TercetError, unknown_name
from tercet.ranking.filters import Where, stated_values

_FEWEST_LIKES = 2  # a single like would tell of one person's history
_PRIOR_USERS = 20  # a group counts as if so many average users had joined it


class Group(NamedTuple):
    """What the users with one trait like."""

    size: int
    items: Ints
    likers: Ints
    shares: Floats
    prior: float
    """The weight of what everyone likes."""


def read_traits(data: Dataset, attributes: Where | None) -> tuple[int, ...]:
    """The traits among given attributes. A value that too few users have says nothing."""
    pairs = [] if attributes is None else stated_values(attributes, "attribute", "city=Leeds")
    return tuple(trait for name, value in pairs for trait in _traits_named(data, name, value))


@derived(1024)
def _traits_named(data: Dataset, name: str, value: str) -> list[int]:
    known, graph = data.traits, data.graph
    table, relations = data.user_attributes, relations_named(data, name)
    if name not in table.columns and not np.isin(relations, known.about_users).any():
        names = [*table.columns, *graph.relations.ids.take(known.about_users).to_pylist()]
        raise unknown_name("user attribute", name, dict.fromkeys(names))
    name = graph.relations[int(relations[0])] if len(relations) else name
    if name not in known.ranges:
        fits = np.isin(known.relations % max(1, len(graph.relations)), relations)
        nodes = nodes_named(data, as_text([value, f"{name} {value}"]))
        return np.flatnonzero(fits & np.isin(known.nodes, nodes)).tolist()

    # Numbers are facts by their range, which is that of the user with the nearest number.
    ends, traits = known.ranges[name]
    distances = np.abs(ends - to_quantities(as_text([value]), table.columns[name])[0])
    if np.isnan(distances).all():
        raise TercetError(f"{name!r} holds {table.kinds[name]}s, and {value!r} is not one.")
    nearest = int(traits[np.nanargmin(distances)])
    return [nearest] if nearest >= 0 else []


@derived(1024)
def group(data: Dataset, trait: int) -> Group:
    likes = data.histories.take(data.traits.members_of(trait)).likes
    size, likers = len(likes), np.bincount(likes.items)
    items = np.flatnonzero(likers >= _FEWEST_LIKES)
    shares = likes.audiences(len(data.items))[items] / np.float32(size + _PRIOR_USERS)
    return Group(size, items, likers[items], shares, _PRIOR_USERS / (size + _PRIOR_USERS))


@derived()
def overall_shares(data: Dataset) -> Floats:
    return data.popularity / np.float32(data.active_users)


def traits_for(data: Dataset, user: int, stated: tuple[int, ...]) -> list[int]:
    """A user's traits, where stated ones replace stored ones of the same relation."""
    known = data.traits
    replaced = set(known.relations[list(stated)].tolist())
    return [*stated, *(t for t in known.of_user(user) if known.relations[t] not in replaced)]


def peer_scores(data: Dataset, users: Ints, stated: tuple[int, ...]) -> Floats:
    """The share of peers who like each item, averaged over each user's traits."""
    scores = np.zeros((len(users), len(data.items)), np.float32)
    for user, row in zip(users.tolist(), scores, strict=True):
        groups = [group(data, trait) for trait in traits_for(data, user, stated)]
        row += overall_shares(data) * sum(peers.prior for peers in groups)
        for peers in groups:
            row[peers.items] += peers.shares
        row /= len(groups)
    return scores
