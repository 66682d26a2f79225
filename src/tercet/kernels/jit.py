"""How kernels are compiled: on first use, without the GIL, and cached on disk."""

import logging
import sys
import zlib
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise, but NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls.

    Numba's cache knows a function by its name and notices edits to its own file only. So the
    name gains a digest of the other kernel files that it can call and of what it closes over.
    """
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    sources = _kernel_modules([*function.__globals__.values(), *enclosed], set())
    parts = [*map(_source_digest, sorted(sources)), *map(_stable_name, enclosed)]
    function.__qualname__ += f"_{zlib.crc32(' '.join(parts).encode()):08x}"
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:  # no shared folder such as /tmp will do, since a cache is code
        _warn_of_no_cache()
    return cast(Function, compiled)


@cache
def _warn_of_no_cache() -> None:
    logging.getLogger("tercet").warning(
        "Neither Tercet's folder nor your home is writable, so each run compiles its kernels anew. "
        "Set NUMBA_CACHE_DIR to a folder of your own to keep them."
    )


class _Cache(FunctionCache):
    """Loads machine code without first setting up the compiler, which takes half a second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def device(function: Function) -> Function:
    """Mark a function that only kernels call. It stays plain Python, for any target to compile.

    It cannot allocate or return arrays, which spares it Numba's atomic reference counts.
    """
    if "<locals>" in function.__qualname__:
        # Numba's cache key pickles what a kernel closes over, and a nested function pickles
        # differently in every process. One that its module names is pickled as that name.
        digest = zlib.crc32(_stable_name(function).encode())
        function.__qualname__ = f"{function.__name__}_{digest:08x}"
        first = vars(sys.modules[function.__module__]).setdefault(function.__qualname__, function)
        if first is not function:
            return cast(Function, first)
    return cast(Function, register_jitable(forceinline=True, _nrt=False, **_OPTIONS)(function))


def _kernel_modules(values: Iterable[object], found: set[str]) -> set[str]:
    for value in values:
        module = getattr(value, "__module__", None)
        if isinstance(module, str) and module.startswith(__package__) and module not in found:
            found.add(module)
            _kernel_modules(list(vars(sys.modules[module]).values()), found)
    return found


@cache
def _source_digest(module: str) -> str:
    return str(zlib.crc32(Path(str(sys.modules[module].__file__)).read_bytes()))


def _stable_name(value: Any) -> str:
    if not callable(value):
        return repr(value)
    enclosed = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
    return f"{value.__module__}.{value.__name__}({','.join(map(_stable_name, enclosed))})"
