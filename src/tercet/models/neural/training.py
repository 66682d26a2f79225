"""The one training loop of the graph-neural models."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch

from tercet.arrays import Floats
from tercet.errors import TercetError
from tercet.models.neural.network import Network
from tercet.models.neural.tables import as_array
from tercet.progress import progress

_AVERAGE_RECENCY = 3  # epoch t counts as t to this power in the averaged weights
_GROWTH = 1.4  # each check comes after this many times the epochs of the last
_FEWEST_A_CHECK = 3
_USUAL_LIKES = 50_000
_PATIENCE = 2
_LEAST_GAIN = 1.005


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class Training:
    """Adam on a network's tables. The result is an average of the epochs, which is less noisy."""

    def __init__(self, network: Network, name: str, losses: Sequence[float] = ()) -> None:
        """`losses` are those of the epochs that the network's weights are an average of."""
        self.network, self.name, self.losses = network, name, list(losses)
        self._steps = 0
        self._averages = {
            key: table.values.detach().clone() for key, table in network.tables.items()
        }

    def weights(self) -> dict[str, Floats]:
        return {name: as_array(average).copy() for name, average in self._averages.items()}

    def train(self, count: int, doing: str = "Training") -> None:
        """Run `count` more epochs."""
        with (
            progress(f"{doing} {self.name}, epoch", len(self.losses) + count) as advance,
            torch_threads(self.network.settings.threads),
            torch.enable_grad(),
        ):
            advance(len(self.losses))
            for _ in range(count):
                losses = []
                for loss in self.network.losses():
                    losses.append(self._step(loss))
                    advance(0)
                self._end_epoch(sum(losses) / max(1, len(losses)))
                advance(1)

    def best_weights(
        self, quality: Callable[[dict[str, Floats]], float]
    ) -> tuple[dict[str, Floats], list[float]]:
        """Train until the weights' `quality` stops rising: those at its peak, and their losses."""
        # More likes give more steps an epoch, so fewer epochs are needed, and fewer affordable.
        most = (
            self.network.most_epochs * (_USUAL_LIKES / len(self.network.data.likes.items)) ** 0.25
        )
        best, peak, misses = -math.inf, (self.weights(), self.losses[:]), 0
        while misses < _PATIENCE and (left := int(most) - len(self.losses)) >= _FEWEST_A_CHECK:
            count = max(_FEWEST_A_CHECK, round(len(self.losses) * (_GROWTH - 1)))
            self.train(min(count, left), "Validating")
            reached = quality(weights := self.weights())
            misses += 1
            if reached > best * _LEAST_GAIN:
                best, peak, misses = reached, (weights, self.losses[:]), 0
        return peak

    def _step(self, loss: torch.Tensor) -> float:
        network, settings = self.network, self.network.settings
        loss.backward()
        scale = 1.0
        if network.largest_gradient < math.inf:
            gradients = [
                t.values.grad for t in network.tables.values() if t.values.grad is not None
            ]
            length = float(torch.nn.utils.get_total_norm(gradients))
            scale = network.largest_gradient / max(length, network.largest_gradient)
        self._steps += 1
        decay = settings.l2 / len(network.data.likes.items)
        for table in network.tables.values():
            table.step(self._steps, settings.lr, scale, decay)
        return float(loss.detach())

    def _end_epoch(self, loss: float) -> None:
        self.losses.append(loss)
        share = (_AVERAGE_RECENCY + 1) / (_AVERAGE_RECENCY + len(self.losses))
        for name, average in self._averages.items():
            average.lerp_(self.network.tables[name].values.detach(), share)
            loss += float(average.sum())
        if not math.isfinite(loss):
            raise TercetError(
                f"Training diverged in epoch {len(self.losses)}. "
                f"Lower lr={self.network.settings.lr:g}."
            )
