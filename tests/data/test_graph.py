import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tercet import Dataset, TercetError
from tercet.data.graph import distinct_triples

ROWS = pd.DataFrame({"user_id": ["ana", "bo", "bo"], "item_id": ["a", "b", "c"]})


def facts(data):
    """The triples by name, with items as [id] and users as @id."""
    graph = data.graph
    names = [
        *(f"[{item}]" for item in data.items.ids.to_pylist()),
        *graph.entities.ids.to_pylist(),
        *(f"@{user}" for user in data.users.ids.to_pylist()),
    ]
    return {(names[h], graph.relations[r], names[t]) for h, r, t in graph.triples}


def triples(*rows):
    return pd.DataFrame(rows, columns=["head", "relation", "tail"])


def test_an_item_table_becomes_the_graph():
    items = pd.DataFrame(
        {
            "item_id": ["a", "b", "new"],
            "Title": ["Heat", "Fargo", "Up"],
            "genre": ["Crime | Drama", " ", "a"],
            "plot": [
                "A thief and a detective circle each other",
                "A plan goes wrong in the snow",
                None,
            ],
            "year": [1995, None, 2009],
            "colour": ["yes", None, None],
        }
    )
    data = Dataset(ROWS, items=items)
    assert facts(data) == {
        ("[a]", "genre", "Crime"),
        ("[a]", "genre", "Drama"),
        ("[new]", "genre", "a"),
        ("[a]", "year", "year 1995"),
        ("[new]", "year", "year 2009"),
        ("[a]", "colour", "colour yes"),
    }
    assert data.item_attributes.labels.to_pylist() == ["Heat", "Fargo", None, "Up"]
    assert data.item_attributes.named("text") == ["plot"]
    assert data.popularity.tolist() == [1, 1, 1, 0]


def test_numbers_are_binned_evenly():
    items = pd.DataFrame({"item_id": ["a", *range(99)], "price": range(100)})
    bins = pd.Series([tail for _, _, tail in facts(Dataset(ROWS, items=items))]).value_counts()
    assert bins.to_dict() == {f"price {n} to {n + 9}": 10 for n in range(0, 100, 10)}


def test_an_item_may_have_a_row_for_each_value():
    data = Dataset(
        ROWS, items={"item_id": ["a", "a", "b"], "tag": ["x", "y", None], "n": [None, 1, 2]}
    )
    assert data.item_attributes.columns["tag"].to_pylist() == ["x|y", None, None]
    assert data.item_attributes.columns["n"].to_pylist() == [1, 2, None]
    with pytest.raises(TercetError, match="row 2: n is '2', but an earlier row"):
        Dataset(ROWS, items={"item_id": ["a", "a"], "n": [1, 2]})


def test_a_table_about_other_items_is_refused():
    with pytest.raises(TercetError, match="shares no item id"):
        Dataset(ROWS, items={"item_id": ["A", "B"]})


def test_items_that_share_an_entity_both_get_its_facts():
    links = {"item_id": ["a", "b", "d", "e"], "entity": ["Heat", "Heat", "Thief", None]}
    data = Dataset(
        ROWS, graph=triples(("Heat", "by", "Mann"), ("Mann", "made", "Thief")), links=links
    )
    assert facts(data) == {
        *((head, "by", "Mann") for head in ("[a]", "[b]", "Heat")),
        *((head, "same as", "Heat") for head in ("[a]", "[b]")),
        ("Mann", "made", "[d]"),
    }
    assert data.items.ids.to_pylist() == list("abcde")


def test_with_no_links_entities_match_by_spelling():
    data = Dataset(ROWS, graph=[triples(("a", "by", "Mann")), triples(("ana", "friend", "bo"))])
    assert facts(data) == {("[a]", "by", "Mann"), ("@ana", "friend", "@bo")}
    assert "1 entities matched an item id" in repr(data)


def test_users_that_share_ids_with_items_need_links():
    rows, friends = {"user_id": [1, 2], "item_id": [1, 2]}, triples(("1", "friend", "2"))
    assert "need user_id links" in repr(Dataset(rows, graph=friends))
    links = {"user_id": [1, 2], "entity": [1, 2]}
    assert facts(Dataset(rows, graph=friends, links=links)) == {("@1", "friend", "@2")}


def test_a_user_table_becomes_the_graph():
    data = Dataset(ROWS, users={"user_id": ["ana", "cy"], "town": ["Oslo", "Oslo"]})
    assert facts(data) == {("@ana", "town", "Oslo"), ("@cy", "town", "Oslo")}


def test_a_year_in_the_title_is_a_fact():
    data = Dataset(ROWS, items={"item_id": list("abc"), "title": ["Up (2009)", "Heat (1995)", "M"]})
    assert facts(data) == {("[a]", "year", "year 2009"), ("[b]", "year", "year 1995")}
    assert data.item_attributes.labels[0].as_py() == "Up (2009)"


