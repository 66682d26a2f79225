from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tercet import Dataset, TercetError
from tercet.data.feedback import Events, Feedback, _pair_order, to_histories
from tercet.data.tables import Reading, read_table
from tercet.data.times import finite_times
from tercet.data.values import finite_numbers


@pytest.fixture
def column(tmp_path):
    def read(values, separator=";", **answers):
        path = tmp_path / "column.csv"
        pd.DataFrame({"id": "a", "x": values}).to_csv(path, sep=separator, index=False)
        return read_table(path, "items", Reading(**answers))

    return read


@pytest.mark.parametrize(
    ("texts", "separator", "numbers"),
    [
        (["4,5", "1.234", "−2"], ";", [4.5, 1234, -2]),
        (["4.5", "1,234", "1e2"], ";", [4.5, 1234, 100]),
        (["1.234,5", "1\xa0234,5", "12 €"], ";", [1234.5, 1234.5, 12]),
        (["1,234", "7", "$5"], ",", [1234, 7, 5]),
        (["1.234", "7"], ",", [1.234, 7]),
        (["4,5", "0,125"], ",", [4.5, 0.125]),
        (["4,5", "3.5"], ";", [4.5, 3.5]),
        (["1'234", "１２"], ";", [1234, 12]),
    ],
)
def test_numbers_in_any_spelling(texts, separator, numbers, column):
    assert finite_numbers(column(texts, separator), "x").tolist() == numbers


@pytest.mark.parametrize(("text", "separator"), [("1.234", ";"), ("1,234", "\t"), ("1.234", ",")])
def test_an_unclear_decimal_mark_is_asked_about(text, separator, column):
    with pytest.raises(TercetError, match=r"row 3: x is '1.234'.*--decimal"):
        finite_numbers(column(["7", text], separator), "x", whole=True)
    for mark in ".,":
        numbers = finite_numbers(column([text], separator, decimal=mark), "x", whole=True)
        assert numbers.tolist() == [1.234 if mark in text else 1234]


NOON = pd.Timestamp("2024-03-04 12:00").timestamp()


@pytest.mark.parametrize(
    "texts",
    [
        ["2024-03-04 12:00", "2024-03-04T13:00:00+01:00", "2024-03-04T12:00Z", "2024/3/4 12:00"],
        ["04/03/2024 12:00", "31/03/2024"],
        ["3/4/24 12:00 PM", "3/31/24"],
        ["04.03.2024, 12:00", "31.03.2024"],
        ["4 Mar 2024 12:00", "March 5, 2024", "06-Mar-24"],
        ["March 4th, 2024 12:00"],
        ["Mon, 04 Mar 2024 12:00:00 GMT"],
        ["Mon Mar 04 12:00:00 +0000 2024"],
        ["2024-03-04 12:00:00 UTC"],
        ["45355.5"],
        ["45355,5"],
        ["20240304120000"],
        [f"{NOON:.0f}", f"{NOON * 1e3:.0f}", f"{NOON * 1e9:.0f}"],
    ],
)
def test_times_in_any_spelling(texts, column):
    seconds = finite_times(column(texts), "x")
    assert seconds[0] == NOON
    assert ((seconds >= NOON) & (seconds < NOON + 28 * 86_400)).all()


def test_an_unclear_date_order_is_asked_about(column):
    texts = ["01/01/2024", "04/03/2024 12:00"]
    with pytest.raises(TercetError, match=r"row 3: .*--date-order"):
        finite_times(column(texts), "x")
    assert finite_times(column(texts, date_order="dmy"), "x")[1] == NOON
    assert finite_times(column(texts, date_order="mdy"), "x")[1] == NOON + 30 * 86_400


