import numpy as np
import pandas as pd
import planted
import pytest
from contract import Contract

import tercet


class TestEASE(Contract):
    name = "ease"


def test_a_small_update_equals_a_refit_without_one(monkeypatch):
    model = tercet.EASE(regularization=5).fit(planted.dataset())
    rows = pd.DataFrame(
        {"user_id": ["red-fan0", "new", "new"], "item_id": ["blue-1", "blue-1", "fresh"]}
    ).assign(rating=5)
    with monkeypatch.context() as patch:
        patch.setattr(tercet.EASE, "learn", None)
        updated = model.updated(rows)
    refitted = tercet.EASE(regularization=5).fit(updated.data)
    np.testing.assert_allclose(updated.weights_, refitted.weights_, atol=1e-5)


def test_an_inverse_that_would_take_hours_is_refused_even_where_it_fits(monkeypatch):
    monkeypatch.setattr("tercet.training.ease._LARGEST_INVERSE", 40)
    with pytest.raises(tercet.TercetError, match=r"48 items and 120 users.*Use als"):
        tercet.EASE().fit(planted.dataset())
