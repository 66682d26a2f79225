"""The one trainer of all translational models."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tercet.errors import TercetError
from tercet.kernels.formulas import Formula
from tercet.kernels.targets import CPU
from tercet.progress import log, progress
from tercet.training.checkpoints import Checkpoint
from tercet.training.contrast import ContrastEpochs
from tercet.training.devices import target_of
from tercet.training.embedding import Embedding
from tercet.training.epochs import Epochs
from tercet.training.margin import TournamentEpochs
from tercet.training.problem import Problem
from tercet.training.sampling import fans
from tercet.training.search import Search
from tercet.training.settings import TrainingSettings, TranslationalSettings
from tercet.training.softmax import SoftmaxEpochs

_LARGEST_SANE_VALUE = 1e3  # nodes lie within the unit ball
_FIRST_LENGTH = 0.1  # where lengths are free, little of a random start should last


def _identity(start: Embedding, problem: Problem, settings: TrainingSettings) -> Iterator[Any]:
    yield from (start.formula.name, settings.model_dump(exclude={"threads", "device"}))
    yield from (start.nodes, start.relations, problem.facts)
    if problem.data is not None:
        likes = problem.data.likes
        yield from (likes.offsets, likes.items, likes.weights)
    yield from (problem.fixed_nodes, problem.fixed_relations)


def _contrasts(settings: TrainingSettings) -> bool:
    """Whether each triple is a question. A recommender's softmax asks for all likes at once."""
    recommends = isinstance(settings, TranslationalSettings)
    return settings.loss == "adversarial" or (settings.loss == "softmax" and not recommends)


def first_embedding(
    formula: Formula, problem: Problem, settings: TrainingSettings, transe: Embedding | None = None
) -> Embedding:
    """Random vectors, or those of a trained `transe` with projections that are yet to learn."""
    count = problem.relation_count
    embedding = Embedding.random(formula, problem.node_count, count, settings.dim, settings.seed)
    if _contrasts(settings):
        embedding.nodes[:] *= _FIRST_LENGTH
        embedding.relations[:, : embedding.width] *= _FIRST_LENGTH
    if transe:
        embedding.nodes[:, : transe.width] = transe.nodes
        embedding.relations[:, : transe.width] = transe.relations
        embedding.constrain_relations()
    if formula.weighted:
        tph, hpt = problem.piece.fans if problem.piece else fans(problem.triples(1)[0], count)
        embedding.relations[:, embedding.width] = 1 / np.log(tph + hpt)
    return embedding


def epochs_of(embedding: Embedding, problem: Problem, settings: TrainingSettings) -> Epochs:
    embedding = embedding.on(target_of(settings.device))
    if settings.loss == "margin" and embedding.target is not CPU:
        from tercet.training.racing import RacingEpochs

        return RacingEpochs(embedding, problem, settings)
    if settings.loss == "margin":
        return TournamentEpochs(embedding, problem, settings)
    return (ContrastEpochs if _contrasts(settings) else SoftmaxEpochs)(embedding, problem, settings)


class Trainer:
    """Trains `start`, which it may overwrite, or else random vectors."""

    def __init__(
        self,
        formula: Formula,
        problem: Problem,
        settings: TrainingSettings,
        start: Embedding | None = None,
        epochs: Epochs | None = None,
    ):
        """Given `epochs` hold their own vectors, as those on a cluster do."""
        self.formula, self.settings, self._checkpoint = formula, settings, None
        if epochs is None:
            start = start or first_embedding(formula, problem, settings)
            self._checkpoint = Checkpoint.if_wanted(_identity(start, problem, settings))
            epochs = epochs_of(start, problem, settings)
        self.epochs = epochs
        self.losses: list[float] = []
        self._search = Search.usual(settings.loss)

    @property
    def embedding(self) -> Embedding:
        return self.epochs.embedding.on(CPU)

    def train(self, count: int) -> None:
        """Run `count` more epochs."""
        done = len(self.losses)
        with progress(f"Training {self.formula.name}, epoch", count) as advance:
            self._resume(done + count)
            advance(len(self.losses) - done)
            while len(self.losses) < done + count:
                self._run_epoch()
                self._save()
                advance(1)

    def best_epoch_count(
        self, quality: Callable[[Embedding], float], search: Search | None = None
    ) -> int:
        """Train until `quality` stops rising, and return the number of epochs at its peak."""
        search = self._search = search or self._search
        self._resume(search.most)
        with progress(f"Validating {self.formula.name}, epoch", None) as advance:
            while search.goes_on(len(self.losses)):
                self._run_epoch()
                if len(self.losses) >= search.due:
                    search.note(quality(self.embedding), len(self.losses))
                self._save()
                advance(1)
        return search.best_count

    def continued(self, problem: Problem) -> "Trainer":
        """A trainer that goes on from here with other triples of the same nodes and relations."""
        trainer = Trainer(self.formula, problem, self.settings, self.embedding)
        trainer.losses, state = self.losses.copy(), self.epochs.state()
        for name, held in trainer.epochs.state().items():
            if held.size and held.shape == state[name].shape:
                held[:] = state[name]
        return trainer

    def _run_epoch(self) -> None:
        self.losses.append(self.epochs.run(len(self.losses)))
        trained = self.epochs.embedding
        largest = np.abs(trained.target.get(trained.relations)[:, : trained.width]).max()
        if not (math.isfinite(self.losses[-1]) and largest < _LARGEST_SANE_VALUE):
            raise TercetError(
                f"Training diverged in epoch {len(self.losses)}. Lower lr={self.settings.lr:g}."
            )

    def _arrays(self) -> dict[str, Any]:
        trained = self.epochs.embedding
        return {"nodes": trained.nodes, "relations": trained.relations} | self.epochs.state()

    def _save(self) -> None:
        if self._checkpoint and self._checkpoint.is_due:
            arrays = {
                name: held if isinstance(held, np.ndarray) else held.copy_to_host()
                for name, held in self._arrays().items()
            }
            self._checkpoint.write(arrays | {"losses": self.losses, "search": vars(self._search)})

    def _resume(self, most_epochs: int) -> None:
        saved = self._checkpoint.read() if self._checkpoint else None
        if saved and len(self.losses) < len(saved["losses"]) <= most_epochs:
            for name, held in self._arrays().items():
                if held.size:
                    held[:] = saved[name]
            self.losses = saved["losses"]
            vars(self._search).update(saved["search"])
            log.info("Resuming %s after epoch %d.", self.formula.name, len(self.losses))
