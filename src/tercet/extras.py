"""Libraries that only an optional extra installs."""

import shlex
from importlib import import_module
from typing import Any

from tercet.errors import TercetError


def require(module: str, extra: str) -> Any:
    """Import `module`, or say how to install the extra that brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        libraries = shlex.join(_libraries(extra))
        anywhere = f" or, anywhere else: pip install {libraries}" if libraries else ""
        raise TercetError(
            f"This needs {error.name}, from the extra '{extra}'. "
            f"In Tercet's source folder, run: pip install '.[{extra}]'" + anywhere
        ) from None


def _libraries(extra: str) -> list[str]:
    """What the extra brings. One who installed a wheel or a git URL has no source folder."""
    from importlib.metadata import distributions

    lines = (line for found in distributions(name="tercet") for line in found.requires or ())
    parts = (line.partition(";") for line in lines)
    return [*dict.fromkeys(name.strip() for name, _, marker in parts if extra in marker)]
