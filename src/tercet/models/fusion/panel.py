"""All of `auto`'s signals, and how a block of queries reads them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tercet.arrays import Floats, Ints
from tercet.data.histories import Histories
from tercet.kernels.blending import centre
from tercet.kernels.pooling import pool
from tercet.models.base.model import Model
from tercet.models.fusion import eras
from tercet.models.fusion.blend import Readings
from tercet.models.fusion.content import ContentSignals
from tercet.models.fusion.regression import HeadRegression
from tercet.models.fusion.signals import Signal
from tercet.models.fusion.views import Views
from tercet.ranking.queries import Factors, Queries
from tercet.stored import stored

_READINGS_A_BLOCK = 1 << 22
DISTANCE_COLUMNS = 2  # what a translational model adds to a point, to make distance a product


def _factors(model: Model, queries: Queries) -> Factors:
    factors = model.score_queries(queries)
    assert isinstance(factors, Factors)
    return factors


def item_vectors(model: Model) -> Floats:
    return _factors(model, Queries(np.empty(0, np.int32), Histories.empty(0))).items


@stored("auto.panel")
@dataclass(frozen=True, eq=False)
class Panel:
    spaces: dict[str, Model]
    """The models that give users and items vectors: "taste" is TransE, and "audience" is ALS."""
    regression: HeadRegression
    content: ContentSignals
    signals: list[Signal]
    standing: Floats
    """For each item: its fame (log audience, around 0), that squared, and what facts say of it."""
    typical_weight: float
    typical_length: float
    era_starts: Floats | None
    moments: list[Floats] | None = None
    """Each signal's, on large data. An item can then be scored without scoring all the others."""
    like_count: int = 0
    """How many likes the signals were built from."""

    def signal(self, name: str) -> Signal | None:
        return next((signal for signal in self.signals if signal.name == name), None)

    @property
    def block_size(self) -> int:
        """How many queries to read at once, so that their readings stay near the cache."""
        return max(8, _READINGS_A_BLOCK // (len(self.signals) * len(self.standing)))

    def views(self, queries: Queries) -> Views:
        def embed(views: Views, space: str) -> Floats:
            if space in self.spaces:
                return _factors(self.spaces[space], queries).queries
            if space == "era":
                assert self.era_starts is not None
                return eras.nearness_to_eras(queries.histories, self.era_starts)
            pooled, _ = pool(self._points, *views.rows(space))
            return np.hstack([pooled, np.zeros((len(pooled), DISTANCE_COLUMNS), np.float32)])

        return Views(queries.histories, self.typical_weight, embed)

    @cached_property
    def _points(self) -> Floats:
        return np.ascontiguousarray(item_vectors(self.spaces["taste"])[:, :-DISTANCE_COLUMNS])

    def read(self, views: Views, seen: Histories | None = None) -> Readings:
        """Every signal's scores, centred over the items outside `seen`, by default the history."""
        histories = views.histories
        values = np.zeros((len(self.signals), len(histories), len(self.standing)), np.float32)
        for signal, out in zip(self.signals, values, strict=True):
            signal.fill(views, out)
        seen = histories if seen is None else seen
        if self.moments is None:
            summary = np.empty((3, *values.shape[:2]), np.float32)
            centre(values, seen.offsets, seen.items, summary)
            return self._readings(views, values, summary)
        readings = self._centred(views, values)
        values[:, seen.rows, seen.items] = 0
        return readings

    def read_at(self, views: Views, items: Ints) -> Readings:
        """What `read` gives for each query's row of `items`."""
        if self.moments is None:
            readings = self.read(views)
            return replace(readings, values=np.take_along_axis(readings.values, items[None], 2))
        readings = self.read_unseen(views, items)
        seen = np.isin(np.arange(len(items))[:, None] << 32 | items, views.histories.keys)
        readings.values[:, seen] = 0
        return readings

    def read_unseen(self, views: Views, items: Ints) -> Readings:
        """`read_at` for items outside the histories. It needs the moments."""
        values = np.zeros((len(self.signals), *items.shape), np.float32)
        for signal, out in zip(self.signals, values, strict=True):
            signal.fill_at(views, items, out)
        return self._centred(views, values)

    def _centred(self, views: Views, values: Floats) -> Readings:
        pairs = zip(self.signals, self.moments or (), strict=True)
        summary = np.stack([signal.summary(views, moments) for signal, moments in pairs], axis=1)
        values -= summary[0, :, :, None]
        return self._readings(views, values, summary)

    def _readings(self, views: Views, values: Floats, summary: Floats) -> Readings:
        sizes = views.histories.likes.sizes
        lengths = (np.log(sizes.clip(1)) - self.typical_length).clip(-4, 4) / 2
        return Readings.of(values, summary, lengths.astype(np.float32))

    def likeness(self, items: Ints) -> Floats:
        """For each of `items`, every item's cosine in taste plus half that of its facts."""
        own = Queries.of_items(items).histories
        views = Views(own, 2.0, lambda views, space: self._points[items])
        scores = np.zeros((len(items), len(self.standing)), np.float32)
        if facts := self.signal("similar facts"):
            facts.fill(views, scores)
        return scores + self._points[items] @ self._points.T
