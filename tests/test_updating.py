"""An updated dataset against its plain reference: one read from all the rows at once."""

from dataclasses import replace

import numpy as np
import pandas as pd
import planted
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tercet
from tercet.data.feedback import Events, Feedback
from tercet.data.histories import Histories
from tercet.data.ids import as_text
from tercet.data.traits import Traits
from tercet.data.updating.fading import DAY, half_life_seconds
from tercet.data.updating.news import News, updated
from tercet.data.updating.rows import Rows, with_rows
from tercet.stored import kept_names


def update(data, *tables, **news):
    return updated(data, News(*tables, **news))[0]


def entries(data):
    own = data.histories
    columns = [
        c.astype(float).round(4) for c in (own.weights, own.ratings, own.times) if c is not None
    ]
    assert (np.diff(own.keys) > 0).all()
    return {
        (data.users[user], data.items[item]): tuple(values)
        for user, item, *values in zip(own.rows, own.items, *columns, strict=True)
    }


def node_names(data):
    kinds = {"item": data.items, "entity": data.graph.entities, "user": data.users}
    return [(kind, name) for kind, names in kinds.items() for name in names.ids.to_pylist()]


def facts(data):
    names, graph = node_names(data), data.graph
    assert len(names) == graph.node_count
    assert graph.triples.tolist() == sorted(graph.triples.tolist())
    return {(names[h], graph.relations[r], names[t]) for h, r, t in graph.triples}


def assert_same(data, expected):
    assert entries(data) == entries(expected)
    assert sorted(node_names(data)) == sorted(node_names(expected))
    assert facts(data) == facts(expected)


def triples(*rows):
    return pd.DataFrame([row.split() for row in rows], columns=["head", "relation", "tail"])


row_lists = st.lists(
    st.tuples(
        st.sampled_from("uvwxy"), st.sampled_from("abcdef"), st.integers(1, 5), st.integers(0, 4)
    ),
    min_size=1,
    max_size=12,
)


@pytest.mark.parametrize("feedback", ["events", "counts", "ratings", "ccdf"])
@given(batches=st.lists(row_lists, min_size=2, max_size=3), timed=st.booleans())
def test_rows_in_batches_equal_rows_at_once(feedback, batches, timed):
    columns = ["user_id", "item_id", "rating" if feedback == "ratings" else "count", "timestamp"]
    batches = [[("anchor", "a", 5, 0), *batches[0]], *batches[1:]]
    frames = [pd.DataFrame(rows, columns=columns).iloc[:, : 3 + timed] for rows in batches]
    options = {"feedback": feedback, "graph": triples("a by Mann", "f by Mann", "e after a")}
    data = tercet.Dataset(frames[0], **options)
    for frame in frames[1:]:
        data = update(data, frame)
    assert_same(data, tercet.Dataset(pd.concat(frames), **options))


def test_tables_in_two_parts_equal_them_whole():
    ratings, items = planted.ratings(), planted.items()
    users = pd.DataFrame({"user_id": planted.fans(), "team": map(planted.club, planted.fans())})
    graph = triples(*(f"Q{n} genre G{n % 3}" for n in range(48)))
    links = pd.DataFrame({"item_id": items.item_id, "entity": [f"Q{n}" for n in range(48)]})
    tables = [ratings, items, users, graph, links]
    old, new = ([table[part] for table in tables] for part in (slice(0, -9), slice(-9, None)))
    whole = tercet.Dataset(*tables)
    assert_same(update(tercet.Dataset(*old), *new), whole)
    one_by_one = tercet.Dataset(*old)
    for name, table in zip(["interactions", "items", "users", "graph", "links"], new, strict=True):
        one_by_one = update(one_by_one, **{name: table})
    assert_same(one_by_one, whole)


def test_the_change_names_what_changed_and_maps_the_rest():
    before = planted.dataset()
    rows = {"user_id": ["aaron", "red-fan3"], "item_id": ["red-1", "red-2"], "rating": [5, 1]}
    film = {"item_id": ["new"], "maker": ["A Newcomer"], "year": [1989]}
    data, change = updated(before, News(rows, film, forget="blue-fan0"))
    assert {data.users[n] for n in change.changed_users} == {"aaron", "red-fan3"}
    theirs = set(planted.ratings().query("user_id == 'blue-fan0'").item_id)
    moved = {h[1] for h, r, _ in facts(data) ^ facts(before) if r == "year"}
    changed = {data.items[n] for n in change.changed_items}
    assert (
        {"new", "red-1", "red-2"} | theirs <= changed <= {"new", "red-1", "red-2"} | theirs | moved
    )
    assert [before.users[n] for n in change.forgotten] == ["blue-fan0"]
    then = node_names(before)
    for name, old in zip(node_names(data), change.old_nodes, strict=True):
        if not name[1].startswith("year"):
            assert old == (then.index(name) if name in then else -1)


