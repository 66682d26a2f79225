"""Training, validation and test triples, numbered alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from tercet.arrays import Ints, distinct
from tercet.data.columns import Roles
from tercet.data.graph import distinct_triples
from tercet.data.ids import Vocabulary, id_list
from tercet.data.layouts import read_folder
from tercet.data.sources import is_layout
from tercet.data.tables import Source, read_table
from tercet.errors import TercetError, UnknownIdError

ROLES = ("head", "relation", "tail")

Labelled = tuple[pa.Array, ...]


@dataclass(frozen=True, eq=False)
class Triples:
    entities: Vocabulary
    """Those of every part, as the published benchmarks rank among them all."""
    relations: Vocabulary
    parts: dict[str, Ints]
    """Distinct rows of (head, relation, tail) for "train", and for "valid" and "test" if given."""
    report: list[str]

    @classmethod
    def read(
        cls,
        train: Source,
        valid: Source | None = None,
        test: Source | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> "Triples":
        """`train` may be a published folder, whose parts stand in for those not given."""
        sources, report = {"train": train, "valid": valid, "test": test}, []
        if is_layout(train):
            folder = read_folder(train)
            if folder.train is None:
                raise TercetError(f"{train} has no train.txt or train2id.txt. Name a file in it.")
            sources["train"], report = None, list(folder.notes)
            sources = {k: getattr(folder, k) if v is None else v for k, v in sources.items()}
        roles = Roles(columns)
        given = {k: read_labelled(v, roles) for k, v in sources.items() if v is not None}
        roles.check_all_met()
        entities = Vocabulary.of(*(ends for part in given.values() for ends in part[::2]))
        relations = Vocabulary.of(*(part[1] for part in given.values()))
        parts = {k: distinct_triples(_numbered(v, entities, relations)) for k, v in given.items()}
        for name, part in parts.items():
            repeats = len(given[name][0]) - len(part)
            dropped = f", after dropping {repeats:,} repeats" if repeats else ""
            report.append(f"{name.title()}: {len(part):,} triples{dropped}.")
            if name != "train":
                report[-1] += _beside_training(part, parts["train"])
        report.append(f"In all: {len(entities):,} entities and {len(relations):,} relations.")
        return cls(entities, relations, parts, report)

    def vocabulary(self, column: int) -> Vocabulary:
        return self.relations if column == 1 else self.entities

    def trained(self, column: int) -> Ints:
        """The relations, or else the entities, that training meets. Others' vectors are noise."""
        train = self.parts["train"]
        return distinct(train[:, 1] if column == 1 else train[:, ::2].ravel())

    def numbered(self, labelled: Labelled) -> Ints:
        triples = _numbered(labelled, self.entities, self.relations)
        for place, column in np.argwhere(triples < 0)[:1]:
            raise _unknown(labelled[column][place].as_py(), column)
        return triples

    def question(self, *labels: Any) -> list[int]:
        """The numbers of a head, a relation and a tail, with -1 for the one that is None."""
        if sum(label is None for label in labels) != 1:
            raise TercetError("Give two of head, relation and tail, and the third is predicted.")
        numbers = [-1] * 3
        for column, label in enumerate(labels):
            if label is not None:
                text = id_list(label, f"{ROLES[column]}s")
                if len(text) != 1:
                    raise TercetError(f"A prediction takes one {ROLES[column]}, not {len(text)}.")
                numbers[column] = int(self.vocabulary(column).numbers(text)[0])
                if numbers[column] not in self.trained(column):
                    raise _unknown(text[0].as_py(), column)
        return numbers


def _unknown(label: str, column: int) -> UnknownIdError:
    return UnknownIdError(f"Unknown {ROLES[column]} {label!r}: no training triple has it.")


def read_labelled(source: Source, roles: Roles) -> Labelled:
    """The heads, relations and tails of a file or frame, as text."""
    table = read_table(source, "graph")
    if not len(table):
        raise TercetError(f"{table.name} has no triples.")
    return tuple(table.ids(roles.require(table, role)) for role in ROLES)


def _numbered(labelled: Labelled, entities: Vocabulary, relations: Vocabulary) -> Ints:
    """Rows of numbers, with -1 for an unknown label."""
    vocabularies = entities, relations, entities
    return np.column_stack([v.numbers(c) for v, c in zip(vocabularies, labelled, strict=True)])


def _beside_training(part: Ints, train: Ints) -> str:
    leaked = len(part) + len(train) - len(distinct_triples(np.concatenate([part, train])))
    seen = np.isin(part[:, ::2], train[:, ::2]).all(axis=1) & np.isin(part[:, 1], train[:, 1])
    notes = {
        "are also training triples, which flatters the scores": leaked,
        "name something that training never meets, and count all the same": (~seen).sum(),
    }
    return "".join(f" {count:,} {note}." for note, count in notes.items() if count)