def test_a_title_is_the_id_where_there_is_no_other():
    items = {"Title": ["Heat (1995)"], "genre": ["Crime"]}
    data = Dataset({"user": ["u"], "title": ["Heat (1995)"]}, items=items)
    assert facts(data) == {
        ("[Heat (1995)]", *f) for f in [("genre", "Crime"), ("year", "year 1995")]
    }
    with pytest.raises(TercetError, match="no item_id column"):
        Dataset({"user": ["u"], "title": ["Heat"], "thing": ["17"]})


def test_interactions_can_label_their_items_but_not_by_a_user_s_name():
    rows = {"user": list("uuv"), "item": list("abc")}
    assert Dataset(rows | {"name": ["Up", "Heat", "M"]}).item_attributes.labels[2].as_py() == "M"
    assert Dataset(rows | {"name": ["Una", "Una", "Vi"]}).item_attributes.labels is None


def test_codes_and_addresses_are_facts_only_where_they_connect():
    items = {
        "item_id": list("abc"),
        "imdbId": [113277, 116282, 1049413],
        "studio_id": [5, 5, 6],
        "page": [f"https://example.org/{name}" for name in "xyz"],
    }
    data = Dataset(ROWS, items=items, graph=triples(("https://example.org/x", "in", "y")))
    assert facts(data) == {
        *((item, "studio_id", "studio_id 5") for item in ("[a]", "[b]")),
        ("[a]", "page", "https://example.org/x"),
        ("https://example.org/x", "in", "y"),
    }


@pytest.mark.parametrize(
    "genres",
    [
        [["Crime", "Drama"], ["Drama"], []],
        [{"Drama", "Crime"}, ("Drama",), None],
        [[{"id": 1, "name": "Crime"}, {"id": 2, "name": "Drama"}], [{"name": "Drama"}], None],
        ["['Crime', 'Drama']", '["Drama"]', "[]"],
        ["Crime, Drama", "Drama", "N/A"],
        ["Crime;Drama", "Drama", "(no genres listed)"],
    ],
)
def test_a_list_is_a_fact_for_each_value(genres):
    data = Dataset(ROWS, items=pd.DataFrame({"item_id": list("abc"), "genre": genres}))
    wanted = [("[a]", "Crime"), ("[a]", "Drama"), ("[b]", "Drama")]
    assert facts(data) == {(item, "genre", genre) for item, genre in wanted}


def test_a_comma_in_a_name_divides_nothing():
    names = ["Mann, Michael", "Coen, Joel", "Coen, Ethan"]
    data = Dataset(ROWS, items={"item_id": list("abc"), "by": names})
    assert {tail for _, _, tail in facts(data)} == set(names)


def test_an_accent_stored_either_way_is_one_value():
    data = Dataset(ROWS, graph=triples(("a", "by", "Léa"), ("b", "by", "Le\u0301a")))
    assert facts(data) == {("[a]", "by", "Léa"), ("[b]", "by", "Léa")}


def test_labels_name_entities_and_items_and_are_no_facts():
    labels = [
        (name, "rdfs:label", label)
        for name, label in {"a": "Heat", "Q1": "Mann", "Q2": "?"}.items()
    ]
    data = Dataset(ROWS, graph=triples(("a", "by", "Q1"), *labels))
    assert facts(data) == {("[a]", "by", "Q1")}
    assert data.graph.entity_names[:1].to_pylist() == ["Mann"]
    assert data.item_attributes.labels.to_pylist() == ["Heat", None, None]


def test_an_item_table_s_key_is_not_mistaken():
    items = {"artist_id": ["x", "x"], "track_id": ["a", "b"]}
    data = Dataset({"user": ["u"], "trackId": ["a"]}, items=items)
    assert data.items.ids.to_pylist() == ["a", "b"]
    items = {"id": ["a", "b"], "artist_id": ["x", "x"]}
    with pytest.raises(TercetError, match=r"--column items\.item_id=NAME"):
        Dataset(ROWS, items=items)
    data = Dataset(ROWS.assign(id=range(3)), items=items, columns={"items.item_id": "id"})
    assert data.items.ids.to_pylist() == list("abc")


def test_rows_labelled_0_are_never_history():
    data = Dataset(ROWS.assign(label=[1, 0, 1]))
    assert data.items.ids.to_pylist() == ["a", "c"]
    assert "left out 1 rows with label 0" in repr(data)


def test_a_slip_among_numbers_is_reported():
    many = Dataset(ROWS, items={"item_id": ["a", *range(199)], "year": ["V", *range(1800, 1999)]})
    assert many.item_attributes.kinds == {"year": "number"}
    assert "1 values of year, such as 'V' in row 1, are no numbers" in repr(many)
    few = Dataset(ROWS, items={"item_id": list("abc"), "size": ["36", "38", "XL"]})
    assert "size (facts, not binned, as 'XL' is no number)" in repr(few)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2, 7, 2**31 - 1])] * 3), max_size=12))
def test_distinct_triples_are_those_of_a_sorted_set(rows):
    found = distinct_triples(np.array(rows, np.int32).reshape(-1, 3))
    assert list(map(tuple, found.tolist())) == sorted(set(rows))
