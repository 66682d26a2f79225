"""Recommendations from a knowledge graph."""

from importlib import import_module
from typing import Any

import lazy_loader

__version__ = "0.1.0"

# The names are in __init__.pyi. They load on first use, so `tercet --help` needs no NumPy.
_listed, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name[:1].isupper() and name not in __all__:
        registry = import_module(f"{__name__}.models.base.registry")
        for model in registry.model_names():
            if model.replace("-", "") == name.lower():
                return registry.model_class(model)
    return _listed(name)