@pytest.mark.parametrize(
    ("texts", "order"),
    [
        (["31/01/2024", "01/31/2024"], None),
        (["01/31/2024", "31/01/2024"], "mdy"),
        (["2024-01-01", "2024-31-01"], None),
        (["2024-01-01", "2024-02-30"], None),
        (["2024-01-01", "May 5"], None),
        (["2024-01-01", "12:30"], None),
    ],
)
def test_a_doubtful_date_is_refused(texts, order, column):
    with pytest.raises(TercetError, match="row 3"):
        finite_times(column(texts, date_order=order), "x")


@pytest.mark.parametrize(
    ("texts", "ids"),
    [(["7.0", "7", "12.0"], ["7", "7", "12"]), (["1.0", "1.10"],) * 2, (["007", "7"],) * 2],
)
def test_a_column_of_whole_numbers_loses_its_points(texts, ids, column):
    assert column(texts).ids("x").to_pylist() == ids


def test_unused_categories_are_no_ids_and_rounded_floats_are_refused():
    users = pd.Categorical(["b", " b"], ["a", "b", " b"])
    assert Dataset({"user": pd.Series(users), "item": [1, 2]}).users.ids.to_pylist() == ["b"]
    with pytest.raises(TercetError, match=r"row 2: item .* last digits"):
        Dataset({"user": [1, 2], "item": [1.0, 2.0**60]})


SMALL = st.integers(0, 3)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(SMALL, SMALL, SMALL, SMALL), min_size=1), st.booleans(), st.booleans())
def test_merging_agrees_with_a_dictionary(rows, is_rated, is_timed):
    users, items, values, times = np.array(rows, np.int32).T
    events = Events(users, items, values * 1.0, times * 1.0 if is_timed else None)
    own = to_histories(events, Feedback("ratings" if is_rated else "counts", 2), 5)
    plain = {}
    for user, item, value, time in sorted(rows, key=lambda row: row[3] * is_timed):
        total = plain.get((user, item), [0])[0] + value
        plain[user, item] = value if is_rated else total, time
    assert list(zip(own.rows, own.items, strict=True)) == sorted(plain)
    wanted, latest = np.array([plain[pair] for pair in sorted(plain)]).T
    assert np.allclose(own.ratings if is_rated else 2**own.weights - 1, wanted)
    assert not is_timed or own.times.tolist() == latest.tolist()


def test_pairs_too_large_for_one_key_are_ordered_too():
    users, items = np.random.default_rng(0).integers(2**31 - 4, 2**31, (2, 50), np.int32)
    assert _pair_order(users, items).tolist() == np.lexsort((items, users)).tolist()


@pytest.mark.parametrize(
    ("header", "values", "first"),
    [
        ("Release Date", ["18264", "", "45382.5"], datetime(1950, 1, 1)),
        ("addedDate", [45382, 45383, None], datetime(2024, 3, 31)),
        ("date_of_issue", [20240331, 19991231, None], datetime(2024, 3, 31)),
        ("created_at", [1711843200000, 1711843200, None], datetime(2024, 3, 31)),
        ("release_date", [1995, 2001, 2020], 1995),
        ("release_date", [202403, 202404, 202405], 202403),
        ("sales_to_date", [45382, 45383, 45384], 45382),
        ("update", [45382, 45383, 45384], 45382),
    ],
)
def test_dates_that_came_as_numbers_are_dates(header, values, first):
    rows = {"user_id": ["u"], "item_id": ["a"]}
    data = Dataset(rows, {"item_id": ["a", "b", "c"], header: values})
    assert data.item_attributes.columns[header][0].as_py() == first


def test_values_that_differ_only_in_how_they_were_typed_are_one():
    genres = ["Sci-Fi|Crime", "sci-fi | Crime", None, "ＣＲＩＭＥ", "Sci-Fi"]
    items = {"item_id": list("abcde"), "genre": genres, "size": ["M", "m", "aBcd", "Abcd", None]}
    data = Dataset({"user_id": ["u"], "item_id": ["a"]}, items)
    assert data.graph.entities.ids.to_pylist() == ["Abcd", "Crime", "M", "Sci-Fi", "aBcd", "m"]
    assert "'CRIME' and 'Crime'" in repr(data)
