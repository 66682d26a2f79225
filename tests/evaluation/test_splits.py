import numpy as np
import pandas as pd
import planted
import pytest

import tercet
from tercet.data.histories import Histories
from tercet.evaluation.ablation import with_shuffled_graph, without_graph
from tercet.evaluation.given import given_split
from tercet.evaluation.provenance import fingerprint
from tercet.evaluation.splitting import Splitter, places_by_user

CUT = "2020-09-25"
SPLITS = ["random", "per-user", "last:2", "time", f"time:{CUT}", "new-users", "new-items", "k-fold"]


def split_of(name, data=None, seed=0):
    return Splitter.named(name).splits(data or planted.dataset(), seed)[0]


def pairs(users, items, histories):
    return set(
        zip(
            users.take(histories.rows).to_pylist(),
            items.take(histories.items).to_pylist(),
            strict=True,
        )
    )


def sides(split):
    train = split.train
    known = split.test.where(split.test.items < len(train.items))
    return (
        pairs(train.users.ids, train.items.ids, train.histories),
        pairs(split.user_ids, train.items.ids, known),
    )


def all_that_a_fit_sees(data):
    parts = (data.users, data.items, data.histories, data.graph, data.item_attributes)
    return fingerprint(parts)


@pytest.mark.parametrize("name", SPLITS)
def test_a_repeated_pair_lands_on_one_side(name):
    rows = planted.ratings()
    twice = pd.concat([rows, rows.assign(timestamp=rows.timestamp[::-1].to_numpy())])
    train, test = sides(split_of(name, tercet.Dataset(twice, items=planted.items())))
    assert train and test
    assert not train & test


@pytest.mark.parametrize("name", SPLITS)
def test_what_test_rows_say_and_the_order_of_rows_change_no_training_data(name):
    rows, split = planted.ratings(), split_of(name)
    in_test = pd.MultiIndex.from_frame(rows[["user_id", "item_id"]]).isin(sides(split)[1])
    rows.loc[in_test, "rating"] = 6 - rows.rating
    changed = tercet.Dataset(rows[::-1], items=planted.items())
    assert all_that_a_fit_sees(split_of(name, changed).train) == all_that_a_fit_sees(split.train)


def test_ids_and_titles_that_only_test_rows_have_are_unknown_to_the_fit():
    rows = planted.ratings().merge(planted.items()[["item_id", "title"]])
    rows["title"] += " (1999)"
    late = rows.timestamp >= pd.Timestamp(CUT).timestamp()
    other = rows.copy()
    other.loc[late, ["user_id", "item_id", "title"]] = (
        "new " + rows[["user_id", "item_id", "title"]]
    )
    graph = {"head": ["red-1", "new red-2"], "relation": ["by", "by"], "tail": ["x", "x"]}
    split = split_of(f"time:{CUT}", tercet.Dataset(other, graph=graph))
    early = tercet.Dataset(rows[~late], graph=graph)
    assert all_that_a_fit_sees(split.train) == all_that_a_fit_sees(early)
    assert (split.queries.users == -1).all()
    assert len(split.test.items) == late.sum()


def test_a_test_table_leaves_the_training_data_alone():
    data = planted.dataset()
    seen = planted.ratings().query("user_id == 'red-fan0'").item_id.iloc[0]
    test = {"user_id": ["red-fan0", "red-fan0", "nobody"], "item_id": [seen, "nothing", "red-1"]}
    split = given_split(data, test, 0)
    assert split.train is data
    assert sides(split)[1] == {("nobody", "red-1")}
    assert [note[:2] for note in split.notes] == ["1 ", "1 ", "1 ", "Th"]


def test_a_test_table_is_read_as_the_training_table_was():
    rows = planted.ratings().rename(columns={"user_id": "who"})
    data = tercet.Dataset(rows, columns={"user_id": "who"}, like_from=5)
    test = {"who": ["a", "a"], "item_id": ["red-1", "red-2"], "rating": [4, 5]}
    assert list(given_split(data, test, 0).test.weights) == [0, 1]


