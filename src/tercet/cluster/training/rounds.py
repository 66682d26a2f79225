"""What both schedules share: first vectors, a task's training, and the end of a round."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tercet.arrays import Floats
from tercet.cluster.training.merging import merge_into
from tercet.cluster.training.site import Site
from tercet.cluster.training.table import Grouping, Rows, Table
from tercet.kernels.formulas import FORMULAS, TRANSE, Formula
from tercet.kernels.lanes import padded
from tercet.kernels.targets import CPU
from tercet.mapped import spooled
from tercet.progress import log
from tercet.threads import blas_threads
from tercet.training.checkpoints import Checkpoint
from tercet.training.embedding import Embedding
from tercet.training.epochs import Epochs
from tercet.training.problem import Piece, Problem
from tercet.training.settings import TrainingSettings
from tercet.training.trainer import Trainer, epochs_of, first_embedding

RELATIONS = "relations"

_NO_TRIPLES = np.empty((0, 3), np.int32)


class Outcome(NamedTuple):
    losses: list[float]
    """The mean loss of each pass."""
    size: int
    """How much that counts beside other tasks'."""


@dataclass(frozen=True)
class Round:
    """What a round's tasks are told."""

    model: str
    settings: TrainingSettings
    table: Table
    piece: Piece

    @property
    def formula(self) -> Formula:
        return FORMULAS[self.model]

    def own_settings(self, task: int) -> TrainingSettings:
        """One thread, and a seed that no other task has."""
        entropy = np.random.SeedSequence([self.settings.seed, self.table.version, task])
        seed = int(entropy.generate_state(1)[0])
        return self.settings.model_copy(update={"seed": seed, "threads": 1})

    def train(self, task: int, nodes: Rows, problem: Problem, passes: range) -> list[float]:
        """Train `nodes` in place, and save the task's copy of the relations."""
        relations = Rows.load(self.table.stem(RELATIONS)).copy()
        embedding = Embedding(self.formula, nodes.vectors, relations.vectors)
        with blas_threads(1):
            epochs = epochs_of(embedding, problem, self.own_settings(task))
            get, state = epochs.embedding.target.get, epochs.state()
            kept = {"node_squares": nodes.squares, "relation_squares": relations.squares}
            for name in kept.keys() & state:
                state[name][:] = np.maximum(get(state[name]), kept[name])
            losses = [epochs.run(number) for number in passes]
        for name in kept.keys() & state:
            kept[name][:] = get(state[name])
        if epochs.embedding.target is not CPU:
            nodes.vectors[:] = get(epochs.embedding.nodes)
            relations.vectors[:] = get(epochs.embedding.relations)
        relations.save(self.table.stem(f"{RELATIONS}-{task}"))
        return losses


def _begin(first: Round, transe: Table | None, group: int) -> None:
    """Write a group's first vectors. The first task writes the relations' as well."""
    table, relation_count = first.table, len(first.piece.fans[0])
    size = table.grouping.size(group)
    problem = Problem(size, relation_count, _NO_TRIPLES, piece=first.piece)
    before = None
    if transe:
        nodes, relations = (Rows.load(transe.stem(name)).vectors for name in (group, RELATIONS))
        before = Embedding(TRANSE, nodes, relations)
    embedding = first_embedding(first.formula, problem, first.own_settings(group), before)
    own = {str(group): embedding.nodes} | ({} if group else {RELATIONS: embedding.relations})
    for name, vectors in own.items():
        Rows(vectors, np.zeros(len(vectors), np.float32)).save(table.stem(name))


