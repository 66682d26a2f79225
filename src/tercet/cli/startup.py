"""What keeps a short command short."""

import atexit
import gc
import sys

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def collect_rarely() -> None:
    """Imports and compiling make a million lasting objects, which the collector need not walk."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def do_without_pandas() -> None:
    """Keep Arrow from importing pandas, as it would to test its first list for being a Series.

    Arrow looks for pandas once, and again only when asked for a frame, which still works.
    """
    if "pandas" in sys.modules:
        return
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(finder)


class _NoPandas:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)