def test_a_test_row_labelled_0_is_no_like_after_training_on_bare_pairs():
    data = tercet.Dataset(planted.ratings()[["user_id", "item_id"]])
    test = {"user_id": ["a", "a"], "item_id": ["red-1", "red-2"], "rating": [0, 1]}
    assert list(given_split(data, test, 0).test.weights) == [0, 1]


def test_each_split_takes_the_rows_that_it_names():
    rows = planted.ratings()
    everything = set(zip(rows.user_id, rows.item_id, strict=True))
    latest = rows.sort_values("timestamp").groupby("user_id").tail(2)
    assert sides(split_of("last:2"))[1] == set(zip(latest.user_id, latest.item_id, strict=True))
    assert sorted(set(split_of("per-user:1e-9").test.sizes)) == [1]
    assert len(split_of("random:30%").test.items) == pytest.approx(0.3 * len(rows), rel=0.15)
    by_time = split_of("time")
    assert by_time.train.histories.times.max() < by_time.test.times.min()

    folds = [sides(fold)[1] for fold in Splitter.named("k-fold:3").splits(planted.dataset(), 0)]
    assert set.union(*folds) == everything
    assert sum(map(len, folds)) == len(everything)

    new_items = split_of("new-items")
    assert new_items.candidates[new_items.test.items].all()
    assert not new_items.candidates[new_items.train.histories.items].any()
    new_users = split_of("new-users")
    assert (new_users.queries.users == -1).all()
    assert set(new_users.queries.histories.sizes) <= {0, 3}
    assert sides(split_of("random", seed=1)) != sides(split_of("random"))


@pytest.mark.parametrize("name", SPLITS)
def test_validation_rows_are_cut_from_training_rows(name):
    split = split_of(name)
    inner = sides(Splitter.named(name).validation(split.train, 0))
    assert inner[1]
    assert inner[0] | inner[1] <= sides(split)[0]


@pytest.mark.parametrize(
    "name", ["randm", "random:1", "last:0", "k-fold:1", "time:soon", "time:2100-01-01"]
)
def test_a_bad_split_is_refused(name):
    with pytest.raises(tercet.TercetError):
        split_of(name)


@pytest.mark.parametrize("name", SPLITS)
def test_only_splits_by_time_keep_the_times(name):
    split = split_of(name)
    for histories in (split.train.histories, split.queries.histories):
        assert (histories.times is not None) == name.startswith(("last", "time"))


def test_the_default_split_and_the_note_on_a_test_table_follow_the_times():
    rows = planted.ratings()
    for frame, name in (rows, "last:0.2"), (rows.drop(columns="timestamp"), "per-user:0.2"):
        assert tercet.compare(frame, "popular").record["split"] == name
    late = rows.timestamp > rows.timestamp.median()
    for test, noted in (late, False), (~late, True):
        notes = given_split(tercet.Dataset(rows[~test]), rows[test], 0).notes
        assert any("goal=any" in note for note in notes) == noted


def test_a_split_by_time_needs_times():
    with pytest.raises(tercet.TercetError, match="needs times"):
        split_of("last", tercet.Dataset(planted.ratings().drop(columns="timestamp")))


def test_a_shuffled_graph_keeps_its_shape_and_loses_its_meaning():
    data = planted.dataset()
    shuffled = with_shuffled_graph(data, 0)
    for column in (1, 2):
        counts = [np.bincount(d.graph.triples[:, column]) for d in (data, shuffled)]
        assert np.array_equal(*counts)
    assert not np.array_equal(data.graph.triples, shuffled.graph.triples)
    assert not len(without_graph(data, 0).graph.triples)


def test_places_by_user_hold_across_the_pieces_that_are_sorted_apart():
    generator = np.random.default_rng(0)
    sizes = generator.choice([0, 1, 7, 2500], 40)
    rows = np.repeat(np.arange(len(sizes)), sizes)
    histories = Histories(np.append(0, sizes.cumsum()), rows, np.ones(len(rows), np.float32))
    coarse, fine = generator.integers(3, size=len(rows)), generator.random(len(rows))
    expected = pd.Series(coarse + fine).groupby(rows).rank() - 1
    assert list(places_by_user(histories, coarse, fine)) == list(expected)