def test_a_range_that_only_widens_stays_the_same_node():
    items = pd.DataFrame({"item_id": range(100), "price": np.arange(100) // 5})
    before = tercet.Dataset({"user_id": ["u"], "item_id": [0]}, items)
    data, change = updated(before, News(items={"item_id": [99], "price": [18]}))
    data, change = updated(data, News(items={"item_id": [98], "price": [25]}))
    assert ("entity", "price 18 to 25") in node_names(data)
    assert change.is_empty


def test_a_filled_cell_replaces_and_is_read_as_the_fit_read_its_column():
    edit = {"item_id": ["red-0", "x"], "Name": [None, "1917"], "Maker": ["300", None]}
    data = update(planted.dataset(), items=edit)
    columns, rows = data.item_attributes.columns, [data.items.number(i) for i in edit["item_id"]]
    assert {name: column.take(rows).to_pylist() for name, column in columns.items()} == {
        "title": ["Red No. 0", "1917"],
        "club": ["red", None],
        "maker": ["300", None],
        "year": [1990, None],
    }


def test_new_rows_are_read_by_the_fits_columns_and_threshold():
    rows = {"who": ["u"], "what": ["a"], "mark": [9]}
    names = {"user": "who", "item": "what", "rating": "mark"}
    data = tercet.Dataset(rows, columns=names, like_from=7)
    data = update(data, {"who": ["u", "u"], "what": ["b", "c"], "mark": [5, 7]})
    data = update(data, {"user_id": ["u"], "item_id": ["d"]}, feedback="events")
    data = update(
        data, {"user_id": ["v", "w"], "item_id": ["d", "d"], "rating": [1, 50]}, like_from=7
    )
    assert [values[0] for values in entries(data).values()] == [1, 0, 1, 1, 0, 1]


def test_a_row_with_no_time_is_the_latest():
    liked = planted.ratings().query("rating == 5").iloc[:1]
    data = update(planted.dataset(), liked.drop(columns="timestamp").assign(rating=1))
    assert entries(data)[liked.user_id.item(), liked.item_id.item()][:2] == (0, 1)


def test_first_links_keep_the_entities_matched_by_spelling():
    data = tercet.Dataset({"user_id": ["u"], "item_id": ["a"]}, graph=triples("a by Mann"))
    data = update(data, graph=triples("Q2 by Mann"), links={"item_id": ["b"], "entity": ["Q2"]})
    assert {head for head, _, _ in facts(data)} == {("item", "a"), ("item", "b")}


@pytest.mark.parametrize(
    ("news", "message"),
    [
        ({"interactions": {"user_id": ["u"], "item_id": ["a"], "mark": [1]}}, "no rating column"),
        ({"interactions": {"user_id": ["u"], "item_id": ["a"], "rating": [9]}}, "go up to 5"),
        ({"like_from": 3}, "fitted on ratings with likes from 4"),
        ({"items": {"item_id": ["a"], "year": ["soon"]}}, "soon"),
        ({"items": {"item_id": ["a"]}, "columns": {"label": "titel"}}, "'titel'"),
        ({"forget": "nobody"}, "no such user"),
        ({"forget": planted.fans()}, "no likes"),
        ({"block": "nothing"}, "Unknown item"),
        ({"block": "red-1", "unblock": "Red No. 1"}, "both"),
        ({"half_life": "3m"}, "half-life"),
        ({"half_life": 0}, "half-life"),
    ],
)
def test_bad_news_is_explained(news, message):
    with pytest.raises(tercet.TercetError, match=message):
        update(planted.dataset(), **news)


@pytest.mark.parametrize("linked", [False, True])
def test_a_forgotten_user_leaves_every_byte(tmp_path, linked):
    people = ["zelda", "Drama", "bo"]
    rows = tmp_path / "zelda.csv"
    pd.DataFrame({"user_id": people, "item_id": ["a", "b", "a"]}).to_csv(rows, index=False)
    users = {
        "user_id": people,
        "town": ["Zennor", "Ely", "Ely"],
        "knows": ["bo", "bo|zelda", "zelda"],
    }
    items = {
        "item_id": list("abc"),
        "genre": ["Drama", "Crime", "Jazz"],
        "seller": ["zelda", "bo", "bo"],
    }
    her, him = ("P-zelda", "P-bo") if linked else ("zelda", "bo")
    graph = triples(
        f"{her} mail z@example.org",
        f"{him} follows {her}",
        f"{him} mail b@example.org",
        "a mood Drama",
        "b mood Calm",
    )
    links = {"user_id": ["zelda", "bo"], "entity": [her, him]} if linked else None
    model = tercet.Popular().fit(tercet.Dataset(rows, items, users, graph, links))
    model.update(forget=["zelda", "Drama"]).save(tmp_path / "m")
    content = (tmp_path / "m").read_bytes()
    assert [word for word in (b"zelda", b"Zennor", b"z@example") if word in content] == []
    left = {(head[1], relation, tail[1]) for head, relation, tail in facts(model.data)}
    assert {
        ("bo", "mail", "b@example.org"),
        ("a", "genre", "Drama"),
        ("a", "mood", "Drama"),
    } <= left
    assert entries(model.data) == {("bo", "a"): (1,)}


def test_forgetting_user_5_leaves_item_5():
    rows = {"user_id": [5, 6], "item_id": [6, 5]}
    data = tercet.Dataset(rows, graph=triples("5 by Mann", "6 rank 5"))
    assert facts(update(data, forget=5)) == facts(data)


def test_likes_fade_by_the_half_life_and_come_back():
    days = np.array([0, 0, 10, 20])
    rows = pd.DataFrame({"user_id": list("uuvw"), "item_id": list("aabc"), "timestamp": days * DAY})
    plain = tercet.Dataset(rows)
    data, change = updated(plain, News(half_life=10))
    np.testing.assert_allclose(data.histories.weights, [np.log2(3) / 4, 1 / 2, 1])
    np.testing.assert_allclose(data.popularity, [1 / 4, 1 / 2, 1])
    assert change.changed_users.tolist() == [0, 1]

    soon, later, typo = (rows[:1].assign(timestamp=day * DAY) for day in (20.1, 30, 90_000))
    assert updated(data, News(soon))[1].changed_users.tolist() == [0]
    np.testing.assert_allclose(update(data, later).histories.weights, [2, 1 / 4, 1 / 2])
    np.testing.assert_allclose(update(data, typo).histories.weights, [2, 1 / 2, 1])
    assert_same(update(data, later, half_life="off"), tercet.Dataset(pd.concat([rows, later])))
    with pytest.raises(tercet.TercetError, match="needs timestamps"):
        update(tercet.Dataset(rows.drop(columns="timestamp")), half_life=10)


@pytest.mark.parametrize(
    ("text", "days"), [(30, 30), ("30", 30), ("12h", 0.5), ("2 Weeks", 14), (pd.Timedelta("3D"), 3)]
)
def test_half_lives(text, days):
    assert half_life_seconds(text) == days * DAY


def test_an_item_rises_with_its_first_likes_even_if_it_was_in_the_catalogue():
    before = tercet.Dataset({"user_id": ["u"], "item_id": ["a"]}, {"item_id": list("abc")})
    data, change = updated(before, News({"user_id": list("vvv"), "item_id": list("abd")}))
    assert [data.items[item] for item in change.risen_items(data)] == ["b", "d"]


def test_rows_that_are_already_read_merge_alike_even_into_no_history():
    ids = [as_text([text]) for text in ("zoe", "red-1")]
    rows = Rows(*ids, np.array([5.0]), np.array([2e9]))
    table = {"user_id": ["zoe"], "item_id": ["red-1"], "rating": [5], "timestamp": [2e9]}
    assert_same(update(planted.dataset(), rows), update(planted.dataset(), table))
    events = Events(np.array([0]), np.array([7]), np.array([3.0]), None)
    assert with_rows(Histories.empty(1), Feedback("counts"), events).weights.tolist() == [2]


def kept_values(value):
    if isinstance(value, dict):
        return {name: kept_values(entry) for name, entry in value.items()}
    if isinstance(value, Traits):
        return kept_values(vars(value))
    return list(map(kept_values, value)) if isinstance(value, tuple) else np.asarray(value).tolist()


@pytest.mark.parametrize(
    "news",
    [
        {"block": "red-1"},
        {"items": {"item_id": ["new"], "club": ["red"]}},
        {"users": {"user_id": ["red maker 0", "red maker 1"], "age": [1, 90]}},
        {"interactions": {"user_id": ["new"], "item_id": ["red-1"], "rating": [5]}},
        {"interactions": {"user_id": ["red-fan0"], "item_id": ["new"], "rating": [5]}},
        {"half_life": 1},
        {"forget": "red-fan0"},
    ],
)
def test_what_an_update_hands_on_is_what_would_be_worked_out(news):
    def everything(data):
        owners = data, data.graph
        return kept_values({n: getattr(o, n) for o in owners for n in kept_names(type(o))})

    users = {"user_id": planted.fans(), "age": range(120)}
    before = tercet.Dataset(planted.ratings(), planted.items(), users)
    everything(before)
    data = update(before, **news)
    assert everything(data) == everything(data.replace(graph=replace(data.graph)))
    assert (data.likers[1] is before.likers[1]) == bool(news.keys() & {"block", "items"})


@given(st.sets(st.sampled_from("abmnyz"), max_size=5))
def test_the_users_who_remain_are_found_with_their_rows(gone):
    def rows(users):
        return {"user_id": [*users, *users], "item_id": [*users.upper(), *"X" * len(users)]}

    data = update(update(tercet.Dataset(rows("mnb")), rows("zay")), forget=sorted(gone))
    remaining = "".join(sorted(set("abmnyz") - gone))
    assert entries(data) == entries(tercet.Dataset(rows(remaining)))
    assert [data.users[data.users.number(user)] for user in remaining] == list(remaining)
    assert {data.users.number(user) for user in gone} <= {-1}
