"""The barcode recommender (Enríquez, 2021), and a form of it that sees where audiences lie."""

from importlib.util import find_spec
from typing import Any, Literal

import numpy as np
from pydantic import Field

from tercet.arrays import Bools, Floats, Ints
from tercet.data.change import Change
from tercet.data.dataset import Dataset
from tercet.data.lookup import item_numbers
from tercet.errors import TercetError
from tercet.extras import require
from tercet.models.base.additive import ItemWeights, history_parts
from tercet.models.base.registry import model_class
from tercet.models.base.translational import Translational
from tercet.ranking.parts import Part
from tercet.ranking.queries import Queries, Scores
from tercet.ranking.shortcuts import Shortcut
from tercet.topology.clouds import MOST_LANDMARKS, Clouds
from tercet.topology.matching import Matcher
from tercet.training import audiences
from tercet.training.products import Sparse
from tercet.training.settings import TranslationalSettings

_NEIGHBOURS = {"union": 20, "proposed": 200}
_ALL_PAIRS_UP_TO = 6000  # items, whose table then takes 144 MB
_MOST_WEIGHTS = 1 << 28
_MOST_COMPARED = 50_000  # items, whose pairs take minutes


class BarcodeSettings(TranslationalSettings):
    """The inherited settings go to the model that embeds the users."""

    form: Literal["union", "proposed"] = "union"
    embedding: str = "transe"
    landmarks: int = Field(48, ge=2, le=MOST_LANDMARKS)
    """The most points that a cloud keeps. A union of two keeps twice as many."""
    neighbours: int | None = Field(None, ge=1)
    floor: float = Field(0.001, ge=1e-30, lt=1)
    """The least that a similarity counts for."""


class Barcode(ItemWeights):
    """Compares items by the persistent homology of their audiences."""

    name = "barcode"
    signal = "similar audience"
    settings: BarcodeSettings

    vectors_: Floats
    """Each user's point."""
    embedding_: dict[str, Any] | None = None
    """What the model behind the points learned, which places the users of an update."""
    rest_: Floats
    """For each item, a term that it adds to every item's score, beside its row of `weights_`."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if find_spec("ripser") is None:  # importing it takes a second, which answers need not pay
            require("ripser", "topology")
        self.embedder()

    def embedder(self) -> Translational:
        """The model that gives the users their points, not yet fitted."""
        kind = model_class(self.settings.embedding)
        if not issubclass(kind, Translational):
            raise TercetError(
                f"embedding={kind.name} is no translational model, such as transe or transh."
            )
        return kind(**self.settings.model_dump(include=set(TranslationalSettings.model_fields)))

    def learn(self, data: Dataset) -> None:
        self._neighbour_count(len(data.items))  # so that a refusal comes before the embedding
        self.vectors_ = self.embed(data)
        self._link(data)

    def adapt(self, data: Dataset, change: Change) -> None:
        if self.embedding_ is None:
            self.learn(data)
            return
        embedder = self.embedder()
        vars(embedder).update(self.embedding_)
        self.vectors_ = self._points_from(embedder.adapted(data, change))
        self._link(data)

    def _points_from(self, embedder: Translational) -> Floats:
        self.embedding_ = embedder._state()
        return np.ascontiguousarray(embedder.user_vectors())

    def _link(self, data: Dataset) -> None:
        settings, count = self.settings, len(data.items)
        k = self._neighbour_count(count)
        self.rest_ = np.zeros(count, np.float32)
        clouds = audiences.audience_clouds(data, self.vectors_, settings.seed)
        if settings.form == "union":
            pairs = audiences.shortlist(data, max(1, k), settings.threads)
            similarities = self.compare_pairs(clouds, pairs).clip(min=settings.floor)
            self.weights_ = audiences.as_shares_of_rows(pairs, similarities)
        elif k == count - 1:
            table = self.matcher(clouds).all_pairs(settings.threads)
            self.weights_ = np.log(table.clip(min=settings.floor, out=table), out=table)
        else:
            self.weights_, self.rest_ = audiences.nearest_logarithms(
                self.matcher(clouds).rows, count, k, settings.floor, settings.threads
            )

    # The study's controls replace these three steps.
    def embed(self, data: Dataset) -> Floats:
        return self._points_from(self.embedder().fit(data))

    def compare_pairs(self, clouds: Clouds, pairs: Sparse) -> Floats:
        landmarks, threads = 2 * self.settings.landmarks, self.settings.threads
        firsts, seconds = pairs.tocoo().coords
        return clouds.shares(firsts, seconds, landmarks, threads).of_bars

    def matcher(self, clouds: Clouds) -> Any:
        return Matcher(clouds.barcodes(self.settings.landmarks, self.settings.threads))

    def _neighbour_count(self, items: int) -> int:
        form = self.settings.form
        if form == "proposed" and items > _MOST_COMPARED:
            raise TercetError(
                f"form=proposed compares every pair of items, which for {items:,} would take too "
                f"long: the limit is {_MOST_COMPARED:,}. Use form=union."
            )
        default = items if form == "proposed" and items <= _ALL_PAIRS_UP_TO else _NEIGHBOURS[form]
        k = min(items - 1, self.settings.neighbours or default)
        if items * k > _MOST_WEIGHTS:
            raise TercetError(
                f"{items:,} items with {k:,} neighbours each are over {_MOST_WEIGHTS:,} pairs. "
                f"Set neighbours to {_MOST_WEIGHTS // items:,} or fewer."
            )
        return k

    def score_queries(self, queries: Queries) -> Scores:
        scores = super().score_queries(queries)
        if self.settings.form == "proposed":
            scores += (queries.histories.likes.matrix(len(self.rest_)) @ self.rest_)[:, None]
        return scores

    def shortcut(self, users: Ints, k: int, allowed: Bools) -> Shortcut | None:
        """The search knows nothing of `rest_`."""
        return super().shortcut(users, k, allowed) if self.settings.form == "union" else None

    def score_parts(self, query: Queries, items: Ints) -> list[list[Part]]:
        likes = query.histories.likes
        terms = self._terms(likes.items, items) * likes.weights[:, None]
        return history_parts(terms, likes, self.signal, self._ties[items])

    def score_similar(self, items: Ints) -> Scores:
        terms = self._terms(items, np.arange(len(self.rest_)))
        return (np.exp(terms) if self.settings.form == "proposed" else terms) + self._ties

    def _terms(self, liked: Ints, scored: Ints) -> Floats:
        weights = self.weights_[liked][:, scored]
        table = weights if isinstance(weights, np.ndarray) else weights.toarray()
        return np.asarray(table + self.rest_[liked, None])

    def cloud(self, item: Any) -> Floats:
        """The points of all who like an item, for the functions of `tercet.topology`."""
        likes, (number,) = self.data.likes, item_numbers(self.data, [item], "item")
        return self.vectors_[likes.rows[likes.items == number]]

    @property
    def variant(self) -> str:
        return f"{self.name} ({self.settings.form})"

    def summary(self) -> list[str]:
        settings, k = self.settings, self._neighbour_count(len(self.data.items))
        return [
            f"Model: {self.variant}, users from {settings.embedding}, {settings.landmarks} "
            f"landmarks a cloud, up to {k:,} neighbours an item."
        ]
