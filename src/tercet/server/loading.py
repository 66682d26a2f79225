"""From a model file that anyone may replace at any time to a model that is ready to answer."""

import ctypes
import gc
import os
import platform
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tercet.models.base.asking import plain_lists
from tercet.models.base.model import Model, load
from tercet.server import catalogue
from tercet.server.folding import with_changes
from tercet.server.recent import recent_entries
from tercet.server.store import Event, Store

Signature = tuple[int, ...] | None


def signature(path: Path) -> Signature:
    """What differs once a file has been replaced or written to. None if it is missing."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def opened(path: Path, options: dict[str, Any]) -> Model:
    # Not mapped: `cp` over a mapped file would kill this process.
    return load(path, private=True, **options)


def ready(model: Model, store: Store) -> Model:
    return warmed(with_changes(model, store))


def warmed(model: Model) -> Model:
    """Ask each kind of question once, which compiles kernels, builds indexes and proves it."""
    data = model.data
    offsets, likers = data.likers
    favourite = int(np.diff(offsets).argmax())
    user, item = data.users[int(likers[offsets[favourite]])], data.items[favourite]
    model.answer(user)
    plain_lists(model, [user, user], 10)
    model.answer(explain=True)
    model.answer_similar(item)
    model.answer(k=2, history=[item], explain=True)
    recent_entries(data, [Event(user, item, None, 1, 0)])
    for fact in catalogue.find_facts(data, "", 1):
        model.answer(k=1, where={fact["relation"]: fact["value"]})
    catalogue.find_items(data, item, 1)
    return model


def release_memory() -> None:
    """Hand back what a replaced model and the making of its successor took."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":  # which keeps freed memory for each thread
        ctypes.CDLL(None).malloc_trim(0)
