"""Item-based collaborative filtering (Sarwar et al., 2001)."""

from tercet.data.dataset import Dataset
from tercet.models.base.additive import ItemWeights
from tercet.models.base.neighbourhood import Neighbourhood, NeighbourhoodSettings
from tercet.training.neighbours import Measure
from tercet.training.smoothing import popularity_prior, usual_smoothing


class ItemKNNSettings(NeighbourhoodSettings):
    similarity: Measure = "smoothed-cosine"


class ItemKNN(Neighbourhood, ItemWeights):
    """Each liked item adds its similarity to the scores of its nearest items."""

    name = "item-knn"
    compares_users = False
    settings: ItemKNNSettings

    def learn(self, data: Dataset) -> None:
        # Over co-rated entries, obscure items can look identical, and would fill the lists.
        corated = self._rated and self.settings.similarity in ("pearson", "euclidean")
        shrinkage = corated * min(100, len(data.users) // 10)
        similarity = self._similarity(users=False, rated=self._rated, usual_shrinkage=shrinkage)
        self.weights_ = similarity.neighbours(self.settings.neighbours, self.settings.threads)
        if self.settings.similarity == "smoothed-cosine":
            self.prior_ = popularity_prior(data, usual_smoothing(data))
