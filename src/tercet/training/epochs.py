"""What the trainer needs of a loss."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from tercet.kernels.targets import CPU
from tercet.training.adagrad import Adagrad, Moves
from tercet.training.embedding import Embedding
from tercet.training.problem import Problem
from tercet.training.settings import TrainingSettings

_FEWEST_NEGATIVES, _MOST_NEGATIVES = 256, 4096
_USERS_TIMES_NEGATIVES = 50_000_000
_NEGATIVES_AN_ITEM = 1280  # over all users


def scaled_negatives(problem: Problem) -> int:
    """Fewer for more users: an epoch then has blocks enough for every item to be drawn often."""
    if problem.data is None:
        return _MOST_NEGATIVES
    users = max(1, int(np.count_nonzero(problem.data.likes.sizes)))
    wanted = max(_USERS_TIMES_NEGATIVES, _NEGATIVES_AN_ITEM * len(problem.data.items))
    return int(np.clip(wanted // users, _FEWEST_NEGATIVES, _MOST_NEGATIVES))


class Epochs(ABC):
    """An epoch depends only on its number, the settings, the embedding and `state`."""

    def __init__(self, embedding: Embedding, problem: Problem, settings: TrainingSettings):
        self.embedding, self.problem, self.settings = embedding, problem, settings
        self.negatives = settings.negatives or scaled_negatives(problem)

    @abstractmethod
    def run(self, epoch: int) -> float:
        """Train for one epoch, and return the mean loss."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """The arrays that carry over between epochs. Writing into them restores a checkpoint."""


class AdagradEpochs(Epochs):
    def __init__(self, embedding: Embedding, problem: Problem, settings: TrainingSettings):
        super().__init__(embedding, problem, settings)
        self.nodes = Adagrad(embedding.nodes, embedding.target, problem.fixed_nodes)
        self.relations = Adagrad(embedding.relations, embedding.target, problem.fixed_relations)
        self.threads = settings.threads if embedding.target is CPU else 1
        weights = embedding.weights
        # Only the ratios of TransM's weights count here: the temperature sets their scale.
        if problem.piece:
            usual = problem.piece.usual_weight
        else:
            usual = weights[problem.facts[:, 1]].mean() if problem.data is None else weights[-1]
        self.sharpness = weights / np.float32(usual * settings.temperature)
        if settings.norm == 1 and not embedding.formula.inner:
            # L1 distances between unit vectors grow with the dimension, and L2 ones do not.
            self.sharpness /= np.float32(settings.dim**0.5 / 2)

    @property
    def constrain_node(self) -> Callable[..., None]:
        return self.embedding.formula.constrain_node

    def step(self, nodes: Moves, relations: Moves, rate: float) -> None:
        embedding, threads = self.embedding, self.threads
        constrain, dim = self.constrain_node, embedding.width
        self.nodes.step(nodes, rate * self.settings.node_pace, constrain, dim, threads)
        if embedding.has_free_relations:
            dim = 0  # the nodes' kernel then constrains nothing, and no other has to be compiled
        else:
            constrain = embedding.formula.constrain_relation
        self.relations.step(relations, rate, constrain, dim, threads)

    def state(self) -> dict[str, Any]:
        return {"node_squares": self.nodes.squares, "relation_squares": self.relations.squares}
