"""How `auto` is fitted, with as much effort as the data's size allows."""

import numpy as np

from tercet.data.change import Change
from tercet.data.dataset import Dataset
from tercet.models.als import ALS
from tercet.models.fusion import building
from tercet.models.fusion.blend import Blend
from tercet.models.fusion.learning import learn_blends
from tercet.models.fusion.panel import Panel
from tercet.models.fusion.scoring import prior_blend
from tercet.models.transe import TransE
from tercet.settings import Settings
from tercet.training.als import usual_alpha, usual_regularization
from tercet.training.validation import Validation, hold_out

LARGE_CATALOGUE, MANY_PAIRS = 10_000, 1_000_000_000  # items, and users times items

_VALIDATION_SCORES = 400_000_000  # users times items
_USERS_TRAINED, _LIKES_TRAINED = 240_000, 16_000_000  # over all epochs of TransE
_FEW_USERS, _FEW_LIKES = 10_000, 150_000


def fit_fusion(
    data: Dataset, settings: Settings, next_likes: bool
) -> tuple[Panel, list[Blend], int]:
    """The signals, their blends, and the number of users that those were weighed on."""
    splits = _splits(data, settings.seed, next_likes and data.histories.times is not None)
    if not splits:
        panel = fit_panel(data, settings)
        return panel, [prior_blend(panel, new) for new in (False, True)], 0
    first = splits[0]
    if len(first.held_out.items) <= building.NEGLIGIBLE_SHARE * len(data.likes.items) and is_large(
        data
    ):
        panel = fit_panel(first.train, settings)
        blends = learn_blends([(panel, first)], settings.seed, settings.threads)
        return _reunited(panel, first, data), blends, len(first.queries)
    rounds = ((fit_panel(split.train, settings), split) for split in splits)
    blends = learn_blends(rounds, settings.seed, settings.threads)
    return fit_panel(data, settings), blends, len(first.queries)


def is_large(data: Dataset) -> bool:
    """Whether scoring every item for every user would take minutes."""
    return len(data.items) >= LARGE_CATALOGUE and len(data.items) * len(data.users) >= MANY_PAIRS


def _splits(data: Dataset, seed: int, latest: bool) -> list[Validation]:
    """One split, or several where one holds out too few likes and more of them are cheap."""
    most = 8000 if is_large(data) else 15_000
    users = int(np.clip(_VALIDATION_SCORES // len(data.items), 4000, most))
    small = len(data.likes.items) < _FEW_LIKES and len(data.users) < _FEW_USERS
    seeds = range(seed, seed + (3 if small and not latest else 1))
    splits = (hold_out(data, seed, users, share=0.15, latest=latest) for seed in seeds)
    return [split for split in splits if split]


def fit_panel(data: Dataset, settings: Settings) -> Panel:
    common = settings.model_dump(include=set(Settings.model_fields))
    large = is_large(data)
    taste = TransE(**common, **_taste_effort(data, large), graph_weight=0.3)
    likes = data.likes.matrix(len(data.items))
    alpha = usual_alpha(likes) / float(likes.data.mean())
    regularization = 1.3 * usual_regularization(likes, alpha)
    audience = ALS(
        **common, dim=64 if large else 128, alpha=alpha, regularization=regularization, epochs=6
    )
    return building.built(data, {"taste": taste.fit(data), "audience": audience.fit(data)}, large)


def _taste_effort(data: Dataset, large: bool) -> dict[str, int]:
    learners, likes = int(np.count_nonzero(data.likes.sizes > 1)), len(data.likes.items)
    if large:  # a block's answers are negatives enough
        return {"dim": 64, "epochs": int(np.clip(_LIKES_TRAINED // likes, 4, 12)), "negatives": 128}
    rich = learners < _FEW_USERS and likes > 50 * len(data.items)
    epochs = int(np.clip(_USERS_TRAINED // max(1, learners), 6, 40))
    return {"dim": 128 if rich else 64, "epochs": epochs, "negatives": 4096 if rich else 1024}


def _reunited(panel: Panel, split: Validation, data: Dataset) -> Panel:
    """The panel of a split, answering for whole histories."""
    counts = len(data.users), data.graph.node_count, len(data.graph.relations)
    users, nodes, relations = (np.arange(count, dtype=np.int32) for count in counts)
    return building.following(
        panel, data, Change(split.train, users, nodes, relations, split.queries.users, users[:0])
    )
