"""What every network is: named weights, the losses of an epoch, and scores."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tercet.arrays import Bools, Floats, Ints
from tercet.data.dataset import Dataset
from tercet.memory import require_memory
from tercet.models.neural.carrying import Owners
from tercet.models.neural.examples import Likes, step_count
from tercet.models.neural.tables import Table, as_array, as_floats
from tercet.ranking.queries import Queries, Scores, dense

_COPIES_IN_TRAINING = 6  # the values, their gradient, Adam's two, their average and the best so far


class Network(ABC):
    """Without `weights` it starts at random and learns. With them it scores, or `learns` on."""

    owners: ClassVar[dict[str, Owners]]
    """The tables whose rows belong to something in the dataset."""
    largest_gradient: ClassVar[float] = math.inf
    most_epochs: ClassVar[int] = 50
    """Where the search for the best number of epochs gives up on 50,000 likes."""

    def __init__(
        self, data: Dataset, settings: Any, weights: Mapping[str, Floats] | None, learns: bool
    ) -> None:
        self._learns = learns
        self.data, self.settings, self._given = data, settings, weights
        self.generator = np.random.default_rng(settings.seed)
        self.tables: dict[str, Table] = {}
        self.build()

    @abstractmethod
    def build(self) -> None:
        """Make the tables."""

    @abstractmethod
    def losses(self) -> Iterator[Tensor]:
        """One epoch: the mean loss of each batch. The weights move between one and the next."""

    @abstractmethod
    def score(self, queries: Queries) -> Scores: ...

    @abstractmethod
    def item_vectors(self) -> Tensor: ...

    def score_pairs(self, queries: Queries, askers: Ints, items: Ints) -> Floats:
        return dense(self.score(queries))[askers, items]

    def can_score(self, queries: Queries) -> Bools:
        return queries.histories.likes.sizes > 0

    @cached_property
    def item_directions(self) -> Floats:
        return as_array(functional.normalize(self.item_vectors(), dim=1))

    @cached_property
    def likes(self) -> Likes:
        return Likes(self.data.likes, len(self.data.items))

    @property
    def steps(self) -> int:
        return step_count(len(self.data.likes.items), self.settings.batch)

    def table(self, name: str, first_values: Callable[[], Floats]) -> Table:
        values = first_values() if self._given is None else self._given[name]
        if self._learns:
            what = f"Training {len(values):,} vectors of dimension {values.shape[1]:,}"
            require_memory(_COPIES_IN_TRAINING * values.nbytes, what, "Set a lower dim.")
            values = values.copy()
        tensor = torch.as_tensor(values, dtype=torch.float32, device=self.settings.device)
        self.tables[name] = Table(tensor.contiguous().requires_grad_(self._learns))
        return self.tables[name]

    def uniform(self, count: int, width: int, spread: float) -> Floats:
        """Random numbers with the standard deviation `spread`."""
        return (self.generator.random((count, width), np.float32) - 0.5) * (spread * 12**0.5)

    def random(self, name: str, count: int, width: int, spread: float) -> Table:
        return self.table(name, lambda: self.uniform(count, width, spread))

    def linear(self, name: str, inputs: int, outputs: int) -> "Linear":
        weight = self.random(name, inputs, outputs, (2 / (inputs + outputs)) ** 0.5)
        return Linear(weight.values, self.random(f"{name} bias", 1, outputs, 0).values)

    def square_matrices(self, name: str, count: int) -> Table:
        """A table with an identity matrix in each row."""
        identity = np.eye(self.settings.dim, dtype=np.float32)
        return self.table(name, lambda: np.tile(identity.ravel(), (count, 1)))

    def dropped(self, values: Tensor, share: float) -> Tensor:
        """Dropout, while learning, drawn from the fit's own generator."""
        if not (self._learns and share):
            return values
        kept = self.generator.random(tuple(values.shape), np.float32) >= share
        return values * as_floats(kept * np.float32(1 / (1 - share)), values)


class Linear:
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self.weight, self.bias = weight, bias

    def __call__(self, vectors: Tensor) -> Tensor:
        return torch.addmm(self.bias, vectors, self.weight)
