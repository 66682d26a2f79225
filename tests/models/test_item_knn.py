import pandas as pd
import pytest
from contract import Contract

import tercet


class TestItemKNN(Contract):
    name = "item-knn"


def test_a_chance_agreement_of_obscure_items_does_not_lead_a_pearson_list():
    rows = [(user, "hit", 1 + user % 5) for user in range(200)]
    rows += [(user, "sequel", 1 + (user % 5 if user % 7 else 2)) for user in range(200)]
    rows += [(0, "obscure", 1), (4, "obscure", 5)]
    columns = dict(zip(["user_id", "item_id", "rating"], zip(*rows, strict=True), strict=True))
    for shrinkage, first in (None, "sequel"), (0, "obscure"):
        model = tercet.ItemKNN(similarity="pearson", shrinkage=shrinkage).fit(columns)
        assert model.recommend(history=["hit"], k=1).item_id[0] == first


def chance_meeting():
    """A third of a book's fans like its sequel, and one is all that ever liked "obscure"."""
    pairs = [(user, "book") for user in range(30)] + [(0, "obscure")]
    pairs += [(user, "sequel") for user in range(20, 170)]
    return pd.DataFrame(pairs, columns=["user_id", "item_id"])


@pytest.mark.parametrize(
    ("model", "first"),
    [
        (tercet.ItemKNN(), "sequel"),
        (tercet.TransHCF(), "sequel"),
        (tercet.ItemKNN(similarity="cosine"), "obscure"),
        (tercet.TransHCF(weight=1, damping=0), "obscure"),
    ],
)
def test_one_shared_user_leads_a_list_only_in_the_published_forms(model, first):
    assert model.fit(chance_meeting()).recommend(history=["book"], k=1).item_id[0] == first


def test_the_smoothed_cosine_and_its_prior():
    smoothing = 10 + 3000 / (181 / 170) ** 2
    cosine = 10 / ((30 + smoothing) * (150 + smoothing)) ** 0.5
    prior = 0.01 * 150 / (smoothing * (150 + smoothing)) ** 0.5
    model = tercet.ItemKNN().fit(chance_meeting())
    assert model.similar_items("book").score[0] == pytest.approx(cosine, rel=1e-4)
    assert model.score(1, "sequel")[0] == pytest.approx(cosine + prior, rel=1e-4)
