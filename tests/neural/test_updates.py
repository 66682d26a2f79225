"""An update carries the weights over, and trains only what is new."""

from functools import cache

import numpy as np
import pandas as pd
import planted
import pytest

import tercet
from tercet.models.base.registry import model_class

pytest.importorskip("torch")

NAMES = ["spkg", "kgcn", "ripplenet", "kgat"]


@cache
def fitted(name):
    return model_class(name)(dim=8, epochs=2, threads=1).fit(planted.dataset())


def likes(user, *items):
    return pd.DataFrame({"user_id": user, "item_id": list(items), "rating": 5})


@pytest.mark.parametrize("name", NAMES)
def test_a_new_user_of_known_items_takes_no_training(name, monkeypatch):
    model, items = fitted(name), ["red-1", "red-2", "red-3"]
    monkeypatch.setattr("tercet.models.neural.training.Training.train", None)
    updated = model.updated(likes("a newcomer", *items))
    if name != "kgat":  # whose vectors all depend on the new edges
        lists = updated.recommend(["a newcomer", "grey-fan1"]).score
        wanted = [*model.recommend(history=items).score, *model.recommend("grey-fan1").score]
        np.testing.assert_allclose(lists, wanted, atol=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_old_rows_follow_their_nodes_and_relations_and_new_ones_learn(name):
    model = fitted(name)
    item = {"item_id": ["new"], "club": ["amber"], "award": ["gold"]}
    updated = model.updated(likes("a newcomer", "new", "red-1"), items=item)
    then, now = model.data.graph, updated.data.graph
    nodes, relations = ("nodes", "projections") if name == "kgat" else ("entities", "relations")
    entities = 49 + now.entities.numbers(then.entities.ids)
    assert (entities >= 49).all()
    np.testing.assert_array_equal(
        updated.weights_[nodes][np.r_[:48, entities]], model.weights_[nodes][: then.first_user]
    )
    assert updated.weights_[nodes][48].any()
    forwards, old = now.relations.numbers(then.relations.ids), model.weights_[relations]
    table = updated.weights_[relations]
    assert len(table) == len(old) + 2
    for new_first, old_first in (0, 0), (len(table) // 2, len(old) // 2):
        np.testing.assert_array_equal(table[new_first + forwards], old[old_first:][: len(forwards)])


def test_what_only_a_forgotten_user_taught_is_not_carried_over():
    def after_forgetting(sign):
        model = tercet.KGCN(dim=8, epochs=1, threads=1).fit(rows)
        model.weights_["entities"][model.data.items.number("secret")] *= sign
        return model.update(forget="red-fan0").weights_["entities"]

    rows = pd.concat([planted.ratings().drop(columns="timestamp"), likes("red-fan0", "secret")])
    np.testing.assert_array_equal(after_forgetting(1), after_forgetting(-1))


def test_a_half_life_does_not_inflate_a_visitors_vector():
    model = fitted("kgcn")
    faded = model._successor(model.updated(half_life="1d").data)
    faded.weights_ = model.weights_
    lists = [own.recommend(history=["red-1"]).score for own in (model, faded)]
    np.testing.assert_allclose(*lists, atol=1e-5)
