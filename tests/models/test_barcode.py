import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import planted
import pytest
from contract import Contract, share_in_club

import tercet
from tercet import topology
from tercet.models import barcode
from tercet.ranking.queries import Queries, dense

pytest.importorskip("ripser")

QUICK = {"dim": 16, "epochs": 20}
FORMS = [{}, {"form": "proposed"}, {"form": "proposed", "neighbours": 5}]


class TestBarcode(Contract):
    name = "barcode"
    settings = QUICK


class TestBarcodeAsProposed(Contract):
    name = "barcode"
    settings = QUICK | {"form": "proposed", "landmarks": 12}
    personal = False

    # Shape alone tells the clubs apart only in part, and how well depends much on the embedding.
    def test_finds_the_planted_tastes(self):
        lists = self.fitted().recommend(planted.fans(), k=3)
        assert share_in_club(lists.user_id, lists.item_id) > 0.2  # chance is 5 in 39

    def test_similar_items_share_a_club(self):
        similar = self.fitted().similar_items(planted.items().item_id, k=3)
        assert share_in_club(similar.similar_to, similar.item_id) > 0.35  # chance is 11 in 47


@cache
def fitted(**settings):
    return tercet.Barcode(**QUICK | settings).fit(planted.dataset())


def liked_by(user):
    return planted.ratings().query("user_id == @user and rating >= 4").item_id


def test_a_cloud_is_the_embedded_users_who_like_the_item():
    data, model = planted.dataset(), fitted(embedding="transh")
    vectors = tercet.TransH(**QUICK).fit(data).user_vectors()
    fans = planted.ratings().query("item_id == 'red-1' and rating >= 4").user_id
    expected = vectors[data.users.ids.to_pandas().isin(fans)]
    np.testing.assert_array_equal(model.cloud("Red No. 1"), expected)


def test_an_update_places_a_new_user_and_moves_no_other(tmp_path):
    fitted().save(tmp_path / "m.tercet")
    row = {"user_id": ["~new"], "item_id": ["red-1"], "rating": [5]}
    cloud = tercet.load(tmp_path / "m.tercet").update(row).cloud("red-1")
    np.testing.assert_allclose(cloud[:-1], fitted().cloud("red-1"), atol=1e-6)


def test_the_proposed_score_is_the_logarithm_of_a_floored_product():
    model = fitted(form="proposed", landmarks=10, floor=0.5)
    items = ["green-0", "blue-3", "grey-7"]
    table = np.array([
        [topology.similarity(model.cloud(a), model.cloud(b), landmarks=10) for b in items]
        for a in liked_by("red-fan0")
    ])  # fmt: skip
    assert table.min() < 0.5 < table.max()
    expected = np.log(table.clip(min=0.5).prod(axis=0))
    np.testing.assert_allclose(model.score("red-fan0", items), expected, atol=1e-3)


def test_the_union_form_shares_out_each_like_by_union_similarity():
    model = fitted(neighbours=4)
    similar = model.similar_items("red-1", k=5)
    cloud = model.cloud("red-1")
    shares = np.array([topology.union_similarity(cloud, model.cloud(i)) for i in similar.item_id])
    np.testing.assert_allclose(similar.score, [*shares[:4] / shares[:4].sum(), 0], atol=1e-4)


def test_a_large_catalogue_keeps_the_nearest_and_counts_the_rest_as_the_weakest(monkeypatch):
    items = planted.items().item_id
    whole = fitted(form="proposed").similar_items(items, k=8).score.to_numpy().reshape(-1, 8)
    monkeypatch.setattr(barcode, "_ALL_PAIRS_UP_TO", 10)
    monkeypatch.setitem(barcode._NEIGHBOURS, "proposed", 5)
    monkeypatch.setattr("tercet.training.audiences._ITEMS_A_STEP", 20)
    model = tercet.Barcode(**QUICK, form="proposed").fit(planted.dataset())
    assert model.weights_.nnz <= 5 * len(items)
    kept = model.similar_items(items, k=8).score.to_numpy().reshape(-1, 8)
    np.testing.assert_allclose(kept, whole[:, [0, 1, 2, 3, 4, 4, 4, 4]], atol=1e-5)


@pytest.mark.parametrize("settings", FORMS)
def test_parts_add_up_to_the_score(settings):
    model, items = fitted(**settings), np.arange(48)
    query = Queries.of_users(model.data, np.array([3]))
    sums = [sum(part.value for part in parts) for parts in model.score_parts(query, items)]
    np.testing.assert_allclose(sums, dense(model.score_queries(query))[0], atol=1e-5)


@pytest.mark.parametrize("settings", FORMS)
def test_items_with_no_one_or_identical_users(settings):
    likes = {"ana": "abc", "twin": "de", "other twin": "de", "bo": "abf", "cy": "ag"}
    rows = pd.DataFrame(
        [(user, item) for user, items in likes.items() for item in items],
        columns=["user_id", "item_id"],
    )
    data = tercet.Dataset(rows, items=pd.DataFrame({"item_id": [*"abcdefg", "unliked"]}))
    model = tercet.Barcode(**QUICK | settings).fit(data)
    assert [len(model.cloud(item)) for item in ("unliked", "c", "d")] == [0, 1, 2]
    assert np.isfinite(model.recommend().score).all()
    assert len(model.recommend(history=["unliked"])) == 7
    assert model.similar_items("d", k=1).score[0] == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("form", ["union", "proposed"])
def test_a_catalogue_of_one_item(form):
    rows = pd.DataFrame({"user_id": ["ana", "bo"], "item_id": "a"})
    assert tercet.Barcode(**QUICK, form=form).fit(rows).recommend().empty


def test_refuses_what_cannot_work(monkeypatch):
    with pytest.raises(tercet.TercetError, match="no translational model"):
        tercet.Barcode(embedding="popular")
    with pytest.raises(tercet.TercetError, match="landmarks"):
        tercet.Barcode(landmarks=5000)
    monkeypatch.setattr(barcode, "_MOST_COMPARED", 40)
    with pytest.raises(tercet.TercetError, match="Use form=union"):
        tercet.Barcode(form="proposed").fit(planted.dataset())
    monkeypatch.setattr(barcode, "_MOST_WEIGHTS", 100)
    with pytest.raises(tercet.TercetError, match="neighbours to 2 or fewer"):
        tercet.Barcode().fit(planted.dataset())


def test_without_ripser_the_module_imports_and_the_model_names_its_extra():
    script = (
        "import sys; sys.modules['ripser'] = sys.modules['matplotlib'] = None\n"
        "from tercet.models.barcode import Barcode; print('imported'); Barcode()"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.strip() == "imported"
    assert "pip install '.[topology]'" in result.stderr
