"""Traits: the facts about users that enough of them share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tercet.arrays import Bools, Floats, Ints, distinct, offsets_of, run_starts
from tercet.data.values import to_quantities
from tercet.stored import stored

if TYPE_CHECKING:
    from tercet.data.dataset import Dataset

FEWEST_MEMBERS = 3  # a smaller group would show one person's history to whoever knew their postcode
MOST_MEMBERS = 50_000  # a sample of a larger group tells as much, in a bounded time


@stored("traits")
@dataclass(frozen=True, eq=False)
class Traits:
    """A trait is a position in `relations` and `nodes`. Its members are its users with likes."""

    relations: Ints
    """Numbered as in `Graph.edges`, from the user's end."""
    nodes: Ints
    offsets: Ints
    held: Ints
    """User n has the traits `held[offsets[n] : offsets[n + 1]]`."""
    member_offsets: Ints
    members: Ints
    """Likewise, up to `MOST_MEMBERS` of each trait's members."""
    sampled: Bools
    """Whether a trait has more members than that."""
    about_users: Ints
    """The relations of all facts about users, however rare their values."""
    ranges: dict[str, tuple[Floats, Ints]]
    """For each column of numbers or times, the ends of its ranges, and their traits or -1."""

    def of_user(self, user: int) -> list[int]:
        if user < 0 or not len(self.held):
            return []
        return self.held[self.offsets[user] : self.offsets[user + 1]].tolist()

    def have_any(self, users: Ints) -> Bools:
        if not len(self.held):
            return np.zeros(len(users), bool)
        return (users >= 0) & (self.offsets[users + 1] > self.offsets[users])

    def members_of(self, trait: int) -> Ints:
        return self.members[self.member_offsets[trait] : self.member_offsets[trait + 1]]


def find_traits(data: "Dataset") -> Traits:
    graph = data.graph
    offsets, relations, nodes = graph.edges
    offsets = (
        offsets[graph.first_user :] if graph.highest_node >= graph.first_user else offsets[-1:]
    )
    relations, nodes = relations[offsets[0] :], nodes[offsets[0] :]
    users = np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))
    keys, facts = np.unique(relations.astype(np.int64) << 32 | nodes, return_inverse=True)
    is_member = (data.likes.sizes > 0)[users]
    sizes = np.bincount(facts[is_member], minlength=len(keys))
    usable = (sizes >= FEWEST_MEMBERS) & data.is_public(keys & 0xFFFFFFFF)
    keys, sizes, kept = keys[usable], sizes[usable], usable[facts]
    held = (np.cumsum(usable, dtype=np.int32) - 1)[facts[kept]]
    users, is_member = users[kept], is_member[kept]
    return Traits(
        keys >> 32, keys & 0xFFFFFFFF, offsets_of(kept)[offsets - offsets[0]], held,
        offsets_of(np.minimum(sizes, MOST_MEMBERS)),
        _sample(users[is_member], held[is_member], sizes), sizes > MOST_MEMBERS,
        distinct(relations % max(1, len(graph.relations))),
        _ranges(data, users, held, keys[held] >> 32),
    )  # fmt: skip


def _sample(users: Ints, traits: Ints, sizes: Ints) -> Ints:
    """The users by trait, evenly thinned where a trait has too many."""
    by_trait = users[np.argsort(traits, kind="stable")]
    taken = np.minimum(sizes, MOST_MEMBERS)
    trait = np.repeat(np.arange(len(sizes)), taken)
    places = np.arange(len(trait)) - offsets_of(taken)[trait]
    return by_trait[offsets_of(sizes)[trait] + places * sizes[trait] // taken[trait]]


def _ranges(
    data: "Dataset", users: Ints, traits: Ints, relations: Ints
) -> dict[str, tuple[Floats, Ints]]:
    table = data.user_attributes
    ranges: dict[str, tuple[Floats, Ints]] = {}
    for name in table.named("number") + table.named("time"):
        values, own = to_quantities(table.columns[name]), np.full(len(data.users), -1, np.int32)
        fits = relations == data.graph.relations.number(name)
        own[users[fits]] = traits[fits]
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        starts = run_starts(own[order])
        ends = order[distinct(np.append(starts, starts - 1) % max(1, len(order)))]
        ranges[name] = values[ends], own[ends]
    return ranges
