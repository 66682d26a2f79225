"""Building `auto`'s signals from a dataset, and keeping them up to date."""

from dataclasses import replace

import numpy as np

from tercet.data.change import Change
from tercet.data.dataset import Dataset
from tercet.models.base.model import Model
from tercet.models.fusion import cooccurrence, eras
from tercet.models.fusion.content import ContentSignals
from tercet.models.fusion.panel import DISTANCE_COLUMNS, Panel, item_vectors
from tercet.models.fusion.regression import HeadRegression
from tercet.models.fusion.signals import Links, Match, Regression, Signal
from tercet.training.products import Sparse
from tercet.training.rows import enlarged

NEGLIGIBLE_SHARE = 0.015  # of the likes: building the signals again for no more changes nothing

_NEIGHBOURS, _NEIGHBOURS_ON_LARGE_DATA = 200, 64
_WALKS, _COSINES, _SEQUELS = "its fans went on to this", "same fans", "often follows"


def built(data: Dataset, spaces: dict[str, Model], large: bool) -> Panel:
    """The other signals, around fitted `spaces`."""
    return _build(data, spaces, None, large)


def adapted(panel: Panel, data: Dataset, change: Change, keeps_index: bool) -> Panel:
    """With the same signals, of which the costly ones are extended and the rest rebuilt."""
    spaces = {name: model.adapted(data, change) for name, model in panel.spaces.items()}
    keeps_links = keeps_index and _keeps_links(data, change)
    rebuilt = _build(data, spaces, panel, panel.moments is not None, keeps_links)
    return replace(rebuilt, like_count=panel.like_count) if keeps_index else rebuilt


def has_barely_grown(panel: Panel, data: Dataset, change: Change) -> bool:
    """Whether large data has gained too few likes to change what is known of most items."""
    before = change.before
    return (
        panel.moments is not None
        and len(data.likes.items) <= (1 + NEGLIGIBLE_SHARE) * panel.like_count
        and data.item_attributes.columns == before.item_attributes.columns
        and data.histories.fading is before.histories.fading is None
    )


def can_follow(panel: Panel, data: Dataset, change: Change) -> bool:
    """Whether what is known of every item still holds."""
    return (
        has_barely_grown(panel, data, change)
        and len(data.items) == len(change.before.items)
        and np.array_equal(data.graph.triples, change.before.graph.triples)
        and _keeps_links(data, change)
    )


def _keeps_links(data: Dataset, change: Change) -> bool:
    return not (len(change.forgotten) or len(change.risen_items(data)))


def following(panel: Panel, data: Dataset, change: Change) -> Panel:
    """With the same knowledge of items, for changed histories."""
    of_users = replace(change, changed_items=change.changed_items[:0])
    spaces = {
        "taste": panel.spaces["taste"].carried_to(data),
        "audience": panel.spaces["audience"].adapted(data, of_users),
    }
    return replace(panel, spaces=spaces)


def _build(
    data: Dataset, spaces: dict[str, Model], earlier: Panel | None, large: bool,
    keeps_links: bool = False,
) -> Panel:  # fmt: skip
    def kept(name: str) -> Sparse:
        signal = earlier and earlier.signal(name)
        assert isinstance(signal, Links)
        return enlarged(signal.matrix, count)

    settings, count = spaces["taste"].settings, len(data.items)
    typical_weight = earlier.typical_weight if earlier else float(data.likes.weights.mean())
    likes = cooccurrence.bounded_likes(data, typical_weight, settings.seed)
    matrix = likes.matrix(count)
    if earlier:
        regression = earlier.regression.extended(matrix)
    else:
        regression = HeadRegression.fit(matrix, settings.threads)
    vectors = {name: item_vectors(model) for name, model in spaces.items()}
    audiences = np.log1p(data.popularity)
    fame = (audiences - np.average(audiences, weights=data.popularity + 1e-9)) / np.float32(2)
    fame = fame.astype(np.float32)
    content = ContentSignals.fit(
        data, vectors, fame, settings, earlier.content if earlier else None
    )

    dense = regression.members, regression.places(count), regression.weights
    neighbours = _NEIGHBOURS_ON_LARGE_DATA if large else _NEIGHBOURS
    if keeps_links:
        walks, cosines = kept(_WALKS), kept(_COSINES)
    else:
        walks, cosines = cooccurrence.walks(matrix, neighbours, settings.threads)
    points = vectors["taste"][:, :-DISTANCE_COLUMNS]
    near = cooccurrence.nearest_points(
        points, regression.members, neighbours // 2, settings.threads
    )
    signals: list[Signal] = [
        Match("similar taste", "taste", 1.0, False, vectors["taste"]),
        Match("similar audience", "audience", 0.1, False, vectors["audience"]),
        Regression("liked together", "likes", 0.4, False, *dense),
        Links(_WALKS, "likes", 0.2, False, walks),
        Links(_COSINES, "likes", 0.05, False, cosines),
        Links("close in taste", "likes", 0.05, False, near),
        Regression("what you saw but did not like", "passed", 0, False, *dense),
        *content.signals,
    ]
    starts = None
    if likes.times is not None and (not earlier or earlier.era_starts is not None):
        starts = eras.era_starts(likes.times)
        sequels = kept(_SEQUELS) if keeps_links else cooccurrence.sequels(likes, count, neighbours)
        by_era = eras.likes_by_era(likes, starts, count)
        signals += [
            Regression("liked together lately", "recent", 0.1, False, *dense),
            Links(_SEQUELS, "recent", 0.05, False, sequels),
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
    return Panel(
        spaces,
        regression,
        content,
        signals,
        standing,
        typical_weight,
        length,
        starts,
        moments,
        len(data.likes.items),
    )
