"""The schedule for losses of single triples: partitions meet in pairs, in a tournament.

A task trains the triples between its two partitions, and a share of those within each, with
negatives from those two. No two tasks of a round have a node in common. A partition is a few
groups of nodes, dealt anew for each tournament: otherwise most wrong answers to a question would
never be in the same task as the right one.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations_with_replacement, pairwise, product

import numpy as np

from tercet.arrays import offsets_of
from tercet.cluster.training.buckets import Buckets
from tercet.cluster.training.rounds import Outcome, Round, Rounds
from tercet.cluster.training.site import Site
from tercet.cluster.training.table import Rows
from tercet.kernels.formulas import Formula
from tercet.progress import progress
from tercet.training.margin import tournament
from tercet.training.problem import Piece, Problem
from tercet.training.settings import TrainingSettings

_MOST_PASSES = 10  # a pass of the margin loss takes less time than loading its partitions
_SHARE_OF_REST = 0.1

Pair = tuple[list[int], list[int]]
"""The groups of two partitions."""


@dataclass(frozen=True)
class _Turn:
    buckets: Buckets
    inverse: bool
    number: int
    pairs: list[Pair]
    passes: range

    @property
    def count(self) -> int:
        """Of the turns in a tournament."""
        return 2 * len(self.pairs) - 1


def _meet(turn: _Turn, current: Round, task: int) -> Outcome:
    table, pair = current.table, turn.pairs[task]
    groups = pair[0] + pair[1]
    firsts = offsets_of(np.array([*map(table.grouping.size, groups)]))
    seats = dict(zip(groups, (slice(*ends) for ends in pairwise(firsts)), strict=True))
    nodes = Rows.empty(firsts[-1], table.width)
    for group, own in seats.items():
        nodes.put(own, Rows.load(table.stem(group)))
    problem, losses = _problem(turn, pair, seats, current.piece), []
    if len(problem.facts):
        # Counted in turns, the rate falls as it does on one machine.
        epochs = current.settings.epochs and current.settings.epochs * turn.count
        current = replace(current, settings=current.settings.model_copy(update={"epochs": epochs}))
        losses = current.train(task, nodes, problem, turn.passes)
    for group, own in seats.items():
        nodes.take(own).save(table.successor().stem(group))
    return Outcome(losses, len(problem.facts))


def _problem(turn: _Turn, pair: Pair, seats: dict[int, slice], piece: Piece) -> Problem:
    """The pair's triples, with each node numbered by its seat."""
    buckets, grouping = turn.buckets, turn.buckets.grouping
    between = [buckets.read(*groups) for groups in product(*pair)]
    within = [buckets.read(*two) for own in pair for two in combinations_with_replacement(own, 2)]
    rows = np.concatenate(between + within)
    triples, weights = rows["triple"].copy(), rows["weight"]
    ends, firsts = triples[:, ::2], np.zeros(grouping.count, np.int32)
    firsts[list(seats)] = [own.start for own in seats.values()]
    # A triple within one partition has one turn, which is also that of the opposite triple.
    due = grouping.rows(ends).sum(axis=1) % turn.count == turn.number
    due[: sum(map(len, between))] = True
    ends[:] = firsts[grouping.of(ends)] + grouping.rows(ends)

    known = Problem(int(seats[pair[1][-1]].stop), buckets.relation_count, triples)
    if turn.inverse:
        known, due, weights = known.with_inverses(), np.tile(due, 2), np.tile(weights, 2)
    piece = replace(piece, weights=weights[due], known=known.facts, begins_epoch=turn.number == 0)
    return replace(known, facts=known.facts[due], piece=piece)


class PairRounds(Rounds):
    def __init__(
        self, site: Site, formula: Formula, settings: TrainingSettings, buckets: Buckets,
        transe: Rounds | None = None, inverse: bool = False, recommending: bool = False,
    ):  # fmt: skip
        self.buckets, self.inverse = buckets, inverse
        counts, (tph, hpt) = buckets.census(site)
        fans = (np.append(tph, hpt), np.append(hpt, tph)) if inverse else (tph, hpt)
        piece = Piece(fans, 1.0, node_share=2 / buckets.partitions)
        super().__init__(site, formula, settings, buckets.grouping, piece, transe, buckets.digest)
        if not recommending:
            self.tell(usual_weight=np.average(self.embedding.weights[: len(counts)], None, counts))

    def __str__(self) -> str:
        return f"in {self.buckets.partitions:,} partitions that meet in pairs"

    def sweep(self, epoch: int) -> list[Outcome]:
        count, passes = self.buckets.partitions, self._passes(epoch)
        generator = np.random.default_rng([self.settings.seed, epoch])
        partitions = generator.permutation(self.table.grouping.count).reshape(count, -1).tolist()
        outcomes = []
        with progress("Round", count - 1) as advance:
            for number, meetings in enumerate(tournament(count)):
                pairs = [(partitions[first], partitions[second]) for first, second in meetings]
                done = epoch * (count - 1) + number * passes
                turn = _Turn(self.buckets, self.inverse, number, pairs, range(done, done + passes))
                outcomes += self.play(partial(_meet, turn), range(len(pairs)))
                advance(1)
        return outcomes

    def _passes(self, epoch: int) -> int:
        epochs = self.settings.epochs
        if self.settings.loss != "margin":
            return 1
        if epochs is None:
            return _MOST_PASSES
        # Ever fewer towards the end, or the last buckets would count for more than the others.
        return min(_MOST_PASSES, math.ceil((epochs - epoch) * _SHARE_OF_REST))
