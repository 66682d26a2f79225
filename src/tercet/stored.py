"""Which classes a model file may hold. Loading builds these and runs nothing else."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)
Value = TypeVar("Value")

STORED_CLASSES: dict[str, Any] = {}


def stored(name: str) -> Callable[[Class], Class]:
    """Let a dataclass into model files. `name` and its field names become part of the format.

    A field added later needs a default, so that older files still open. A name like
    "auto.panel" belongs to the module of the model `auto`, which loading imports.
    """

    def register(cls: Class) -> Class:
        STORED_CLASSES[name] = cls
        cls.stored_name = name  # type: ignore[attr-defined]
        return cls

    return register


class kept(cached_property[Value]):
    """A cached property that a model file holds, so that a request need not work it out.

    Where a file lacks it, it is worked out as usual. So if its meaning changes, rename it.
    """


def kept_names(cls: type) -> list[str]:
    return [name for name, value in vars(cls).items() if isinstance(value, kept)]
