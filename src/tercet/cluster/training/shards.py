"""The schedule for a recommender's softmax, in which a user needs all of their likes at once.

Those lie in every group, so pairs will not do. Nodes are dealt into shards instead. A task
takes a shard's likes and facts, and fetches only the rows that they name. Shards share popular
rows, so a round ends with a task for each group, which merges what became of them.
"""

import hashlib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from tercet.arrays import Ints, offsets_of
from tercet.cluster.training.excerpts import Excerpt, nodes_of, write_excerpt
from tercet.cluster.training.merging import merge_into
from tercet.cluster.training.rounds import Outcome, Round, Rounds
from tercet.cluster.training.site import Site, save
from tercet.cluster.training.table import Grouping, Rows
from tercet.kernels.formulas import Formula
from tercet.kernels.projection import constraining
from tercet.kernels.targets import CPU
from tercet.progress import progress
from tercet.training.problem import Piece, Problem
from tercet.training.sampling import fans
from tercet.training.settings import TrainingSettings

# Lists get worse when more shards run at once, the more so the fewer rounds an epoch has.
FEWEST_ROUNDS, SAFE_AT_ONCE = 4, 4
_ROUNDS_BEYOND = 16


@dataclass(frozen=True)
class Shards:
    folder: Path
    count: int
    digest: str = ""

    @classmethod
    def of(cls, problem: Problem, count: int, site: Site) -> "Shards":
        """A shard has some nodes, their likes, the facts that they head and all on its users."""
        assert problem.data is not None
        shards, data, facts = cls(site.new_folder(), count), problem.data, problem.facts
        first_user, item_count = data.graph.first_user, len(data.items)
        homes = Grouping(data.graph.node_count, count)
        heads, tails = homes.of(facts[:, 0]), homes.of(facts[:, 2])
        twice = np.flatnonzero((facts[:, 2] >= first_user) & (heads != tails))
        owners = np.append(heads, tails[twice])
        listed = np.append(np.arange(len(facts)), twice)[np.argsort(owners, kind="stable")]
        bounds = offsets_of(np.bincount(owners, minlength=count))

        def cut(shard: int) -> tuple[Ints, Ints, Ints]:
            own = homes.nodes(shard, np.arange(homes.size(shard)))
            users = own[own >= first_user] - first_user
            own_facts = facts[listed[bounds[shard] : bounds[shard + 1]]]
            return users, own_facts, nodes_of(data, users, own_facts, own[own < item_count])

        presence = np.zeros(data.graph.node_count, np.float32)
        with progress("Dealing shards, step", 2 * count) as advance:
            for shard in range(count):
                presence[cut(shard)[2]] += 1
                advance(1)
            for shard in range(count):
                users, own_facts, nodes = cut(shard)
                chances = presence[nodes[nodes < item_count]] / count
                write_excerpt(shards.path(shard), data, users, own_facts, nodes, chances=chances)
                advance(1)
        digest, likes = hashlib.sha256(str(count).encode()), data.likes
        for array in facts, likes.offsets, likes.items, likes.weights:
            digest.update(np.ascontiguousarray(array).data)
        return replace(shards, digest=digest.hexdigest())

    def path(self, shard: int) -> Path:
        return self.folder / f"{shard}.npz"


def at_once(shard_count: int, site: Site) -> int:
    most = max(min(shard_count // FEWEST_ROUNDS, SAFE_AT_ONCE), shard_count // _ROUNDS_BEYOND)
    return max(1, min(most, site.slots))


def _visit(shards: Shards, epoch: int, current: Round, shard: int) -> Outcome:
    excerpt, table = Excerpt.read(shards.path(shard)), current.table
    nodes, size = excerpt.rows(table), len(excerpt.data.likes.items)
    problem = replace(
        Problem.recommending(excerpt.data, True),
        node_count=len(nodes.vectors),
        piece=replace(current.piece, item_chances=excerpt.extras["chances"]),
    )
    losses = current.train(shard, nodes, problem, range(epoch, epoch + 1)) if size else []
    nodes.save(table.stem(f"shard-{shard}"))
    save(table.stem(f"shard-{shard}.npy"), excerpt.nodes[: len(nodes.vectors)])
    return Outcome(losses, size)


def _merge(shards: list[int], current: Round, group: int) -> None:
    table, grouping, formula = current.table, current.table.grouping, current.formula

    def result(shard: int) -> tuple[Ints, Rows]:
        nodes = np.load(table.stem(f"shard-{shard}.npy"))
        own = np.flatnonzero(grouping.of(nodes) == group)
        return grouping.rows(nodes[own]), Rows.load(table.stem(f"shard-{shard}"), own)

    rows = Rows.load(table.stem(group)).copy()
    name = f"{group}-momentum.npy"
    momentum = np.load(table.stem(name)) if table.version else np.zeros_like(rows.vectors)
    merge_into(rows, map(result, shards), momentum)
    save(table.successor().stem(name), momentum)
    numbers, width = np.arange(len(rows.vectors), dtype=np.int32), table.width // formula.node_rows
    CPU.run(constraining(formula.constrain_node), len(numbers), rows.vectors, numbers, width)
    rows.save(table.successor().stem(group))


class ShardRounds(Rounds):
    def __init__(
        self, site: Site, formula: Formula, settings: TrainingSettings, problem: Problem,
        shards: Shards, grouping: Grouping, transe: Rounds | None = None,
    ):  # fmt: skip
        self.shards = shards
        triples = problem.triples(1)[0] if formula.weighted else problem.facts[:0]
        piece = Piece(fans(triples, problem.relation_count), 1.0)
        super().__init__(site, formula, settings, grouping, piece, transe, shards.digest)

    def __str__(self) -> str:
        return f"in {self.shards.count:,} shards of users"

    def sweep(self, epoch: int) -> list[Outcome]:
        order = np.random.default_rng([self.settings.seed, epoch]).permutation(self.shards.count)
        count, outcomes = -(-len(order) // at_once(len(order), self.site)), []
        with progress("Round", count) as advance:
            for shards in (own.tolist() for own in np.array_split(order, count)):
                visit, merge = partial(_visit, self.shards, epoch), partial(_merge, shards)
                outcomes += self.play(visit, shards, merge)
                advance(1)
        return outcomes
