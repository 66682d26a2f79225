"""An update of a model file that a server has served."""

from pathlib import Path
from typing import Any

from tercet.data.ids import id_list
from tercet.data.lookup import item_numbers
from tercet.models.base.model import Model
from tercet.server.folding import folded, is_mentioned
from tercet.server.store import Store


def update_file(model: Model, store: Store, target: Path, **news: Any) -> list[str]:
    """Fold in the store, add `news` as `Model.update` does, and save. Returns what it did."""
    gone = id_list(news.pop("forget", None) or (), "users to forget").to_pylist()
    model, note = folded(model, store, without=gone)
    before = model.data
    in_model = [
        user for user in gone if before.users.number(user) >= 0 or not store.events_of(user)
    ]
    model = model.updated(forget=in_model or None, **news)
    model.save(target)
    # Only now, since a failed update changes nothing.
    for user in gone:
        store.add_change("forget", store.digest(user))
        store.wipe(user, is_mentioned(before, user))
    if news.get("unblock"):  # or the next fit would find the store's block, and renew it
        items = item_numbers(model.data, news["unblock"], "items to unblock")
        store.add_change("unblock", [model.data.items[item] for item in items])
    erased = [f"Erased {len(gone):,} of the store's users."] if gone else []
    return [note, *model.update_notes, *erased]
