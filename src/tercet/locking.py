"""Changing a file in turns, so that two changes at once lose nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tercet.files import check_writable
from tercet.progress import log


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Wait for any other process that holds `path` this way. Readers are never held up."""
    from filelock import FileLock, Timeout  # it brings asyncio, which a reader does not need

    check_writable(path)
    # The file itself gets replaced, so the lock is on one beside it.
    target = Path(path).expanduser().resolve()
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    try:
        held = lock.acquire(timeout=1)
    except Timeout:
        log.info("Waiting for another update of this model to finish.")
        held = lock.acquire()
    with held:
        yield
