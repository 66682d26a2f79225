"""A trained graph embedding, in the caller's labels."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tercet import storage
from tercet.arrays import Floats, Ints
from tercet.data.columns import TRIPLE_ROLES, Roles, named_columns
from tercet.data.graph import distinct_triples
from tercet.data.ids import id_list
from tercet.data.tables import Reading, Source
from tercet.embeddings.links import Known, Predictor, Questions, link_metrics
from tercet.embeddings.settings import EmbeddingSettings
from tercet.embeddings.triples import Triples, read_labelled
from tercet.errors import TercetError
from tercet.kernels.formulas import FORMULAS
from tercet.mapped import blocks
from tercet.ranking.answers import checked_k, to_frame
from tercet.threads import blas_threads
from tercet.training.devices import target_of
from tercet.training.embedding import Embedding

if TYPE_CHECKING:
    import pandas as pd

_SCORED_AT_ONCE = 1 << 14


@dataclass(frozen=True, eq=False, repr=False)
class GraphEmbedding:
    triples: Triples
    embedding: Embedding
    settings: EmbeddingSettings
    losses: list[float]
    """The mean training loss of each epoch."""

    @cached_property
    def _predictor(self) -> Predictor:
        embedding, settings = self.embedding, self.settings
        metric = settings.metric(embedding.formula)
        return Predictor(embedding.on(target_of(settings.device)), metric, settings.inverse)

    @cached_property
    def metrics(self) -> dict[str, float]:
        """`evaluate` on the test triples, or else on the validation triples, or else empty."""
        return self.evaluate(self.scored_part) if self.scored_part else {}

    @property
    def scored_part(self) -> str | None:
        return next((part for part in ("test", "valid") if part in self.triples.parts), None)

    def evaluate(
        self,
        triples: Source,
        *,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> dict[str, float]:
        """Filtered MRR, Hits@k and mean rank of heads and tails, for "valid", "test" or a table.

        Every triple of the table and of the embedding's own parts is filtered out.
        """
        return link_metrics(self.ranks(triples, columns=columns, encoding=encoding))

    def ranks(
        self,
        triples: Source,
        *,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> Floats:
        """The ranks behind `evaluate`: those of the distinct triples' tails, then their heads'."""
        parts = self.triples.parts
        if isinstance(triples, str) and triples in parts:
            asked = parts[triples]
        else:
            labelled = read_labelled(
                triples, Roles(columns), Reading(named_columns(columns), encoding)
            )
            asked = distinct_triples(self.triples.numbered(labelled))
        questions, threads = Questions.of(asked), self.settings.threads
        known = Known.about(questions, chain([asked], self.triples.blocks()))
        with blas_threads(threads):
            return self._predictor.ranks(questions, known, threads)

    def score(self, heads: Any, relations: Any, tails: Any) -> Floats:
        """The score of each triple, where higher is likelier. A single label goes with all."""
        labelled = [
            id_list(ids, f"{role}s")
            for ids, role in zip((heads, relations, tails), TRIPLE_ROLES, strict=True)
        ]
        count = max(map(len, labelled))
        if {len(ids) for ids in labelled} - {1, count}:
            raise TercetError("Give as many heads as relations and tails, or a single one.")
        repeated = tuple(ids.take(np.arange(count) % len(ids)) for ids in labelled)
        return self._scores(self.triples.numbered(repeated), None)

    def predict(
        self,
        head: Any = None,
        relation: Any = None,
        tail: Any = None,
        k: int = 10,
        *,
        include_known: bool = False,
    ) -> "pd.DataFrame":
        """The `k` likeliest triples with the two given parts, other than training triples."""
        return to_frame([self.predict_table(head, relation, tail, k, include_known)])

    def predict_table(
        self, head: Any, relation: Any, tail: Any, k: int, include_known: bool = False
    ) -> pa.Table:
        k, question = checked_k(k), self.triples.question(head, relation, tail)
        gap, train = question.index(-1), self.triples.parts["train"]
        choices = np.flatnonzero(self.triples.is_trained(gap))
        triples = np.tile(np.array(question, np.int32), (len(choices), 1))
        triples[:, gap] = choices
        if not include_known:
            alike = (np.delete(train, gap, 1) == np.delete(triples[:1], gap, 1)).all(axis=1)
            triples = triples[~np.isin(choices, train[alike, gap])]
        # An entity lies near itself, which says nothing unless its relation is seen to loop.
        looping = train[train[:, 0] == train[:, 2], 1]
        if gap != 1:
            triples = triples[(triples[:, 0] != triples[:, 2]) | np.isin(triples[:, 1], looping)]
        scores = self._scores(triples, gap)
        best = np.argsort(-scores, kind="stable")[:k]
        labels = {
            r: self.triples.vocabulary(c).ids.take(triples[best, c])
            for c, r in enumerate(TRIPLE_ROLES)
        }
        return pa.table(labels | {"score": scores[best], "rank": np.arange(1, len(best) + 1)})

    def _scores(self, triples: Ints, gap: int | None) -> Floats:
        """Asked for from the side of the `gap`, or else the mean of both sides."""
        scores = np.empty(len(triples), np.float32)
        predictor = Predictor(self.embedding, self._predictor.metric, self.settings.inverse)
        for first in range(0, len(triples), _SCORED_AT_ONCE):
            block = slice(first, first + _SCORED_AT_ONCE)
            tails, heads = predictor.scores(Questions.of(triples[block])).reshape(2, -1)
            scores[block] = {0: heads, 2: tails}.get(gap, (heads + tails) / 2)  # type: ignore[arg-type]
        return scores

    def vectors(self, kind: str = "entity") -> "pd.DataFrame":
        """A row for each "entity" or "relation": its label, then the columns v0, v1, ..."""
        return to_frame(list(self.vector_tables(kind)))

    def vector_tables(self, kind: str = "entity") -> Iterator[pa.Table]:
        """`vectors` as a stream of Arrow tables, in bounded memory."""
        if kind not in ("entity", "relation"):
            raise TercetError(f"Vectors are those of 'entity' or 'relation', not {kind!r}.")
        is_relation, first = kind == "relation", 0
        ids, is_trained = (
            self.triples.vocabulary(is_relation).ids,
            self.triples.is_trained(is_relation),
        )
        for block in blocks(self.embedding.relations if is_relation else self.embedding.nodes):
            rows = np.flatnonzero(is_trained[first : first + len(block)])
            columns = np.ascontiguousarray(block[rows, : self.settings.dim].T)
            labels, first = {kind: ids.take(rows + first)}, first + len(block)
            yield pa.table(labels | {f"v{n}": column for n, column in enumerate(columns)})

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw a 2-D map of the entities, as a .png, .svg or .pdf file."""
        from tercet.embeddings.map import draw_map

        draw_map(self.triples, self.embedding.nodes[:, : self.settings.dim], path)

    def save(self, path: str | os.PathLike[str]) -> None:
        storage.write(self, path)

    def to_stored(self) -> tuple[str, dict[str, Any]]:
        embedding = self.embedding
        return "graph embedding", {
            "name": embedding.formula.name,
            "settings": self.settings.model_dump(exclude={"threads", "device"}),
            "triples": {field.name: getattr(self.triples, field.name) for field in fields(Triples)},
            "tables": [embedding.nodes, embedding.relations],
            "losses": self.losses,
        }

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, threads: int | None = None, device: str | None = None
    ) -> "GraphEmbedding":
        def build(name: str, settings: Any, triples: Any, tables: Any, losses: Any) -> Any:
            checked = EmbeddingSettings.checked(settings | {"threads": threads, "device": device})
            return cls(Triples(**triples), Embedding(FORMULAS[name], *tables), checked, losses)

        loaded = storage.read(path, {"graph embedding": build, "model": lambda **parts: None})
        if not isinstance(loaded, cls):
            raise TercetError(f"{path} is a Tercet file, but holds no graph embedding.")
        return loaded

    def __repr__(self) -> str:
        settings, count = self.settings, len(self.losses)
        inverse = ", inverse relations" if settings.inverse else ""
        before = f" after {settings.transe_epochs:,} of transe" if settings.transe_epochs else ""
        return (
            f"{self.embedding.formula.name}: {settings.loss} loss, dimension {settings.dim}"
            f"{inverse}, {count:,} epoch{'s' * (count != 1)}{before}"
        )
