"""What a server has been told, in a SQLite file beside the model."""

import hashlib
import json
import os
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

from tercet.errors import TercetError

RETRY_SECONDS = 60

_APPLICATION = 0x54524354  # "TRCT", by which SQLite tells our files from others
_TABLES = (
    "CREATE TABLE store (id TEXT NOT NULL)",
    """CREATE TABLE events (
        position INTEGER PRIMARY KEY AUTOINCREMENT, user_id TEXT NOT NULL, item_id TEXT NOT NULL,
        rating REAL, count REAL NOT NULL, time REAL NOT NULL, event_id TEXT)""",
    "CREATE INDEX by_user ON events (user_id)",
    "CREATE UNIQUE INDEX by_id ON events (user_id, event_id) WHERE event_id IS NOT NULL",
    """CREATE TABLE changes (
        position INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, body TEXT NOT NULL)""",
    f"PRAGMA application_id = {_APPLICATION}",
)
_EVENTS = "SELECT user_id, item_id, rating, count, time FROM events"


class ConflictError(TercetError):
    """An event id that came before with other content."""


class Event(NamedTuple):
    user_id: str
    item_id: str
    rating: float | None
    repeats: float
    """0 for an item seen and not liked, so that a model without ratings can read a rated event."""
    time: float


class Change(NamedTuple):
    position: int
    kind: str
    """"items" has tables as its body, "block" and "unblock" item ids, and "forget" a digest."""
    body: Any


class Mark(NamedTuple):
    """How far into a store's events and changes a model has got."""

    store: str
    events: int = 0
    changes: int = 0


def store_path(model: str | os.PathLike[str]) -> Path:
    return Path(f"{Path(model).expanduser()}.feedback.db")


class Store:
    """Any thread or process may use it. A write is on disk when its method returns."""

    def __init__(self, path: str | os.PathLike[str], mode: int = 0o600) -> None:
        self.path = Path(path).expanduser()
        self._connections: dict[int, sqlite3.Connection] = {}
        try:
            # Closing a file drops the whole process's locks on it, so an old one is not opened.
            if not self.path.exists():
                self.path.touch(mode)
            self.id = self._prepared()
        except (OSError, sqlite3.Error) as error:
            self.close()
            raise TercetError(
                f"Cannot open the feedback store {self.path}: "
                f"{getattr(error, 'strerror', error)}. Name another file with --store."
            ) from None

    def _prepared(self) -> str:
        with self._transaction() as db:
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in _TABLES:
                    db.execute(statement)
                db.execute("INSERT INTO store VALUES (?)", [secrets.token_hex(16)])
            elif db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
                raise sqlite3.DatabaseError("it is another program's database")
        db.execute("PRAGMA journal_mode = WAL")
        return str(db.execute("SELECT id FROM store").fetchone()[0])

    @property
    def _db(self) -> sqlite3.Connection:
        thread = threading.get_ident()
        if thread not in self._connections:
            db = sqlite3.connect(
                self.path, timeout=60, isolation_level=None, check_same_thread=False
            )
            self._connections[thread] = db
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA secure_delete = ON")
        return self._connections[thread]

    @contextmanager
    def _transaction(self, kind: str = "IMMEDIATE") -> Iterator[sqlite3.Connection]:
        with self._db as db:
            db.execute(f"BEGIN {kind}")
            yield db

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add_event(self, event: Event, event_id: str | None = None, dated: bool = False) -> bool:
        """Whether the event was new. `dated` says that its time is the sender's."""
        with self._transaction() as db:
            if _is_retry(db, event, event_id, dated):
                return False
            row = _next_position(db, "events"), *event, event_id
            db.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        return True

    def add_change(self, kind: str, body: Any) -> None:
        with self._transaction() as db:
            row = _next_position(db, "changes"), kind, json.dumps(body)
            db.execute("INSERT INTO changes VALUES (?, ?, ?)", row)

    def events_of(self, user: str, after: int = 0) -> list[Event]:
        query = f"{_EVENTS} WHERE user_id = ? AND position > ? ORDER BY position"
        return list(map(Event._make, self._db.execute(query, (user, after))))

    def event_count(self, after: int = 0) -> int:
        query = "SELECT count(*) FROM events WHERE position > ?"
        return int(self._db.execute(query, [after]).fetchone()[0])

    def last_change(self) -> int:
        return self._db.execute("SELECT max(position) FROM changes").fetchone()[0] or 0

    def changes(self, after: int) -> list[Change]:
        rows = self._db.execute("SELECT * FROM changes WHERE position > ? ORDER BY 1", [after])
        return [Change(position, kind, json.loads(body)) for position, kind, body in rows]

    def since(self, mark: Mark) -> tuple[list[Event], list[Change], Mark]:
        """All that follows a mark, as of one moment, and the mark that follows it."""
        with self._transaction("DEFERRED") as db:
            rows = db.execute(f"{_EVENTS} WHERE position > ? ORDER BY position", [mark.events])
            events, changes = list(map(Event._make, rows)), self.changes(mark.changes)
            last = db.execute("SELECT max(position) FROM events").fetchone()[0] or 0
            end = Mark(self.id, max(last, mark.events), max(self.last_change(), mark.changes))
        return events, changes, end

    def digest(self, user: str) -> str:
        """What stands for a forgotten id, so that an older model or table cannot bring it back."""
        return hashlib.blake2b(user.encode(), digest_size=16, key=self.id.encode()).hexdigest()

    def erase(self, user: str, mentions: bool) -> None:
        """Delete a user's events and, with `mentions`, their id as a value in new items."""
        with self._transaction() as db:
            db.execute("DELETE FROM events WHERE user_id = ?", [user])
            for position, kind, body in self.changes(0) if mentions else ():
                if kind == "items":
                    row = json.dumps(_without_mentions(body, user)), position
                    db.execute("UPDATE changes SET body = ? WHERE position = ?", row)

    def wipe(self, user: str, mentions: bool) -> None:
        """`erase`, down to the file's bytes."""
        self.erase(user, mentions)
        # Deleted rows linger in free space and in the log, until both are written anew.
        self._db.execute("VACUUM")
        if self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise sqlite3.OperationalError("a reader kept the log from being emptied")


