"""Lists that are searched for, against lists from every item's score."""

import generate
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tercet
from tercet.data.histories import Histories
from tercet.models.fusion import building, fitting, shortlist
from tercet.ranking import shortcuts
from tercet.ranking.cells import Cells
from tercet.ranking.queries import Factors, Queries
from tercet.ranking.ranker import top_k

NEW_ITEMS = [f"i{n}" for n in range(0, 1500, 10)]
FILTERS = {
    "none": {},
    "a few": {"exclude": [f"i{n}" for n in range(50)]},
    "most": {"candidates": [f"i{n}" for n in range(1500) if n % 4]},
    "new": {"candidates": NEW_ITEMS[1:]},
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    generate.generate(folder, 150_000, timed=True)
    rows = pd.read_parquet(folder / "interactions")
    rows = rows[~rows.item_id.isin(NEW_ITEMS) & rows.user_id.isin(rows.user_id.unique()[:3000])]
    items = {"item_id": [f"i{n}" for n in range(1500)]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting, "is_large", lambda data: True)
        patch.setattr(fitting, "_LIKES_TRAINED", 0)
        patch.setattr(building, "NEGLIGIBLE_SHARE", 0.3)
        patch.setattr(shortcuts, "_FEWEST_USERS", 1000)
        patch.setattr(shortcuts, "_FEWEST_ITEMS", 1000)
        yield tercet.Dataset(rows, items, graph=folder / "graph")


@pytest.fixture(scope="module")
def models(data):
    return {"auto": tercet.Auto().fit(data), "transe": tercet.TransE(dim=24, epochs=8).fit(data)}


def kept_share(model, users=None, **options):
    """The share of the exact lists that the search finds, which must give the same scores."""
    exact, found = (model.recommend(users, exact=way, **options) for way in (True, False))
    assert found.groupby("user_id").size().equals(exact.groupby("user_id").size())
    both = exact.merge(found, on=["user_id", "item_id"])
    np.testing.assert_allclose(both.score_x, both.score_y, atol=1e-4)
    return len(both) / len(exact), found


@pytest.mark.parametrize("which", FILTERS)
@pytest.mark.parametrize("name", ["auto", "transe"])
def test_a_search_keeps_the_lists_and_honours_the_filter(models, name, which, monkeypatch):
    model, options, searches = models[name], FILTERS[which], []
    search = model.search
    monkeypatch.setattr(model, "search", lambda *given: searches.append(1) or search(*given))
    share, found = kept_share(model, **options)
    assert share >= 0.99
    assert bool(searches) == ((name, which) != ("transe", "new"))
    assert not found.item_id.isin(options.get("exclude", [])).any()
    assert found.item_id.isin(options.get("candidates", found.item_id)).all()
    data = model.data
    users, items = (
        found[column].map(ids.number)
        for column, ids in [("user_id", data.users), ("item_id", data.items)]
    )
    assert not np.isin(users.to_numpy(np.int64) << 32 | items, data.histories.keys).any()


def test_a_longer_list_is_searched_for_with_more_effort(models):
    assert kept_share(models["auto"], k=30)[0] >= 0.99


def test_one_user_gets_the_list_that_all_users_got(models, tmp_path):
    models["auto"].save(tmp_path / "m.tercet")
    model, lists = tercet.load(tmp_path / "m.tercet"), models["auto"].recommend()
    assert model.shortcut_.efforts == models["auto"].shortcut_.efforts
    for user, own in list(lists.groupby("user_id"))[:40]:
        assert [entry["item_id"] for entry in model.answer(user)["items"]] == list(own.item_id)


def test_an_update_reaches_the_index(models):
    model = models["auto"]
    fans = model.recommend(k=1).query("item_id == item_id.mode()[0]")
    first = fans.item_id.iloc[0]
    rows = {"user_id": fans.user_id[1:], "item_id": ["hit"] * (len(fans) - 1)}
    updated = model.updated(pd.DataFrame(rows), block=first)
    share, found = kept_share(updated)
    assert share >= 0.99
    assert "hit" in set(found.item_id)
    assert first not in set(found.item_id)


def test_a_few_new_likes_change_their_users_lists_and_rebuild_nothing(models):
    model = models["auto"]
    history = list(model.recommend(history=["i7"], k=6, exclude=NEW_ITEMS).item_id)
    times = model.data.latest_time + np.arange(1, 7)
    updated = model.updated({"user_id": ["newcomer"] * 6, "item_id": history, "timestamp": times})
    assert updated.panel_.signals is model.panel_.signals
    assert list(updated.recommend("newcomer").item_id[:3]) == list(
        model.recommend(history=history).item_id[:3]
    )
    assert updated.updated(forget="newcomer").panel_.signals is not model.panel_.signals


def twins_of(model, items):
    """Tables for new items that have the facts of `items`."""
    graph, facts = model.data.graph, []
    for item in items:
        for _, relation, tail in graph.triples[
            graph.triples[:, 0] == model.data.items.number(item)
        ]:
            if tail >= graph.item_count:
                value = graph.entities[tail - graph.item_count]
                facts.append((f"{item} twin", graph.relations[relation], value))
    facts = pd.DataFrame(facts, columns=["head", "relation", "tail"])
    return {"items": {"item_id": facts["head"].unique()}, "graph": facts}


def test_a_few_new_items_are_found_without_a_new_index(models, tmp_path):
    model = models["auto"]
    best = model.recommend().item_id.value_counts().index[:6]
    first = model.updated(**twins_of(model, best[:3]))
    first.save(tmp_path / "m.tercet")
    updated = tercet.load(tmp_path / "m.tercet").updated(**twins_of(model, best[3:]))
    twins = [f"{item} twin" for item in best]
    assert first.shortcut_.cells is model.shortcut_.cells
    assert {updated.data.items[n] for n in updated.shortcut_.unindexed} == set(twins)
    assert kept_share(updated)[0] >= 0.99
    exact, found = (
        updated.recommend(k=60, exact=way, exclude=twins[0]).query("item_id in @twins")
        for way in (True, False)
    )
    assert len(exact) > 0
    assert len(exact.merge(found, on=["user_id", "item_id"])) == len(exact)
    assert twins[0] not in set(found.item_id)
    exact, found = (updated.recommend(history=twins[:1], exact=way) for way in (True, False))
    assert twins[0] not in set(found.item_id)
    assert len(set(exact.item_id) & set(found.item_id)) >= 9


def test_many_changed_items_get_a_new_index(models, monkeypatch):
    monkeypatch.setattr(shortlist, "_MOST_UNINDEXED", 2)
    model = models["auto"]
    stretched = model.updated(**twins_of(model, ["i1", "i2"]))
    assert len(stretched.shortcut_.unindexed) == 2
    assert stretched.updated(**twins_of(model, ["i3"])).shortcut_.unindexed is None


def test_pairs_are_scored_as_all_items_are(models):
    model, users = models["auto"], np.arange(20, dtype=np.int32)
    queries = Queries.of_users(model.data, users)
    rows = np.repeat(users, 30)
    items = np.random.default_rng(0).integers(1500, size=len(rows))
    items[::30] = queries.histories.items[queries.histories.offsets[:-1]]  # seen
    expected = model.score_queries(queries)[rows, items]
    np.testing.assert_allclose(model.score_pairs(queries, rows, items), expected, atol=1e-4)


def test_held_out_likes_come_back_without_a_second_fit(models, data):
    """Each space answers for the model's whole histories."""
    spaces = models["auto"].panel_.spaces
    assert all(space.data is data for space in spaces.values())
    als = spaces["audience"]
    folded = als.solver(als.items_)(als.matrix(data.histories))
    np.testing.assert_allclose(als.users_, folded, atol=1e-3)


def test_an_index_that_would_lose_items_is_not_used(data):
    model = tercet.ALS(dim=64, epochs=1, regularization=1).fit(data)
    generator = np.random.default_rng(0)
    model.users_ = generator.standard_normal(model.users_.shape, np.float32)
    model.items_ = generator.standard_normal(model.items_.shape, np.float32)
    assert model.shortcut(np.arange(len(data.users)), 10, np.ones(len(data.items), bool)) is None


def test_a_list_that_the_search_leaves_short_is_made_in_full(models):
    model, users = models["auto"], np.arange(50, dtype=np.int32)
    idle = shortcuts.replace(model.shortcut_, efforts=(0,) * len(model.shortcut_.efforts))
    queries = Queries.of_users(model.data, users)
    lists = shortcuts.quick_lists(model, queries, 10, idle.allowed, idle, 1)
    assert (lists.items == top_k(model.score_queries, queries, 10, idle.allowed, 1).items).all()


def test_summaries_are_near_what_all_scores_give(models):
    model = models["auto"]
    panel = model.panel_
    views = panel.views(Queries.of_users(model.data, np.arange(30, dtype=np.int32)))
    for signal, moments in zip(panel.signals, panel.moments, strict=True):
        scores = np.zeros((30, len(model.data.items)), np.float32)
        signal.fill(views, scores)
        means, deviations, _ = signal.summary(views, moments)
        np.testing.assert_allclose(means, scores.mean(axis=1), rtol=1e-3, atol=1e-4)
        if scores.any():
            assert 0.3 < deviations.sum() / scores.std(axis=1).sum() < 1.5


@given(st.integers(0, 999), st.integers(1, 70), st.integers(1, 9), st.integers(1, 12))
def test_probing_every_cell_is_exact_down_to_ties(seed, item_count, query_count, k):
    generator = np.random.default_rng(seed)
    vectors, asked = (
        generator.integers(-2, 3, (count, 5)).astype(np.float32)
        for count in (item_count, query_count)
    )
    rows, items = np.nonzero(generator.random((query_count, item_count)) < 0.2)
    offsets = np.searchsorted(rows, np.arange(query_count + 1))
    seen = Histories(offsets, items.astype(np.int32), np.ones(len(items), np.float32))
    allowed = generator.random(item_count) < 0.8
    k = min(k, max(1, allowed.sum()))
    cells = Cells.of(vectors, np.arange(item_count), asked, threads=1)
    found = cells.best(asked, k, len(cells), allowed, seen)
    queries = Queries(np.arange(query_count), seen)
    exact = top_k(lambda block: Factors(asked[block.users], vectors), queries, k, allowed, 1)
    assert (found.items[:, : exact.items.shape[1]] == exact.items).all()
