"""How long a recommender trains when `epochs` is not given."""

import math
from dataclasses import dataclass

from tercet.data.dataset import Dataset
from tercet.training.settings import TrainingSettings
from tercet.training.validation import Validation, hold_out

_MOST_EPOCHS = 1000
_FIRST_CHECK = {"softmax": 4, "adversarial": 4, "margin": 150}  # margin lists first get worse
_USUAL_EPOCHS = {"softmax": 40, "adversarial": 40, "margin": 400}
# Over all epochs. More likes teach an item more in each epoch, so they need fewer.
_MOST_LIKES = {"softmax": 160_000_000, "adversarial": 160_000_000, "margin": 2_000_000_000}
_GROWTH = 1.25  # each check comes after this many times the epochs of the last
_LEAST_GAIN = 1.005

_MANY_LIKES = 1_000_000
_SLIGHT_SHARE = 0.03  # of the likes, held out
_SLIGHT_FALL = 0.98


@dataclass
class Search:
    """The search for the best number of epochs, and how far it has come."""

    due: int
    most: int = _MOST_EPOCHS
    thrifty: bool = False
    """Whether to stop at the first check without a gain, and keep the vectors if they are good."""
    best: float = -math.inf
    best_count: int = 1
    latest: float = -math.inf
    misses: int = 0

    @classmethod
    def usual(cls, loss: str) -> "Search":
        return cls(_FIRST_CHECK[loss])

    def note(self, quality: float, done: int) -> None:
        self.latest, self.misses = quality, self.misses + 1
        if quality > self.best * _LEAST_GAIN:
            self.best, self.best_count, self.misses = quality, done, 0
        self.due = min(self.most, max(done + 2, round(done * _GROWTH)))

    def goes_on(self, done: int) -> bool:
        return done < self.most and self.misses < (1 if self.thrifty else 3)

    @property
    def keeps_vectors(self) -> bool:
        return self.thrifty and self.latest >= _SLIGHT_FALL * self.best


def planned(data: Dataset, settings: TrainingSettings) -> int | tuple[Validation, Search]:
    """The number of epochs, or the rows and the search that are to find it."""
    if settings.epochs:
        return settings.epochs
    loss, likes = settings.loss, len(data.likes.items)
    first = _FIRST_CHECK[loss]
    most = min(_MOST_EPOCHS, max(first // 2, _MOST_LIKES[loss] // likes))
    if most <= 2 * first:  # a search could hardly end any sooner
        return most
    validation = hold_out(data, settings.seed)
    if validation is None:
        return min(most, _USUAL_EPOCHS[loss])
    thrifty = likes >= _MANY_LIKES and len(validation.held_out.items) <= _SLIGHT_SHARE * likes
    return validation, Search(first, most, thrifty)
