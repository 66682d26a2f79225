"""A recommender's validation lists, made by a task from the rows that they need."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from tercet.cluster.training.excerpts import Excerpt, nodes_of, write_excerpt
from tercet.cluster.training.rounds import RELATIONS, Round, Rounds
from tercet.cluster.training.site import Site
from tercet.cluster.training.table import Rows
from tercet.data.histories import Histories
from tercet.ranking.queries import Queries
from tercet.training.embedding import Embedding
from tercet.training.validation import FEWEST_USERS, Validation

Quality = Callable[[Validation, Embedding], float]


@dataclass(frozen=True)
class Judge:
    path: Path
    quality: Quality

    @classmethod
    def of(cls, validation: Validation, quality: Quality, most_rows: int, site: Site) -> "Judge":
        """If the items are too many, the users rank their own and the most popular."""
        data, users, held = validation.train, validation.queries.users, validation.held_out
        if len(data.items) > most_rows:
            taken = np.cumsum(validation.queries.histories.sizes + held.sizes) <= most_rows // 2
            users = users[: max(FEWEST_USERS, taken.sum())]
            held = held.take(np.arange(len(users)))
        popular = np.argsort(-data.popularity, kind="stable")
        popular = popular[: most_rows // 2] if len(popular) > most_rows else popular
        facts, askers = data.graph.triples, users + data.graph.first_user
        facts = facts[np.isin(facts[:, ::2], askers).any(axis=1)]
        nodes = nodes_of(data, users, facts, np.append(held.items, popular))
        places = partial(np.searchsorted, nodes)
        path = site.new_folder() / "validation.npz"
        write_excerpt(
            path, data, users, facts, nodes, askers=places(askers),
            held_offsets=held.offsets, held_items=places(held.items),
        )  # fmt: skip
        return cls(path, quality)

    def __call__(self, rounds: Rounds) -> float:
        if rounds.epochs_run not in rounds.qualities:
            [rounds.qualities[rounds.epochs_run]] = rounds.site.map(self._judge, [rounds.round])
        return rounds.qualities[rounds.epochs_run]

    def _judge(self, current: Round) -> float:
        excerpt, table = Excerpt.read(self.path), current.table
        data, extras = excerpt.data, excerpt.extras
        queries = Queries.of_users(
            data, (extras["askers"] - data.graph.first_user).astype(np.int32)
        )
        items = extras["held_items"].astype(np.int32)
        held = Histories(extras["held_offsets"], items, np.ones(len(items), np.float32))
        relations = Rows.load(table.stem(RELATIONS)).copy()
        embedding = Embedding(current.formula, excerpt.rows(table).vectors, relations.vectors)
        return self.quality(Validation(data, queries, held), embedding)
