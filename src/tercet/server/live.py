"""The model that is being served, kept in step with its file and its store."""

import asyncio
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from tercet.data.histories import Histories
from tercet.errors import TercetError, UnknownIdError
from tercet.files import replacing
from tercet.locking import locked
from tercet.models.base.model import Model
from tercet.progress import log
from tercet.server.folding import applied, is_mentioned, mark_of, marked
from tercet.server.loading import opened, ready, release_memory, signature, warmed
from tercet.server.recent import recent_entries
from tercet.server.store import Change, Event, Store, store_path

Result = TypeVar("Result")

POLL_SECONDS = 0.25


class Live:
    """A model is never changed. One thread prepares the next, while this one goes on answering."""

    def __init__(
        self, path: str | os.PathLike[str], store: Path | None = None, **options: Any
    ) -> None:
        self.path, self._options = Path(path).expanduser(), options
        self._seen = signature(self.path)
        model = opened(self.path, options)
        # The store is as private as the model, since both hold histories.
        self.store = Store(store or store_path(path), self.path.stat().st_mode & 0o666 | 0o600)
        self.model = ready(model, self.store)
        self.loaded_at = time.time()
        self.file_error: str | None = None
        self._preparer = ThreadPoolExecutor(1, "tercet-prepare")
        self._writer = ThreadPoolExecutor(1, "tercet-write")

    def close(self) -> None:
        self._preparer.shutdown(cancel_futures=True)
        self._writer.shutdown()
        self.store.close()

    async def current(self) -> Model:
        """The model, with every change that any worker has acknowledged."""
        if self._is_behind():
            await self._prepare(self._catch_up)
        return self.model

    def recent(self, model: Model, user: str | None) -> Histories | None:
        """What the user's feedback adds to the history that this model has."""
        if user is None:
            return None
        events = self.store.events_of(user, mark_of(model, self.store).events)
        return recent_entries(model.data, events)

    async def record(self, event: Event, event_id: str | None, dated: bool) -> bool:
        written = self._writer.submit(self.store.add_event, event, event_id, dated)
        return await asyncio.wrap_future(written)

    async def change(self, kind: str, body: Any) -> Model:
        """Add items, block, unblock or forget. What the model refuses is not stored."""
        return await self._prepare(self._change, kind, body)

    async def forget(self, user: str) -> bool:
        """Whether the model file lost the user too, which needs leave to write it."""
        await self._prepare(self._follow_file)
        data = (await self.current()).data
        if data.users.number(user) < 0 and not self.store.events_of(user):
            raise UnknownIdError(f"Cannot forget {user!r}: there is no such user.")
        if data.active_users == 1 and data.likers[1][0] == data.users.number(user):
            raise TercetError(f"Cannot forget {user!r}: the model would have no likes at all.")
        mentions = is_mentioned(data, user)
        # Other workers wait for a stored change to be applied, so the slow steps come before it.
        await asyncio.to_thread(self.store.erase, user, mentions)
        from_file = await asyncio.to_thread(self._erase_from_file, user)
        await self._prepare(self._follow_file)
        await self.change("forget", self.store.digest(user))
        await asyncio.to_thread(self.store.wipe, user, mentions)
        return from_file

    async def watch(self) -> None:
        """Follow the file and the store for ever."""
        before = self._seen
        while True:
            await asyncio.sleep(POLL_SECONDS)
            try:
                now = signature(self.path)
                if now != self._seen and now == before:  # and so is no longer being written
                    await self._prepare(self._follow_file)
                before = now
                await self.current()
            except Exception as error:
                log.warning("Cannot follow %s: %s", self.store.path, error)

    async def _prepare(self, work: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.wrap_future(self._preparer.submit(work, *arguments))

    def _is_behind(self) -> bool:
        return self.store.last_change() > mark_of(self.model, self.store).changes

    def _catch_up(self) -> None:
        if self._is_behind():
            self._serve(ready(self.model, self.store))

    def _change(self, kind: str, body: Any) -> Model:
        self._catch_up()
        model = warmed(applied(self.model, [Change(0, kind, body)], self.store))
        self.store.add_change(kind, body)
        mark = mark_of(self.model, self.store)
        own, *others = self.store.changes(mark.changes)
        if not others:
            self._serve(marked(model, mark._replace(changes=own.position)))
        self._catch_up()
        return self.model

    def _follow_file(self) -> None:
        now = signature(self.path)
        if now == self._seen:
            return
        self._seen = now
        try:
            model = ready(opened(self.path, self._options), self.store)
            self._serve(ready(model, self.store))  # with what was changed meanwhile
        except Exception as error:  # whatever is wrong with that file, this model still works
            self.file_error = str(error) or type(error).__name__
            log.warning("Still serving the old model. %s", self.file_error)
        else:
            self.file_error, self.loaded_at = None, time.time()
            log.info("Serving the new %s.", self.path)

    def _serve(self, model: Model) -> None:
        self.model = model
        release_memory()

    def _erase_from_file(self, user: str) -> bool:
        try:
            with locked(self.path):
                while not self._rewritten_without(user):
                    pass
        except (TercetError, OSError) as error:
            log.warning("A forgotten user may remain in %s. %s", self.path, error)
            return False
        finally:
            release_memory()
        return True

    def _rewritten_without(self, user: str) -> bool:
        """False if another file took its place meanwhile, which must not be lost."""
        before, model = signature(self.path), opened(self.path, self._options)
        if model.data.users.number(user) < 0:
            return True
        model = model.updated(forget=user)
        with suppress(InterruptedError), replacing(self.path) as draft:
            model.save(draft)
            if signature(self.path) != before:
                raise InterruptedError
            return True
        return False
