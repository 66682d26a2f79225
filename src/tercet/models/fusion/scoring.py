"""From a panel's readings to scores, with one blend for liked items and one for new ones."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tercet.arrays import Floats, Ints
from tercet.kernels.blending import add_terms
from tercet.models.fusion.blend import SHAPES, Blend, Readings, signed_root
from tercet.models.fusion.panel import Panel
from tercet.models.fusion.signals import Summed
from tercet.models.fusion.views import Views
from tercet.ranking.parts import Part

_FAME_COLUMNS = 2


def standing_of(panel: Panel, new: bool) -> Floats:
    """The items' standing. As new items they have no fame, and a column of ones for a level."""
    if not new:
        return panel.standing
    standing = panel.standing.copy()
    standing[:, :_FAME_COLUMNS] = 0, 1
    return standing


def prior_blend(panel: Panel, new: bool) -> Blend:
    """The blend for data too small to validate on, which learning also starts from."""
    shapes = np.zeros((SHAPES, len(panel.signals)), np.float32)
    for column, signal in zip(shapes.T, panel.signals, strict=True):
        column[[0, -1]] = signal.prior * (
            2 * signal.serves_new if new else 0.3 if signal.serves_new else 1
        )
    standing = np.zeros((2, panel.standing.shape[1]), np.float32)
    standing[0, 0] = 0 if new else 0.3
    return Blend(shapes, standing)


@dataclass(frozen=True, eq=False)
class Scorer:
    """One blend, applied to some of the items."""

    blend: Blend
    standing: Floats
    items: Ints | None = None
    """None for all."""

    @cached_property
    def _own(self) -> Floats:
        """Each item's fame, its level, and how that leans on the length of a history."""
        return np.vstack([self.standing[:, 0], self.blend.standing @ self.standing.T])

    def scores(self, readings: Readings) -> Floats:
        """The scores of this scorer's items, from readings of all."""
        if self.items is None:
            return self._sum(readings, readings.values, self._own[:, None])
        values = readings.values.take(self.items, axis=2)
        return self._sum(readings, values, self._own.take(self.items[None], axis=1))

    def scores_at(self, readings: Readings, items: Ints) -> Floats:
        """The scores of each query's row of `items`, from readings of just those."""
        return self._sum(readings, readings.values, self._own.take(items, axis=1))

    def _sum(self, readings: Readings, values: Floats, own: Floats) -> Floats:
        fame, level, lean = own
        scores = readings.lengths[:, None] * lean
        scores += level
        add_terms(values, self.blend.factors(readings), fame, scores)
        return scores

    def parts(
        self, panel: Panel, views: Views, readings: Readings, items: Ints
    ) -> list[list[Part]]:
        """The terms of a single query's score for each of the sorted `items` that were read.

        What a signal adds above the score that it would give with no evidence is shared in
        proportion among the liked items that it comes from, and each of those is named after its
        strongest signal. The rest is the same for most items, and is called the baseline.
        """
        linear, by_fame, root = self.blend.factors(readings)
        linear = linear + by_fame * self.standing[items, 0]
        values = readings.values[:, 0], -readings.means
        terms, floors = (linear * x + root * signed_root(x) for x in values)
        liked = views.rows("likes")[1]
        by_like = np.zeros((len(terms), len(liked), len(items)), np.float32)
        general: dict[str, Floats] = defaultdict(lambda: np.zeros(len(items)))
        for signal, term, floor, shares in zip(panel.signals, terms, floors, by_like, strict=True):
            traced = np.isclose(term, floor)
            if isinstance(signal, Summed) and signal.view != "passed" and len(liked) and term.any():
                strengths = signal.strengths(liked, items) * views.rows(signal.view)[2][:, None]
                raw = strengths.sum(axis=0)
                clear = np.abs(raw) > 0.01 * np.abs(strengths).max(axis=0)  # else they cancel
                shares[:, clear] = strengths[:, clear] * (term - floor)[clear] / raw[clear]
                traced |= clear
            general[signal.name] += np.where(traced, 0, term)
            general["baseline"] += np.where(traced, term - shares.sum(axis=0), 0)
        own = ([1, readings.lengths[0]] @ self.blend.standing) * self.standing[items]
        general["popularity" if self.items is None else "baseline"] += own[:, :_FAME_COLUMNS].sum(1)
        general["its facts suggest a well-known item"] += own[:, _FAME_COLUMNS:].sum(axis=1)

        names = np.array([signal.name for signal in panel.signals], object)[by_like.argmax(axis=0)]
        return [
            [Part(*row) for row in zip(sums, strongest, liked.tolist(), strict=True) if row[0]]
            + [Part(float(term[n]), name) for name, term in general.items() if term[n]]
            for n, (sums, strongest) in enumerate(
                zip(by_like.sum(0).T.tolist(), names.T, strict=True)
            )
        ]
