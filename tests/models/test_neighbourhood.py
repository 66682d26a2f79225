"""user-knn and item-knn on examples small enough to work out on paper."""

import tracemalloc

import numpy as np
import pandas as pd
import planted
import pytest
from pytest import approx

import tercet
from tercet import TercetError

RATINGS = {
    "ana": {"a": 1, "b": 2, "c": 3},  # mean 2
    "bo": {"a": 3, "b": 4, "c": 5, "d": 2},  # ana's plus 2; mean 3.5
    "cy": {"a": 5, "b": 3, "c": 1, "d": 5},  # ana's reversed; mean 3.5
    "di": {"a": 2, "e": 4},  # one item in common with ana; mean 3
    "ed": {"f": 5},  # none in common with anyone
}
BO_CY = -7 / (5 * 11) ** 0.5  # their Pearson correlation


def table(swapped=False):
    rows = [(user, item, r) for user, own in RATINGS.items() for item, r in own.items()]
    names = ["item_id", "user_id"] if swapped else ["user_id", "item_id"]
    return pd.DataFrame(rows, columns=[*names, "rating"])


def alike_to_ana(**settings):
    """With the roles swapped, people are items, and `similar_items` shows their similarities."""
    found = tercet.ItemKNN(negative=True, **settings).fit(table(swapped=True)).similar_items("ana")
    return dict(zip(found.item_id, found.score, strict=True))


@pytest.mark.parametrize(
    ("similarity", "bo", "cy", "di"),
    [
        ("pearson", 1, -1, 0),
        ("euclidean", 1 / (1 + 12**0.5), 1 / (1 + 21**0.5), 1 / 2),
        ("cosine", 26 / (14 * 54) ** 0.5, 14 / (14 * 60) ** 0.5, 2 / (14 * 20) ** 0.5),
    ],
)
def test_similarities(similarity, bo, cy, di):
    wanted = {"bo": bo, "cy": cy, "di": di, "ed": 0}
    assert alike_to_ana(similarity=similarity) == approx(wanted, abs=1e-5)


def test_damping_scales_the_cosine_by_both_audiences():
    plain = alike_to_ana(similarity="cosine")
    assert alike_to_ana(damping=1)["bo"] == approx(plain["bo"] / (3 * 4) ** 0.5)
    assert alike_to_ana(similarity="damped-cosine", damping=0) == plain
    with pytest.raises(TercetError, match="damping applies to damped-cosine, not to pearson"):
        tercet.ItemKNN(similarity="pearson", damping=1)


@pytest.mark.parametrize(
    ("settings", "user", "item", "rating"),
    [
        ({}, "ana", "d", 1),  # 2 + (2 − 3.5), raised to the lowest rating
        ({"centred": False}, "ana", "d", 2),
        ({"negative": True}, "bo", "a", 3.5 + ((1 - 2) + BO_CY * (5 - 3.5)) / (1 - BO_CY)),
        ({}, "bo", "c", 3.5 + (3 - 2)),
        ({}, "ana", "e", 2),  # one item in common is no correlation, so ana's mean
        ({}, "ana", "f", 2),
        ({}, "ana", "unknown", 2),
        ({}, "unknown", "a", 11 / 4),
        ({}, "unknown", "unknown", 45 / 14),
    ],
)
def test_pearson_predictions(settings, user, item, rating):
    by_users = tercet.UserKNN(similarity="pearson", **settings).fit(table())
    by_items = tercet.ItemKNN(similarity="pearson", **settings).fit(table(swapped=True))
    assert by_users.predict(user, item) == approx([rating])
    assert by_items.predict(item, user) == approx([rating])


def test_a_prediction_uses_the_nearest_who_rated_the_item():
    bo, cy = 1 / (1 + 12**0.5), 1 / (1 + 21**0.5)  # di is nearer than both, but has not rated d
    for neighbours, rating in (1, 2), (2, (2 * bo + 5 * cy) / (bo + cy)):
        model = tercet.UserKNN(similarity="euclidean", neighbours=neighbours, centred=False)
        assert model.fit(table()).predict("ana", "d") == approx([rating])


def likes(**items_of):
    rows = [(user, item) for user, items in items_of.items() for item in items]
    return pd.DataFrame(rows, columns=["user_id", "item_id"])


@pytest.mark.parametrize("model", [tercet.UserKNN, tercet.ItemKNN])
def test_lists_sum_similarities_and_fill_up_with_popular_items(model):
    rows = likes(u="ab", v="ac", w="bc", x="yz", y="z")
    lists = model(similarity="cosine").fit(rows).recommend("u")
    assert list(lists.item_id) == ["c", "z", "y"]
    assert list(lists.score) == approx([1 / 2 + 1 / 2, 0, 0], abs=1e-5)


@pytest.mark.parametrize("model", [tercet.UserKNN, tercet.ItemKNN])
@pytest.mark.parametrize("similarity", ["pearson", "euclidean", "adjusted-cosine", "damped"])
def test_every_similarity_serves_rows_without_ratings(model, similarity):
    rows = planted.ratings().query("rating >= 4")[["user_id", "item_id"]]
    fitted = model(similarity=similarity).fit(rows)
    assert set(map(planted.club, fitted.recommend(history=["red-1"], k=5).item_id)) == {"red"}
    with pytest.raises(TercetError, match="no ratings"):
        fitted.predict("red-fan0", "red-1")


def test_a_history_without_ratings_finds_neighbours_under_pearson():
    model = tercet.UserKNN(similarity="pearson").fit(planted.dataset())
    lists = model.recommend(history=["red-1", "red-2"], k=5)
    assert set(map(planted.club, lists.item_id)) == {"red"}


def test_memory_does_not_grow_with_users_squared():
    users = np.arange(40_000).repeat(2)
    items = np.random.default_rng(0).integers(200, size=len(users))
    data = tercet.Dataset(pd.DataFrame({"user_id": users, "item_id": items}))
    tercet.UserKNN().fit(table()).recommend()  # compiling takes memory too
    tracemalloc.start()
    lists = tercet.UserKNN().fit(data).recommend(range(1000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(lists) == 10_000
    assert peak < 40e6
