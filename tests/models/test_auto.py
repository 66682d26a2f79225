import numpy as np
import pandas as pd
import planted
import pytest
import scipy.sparse
from contract import Contract
from hypothesis import given
from hypothesis import strategies as st

import tercet
from tercet.data.histories import Histories
from tercet.kernels import blending
from tercet.kernels.products import arrays_of
from tercet.models.fusion import fitting
from tercet.models.fusion.blend import fit_listwise
from tercet.models.fusion.cooccurrence import bounded_likes
from tercet.models.fusion.placing import Placement
from tercet.models.fusion.regression import HeadRegression
from tercet.models.fusion.signals import Shared
from tercet.models.fusion.views import Views
from tercet.ranking import shortcuts


class TestAuto(Contract):
    name = "auto"


class TestAutoAsOnLargeData(Contract):
    name = "auto"

    @pytest.fixture(autouse=True)
    def everything_is_large(self, monkeypatch):
        monkeypatch.setattr(fitting, "is_large", lambda data: True)
        monkeypatch.setattr(shortcuts, "SAMPLED_USERS", 20)

    def test_it_searches(self):
        assert self.fitted().shortcut_.efforts


def test_a_new_item_competes_in_the_ordinary_list():
    ratings = planted.ratings().query("item_id != 'red-0'")
    model = tercet.Auto().fit(tercet.Dataset(ratings, items=planted.items()))
    lists = model.recommend(planted.fans(), k=5).query("item_id == 'red-0'")
    assert set(map(planted.club, lists.user_id)) == {"red"}
    assert len(lists) > planted.USERS_A_CLUB / 2


def test_a_new_item_is_placed_by_its_words_alone():
    items = planted.items()[["item_id", "title"]]
    model = tercet.Auto().fit(tercet.Dataset(planted.ratings(), items=items))
    model.update(items={"item_id": ["x", "y"], "title": ["Red Dawn", "Blue Dusk"]})
    lists = model.recommend(["red-fan0", "blue-fan0"], k=1, candidates=["x", "y"])
    assert list(lists.item_id) == ["x", "y"]


def test_the_order_of_likes_is_learned():
    """Everyone walks round one ring, so only the order tells what comes next."""
    generator = np.random.default_rng(0)
    rows = [
        (user, (start + step) % 60, step)
        for user, start in enumerate(generator.integers(60, size=200))
        for step in range(12)
    ]
    model = tercet.Auto().fit(pd.DataFrame(rows, columns=["user_id", "item_id", "timestamp"]))
    assert model.recommend(history=range(20, 30), k=1).item_id[0] == "30"


def test_an_outsize_history_is_cut_to_a_sample():
    rows = [(user, item) for user in range(50) for item in range(5)]
    rows += [("robot", item) for item in range(5000)]
    likes = bounded_likes(tercet.Dataset(pd.DataFrame(rows, columns=["user", "item"])), 1, seed=0)
    assert likes.sizes[:-1].tolist() == [5] * 50
    assert 150 < likes.sizes[-1] < 250


def test_the_listwise_fit_finds_planted_weights():
    generator = np.random.default_rng(0)
    features = generator.standard_normal((4000, 10, 3), np.float32)
    utilities = features @ [1.5, 0, -0.5] + generator.gumbel(size=(4000, 10))
    hits = utilities == utilities.max(axis=1, keepdims=True)
    weights = fit_listwise(features, hits, np.zeros(3), firmness=1)
    np.testing.assert_allclose(weights, [1.5, 0, -0.5], atol=0.08)


def test_a_placement_never_sees_its_own_item():
    """With a feature for each item alone, a guess could only be right by seeing the item."""
    targets = np.random.default_rng(0).standard_normal((200, 2), np.float32)
    own_features = scipy.sparse.eye_array(200, format="csr", dtype=np.float32)
    placement = Placement.fit(own_features, targets, np.ones(200, bool), 0.1, seed=0, threads=2)
    np.testing.assert_allclose(placement.guesses, np.tile(targets.mean(0), (200, 1)), atol=1e-6)


def test_an_item_added_to_the_regression_gets_its_ridge_weights():
    likes = np.float32(np.random.default_rng(0).random((80, 6)) < 0.4)
    first = HeadRegression.fit(scipy.sparse.csr_array(likes[:, :5]), threads=1)
    old, new = likes[:, :5], likes[:, 5]
    gram = old.T @ old + np.diag(first.least_penalty + old.sum(axis=0) / 2)
    extended = first.extended(scipy.sparse.csr_array(likes))
    np.testing.assert_allclose(
        extended.weights[:5, 5], np.linalg.solve(gram, old.T @ new), rtol=1e-4
    )


@given(st.integers(0, 999))
def test_the_kernels_agree_with_numpy(seed):
    generator = np.random.default_rng(seed)
    rows, first, second = (
        scipy.sparse.random_array(shape, density=0.4, format="csr", dtype="f4", rng=generator)
        for shape in ((3, 21), (21, 5), (5, 21))
    )
    values = np.zeros((1, 3, 21), np.float32)
    signal = Shared("", "likes", 0, True, first, second.T.tocsr())
    signal.fill(Views(Histories(*arrays_of(rows)), 1, None), values[0])
    plain = (rows @ first @ second).toarray()
    np.testing.assert_allclose(values[0], plain, atol=1e-5)

    products = np.empty((3, 5), np.float32)
    blending.few_products(rows.toarray(), second.toarray(), products)
    np.testing.assert_allclose(products, (rows @ second.T).toarray(), atol=1e-5)

    unseen = np.ma.array(plain, mask=rows.toarray() > 0)
    summary = np.empty((3, 1, 3), np.float32)
    blending.centre(values, *arrays_of(rows)[:2], summary)
    expected = unseen.mean(1), unseen.std(1), unseen.max(1) - unseen.mean(1)
    np.testing.assert_allclose(summary[:, 0], expected, atol=1e-5)


def test_ratings_are_predicted_where_there_were_any():
    own, other = TestAuto.fitted().predict("red-fan0", ["red-0", "blue-0"])
    svd = tercet.SVD().fit(planted.dataset())
    assert [own, other] == list(svd.predict("red-fan0", ["red-0", "blue-0"]))
    assert own > other
    with pytest.raises(tercet.TercetError, match="without ratings"):
        tercet.Auto().fit({"user_id": ["u"], "item_id": ["a"]}).predict("u", "a")
