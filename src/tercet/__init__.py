"""Recommendations from a knowledge graph."""

from typing import Any

import lazy_loader

__version__ = "0.1.0"

# The names are in __init__.pyi. They load on first use, so `tercet --help` needs no NumPy.
_listed, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name[:1].isupper() and name not in __all__:
        from tercet.models.base.registry import model_class, model_names

        for model in model_names():
            if model.replace("-", "") == name.lower():
                return model_class(model)
    return _listed(name)
