"""What a published folder holds."""

from dataclasses import dataclass, field
from typing import Any

from tercet.data.tables import Table


@dataclass
class Sources:
    """A folder's tables under Tercet's column names. What the folder lacks is None or empty."""

    layout: str
    interactions: Table | None = None
    items: Table | None = None
    users: Table | None = None
    graph: list[Table] = field(default_factory=list)
    links: Table | None = None
    negatives: Table | None = None
    """The pairs that the publisher labelled 0. They are never among the interactions."""
    held_out: Table | None = None
    """The publisher's test interactions, which are not among the interactions either."""
    train: Table | None = None
    """Triples for link prediction, as are `valid` and `test`."""
    valid: Table | None = None
    test: Table | None = None
    notes: list[str] = field(default_factory=list)
    """What was chosen or left out, for the user to read."""

    def keywords(self) -> dict[str, Any]:
        """The tables as `Dataset` takes them."""
        names = ("interactions", "items", "users", "graph", "links")
        return {name: getattr(self, name) for name in names}
