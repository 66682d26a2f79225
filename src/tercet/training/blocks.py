"""One block of the softmax loss: questions about one relation, scored on shared candidates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tercet.arrays import Floats, Ints
from tercet.kernels.formulas import L1, L2_SQUARED
from tercet.kernels.lanes import padded
from tercet.kernels.pairs import DOT, MINUS_L1
from tercet.kernels.pooling import pool, pool_back
from tercet.kernels.softmax import BARRED, softmax_slopes
from tercet.kernels.targets import Held
from tercet.training.embedding import Embedding
from tercet.training.problem import Runs


@dataclass(frozen=True)
class Block:
    relation: int
    side: int
    """1 to ask for tails, -1 for heads."""
    askers: Ints | Runs
    """A node for each question, or a pool of them."""
    candidates: Ints
    log_chances: Floats
    """How likely each was to be drawn, which the logits must make up for."""
    answers: Runs
    """Each question's answers, as places among the candidates."""
    barred: Ints
    """Each pool member's place among the candidates, or -1. It cannot answer its own pool."""

    @cached_property
    def owners(self) -> Ints:
        """The node that each row of the block's gradient belongs to."""
        askers = self.askers.nodes if isinstance(self.askers, Runs) else self.askers
        return np.concatenate([self.candidates, askers])


def differentiate(
    embedding: Embedding, block: Block, norm: int, temperature: float,
    along_nodes: Held, along_relation: Held,
) -> float:  # fmt: skip
    """The loss, where a logit is minus the L1 or squared L2 distance over `temperature`.

    Its slopes overwrite `along_nodes`, a row for each of `block.owners`, and `along_relation`.
    """
    target, count, askers = embedding.target, len(block.candidates), block.askers
    # Whole packs for the kernels: the last candidate repeats, and its repeats are barred.
    slots = np.minimum(np.arange(padded(count), dtype=np.int32), count - 1)
    bias = np.full((1, len(slots)), BARRED, np.float32)
    bias[0, :count] = -block.log_chances

    seats: Ints = np.arange(len(askers), dtype=np.int32)
    if isinstance(askers, Runs):
        pooled = pool(embedding.nodes, askers.offsets, askers.nodes, askers.weights, target)
        table, numbers, barred_offsets = pooled[0], seats, askers.offsets
    else:
        table, numbers, barred_offsets = embedding.nodes, askers, np.zeros(len(seats) + 1, np.int64)
    queries = embedding.points(table, numbers, block.relation, block.side)
    ends = embedding.points(embedding.nodes, block.candidates[slots], block.relation)

    # -|q - e|² is 2 q·e - |e|², less a term that is the same for every candidate.
    metric = embedding.formula.metric(norm, squared=True)
    pairing, factor = (MINUS_L1, 1 / temperature) if metric == L1 else (DOT, 2 / temperature)
    slopes = target.products(pairing, queries.rows, ends.rows)
    stretches, losses = target.zeros(1, len(slots)), target.empty(len(seats))
    answers = block.answers
    target.run(
        softmax_slopes, len(seats), slopes, factor, bias, ends.squares, float(metric == L2_SQUARED),
        answers.offsets, answers.nodes, answers.weights * factor, barred_offsets, block.barred,
        stretches, losses,
    )  # fmt: skip
    along_queries, along_ends = target.products_back(pairing, queries.rows, ends.rows, 1, slopes)

    target.clear(along_nodes)
    target.clear(along_relation)
    embedding.points_back(ends, along_ends, stretches, slots, along_nodes, along_relation)
    pools = isinstance(askers, Runs)
    along_askers = target.zeros(*table.shape) if pools else along_nodes[count:]
    unstretched = target.zeros(1, len(seats))
    embedding.points_back(queries, along_queries, unstretched, seats, along_askers, along_relation)
    if isinstance(askers, Runs):
        members = along_nodes[count:], askers.offsets, askers.weights
        target.run(pool_back, len(seats), *members, *pooled, along_askers)
    return float(target.get(losses).sum()) / factor
