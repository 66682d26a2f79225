"""SPKG (Wei, Duo and Zhang)."""

from functools import cached_property

from tercet.arrays import Ints
from tercet.data.dataset import Dataset
from tercet.models.neural.examples import in_time_order
from tercet.models.neural.model import Neural
from tercet.models.neural.settings import SPKGSettings
from tercet.ranking.parts import Part
from tercet.ranking.queries import Queries


class SPKG(Neural):
    """A user is what a GRU reads from their latest likes, with attention over its states."""

    name = "spkg"
    network_class = "tercet.models.neural.spkg:SPKGNetwork"
    settings: SPKGSettings

    def score_parts(self, query: Queries, items: Ints) -> list[list[Part]]:
        with self.scoring() as network:
            return network.parts(query, items)

    def reads_in_order(self, data: Dataset) -> bool:
        return in_time_order(data.likes)

    @property
    def variant(self) -> str:
        sampled = self._data is not None and not self._fitted_in_order
        return f"{self.name} (sampled history)" if sampled else self.name

    @cached_property
    def _fitted_in_order(self) -> bool:
        return self.reads_in_order(self.data)

    def summary(self) -> list[str]:
        recent = self.settings.recent
        if self._fitted_in_order:
            return [*super().summary(), f"It reads each user's {recent} latest likes, in order."]
        why = "There are no timestamps" if self.data.likes.times is None else "Most timestamps tie"
        return [*super().summary(), f"{why}, so it reads a sample of {recent} likes a user."]