class Rounds(Epochs):
    """Epochs for the one trainer, whose `embedding` has the relations and none of the nodes.

    After a checkpoint, the epochs and checks that it covers are answered from its records.
    """

    def __init__(
        self, site: Site, formula: Formula, settings: TrainingSettings,
        grouping: Grouping, piece: Piece, transe: "Rounds | None", data_digest: object,
    ):  # fmt: skip
        self.site, self.settings, self.epochs_run = site, settings, 0
        self.losses: list[float] = []
        self.qualities: dict[int, float] = {}
        table = Table(site.new_folder(), grouping, row_width(formula, settings))
        self.round = Round(formula.name, settings, table, piece)
        chosen = settings.model_dump(exclude={"threads", "device"})
        self._checkpoint = Checkpoint.if_wanted([formula.name, chosen, grouping, data_digest])
        if self._checkpoint and (saved := self._checkpoint.read()):
            self.round = replace(self.round, table=table.unpacked(**saved["table"]))
            self.losses, self.qualities = saved["losses"], saved["qualities"]
            log.info("Resuming %s after epoch %d.", formula.name, len(self.losses))
        else:
            table.folder.mkdir()
            begin = partial(_begin, self.round, transe.table if transe else None)
            site.map(begin, range(grouping.count), "First vectors, group")
        if transe:
            transe.table.remove()
        self.relations = Rows.load(self.table.stem(RELATIONS)).copy()
        self.embedding = Embedding(formula, Rows.empty(0, table.width).vectors, self.relations[0])
        self.problem = Problem(0, len(self.relations.vectors), _NO_TRIPLES)
        self.tell(usual_weight=self.embedding.weights[-1])

    @abstractmethod
    def sweep(self, epoch: int) -> list[Outcome]:
        """Train every piece, for one epoch or a few."""

    @property
    def table(self) -> Table:
        return self.round.table

    def tell(self, **about_whole: Any) -> None:
        self.round = replace(self.round, piece=replace(self.round.piece, **about_whole))

    def run(self, epoch: int) -> float:
        if epoch == len(self.losses):
            if epoch and self._checkpoint and self._checkpoint.is_due:
                records: dict[str, Any] = {"losses": self.losses, "qualities": self.qualities}
                self._checkpoint.write(records | {"table": self.table.packed()})
            losses, sizes = zip(*self.sweep(epoch), strict=True)
            self.losses += np.average(losses, axis=0, weights=sizes).tolist()
        self.epochs_run = epoch + 1
        return self.losses[epoch]

    def state(self) -> dict[str, Any]:
        return {}

    def trainer(self) -> Trainer:
        return Trainer(self.embedding.formula, self.problem, self.settings, epochs=self)

    def play(
        self, work: Callable[..., Outcome], tasks: Sequence[int],
        then: Callable[[Round, int], None] | None = None,
    ) -> list[Outcome]:  # fmt: skip
        """One round: the tasks, `then` one for each group, and a new version of the table."""
        table, following = self.table, self.table.successor()
        following.folder.mkdir()
        outcomes = self.site.map(partial(work, self.round), tasks)
        if then:
            self.site.map(partial(then, self.round), range(table.grouping.count))
        done = (task for task, outcome in zip(tasks, outcomes, strict=True) if outcome.size)
        copies = (Rows.load(table.stem(f"{RELATIONS}-{task}")) for task in done)
        # Plain SGD's unrelated moves are noise, so they are averaged too, as threads' are.
        at_rest = np.zeros_like(self.relations.vectors) if self.settings.loss == "margin" else None
        merge_into(self.relations, ((slice(None), copy) for copy in copies), at_rest)
        self.embedding.constrain_relations()
        self.relations.save(following.stem(RELATIONS))
        self.round = replace(self.round, table=following)
        table.remove()
        return [outcome for outcome in outcomes if outcome.size]

    def result(self, node_count: int) -> Embedding:
        """The trained embedding with its first so many nodes, which lie in a mapped file."""
        nodes: Floats = spooled(self.table.blocks(node_count), self.site.folder.parent)
        self.table.remove()
        return replace(self.embedding, nodes=nodes)


def row_width(formula: Formula, settings: TrainingSettings) -> int:
    return formula.node_rows * int(padded(settings.dim))
