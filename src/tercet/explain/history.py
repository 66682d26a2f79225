"""Reasons that start from the asker's own history."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from tercet.arrays import Ints
from tercet.data.dataset import Dataset
from tercet.data.names import Node, named_node
from tercet.explain import wording
from tercet.explain.evidence import Evidence, is_citable, liker_count
from tercet.explain.explanation import Edge, Reason
from tercet.ranking.parts import Part
from tercet.ranking.queries import Queries

POPULARITY, TASTE, REST = "popularity", "stated taste", "other parts"
_BASELINE = "baseline"  # the same for every item, so no reason for any


class HistoryReasons:
    """For one query and some items, each known by its column: its place among them."""

    def __init__(self, data: Dataset, query: Queries, asker: Node, items: Ints) -> None:
        self.data, self.asker, self.items, self.user = data, asker, items, int(query.users[0])
        own = query.histories
        self.met = set(own.items.tolist())
        if data.blocked is not None:
            own = own.where(~np.isin(own.items, data.blocked))
        self.history, self.liked = own.items, own.weights > 0
        self.row_of = {item: row for row, item in enumerate(own.items.tolist())}

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self.data, self.user, self.history, self.items)

    @cached_property
    def _strengths(self) -> np.ndarray:
        return np.ascontiguousarray(self._evidence.strengths.T * self.liked)

    def supporting(self, column: int, most: int) -> list[Reason]:
        """The liked items with the strongest links to this one."""
        if not len(self.history):
            return []
        strengths = self._strengths[column]
        rows = np.argsort(-strengths, kind="stable")[:most].tolist()
        return [self._citing(row, column) for row in rows if strengths[row] > 0]

    def summed(self, parts: list[Part], column: int, most: int) -> list[Reason]:
        """A model's parts as reasons: one for each history item, and all but `most` as one."""
        groups: dict[int | tuple[str, int, int], list[Part]] = defaultdict(list)
        totals: dict[int | tuple[str, int, int], float] = defaultdict(float)
        for part in parts:
            key = self.row_of.get(part.item)
            group = self._uncited_key(part) if key is None else key
            groups[group].append(part)
            totals[group] += part.value
        rest = [totals.pop(key) for key in [(REST, -1, -1)] if key in totals]
        ranked = sorted(totals, key=totals.__getitem__, reverse=True)
        # Many small parts from the history must not all give way to a few general ones.
        first_cited = [key for key in ranked[most:] if isinstance(key, int)][:1]
        shown = ranked[:most]
        shown += [] if any(isinstance(key, int) for key in shown) else first_cited
        reasons = [
            self._citing(key, column, totals.pop(key), groups[key])
            if isinstance(key, int)
            else self._general(*key, column, totals.pop(key))
            for key in shown
        ]
        rest += totals.values()
        return [*reasons, Reason(REST, "all other parts", sum(rest))] if rest else reasons

    def _uncited_key(self, part: Part) -> tuple[str, int, int]:
        if part.item >= 0:  # a blocked item, or else a stand-in
            return REST if part.item in self.met else TASTE, -1, -1
        if part.signal == _BASELINE:
            return REST, -1, -1
        if min(part.relation, part.node) >= 0 and is_citable(self.data, part.node):
            return part.signal, part.relation, part.node
        return part.signal, -1, -1

    def _citing(
        self, row: int, column: int, value: float | None = None, parts: list[Part] | None = None
    ) -> Reason:
        data = self.data
        cited, item = (named_node(data, int(n)) for n in (self.history[row], self.items[column]))
        verb = "liked" if self.liked[row] else "saw"
        path, clauses = [Edge("history", self.asker, verb, cited, verb)], []
        shared, together = self._evidence.shared(row, column), self._evidence.together[row, column]
        signal = "shared fact" if shared else "liked together"
        if parts:
            parts = sorted(parts, key=lambda part: -abs(part.value))
            signal = parts[0].signal
            shared = [
                fact
                for part in parts
                for fact in shared
                if part.node == fact.node and part.relation in (-1, fact.item_relation)
            ] or shared
        if shared:
            fact = shared[0]
            if fact.history_relation >= 0:
                path.append(wording.fact_edge(data, cited, fact.history_relation, fact.node))
            path.append(wording.fact_edge(data, item, fact.item_relation, fact.node))
            clauses.append(wording.shared_words(data, fact))
        elif together:
            path.append(Edge("co-like", cited, "liked together", item, "liked together"))
        if together:
            clauses.append(f"{together:,} other users liked both")
        link = f"; {', and '.join(clauses)}" if clauses else ""
        # Beside the clauses, a signal adds something only by a figure, such as an attention weight.
        if not clauses or any(map(str.isdigit, signal)):
            link += f" ({signal})"
        return Reason(signal, f"you {verb} {cited.label}{link}", value, tuple(path))

    def _general(self, signal: str, relation: int, node: int, column: int, value: float) -> Reason:
        item = int(self.items[column])
        if node >= 0:
            edge = wording.fact_edge(self.data, named_node(self.data, item), relation, node)
            text = f"it has {wording.fact_words(self.data, relation, node)}"
            return Reason(signal, text, value, (edge,))
        if signal == POPULARITY:
            return Reason(
                signal, f"liked by {wording.users_words(liker_count(self.data, item))}", value
            )
        return Reason(
            signal, "its likeness to what you asked for" if signal == TASTE else signal, value
        )
