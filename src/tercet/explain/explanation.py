"""What an explanation holds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from tercet.data.ids import TEXT
from tercet.data.names import Node

if TYPE_CHECKING:
    import pandas as pd

CITATION_COLUMNS = ("cited_item", "cited_relation", "cited_entity")


class Edge(NamedTuple):
    """One step of a path, in the direction in which it is stated."""

    kind: str
    """"fact" (in the graph), "history", "stated" (by the asker) or "co-like" (by other users)."""
    head: Node
    relation: str
    tail: Node
    label: str
    """The relation in plain words."""

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"head": self.head._asdict(), "tail": self.tail._asdict()}


class Reason(NamedTuple):
    signal: str
    text: str
    value: float | None = None
    """Its part of the score. None for supporting evidence, which is no part of it."""
    path: tuple[Edge, ...] = ()
    """From the asker to the item."""

    @property
    def citation(self) -> tuple[str | None, str | None, str | None]:
        """The history item that it cites, and the relation and far end of the last fact."""
        item = next((edge.tail.id for edge in self.path if edge.kind == "history"), None)
        fact = next((edge for edge in self.path[::-1] if edge.kind == "fact"), None)
        if fact is None:
            return item, None, None
        ends = [end for end in (fact.tail, fact.head) if end.kind == "entity"]
        return item, fact.relation, ends[0].id if ends else None

    def to_dict(self) -> dict[str, Any]:
        path = [edge.to_dict() for edge in self.path]
        cited = dict(zip(CITATION_COLUMNS, self.citation, strict=True))
        return {
            "signal": self.signal,
            "text": self.text,
            "value": self.value,
            **cited,
            "path": path,
        }


@dataclass(frozen=True)
class Explanation:
    """Why an item has its score for one person. Printed, it is the sentence."""

    user_id: str | None
    item_id: str
    label: str
    score: float
    route: str
    sentence: str
    parts: tuple[Reason, ...]
    """Terms that add up to the score, largest first. Empty where the score is no sum."""
    evidence: tuple[Reason, ...]
    """True links between the person and the item, which the score did not come from as such."""
    lead: Reason | None
    """The reason that the sentence starts from."""

    def __str__(self) -> str:
        return self.sentence

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return vars(self) | {
            "parts": [reason.to_dict() for reason in self.parts],
            "evidence": [reason.to_dict() for reason in self.evidence],
            "lead": self.lead and self.lead.to_dict(),
        }

    def to_table(self) -> pa.Table:
        """A row for each reason, or one row with just the sentence if there is none."""
        kinds = [("part", r) for r in self.parts] + [
            ("supporting evidence", r) for r in self.evidence
        ]
        rows = [{"kind": kind, **reason.to_dict(), "reason": reason.text} for kind, reason in kinds]
        names = ["user_id", "item_id", "score", "route", "kind", "signal", "value", "reason"]
        schema = pa.schema(
            (name, pa.float32() if name in ("score", "value") else TEXT)
            for name in (*names, *CITATION_COLUMNS, "sentence")
        )
        return pa.Table.from_pylist([vars(self) | row for row in rows or [{}]], schema)

    def to_frame(self) -> "pd.DataFrame":
        return self.to_table().to_pandas()