def _next_position(db: sqlite3.Connection, table: str) -> int:
    """Positions follow the clock, so a store restored from a backup reuses none that was folded."""
    last = db.execute("SELECT seq FROM sqlite_sequence WHERE name = ?", [table]).fetchone()
    return max(time.time_ns() // 1000, last[0] + 1 if last else 0)


def _is_retry(db: sqlite3.Connection, event: Event, event_id: str | None, dated: bool) -> bool:
    if event_id is not None:
        query = f"{_EVENTS} WHERE user_id = ? AND event_id = ?"
        earlier = db.execute(query, (event.user_id, event_id)).fetchone()
        if earlier and earlier[1:3] != event[1:3]:
            raise ConflictError(
                f"The event_id {event_id!r} came before with another item or rating. "
                "Give each event its own."
            )
        return bool(earlier)
    query = f"{_EVENTS} WHERE user_id = ? AND item_id = ? ORDER BY position"
    same_pair = db.execute(query, event[:2]).fetchall()
    if dated:
        return event in same_pair
    return any(
        last[:4] == event[:4] and abs(event.time - last[4]) < RETRY_SECONDS
        for last in same_pair[-1:]
    )


def _without_mentions(tables: dict[str, Any], user: str) -> dict[str, Any]:
    def cleared(cell: Any) -> Any:
        parts = cell.split("|") if isinstance(cell, str) else cell
        if not isinstance(parts, list) or user not in parts:
            return cell
        return [part for part in parts if part != user] or None

    kept = {
        name: [row for row in tables[name] if user not in row.values()]
        for name in ("graph", "links")
    }
    items = [
        {name: cell if name == "item_id" else cleared(cell) for name, cell in row.items()}
        for row in tables["items"]
    ]
    return kept | {"items": items}
