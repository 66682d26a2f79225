"""Training saved as it goes, so that a killed run goes on to the result that it would have had."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tercet import storage
from tercet.errors import TercetError
from tercet.files import check_writable
from tercet.progress import log

SECONDS_BETWEEN = 10.0
_MOST_OVERHEAD = 0.02  # large checkpoints are written less often


@dataclass
class _Session:
    stem: Path
    seconds: float
    files: set[Path] = field(default_factory=set)


_session: ContextVar[_Session | None] = ContextVar("checkpoints", default=None)


@contextmanager
def checkpoints(
    stem: str | os.PathLike[str] | None, seconds: float = SECONDS_BETWEEN
) -> Iterator[None]:
    """Save and resume the translational training within the block, in STEM.DIGEST.checkpoint.

    The digest covers data and settings, so a run only ever meets its own files. They are removed
    when the block ends without an error. With no `stem`, or a device or pipe, nothing changes.
    """
    path = None if stem is None else Path(stem).expanduser()
    if path is None or (path.exists() and not path.is_file() and not path.is_dir()):
        yield
        return
    check_writable(f"{path}.checkpoint")
    session = _Session(path, seconds)
    token = _session.set(session)
    try:
        yield
    finally:
        _session.reset(token)
    for file in session.files:
        file.unlink(missing_ok=True)


def checkpoint_stem() -> Path | None:
    session = _session.get()
    return None if session is None else session.stem


class Checkpoint:
    """The file of one training."""

    def __init__(self, session: _Session, identity: Iterable[Any]) -> None:
        digest = hashlib.sha256()
        for part in identity:
            is_array = isinstance(part, np.ndarray)
            digest.update(np.ascontiguousarray(part).data if is_array else repr(part).encode())
        self.path = Path(f"{session.stem}.{digest.hexdigest()[:12]}.checkpoint")
        self._seconds, self._due = session.seconds, time.monotonic() + session.seconds
        session.files.add(self.path)

    @classmethod
    def if_wanted(cls, identity: Iterable[Any]) -> "Checkpoint | None":
        session = _session.get()
        return None if session is None else cls(session, identity)

    def read(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        try:
            return dict(storage.read(self.path, {}))
        except TercetError:
            log.warning("%s is damaged, so training starts again.", self.path)
            return None

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def write(self, content: dict[str, Any]) -> None:
        start = time.monotonic()
        storage.write(content, self.path)
        now = time.monotonic()
        self._due = now + (self._seconds and max(self._seconds, (now - start) / _MOST_OVERHEAD))
