"""All of `auto`'s signals, fitted on one dataset."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tercet.arrays import Floats, Ints
from tercet.data.change import Change
from tercet.data.dataset import Dataset
from tercet.data.histories import Histories
from tercet.kernels.blending import centre
from tercet.kernels.pooling import pool
from tercet.models.base.model import Model
from tercet.models.fusion import cooccurrence, eras
from tercet.models.fusion.blend import Readings
from tercet.models.fusion.content import ContentSignals
from tercet.models.fusion.regression import HeadRegression
from tercet.models.fusion.signals import Links, Match, Regression, Signal
from tercet.models.fusion.views import Views
from tercet.ranking.queries import Factors, Queries
from tercet.stored import stored

_READINGS_A_BLOCK = 1 << 22
_DISTANCE_COLUMNS = 2  # what a translational model adds to a point, to make distance a product


def _factors(model: Model, queries: Queries) -> Factors:
    factors = model.score_queries(queries)
    assert isinstance(factors, Factors)
    return factors


def _item_vectors(model: Model) -> Floats:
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

    @classmethod
    def fit(cls, data: Dataset, spaces: dict[str, Model], large: bool) -> "Panel":
        """Build the other signals around fitted `spaces`."""
        return cls._build(data, spaces, None, large)

    def adapted(self, data: Dataset, change: Change) -> "Panel":
        """With the same signals, of which the costly ones are extended and the rest rebuilt."""
        spaces = {name: model.adapted(data, change) for name, model in self.spaces.items()}
        return self._build(data, spaces, self, self.moments is not None)

    @classmethod
    def _build(
        cls, data: Dataset, spaces: dict[str, Model], earlier: "Panel | None", large: bool
    ) -> "Panel":
        settings, count = spaces["taste"].settings, len(data.items)
        typical_weight = earlier.typical_weight if earlier else float(data.likes.weights.mean())
        likes = cooccurrence.bounded_likes(data, typical_weight, settings.seed)
        matrix = likes.matrix(count)
        if earlier:
            regression = earlier.regression.extended(matrix)
        else:
            regression = HeadRegression.fit(matrix, settings.threads)
        vectors = {name: _item_vectors(model) for name, model in spaces.items()}
        audiences = np.log1p(data.popularity)
        fame = (audiences - np.average(audiences, weights=data.popularity + 1e-9)) / np.float32(2)
        fame = fame.astype(np.float32)
        content = ContentSignals.fit(
            data, vectors, fame, settings, earlier.content if earlier else None
        )

        dense = regression.members, regression.places(count), regression.weights
        walks, cosines = cooccurrence.walks(matrix, settings.threads)
        points = vectors["taste"][:, :-_DISTANCE_COLUMNS]
        near = cooccurrence.nearest_points(points, regression.members, settings.threads)
        signals: list[Signal] = [
            Match("similar taste", "taste", 1.0, False, vectors["taste"]),
            Match("similar audience", "audience", 0.1, False, vectors["audience"]),
            Regression("liked together", "likes", 0.4, False, *dense),
            Links("its fans went on to this", "likes", 0.2, False, walks),
            Links("same fans", "likes", 0.05, False, cosines),
            Links("close in taste", "likes", 0.05, False, near),
            Regression("what you saw but did not like", "passed", 0, False, *dense),
            *content.signals,
        ]
        starts = None
        if likes.times is not None and (not earlier or earlier.era_starts is not None):
            starts, sequels = eras.era_starts(likes.times), cooccurrence.sequels(likes, count)
            by_era = eras.likes_by_era(likes, starts, count)
            signals += [
                Regression("liked together lately", "recent", 0.1, False, *dense),
                Links("often follows", "recent", 0.05, False, sequels),
                Links("often comes next", "latest", 0.1, False, sequels),
                Match("your latest taste", "latest", 0.1, False, vectors["taste"]),
                Match("popular at the time", "era", 0, False, by_era),
            ]
        else:
            signals = [signal for signal in signals if signal.view != "latest"]

        lengths = data.likes.sizes[data.likes.sizes > 0]
        length = earlier.typical_length if earlier else float(np.log(lengths).mean())
        standing = np.column_stack([fame, fame**2 / 2, *content.standing]).astype(np.float32)
        moments = [signal.moments() for signal in signals] if large else None
        return cls(
            spaces, regression, content, signals, standing, typical_weight, length, starts, moments
        )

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
            return np.hstack([pooled, np.zeros((len(pooled), _DISTANCE_COLUMNS), np.float32)])

        return Views(queries.histories, self.typical_weight, embed)

    @cached_property
    def _points(self) -> Floats:
        return np.ascontiguousarray(_item_vectors(self.spaces["taste"])[:, :-_DISTANCE_COLUMNS])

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
        """What `read` gives for each query's row of unseen `items`. It needs the moments."""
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
        own = Histories(np.arange(len(items) + 1), items, np.ones(len(items), np.float32))
        views = Views(own, 2.0, lambda views, space: self._points[items])
        scores = np.zeros((len(items), len(self.standing)), np.float32)
        if facts := self.signal("similar facts"):
            facts.fill(views, scores)
        return scores + self._points[items] @ self._points.T
