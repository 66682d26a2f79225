"""Training, validation and test triples, numbered alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from tercet.arrays import Bools, Ints
from tercet.data.columns import TRIPLE_ROLES, Roles
from tercet.data.graph import distinct_triples
from tercet.data.ids import Vocabulary, id_list
from tercet.data.layouts import read_folder
from tercet.data.sources import is_layout
from tercet.data.tables import Reading, Source, read_table
from tercet.errors import TercetError, UnknownIdError
from tercet.mapped import blocks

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
        reading: Reading = Reading(),  # noqa: B008
    ) -> "Triples":
        """`train` may be a published folder, whose parts stand in for those not given."""
        sources, report = {"train": train, "valid": valid, "test": test}, []
        if is_layout(train):
            folder = read_folder(train, encoding=reading.encoding)
            if folder.train is None:
                raise TercetError(f"{train} has no train.txt or train2id.txt. Name a file in it.")
            sources["train"], report = None, list(folder.notes)
            sources = {k: getattr(folder, k) if v is None else v for k, v in sources.items()}
        roles = Roles(reading.columns)
        given = {k: read_labelled(v, roles, reading) for k, v in sources.items() if v is not None}
        roles.check_all_met()
        entities = Vocabulary.of(*(ends for part in given.values() for ends in part[::2]))
        relations = Vocabulary.of(*(part[1] for part in given.values()))
        parts = {k: distinct_triples(_numbered(v, entities, relations)) for k, v in given.items()}
        return cls.reported(
            entities, relations, parts, {k: len(v[0]) for k, v in given.items()}, report
        )

    @classmethod
    def reported(
        cls, entities: Vocabulary, relations: Vocabulary, parts: dict[str, Ints],
        rows: dict[str, int], notes: Sequence[str] = (),
    ) -> "Triples":  # fmt: skip
        """With a report on the parts, which had so many `rows` before repeats were dropped."""
        triples = cls(entities, relations, parts, list(notes))
        for name, part in parts.items():
            repeats = rows[name] - len(part)
            dropped = f", after dropping {repeats:,} repeats" if repeats else ""
            more = "" if name == "train" else triples._beside_training(part)
            triples.report.append(f"{name.title()}: {len(part):,} triples{dropped}.{more}")
        triples.report.append(
            f"In all: {len(entities):,} entities and {len(relations):,} relations."
        )
        return triples

    def vocabulary(self, column: int) -> Vocabulary:
        return self.relations if column == 1 else self.entities

    def is_trained(self, column: int) -> Bools:
        """Which relations, or else entities, training meets. Others' vectors are noise."""
        return self._met[column == 1]

    @cached_property
    def _met(self) -> tuple[Bools, Bools]:
        entities, relations = (np.zeros(len(ids), bool) for ids in (self.entities, self.relations))
        for block in blocks(self.parts["train"]):
            entities[block[:, ::2]] = relations[block[:, 1]] = True
        return entities, relations

    def blocks(self) -> Iterator[Ints]:
        """The triples of every part, a few at a time."""
        return (block for part in self.parts.values() for block in blocks(part))

    def _beside_training(self, part: Ints) -> str:
        leaked = 0
        for block in blocks(self.parts["train"]):
            alike = part[(part[:, 0] >= block[0, 0]) & (part[:, 0] <= block[-1, 0])]
            leaked += len(alike) + len(block) - len(distinct_triples(np.vstack([alike, block])))
        entities, relations = self._met
        seen = entities[part[:, ::2]].all(axis=1) & relations[part[:, 1]]
        notes = {
            "are also training triples, which flatters the scores": leaked,
            "name something that training never meets, and count all the same": (~seen).sum(),
        }
        return "".join(f" {count:,} {note}." for note, count in notes.items() if count)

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
                text = id_list(label, f"{TRIPLE_ROLES[column]}s")
                if len(text) != 1:
                    raise TercetError(
                        f"A prediction takes one {TRIPLE_ROLES[column]}, not {len(text)}."
                    )
                numbers[column] = int(self.vocabulary(column).numbers(text)[0])
                if numbers[column] < 0 or not self.is_trained(column)[numbers[column]]:
                    raise _unknown(text[0].as_py(), column)
        return numbers


def _unknown(label: str, column: int) -> UnknownIdError:
    return UnknownIdError(f"Unknown {TRIPLE_ROLES[column]} {label!r}: no training triple has it.")


def read_labelled(source: Source, roles: Roles, reading: Reading) -> Labelled:
    """The heads, relations and tails of a file or frame, as text."""
    table = read_table(source, "graph", reading)
    if not len(table):
        raise TercetError(f"{table.name} has no triples.")
    return tuple(table.ids(roles.require(table, role)) for role in TRIPLE_ROLES)


def _numbered(labelled: Labelled, entities: Vocabulary, relations: Vocabulary) -> Ints:
    """Rows of numbers, with -1 for an unknown label."""
    vocabularies = entities, relations, entities
    return np.column_stack([v.numbers(c) for v, c in zip(vocabularies, labelled, strict=True)])
