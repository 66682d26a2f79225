import numpy as np
import pandas as pd
import planted
from contract import Contract
from scipy.stats import zscore

import tercet


class TestWeightedHybrid(Contract):
    name = "weighted-hybrid"


def test_the_collaborative_share_grows_with_the_audience():
    items = pd.concat([planted.items(), pd.DataFrame({"item_id": ["new"], "club": "red"})])
    data = tercet.Dataset(planted.ratings(), items=items)
    model = tercet.WeightedHybrid(models="item-knn,content", damping=10).fit(data)
    liked = planted.ratings().query("rating >= 4").item_id.value_counts()
    audiences = liked.reindex(items.item_id, fill_value=0).to_numpy()
    share = audiences / (audiences + 10)
    shared, content = (zscore(m.score("red-fan0", items.item_id)) for m in model.members_)
    wanted = share * shared + (1 - share) * content
    np.testing.assert_allclose(model.score("red-fan0", items.item_id), wanted, atol=1e-4)


def test_misleading_content_does_not_fill_the_lists_with_items_that_nobody_likes():
    unliked = planted.items().assign(item_id=lambda items: "unliked-" + items.item_id)
    data = tercet.Dataset(planted.ratings(), items=pd.concat([planted.items(), unliked]))
    model = tercet.WeightedHybrid().fit(data)
    assert model.content_scale_ < 1
    assert not model.recommend(planted.fans(), k=3).item_id.str.startswith("unliked").any()
