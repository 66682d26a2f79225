import numpy as np
import planted
import pytest
from contract import Contract, share_in_club
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import rankdata

import tercet
from tercet.data.histories import Histories


class TestRankFusion(Contract):
    name = "rank-fusion"


@pytest.mark.parametrize("method", ["reciprocal", "borda"])
def test_points_follow_each_models_rank_among_unseen_items(method):
    model = tercet.RankFusion(models="ease, popular", weights="2,1", method=method)
    lists = model.fit(planted.dataset()).recommend("red-fan0", k=100)
    ranks = np.array([rankdata(-m.score("red-fan0", lists.item_id)) for m in model.members_])
    points = 1 / (60 + ranks) if method == "reciprocal" else (48 - ranks) / 48
    np.testing.assert_allclose(lists.score, [2, 1] @ points, rtol=1e-5)


def test_members_take_settings_as_text_or_as_models(tmp_path):
    inner = tercet.WeightedHybrid(models="ease,content", damping=3)
    model = tercet.RankFusion(models=["ALS", inner], seed=7, **{"als.dim": "8"})
    model.fit(planted.dataset()).save(tmp_path / "model.tercet")
    als, hybrid = tercet.load(tmp_path / "model.tercet").members_
    assert (als.settings.dim, als.settings.seed, hybrid.damping_) == (8, 7, 3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": "als,eaze"}, "Did you mean 'ease'"),
        ({"models": ""}, "at least 1"),
        ({"weights": "1,2"}, "3 models need as many weights"),
        ({"models": "als", "weights": 0}, "not all 0"),
        ({"ease.regularization": 1}, "not among the models"),
        ({"als.dimm": 1}, "Did you mean 'dim'"),
    ],
)
def test_bad_members_are_refused_before_a_fit(settings, message):
    with pytest.raises(tercet.TercetError, match=message):
        tercet.RankFusion(**settings)


@given(arrays("f4", (2, 12), elements=st.sampled_from([-np.inf, -2, -1, 0, 0.5, 1, 3, 4, 7])))
def test_ranks_are_exact_to_the_depth_and_points_keep_the_order_below(scores):
    model = tercet.RankFusion(depth=4)
    model._data = tercet.Dataset({"user_id": ["u"] * 12, "item_id": range(12)})
    for row, earned in zip(scores, model.term(scores, Histories.empty(2)), strict=True):
        ranked = (rankdata(-row, "max") <= 4) & np.isfinite(row)
        np.testing.assert_allclose(earned[ranked], 1 / (60 + rankdata(-row)[ranked]), rtol=1e-5)
        assert (earned[~ranked] < 1 / 64.5).all()
        finite = np.isfinite(row)
        assert list(rankdata(earned[finite])) == list(rankdata(row[finite]))
        assert not earned[~finite].any()


def test_a_useless_member_gets_a_small_weight():
    model = tercet.RankFusion(models="random,ease").fit(planted.dataset())
    assert model.weights_[0] < model.weights_[1] / 2
    lists = model.recommend(planted.fans(), k=3)
    assert share_in_club(lists.user_id, lists.item_id) > 0.9
