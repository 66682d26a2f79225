"""TransR (Lin et al., 2015)."""

from pydantic import Field

from tercet.data.dataset import Dataset
from tercet.kernels.formulas import TRANSE, TRANSR
from tercet.models.base.translational import Translational
from tercet.training.problem import Problem
from tercet.training.settings import TranslationalSettings
from tercet.training.trainer import Trainer, first_embedding


class TransRSettings(TranslationalSettings):
    transe_epochs: int = Field(0, ge=0)
    """Start from the vectors of a TransE trained for so long, as the paper advises."""


class TransR(Translational):
    """Each relation translates in a space of its own, reached by a matrix."""

    name = "transr"
    formula = TRANSR
    settings: TransRSettings

    def _trainer(self, data: Dataset) -> Trainer:
        settings = self.settings
        if not settings.transe_epochs:
            return super()._trainer(data)
        problem = Problem.of(data, settings)
        transe = Trainer(TRANSE, problem, settings)
        transe.train(settings.transe_epochs)
        start = first_embedding(TRANSR, problem, settings, transe.embedding)
        return Trainer(TRANSR, problem, settings, start)
