"""One request to a saved model does no work on everyone's rows."""

import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import planted
import pytest

import tercet
from tercet.data import traits
from tercet.data.ids import id_list

CROWD = 150_000
MODELS = {
    "popular": lambda: tercet.Popular(),
    "auto": lambda: tercet.Auto(),
    "als": lambda: tercet.ALS(dim=4, epochs=1, regularization=1),
    "transe": lambda: tercet.TransE(dim=8, epochs=1, negatives=8),
    "transe-free": lambda: tercet.TransE(dim=8, epochs=1, negatives=8, user="free"),
}
QUESTIONS = [
    ("red-fan0", {}),
    ("red-fan0", {"where": ["club=red|blue", "year>1991"]}),
    ("nobody", {}),
    (None, {"history": ["Blue No. 1", "blue-2"]}),
    (None, {"likes": "maker=grey maker 1"}),
    (None, {"attributes": {"team": "blue", "age": 41}}),
]


@cache
def dataset():
    """The planted world, and a crowd who like one item each and dislike another."""
    names, items = [f"~{n}" for n in range(CROWD)], planted.items()
    crowd = [
        pd.DataFrame({"user_id": names, "item_id": np.resize(own, CROWD), "rating": rating})
        for own, rating in [(items.item_id[:24], 5), (items.item_id[24:], 1)]
    ]
    ratings = pd.concat([planted.ratings(), pd.concat(crowd).assign(timestamp=1_500_000_000)])
    users = pd.DataFrame({"user_id": planted.fans()}).assign(
        team=lambda u: u.user_id.map(planted.club)
    )
    users["age"] = users.team.map({"red": 20, "green": 30, "blue": 40, "grey": 50})
    return tercet.Dataset(ratings, items, users)


def answers(model):
    lists = [model.recommend(user, 5, explain=True, **options) for user, options in QUESTIONS]
    lists.append(model.similar_items("red-1", 5, where="club=red"))
    return [found.to_dict() for found in lists], model.explain("red-fan0", "red-3").to_dict()


def answers_without_the_crowd(path):
    """From a freshly loaded model whose other rows are spoilt, with the peak of memory."""
    model = tercet.load(path)
    histories = model.data.histories
    crowd = slice(histories.offsets[model.data.users.number("~0")], None)
    histories.items[crowd], histories.weights[crowd], histories.times[crowd] = 0, 9, np.inf
    model.data.graph.triples[:] = 0
    tracemalloc.start()
    try:
        return answers(model), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", MODELS)
def test_it_neither_reads_other_users_rows_nor_builds_a_table_of_users(name, tmp_path):
    fitted, path = MODELS[name]().fit(dataset()), tmp_path / "m.tercet"
    fitted.save(path)
    expected = answers(fitted)
    # The least of several peaks, because the threads that other tests leave are traced too.
    found, peaks = zip(*(answers_without_the_crowd(path) for _ in range(4)), strict=True)
    assert all(own == expected for own in found)
    solver = 300_000 if name == "auto" else 0  # a few squares of its ALS's dimension
    assert min(peaks) - solver < 4 * CROWD  # less than an int32 a user


def test_a_large_group_of_peers_is_sampled_and_the_reason_says_so(monkeypatch):
    monkeypatch.setattr(traits, "MOST_MEMBERS", 10)
    model = tercet.Popular().fit(dataset().replace())
    first = model.answer(k=1, attributes="team=blue", explain=True)["items"][0]
    sample = model.data.likes.take(np.sort(model.data.users.numbers(_blue_fans()))[::3])
    likers = np.count_nonzero(sample.items == model.data.items.number(first["item_id"]))
    assert (
        f"iked by {likers} of a sample of 10 users who, like you, have team blue" in first["reason"]
    )


def _blue_fans():
    return id_list([fan for fan in planted.fans() if planted.club(fan) == "blue"], "fans")
