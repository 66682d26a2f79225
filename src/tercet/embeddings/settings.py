"""The settings of a graph embedding."""

from typing import Self

from pydantic import Field

from tercet.kernels.formulas import TRANSR, Formula
from tercet.training.settings import TrainingSettings

_SHARING = {"dim": 128, "norm": 2, "lr": 0.4, "negatives": 64, "temperature": 0.07, "inverse": True}
_TRIPLES_IN_ALL = 4_000_000
_FEWEST_EPOCHS, _MOST_EPOCHS = 10, 200
_MARGIN_EPOCHS = 30  # that cost as much as one with shared negatives
_TRANSR_COST = 4  # TransE's epochs for each of TransR's, which take as long as that many


class EmbeddingSettings(TrainingSettings):
    defaults = {
        "softmax": _SHARING,
        "adversarial": _SHARING | {"margin": 12.0},
        "margin": {
            "dim": 128, "norm": 1, "lr": 0.001, "negatives": 1, "margin": 4.0, "inverse": False,
        },
    }  # fmt: skip

    inverse: bool
    """Whether each relation has an inverse with vectors of its own, to ask for heads with."""
    transe_epochs: int | None = Field(None, ge=0)
    """Epochs of TransE to begin from. By default only TransR has any."""

    @property
    def node_pace(self) -> float:
        return 0.25 if self.transe_epochs else 1.0

    def scheduled(self, formula: Formula, triple_count: int) -> Self:
        """With `epochs` and `transe_epochs` filled in. A small graph's epochs have few steps."""
        usual = min(max(_TRIPLES_IN_ALL // triple_count, _FEWEST_EPOCHS), _MOST_EPOCHS)
        usual *= _MARGIN_EPOCHS if self.loss == "margin" else 1
        epochs, transe_epochs = self.epochs or usual, self.transe_epochs or 0
        if formula is TRANSR and self.transe_epochs is None:
            epochs = self.epochs or usual // _TRANSR_COST
            transe_epochs = min(usual, epochs * (_TRANSR_COST + 1))
        return self.model_copy(update={"epochs": epochs, "transe_epochs": transe_epochs})

    def for_transe(self) -> Self:
        """The settings of the TransE to begin from."""
        return self.model_copy(update={"epochs": self.transe_epochs, "transe_epochs": 0})
