"""A network as a recommender. PyTorch is imported when a model is made, and no sooner."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar

from tercet.arrays import Bools, Floats, Ints
from tercet.data.change import Change
from tercet.data.dataset import Dataset
from tercet.errors import TercetError
from tercet.extras import require
from tercet.models.base.model import Model
from tercet.models.neural.carrying import carried_weights
from tercet.models.neural.settings import NeuralSettings
from tercet.ranking.queries import Factors, Queries, Scores
from tercet.training.validation import Validation, hold_out

if TYPE_CHECKING:
    from tercet.models.neural.network import Network
    from tercet.models.neural.training import Training

_EPOCHS_WITHOUT_VALIDATION = 40
_VALIDATION_USERS = 1000
_MOST_LIKES_IN_A_SEARCH = 1_000_000
_CATCHING_UP = 1.5  # with a fifth of the likes held out, 30% more epochs follow on all of them
_EPOCHS_A_REFINEMENT = 10  # a fit of this many epochs earns its new nodes one


class Neural(Model):
    network_class: ClassVar[str]
    """As "module:class", because importing it imports PyTorch."""
    runs_on_cuda = True
    scores_are_logits: ClassVar[bool] = True
    """Whether σ(score) is the chance of a like, against an item drawn at random."""
    settings: NeuralSettings

    weights_: dict[str, Floats]
    losses_: list[float]
    """The mean training loss of each epoch."""

    def __init__(self, **settings: Any) -> None:
        torch = require("torch", "neural")
        super().__init__(**settings)
        if self.settings.device == "cuda" and not torch.cuda.is_available():
            raise TercetError(
                f"PyTorch {torch.__version__} finds no CUDA device. Leave out --device cuda, "
                "or install an NVIDIA driver and a CUDA build of PyTorch."
            )

    def network(
        self, data: Dataset, weights: dict[str, Floats] | None = None, *, learns: bool = False
    ) -> "Network":
        kind: type[Network] = resolve_name(self.network_class)
        return kind(data, self.settings, weights, learns)

    def training(
        self, data: Dataset, weights: dict[str, Floats] | None = None, losses: Sequence[float] = ()
    ) -> "Training":
        from tercet.models.neural.training import Training

        return Training(self.network(data, weights, learns=True), self.name, losses)

    def learn(self, data: Dataset) -> None:
        if self.settings.epochs or not (validation := self._validation(data)):
            self._train(self.training(data), self.settings.epochs or _EPOCHS_WITHOUT_VALIDATION)
            return

        def quality(weights: dict[str, Floats]) -> float:
            trial = self._successor(validation.train)
            trial.weights_ = weights
            return validation.ndcg(trial.score_queries, self.settings.threads)

        weights, losses = self.training(validation.train).best_weights(quality)
        held_share = len(validation.held_out.items) / len(data.likes.items)
        epochs = math.ceil(_CATCHING_UP * held_share * len(losses))
        self._train(self.training(data, weights, losses), epochs)

    def _validation(self, data: Dataset) -> Validation | None:
        if (count := len(data.likes.items)) > _MOST_LIKES_IN_A_SEARCH:
            raise TercetError(
                f"{self.name} would take too long to choose its epochs on {count:,} likes: the "
                f"limit is {_MOST_LIKES_IN_A_SEARCH:,}. Set epochs, each of which takes about a "
                "minute for a million likes, or use auto, als or transe, which suit large data."
            )
        return hold_out(
            data, self.settings.seed, _VALIDATION_USERS, latest=self.reads_in_order(data)
        )

    def _train(self, training: "Training", epochs: int) -> None:
        training.train(epochs)
        self.weights_, self.losses_ = training.weights(), training.losses

    def adapt(self, data: Dataset, change: Change) -> None:
        """Only changed users and new nodes move, so that other lists hold still."""
        if len(data.likes.items) > 2 * len(change.before.likes.items):
            self._train(self.training(data), len(self.losses_))
            return
        owners = resolve_name(self.network_class).owners
        self.weights_, moving = carried_weights(self.weights_, owners, data, change)
        if moving:
            training = self.training(data, self.weights_)
            for name, table in training.network.tables.items():
                table.move_only(moving.get(name))
            training.train(math.ceil(len(self.losses_) / _EPOCHS_A_REFINEMENT), "Updating")
            self.weights_ = training.weights()

    def reads_in_order(self, data: Dataset) -> bool:
        """Whether the model predicts what comes next, and so is validated on the latest likes."""
        return False

    @cached_property
    def _fitted(self) -> "Network":
        return self.network(self.data, self.weights_)

    @contextmanager
    def scoring(self) -> Iterator[Any]:
        """The fitted network, on one thread: the ranker gives each of its own threads a block."""
        from tercet.models.neural.training import torch_threads

        with torch_threads(1):
            yield self._fitted

    def score_queries(self, queries: Queries) -> Scores:
        with self.scoring() as network:
            return network.score(queries)

    def score_pairs(self, queries: Queries, rows: Ints, items: Ints) -> Floats:
        with self.scoring() as network:
            return network.score_pairs(queries, rows, items)

    def score_similar(self, items: Ints) -> Scores:
        with self.scoring() as network:
            return Factors(network.item_directions[items], network.item_directions)

    def can_score(self, queries: Queries) -> Bools:
        return self._fitted.can_score(queries)

    def summary(self) -> list[str]:
        chosen = "" if self.settings.epochs else ", chosen by the fit"
        return [
            f"Model: {self.variant}, dimension {self.settings.dim}, "
            f"{len(self.losses_):,} epochs{chosen}."
        ]
