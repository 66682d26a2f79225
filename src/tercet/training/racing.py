"""Margin-loss epochs on a GPU, whose warps update the vectors without locks."""

import numpy as np

from tercet.arrays import Floats, Ints
from tercet.errors import TercetError
from tercet.kernels.cuda.margin import margin_share
from tercet.kernels.cuda.target import GPU, MOST_SCRATCH
from tercet.kernels.margin import SPARE_ROWS
from tercet.training.embedding import Embedding
from tercet.training.margin import MarginEpochs
from tercet.training.problem import Problem
from tercet.training.settings import TrainingSettings

_MOST_WARPS = 1 << 14  # about twice what an H100 runs at once
_NODES_A_WARP = 8  # with more warps for a small graph, too many updates would overwrite others


class RacingEpochs(MarginEpochs):
    def __init__(self, embedding: Embedding, problem: Problem, settings: TrainingSettings):
        if SPARE_ROWS * embedding.width > MOST_SCRATCH:
            most = MOST_SCRATCH // SPARE_ROWS
            raise TercetError(f"On a GPU the margin loss takes a dim of at most {most}.")
        super().__init__(embedding, problem, settings)
        count, sampler = problem.node_count, self.sampler
        self.warps = max(1, min(_MOST_WARPS, count // _NODES_A_WARP))
        self.held = tuple(map(GPU.put, (self.triples, self.weights)))
        choices = np.arange(count, dtype=np.uint32)
        self.drawing = tuple(map(GPU.put, (sampler.head_shares, choices, sampler.known)))
        self.everything, self.results = GPU.put(np.ones(count, bool)), GPU.empty(self.warps, 2)

    def arranged(self, triples: Ints, weights: Floats) -> tuple[Ints, Floats]:
        order = np.random.default_rng(self.settings.seed).permutation(len(triples))
        return triples[order], weights[order]

    def train(self, epoch: int, generator: np.random.Generator) -> tuple[float, int]:
        embedding, settings = self.embedding, self.settings
        self.sampler.refresh(embedding, epoch)
        GPU.race(
            margin_share(embedding.formula), self.warps, SPARE_ROWS * embedding.width,
            embedding.nodes, embedding.relations, *self.held, self.negatives, *self.drawing,
            self.sampler.similar(epoch, self.everything), int(generator.integers(2**62)),
            self.metric, settings.margin, settings.lr, self.results,
        )  # fmt: skip
        loss, active = GPU.get(self.results).sum(axis=0, dtype=float)
        return float(loss), int(active)
