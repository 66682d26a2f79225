"""What every model must do. `tests/models/test_<model>.py` enrols one by subclassing `Contract`."""

from functools import cache
from typing import ClassVar

import numpy as np
import pandas as pd
import planted
import pytest
from serving import alike, served
from truth import check_reasons

import tercet
from tercet.cluster import parcels
from tercet.models.base.registry import model_class


def share_in_club(owners, items):
    return np.mean([planted.club(a) == planted.club(b) for a, b in zip(owners, items, strict=True)])


class Contract:
    name: str
    settings: ClassVar[dict] = {}
    personal = True
    """False for a model that is not meant to find the planted tastes."""

    @classmethod
    def new(cls, **more):
        return model_class(cls.name)(**cls.settings | more)

    @classmethod
    @cache
    def fitted(cls):
        return cls.new().fit(planted.dataset())

    def test_finds_the_planted_tastes(self):
        lists = self.fitted().recommend(planted.fans(), k=3)
        assert len(lists) == 3 * len(planted.fans())
        share = share_in_club(lists.user_id, lists.item_id)
        assert share > 0.9 if self.personal else share < 0.5

    def test_similar_items_share_a_club(self):
        similar = self.fitted().similar_items(planted.items().item_id, k=3)
        assert len(similar) == 3 * len(planted.items())
        assert not (similar.similar_to == similar.item_id).any()
        share = share_in_club(similar.similar_to, similar.item_id)
        assert share > 0.9 if self.personal else share < 0.5

    def test_answers_a_history(self):
        history = ["blue-0", "blue-1", "Blue No. 2"]
        lists = self.fitted().recommend(history=history, k=3)
        assert len(lists) == 3
        assert not {"blue-0", "blue-1", "blue-2"} & set(lists.item_id)
        if self.personal:
            assert set(map(planted.club, lists.item_id)) == {"blue"}
            assert set(lists.route) == {"history"}

    def test_lists_are_ranked_and_unseen(self):
        lists = self.fitted().recommend(planted.fans(), k=100)
        assert list(lists.columns[:4]) == ["user_id", "item_id", "score", "rank"]
        assert lists.merge(planted.ratings(), on=["user_id", "item_id"]).empty
        assert not lists.duplicated(["user_id", "item_id"]).any()
        assert np.isfinite(lists.score).all()
        assert lists.model.str.startswith(self.name).all()
        for _, own in lists.groupby("user_id"):
            assert list(own["rank"]) == list(range(1, len(own) + 1))
            assert own.score.is_monotonic_decreasing

    def test_filters_apply_before_the_cut(self):
        candidates = [f"{club}-{n}" for club in planted.CLUBS for n in range(0, 12, 2)]
        everything = self.fitted().recommend("red-fan0", k=100)
        years = everything.item_id.map(planted.items().set_index("item_id").year)
        meets = (
            everything.item_id.isin(candidates) & (years >= 1994) & (everything.item_id != "blue-6")
        )
        lists = self.fitted().recommend(
            "red-fan0", k=4, candidates=candidates, exclude=["blue-6"], where="year>=1994"
        )
        assert list(lists.item_id) == list(everything.item_id[meets][:4])
        assert len(lists) == 4

    def test_who_has_seen_everything_gets_nothing_and_the_batch_goes_on(self):
        lists = self.fitted().recommend(["red-fan0", "glutton", "blue-fan0"], k=2)
        assert list(lists.user_id) == ["red-fan0"] * 2 + ["blue-fan0"] * 2

    def test_an_unknown_user_gets_popular_items(self):
        lists = self.fitted().recommend(["stranger"], k=5)
        audiences = planted.ratings().query("rating >= 4").item_id.value_counts()
        assert list(audiences[lists.item_id]) == list(audiences[:5])
        assert set(lists.route) == {"popular"}

    def test_scores_of_pairs_agree_with_lists(self):
        lists = self.fitted().recommend(["grey-fan3", "stranger", "red-fan0"], k=5)
        scores = self.fitted().score(lists.user_id, lists.item_id)
        np.testing.assert_allclose(scores, lists.score, rtol=1e-3, atol=1e-4)

    def test_a_list_does_not_depend_on_its_batch(self):
        together = self.fitted().recommend(planted.fans(), k=5).query("user_id == 'grey-fan7'")
        alone = self.fitted().recommend("grey-fan7", k=5)
        np.testing.assert_allclose(alone.score, together.score, rtol=1e-3, atol=1e-4)

    def test_a_saved_model_gives_the_same_answers(self, tmp_path):
        self.fitted().save(tmp_path / "model.tercet")
        loaded = tercet.load(tmp_path / "model.tercet")
        assert repr(loaded) == repr(self.fitted())
        for ask in (
            lambda model: model.recommend(where={"year": {">": 1991}}),
            lambda model: model.similar_items(["red-1"]),
        ):
            pd.testing.assert_frame_equal(ask(loaded), ask(self.fitted()))

    def test_a_model_can_go_to_another_process(self, tmp_path, monkeypatch):
        lists = self.fitted().recommend(planted.fans())
        monkeypatch.setitem(parcels._found, self.name, tmp_path / self.name)
        copy = parcels.Parcel.packed(self.fitted(), tmp_path / self.name).open()
        pd.testing.assert_frame_equal(copy.recommend(planted.fans()), lists, check_exact=True)

    def test_a_seed_gives_the_same_model(self):
        again = self.new().fit(planted.dataset())
        pd.testing.assert_frame_equal(
            again.recommend(), self.fitted().recommend(), check_exact=True
        )

    def test_fits_a_few_rows_with_no_graph(self):
        rows = pd.DataFrame(
            {"user_id": [1, 1, 2, 2, 2, 3], "item_id": ["a", "b", "a", "b", "c", "d"]}
        )
        lists = self.new().fit(rows).recommend([1])
        assert set(lists.item_id) == {"c", "d"}

    def test_refuses_unknown_settings_and_questions_before_a_fit(self):
        with pytest.raises(tercet.TercetError, match="Unknown setting 'colour'"):
            self.new(colour="red")
        with pytest.raises(tercet.TercetError, match="not fitted"):
            self.new().recommend(["red-fan0"])

    def test_stated_tastes_lead_a_list(self):
        theirs = set(planted.items().query("maker == 'green maker 1'").item_id)
        lists = self.fitted().recommend(k=6, likes={"maker": "green maker 1"})
        assert (set(lists.item_id[:4]), set(lists.route)) == (theirs, {"tastes"})
        if self.personal:
            assert set(map(planted.club, lists.item_id)) == {"green"}

    def test_one_answer_equals_its_list(self):
        lists = self.fitted().recommend("blue-fan2", k=5)
        answer = pd.DataFrame(self.fitted().answer("blue-fan2", k=5)["items"])
        pd.testing.assert_frame_equal(answer, lists[answer.columns], check_dtype=False)

    def test_reasons_are_true_and_parts_add_up(self):
        asked = [("red-fan1", {}), ("grey-fan2", {"likes": "maker=red maker 0"}), ("stranger", {})]
        asked += [(None, {"history": ["blue-0", "blue-4"]})]
        for user, options in asked:
            answer = self.fitted().answer(user, k=8, explain=True, **options)
            check_reasons(answer, planted.ratings(), planted.items(), options.get("history", ()))

    @classmethod
    @cache
    def updated(cls):
        """The fitted model after one update of every kind."""
        rows = [("newcomer", f"green-{n}") for n in range(6)]
        rows += [(f"blue-fan{n}", "blue-new") for n in range(15)]
        rows = pd.DataFrame(rows, columns=["user_id", "item_id"]).assign(rating=5)
        items = {"item_id": ["blue-new", "red-new"], "club": ["blue", "red"], "year": [1995, 2020]}
        before = cls.fitted().recommend()
        model = cls.fitted().updated(rows, items=items, forget="grey-fan29", block="red-3")
        pd.testing.assert_frame_equal(cls.fitted().recommend(), before, check_exact=True)
        return model

    def test_an_update_serves_newcomers_and_keeps_the_rest(self):
        lists = self.updated().recommend(["newcomer", *planted.fans()[:-1]], k=3)
        assert np.isfinite(lists.score).all()
        assert "blue-new" in set(self.updated().recommend("blue-fan20", k=100).item_id)
        if self.personal:
            own = lists.query("user_id == 'newcomer'")
            assert (set(own.route), set(map(planted.club, own.item_id))) == ({"user"}, {"green"})
            assert share_in_club(lists.user_id[3:], lists.item_id[3:]) > 0.9

    def test_a_block_and_an_erasure_reach_the_file(self, tmp_path):
        self.updated().save(tmp_path / "model.tercet")
        assert b"grey-fan29" not in (tmp_path / "model.tercet").read_bytes()
        loaded = tercet.load(tmp_path / "model.tercet")
        lists = loaded.recommend([*planted.fans(), "stranger"], k=100)
        assert set(lists.route[lists.user_id == "grey-fan29"]) == {"popular"}
        assert "red-3" not in {*lists.item_id, *loaded.similar_items("red-1", k=100).item_id}
        assert "red-3" in set(loaded.update(unblock="red-3").recommend("stranger", k=100).item_id)

    def test_a_server_gives_the_same_answers(self, tmp_path):
        model = self.fitted()
        model.save(tmp_path / "model.tercet")
        with served(tmp_path / "model.tercet") as client:
            assert client.ask("/recommend", user_id="red-fan1") == alike(model.answer("red-fan1"))
            similar = client.ask("/similar", item_id="red-1")["items"]
            assert similar == alike(model.answer_similar("red-1"))
            client.ask("/feedback", user_id="red-fan1", item_id="blue-1")
            expected = model.answer("red-fan1", 3, history=["blue-1"], explain=True)
            assert client.ask("/recommend", user_id="red-fan1", k=3, explain=True) == alike(
                expected
            )
