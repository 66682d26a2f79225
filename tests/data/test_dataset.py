import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet import Dataset, TercetError
from tercet.data.ids import TEXT, Vocabulary

ROWS = pd.DataFrame({"user_id": ["007", "7", "NA"], "item_id": ["a,b", "é", "a,b"]})


def entries(data, field="weights"):
    own = data.histories
    pairs = zip(own.rows, own.items, getattr(own, field), strict=True)
    return {(data.users[user], data.items[item]): float(value) for user, item, value in pairs}


def rated(*ratings, **options):
    return Dataset(
        {"user_id": ["u"] * len(ratings), "item_id": range(len(ratings)), "rating": ratings},
        **options,
    )


@pytest.mark.parametrize("form", ["csv", "csv.gz", "tsv", "parquet", "pandas", "polars", "arrow"])
def test_every_form_gives_the_same_ids(form, tmp_path):
    source = {"pandas": ROWS, "polars": pl.from_pandas(ROWS), "arrow": pa.table(ROWS)}.get(form)
    if source is None:
        source = tmp_path / f"rows.{form}"
        if form == "parquet":
            ROWS.to_parquet(source)
        else:
            ROWS.to_csv(source, index=False, sep="\t" if form == "tsv" else ",")
    assert entries(Dataset(source)) == {("007", "a,b"): 1, ("7", "é"): 1, ("NA", "a,b"): 1}


def test_a_number_is_the_same_id_as_its_text():
    data = Dataset(
        pd.DataFrame({"user_id": [7, "7", 7.0, 2**63 - 1], "item_id": [1.0, 2.0, 3.0, 1.5]})
    )
    assert data.users.ids.to_pylist() == ["7", str(2**63 - 1)]
    assert data.items.ids.to_pylist() == ["1", "1.5", "2", "3"]


@given(st.lists(st.text(min_size=1)), st.lists(st.text(min_size=1)), st.text(), st.booleans())
def test_vocabulary_agrees_with_a_list(first, later, other, large):
    first = first + [f"{n}x" for n in range(500 * large)]
    vocabulary = Vocabulary.of(pa.array(first, TEXT)).extended(pa.array(later, TEXT))
    plain = sorted(set(first)) + sorted(set(later) - set(first))
    assert [vocabulary.number(text) for text in plain] == list(range(len(plain)))
    assert vocabulary.numbers(pa.array(plain, TEXT)).tolist() == list(range(len(plain)))
    assert vocabulary.number(other) == (plain.index(other) if other in plain else -1)


@pytest.mark.parametrize(
    ("ratings", "threshold"),
    [((1, 3.5, 4, 5), 4), ((2, 7, 8, 10), 8), ((10, 60, 95), 80), ((0, 1), 1), ((-1, 1), 1)],
)
def test_the_top_of_a_scale_is_a_like(ratings, threshold):
    data = rated(*ratings)
    assert data.feedback.like_from == threshold
    assert list(entries(data).values()) == [float(rating >= threshold) for rating in ratings]


@pytest.mark.parametrize(
    "ratings", [(1, 2, 3), (1, 4), (1, 7), (-10, 10), (0, 0, 0, 9), (*[4] * 20, 10)]
)
def test_an_unclear_scale_is_asked_about(ratings):
    with pytest.raises(TercetError, match="--like-from"):
        rated(*ratings)
    assert len(rated(*ratings, like_from=max(ratings)).likes.items) == 1


def test_the_latest_rating_stands():
    rows = {
        "user_id": ["u"] * 3,
        "item_id": list("aab"),
        "rating": [1, 5, 5],
        "timestamp": [9, 3, 1],
    }
    data = Dataset(rows)
    assert entries(data, "ratings") == {("u", "a"): 1, ("u", "b"): 5}
    assert (
        "Of 3 rows, 1 repeat a pair and gave way to a later rating, 1 count only as seen"
        in repr(data)
    )


def test_counts_and_repeats_are_weighted_by_their_logarithm():
    rows = pd.DataFrame({"user_id": "u", "item_id": list("aaab"), "count": [1, 2, 4, 1]})
    assert entries(Dataset(rows)) == {("u", "a"): 3, ("u", "b"): 1}
    assert entries(Dataset(rows, feedback="events")) == {("u", "a"): 2, ("u", "b"): 1}


def test_ccdf_by_hand():
    rows = pd.DataFrame(
        {"user_id": list("uuuuv"), "item_id": list("abcda"), "count": [1, 2, 2, 5, 9]}
    )
    data = Dataset(rows, feedback="ccdf")  # u reaches 0.1, then 0.5 for the tie, then 1
    assert list(entries(data, "ratings").values()) == [1, 3, 3, 5, 5]
    assert list(entries(data).values()) == [0, 0, 0, 1, 1]


def test_ccdf_gives_the_published_likes(shared):
    plays = pd.read_csv(shared / "data/lastfm/user_artists.dat", sep="\t")
    linked = pd.read_csv(
        shared / "data/lastfm/dbpedia/mappings.tsv", sep="\t", header=None, quoting=3
    )[0]
    likes = Dataset(plays[plays.artistID.isin(linked)], feedback="ccdf").likes
    assert (len(likes.items), np.count_nonzero(likes.sizes)) == (11_013, 1_883)


@pytest.mark.parametrize(
    "times",
    [[86_400 * 20_000], [86_400_000 * 20_000], ["2024-10-04"], [pd.Timestamp("2024-10-04")]],
)
def test_times_become_seconds(times):
    data = Dataset({"user_id": ["u"], "item_id": ["a"], "timestamp": times})
    assert data.histories.times.tolist() == [86_400 * 20_000]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("who,item_id\nu,a\n", "no user_id column.*--column user_id=NAME"),
        ("user_id,item_id\nu,a\n ,b\n", "row 3: user_id is blank"),
        ("user_id,item_id,rating\nu,a,5\nu,b,inf\n", "row 3: rating is 'inf'"),
        ("user_id,item_id,rating\nu,a,\n", "row 2: rating is blank"),
        ("user_id,item_id,count\nu,a,-1\n", "row 2: count is '-1'"),
        ("user_id,item_id,timestamp\nu,a,soon\n", "row 2: timestamp is 'soon'"),
        ("user_id,item_id\n", "no rows"),
    ],
)
def test_bad_rows_are_named(text, message, tmp_path):
    (tmp_path / "rows.csv").write_text(text)
    with pytest.raises(TercetError, match=message):
        Dataset(tmp_path / "rows.csv")


def test_columns_can_be_named():
    rows = {"who": ["u"], "what": ["a"]}
    assert entries(Dataset(rows, columns={"user": "who", "item_id": "what"})) == {("u", "a"): 1}
    with pytest.raises(TercetError, match="'strs'"):
        Dataset(rows, columns={"user": "who", "item": "what", "rating": "strs"})


def test_half_a_character_and_an_empty_frame_get_clear_errors():
    with pytest.raises(TercetError, match=r"^'\\ud800' holds half of a character"):
        Dataset({"user_id": [1, "\ud800"], "item_id": [1, 2]})
    assert Dataset(ROWS).users.number("\ud800") == -1
    with pytest.raises(TercetError, match="no user_id column; it has none"):
        Dataset(pd.DataFrame())
