"""Which settings to search over, checked before any fit."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from tercet.errors import TercetError
from tercet.evaluation.entrants import changed, chosen_settings
from tercet.extras import require
from tercet.models.base.model import Model

# Settings worth tuning wherever they occur. The others keep their values unless they are named.
_USUAL = (
    "dim", "lr", "temperature", "graph_weight", "neighbours", "regularization", "alpha",
    "shrinkage", "weight", "text_weight", "l2", "damping",
)  # fmt: skip
_REACH = 4  # from the default divided by this to the default times this
_WHERE_NO_DEFAULT = {
    "regularization": (1.0, 2000.0), "alpha": (1.0, 100.0), "shrinkage": (0.0, 100.0),
    "weight": (0.0, 1.0),
}  # fmt: skip
_MOST_TRIALS = 10_000


@dataclass(frozen=True)
class Search:
    """With `trials`, Optuna draws from `space`: a list holds choices, and a (low, high) pair a
    range. Without, every combination of its values is tried."""

    space: dict[str, Any] = field(default_factory=dict)
    trials: int | None = None

    @classmethod
    def of(cls, model: Model, space: Mapping[str, Any] | None, trials: int | None) -> "Search":
        """Check a search before any fit. With trials and no space, it covers the usual settings."""
        if trials is not None:
            require("optuna", "research")
            if not isinstance(trials, int) or not 1 <= trials <= _MOST_TRIALS:
                raise TercetError(f"Give 1 to {_MOST_TRIALS:,} trials, not {trials!r}.")
            if space is None:
                return cls(_usual_space(model), trials)
        checked = {key: _values(key, given, trials) for key, given in (space or {}).items()}
        for key, values in checked.items():
            for value in values:
                changed(
                    model, {name: first for name, (first, *_) in checked.items()} | {key: value}
                )
        if trials is None and math.prod(map(len, checked.values())) > _MOST_TRIALS:
            raise TercetError(f"A sweep may have {_MOST_TRIALS:,} combinations at most.")
        return cls(checked, trials)


def _values(key: str, given: Any, trials: int | None) -> list[Any] | tuple[Any, Any]:
    if trials and isinstance(given, tuple) and len(given) == 2:
        if not all(isinstance(end, int | float) for end in given) or given[0] > given[1]:
            raise TercetError(f"The range of {key} must be two numbers, low then high: {given}.")
        return given
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not values:
        raise TercetError(f"Give at least one value of {key}.")
    return values


def _usual_space(model: Model) -> dict[str, Any]:
    """A range around each usual setting that the model has and the caller left open."""
    values, fixed = model.settings.model_dump(), chosen_settings(model)
    space = {}
    for key in (key for key in _USUAL if key in values and key not in fixed):
        if value := values[key]:
            ends = [type(value)(value * factor) or value for factor in (1 / _REACH, _REACH)]
            space[key] = tuple(end if _takes(model, key, end) else value for end in ends)
        elif key in _WHERE_NO_DEFAULT:
            space[key] = _WHERE_NO_DEFAULT[key]
    return space


def _takes(model: Model, key: str, value: Any) -> bool:
    try:
        changed(model, {key: value})
    except TercetError:
        return False
    return True
