"""The sparse search, against scoring every item."""

import numpy as np
import pandas as pd
import planted
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import tercet
from tercet.models.base import additive
from tercet.models.base.registry import model_class
from tercet.ranking.queries import Queries
from tercet.ranking.ranker import top_k


@given(st.integers(0, 2**32), st.integers(1, 12))
def test_ties_filters_and_negative_weights(seed, k):
    generator, data = np.random.default_rng(seed), planted.dataset()
    model = tercet.ItemKNN().carried_to(data)
    weights = generator.integers(-2, 3, (48, 48)) * (generator.random((48, 48)) < 0.04)
    model.weights_ = csr_array(weights.astype("f4"))
    model.prior_ = generator.integers(3, size=48).astype("f4")
    allowed = generator.permutation(48) < generator.integers(12, 49)
    queries = Queries.of_users(data, np.arange(0, len(data.users), 5))
    found = model.search(queries, k, allowed, None)
    wanted = top_k(model.score_queries, queries, k, allowed, 1)
    np.testing.assert_array_equal(found.items, wanted.items)
    np.testing.assert_array_equal(found.scores, wanted.scores)


@pytest.mark.parametrize("name", ["popular", "item-knn", "user-knn", "content", "ease"])
def test_a_large_batch_gets_the_exact_lists(name, monkeypatch):
    model = model_class(name)().fit(planted.dataset())
    wanted = model.recommend(where="year>1992")
    monkeypatch.setattr(additive, "_FEWEST_SCORES_TO_SEARCH", 0)
    monkeypatch.setattr(additive, "_COST_OF_AN_ENTRY", 0)
    assert bool(model.shortcut(np.arange(-1, 9), 10, np.ones(48, bool))) == (name != "ease")
    pd.testing.assert_frame_equal(model.recommend(where="year>1992"), wanted)
