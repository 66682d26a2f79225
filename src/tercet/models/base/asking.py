"""One flow from a question to lists and reasons, whatever form the answer takes."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tercet.arrays import Bools, Floats, Ints
from tercet.cluster.workers import workers_of
from tercet.data.dataset import Dataset
from tercet.data.ids import TEXT, id_list
from tercet.data.lookup import item_numbers
from tercet.errors import TercetError
from tercet.explain.explainer import explanations, with_reasons
from tercet.explain.explanation import Explanation
from tercet.progress import progress
from tercet.ranking import answers
from tercet.ranking.filters import Where
from tercet.ranking.queries import Queries
from tercet.ranking.ranker import Lists, top_k
from tercet.ranking.routing import Routing, Stated
from tercet.ranking.shortcuts import Shortcut
from tercet.threads import blas_threads

if TYPE_CHECKING:
    from tercet.cluster.connection import Cluster
    from tercet.models.base.model import Model

_ROWS_A_TABLE = 1 << 19
_USERS_A_TABLE = 1 << 14
_EXPLAINED_ROWS_A_TABLE = 1 << 11
_REASONS_IN_A_LIST = 2


@dataclass(frozen=True)
class Question:
    """The options of `Model.recommend`."""

    history: Any = None
    likes: Where | None = None
    attributes: Where | None = None
    candidates: Any = None
    exclude: Any = None
    where: Where | None = None
    explain: bool = False
    exact: bool = False

    def stated(self, data: Dataset) -> Stated:
        return Stated.read(data, self.history, self.likes, self.attributes)

    def allowed(self, data: Dataset) -> Bools:
        return answers.allowed_items(data, self.candidates, self.exclude, self.where)

    def shortcut(self, model: "Model", users: Ints, k: int, allowed: Bools) -> Shortcut | None:
        return None if self.exact or self.likes else model.shortcut(users, k, allowed)


@dataclass(frozen=True)
class _Batch:
    """A checked question about many users. A cluster's workers each get it once."""

    model: "Model"
    ids: pa.Array
    numbers: Ints
    k: int
    allowed: Bools
    stated: Stated
    explain: bool
    threads: int
    shortcut: Shortcut | None

    def table(self, block: slice) -> pa.Table:
        data, ids = self.model.data, self.ids[block]
        with blas_threads(1):  # its thread count, too, changes last bits
            routing = Routing(self.model, Queries.of_users(data, self.numbers[block]), self.stated)
            lists = routing.lists(self.k, self.allowed, self.threads, self.shortcut)
            table = answers.lists_table(
                data, "user_id", ids, lists,
                route=(routing.routes, routing.route_names),
                model=(np.zeros_like(routing.routes), [self.model.variant]),
            )  # fmt: skip
            return with_reasons(table, routing, ids, lists) if self.explain else table


def list_tables(
    model: "Model", users: Any, k: int, question: Question, cluster: "Cluster | None" = None
) -> Generator[pa.Table, None, None]:
    data, k = model.data, answers.checked_k(k)
    allowed, stated = question.allowed(data), question.stated(data)
    numbers: Ints
    if users is None and question.history is question.likes is question.attributes is None:
        ids, numbers = data.users.ids, np.arange(len(data.users), dtype=np.int32)
    else:
        ids = pa.nulls(1, TEXT) if users is None else id_list(users, "users").unique()
        numbers = data.users.numbers(ids)
    if question.history is not None and len(ids) != 1:
        raise TercetError("A history belongs to one user or visitor, but several were given.")

    rows = _EXPLAINED_ROWS_A_TABLE if question.explain else _ROWS_A_TABLE
    size = max(1, min(_USERS_A_TABLE, rows // min(k, len(allowed))))
    # The last bit of a product depends on its block, so a cluster must cut the very same ones.
    blocks = [slice(first, first + size) for first in range(0, max(1, len(ids)), size)]
    threads = model.settings.threads if cluster is None else 1
    shortcut = question.shortcut(model, numbers, k, allowed)
    batch = _Batch(model, ids, numbers, k, allowed, stated, question.explain, threads, shortcut)
    with workers_of(cluster, model.settings.threads) as workers:
        shared = workers.share(batch)
        tables = workers.map(_Batch.table, ((shared, block) for block in blocks))
        with progress("Recommending, user", len(ids)) as advance:
            for block, table in zip(blocks, tables, strict=True):
                yield table
                advance(len(numbers[block]))


def _routed(model: "Model", user: Any, question: Question) -> tuple[str | None, Routing]:
    data = model.data
    user_id, number = answers.one_user(data, user)
    return user_id, Routing(model, Queries.of_users(data, number), question.stated(data))


def _few_lists(model: "Model", routing: Routing, k: int, question: Question) -> Lists:
    allowed = question.allowed(model.data)
    return routing.lists(k, allowed, 1, question.shortcut(model, routing.own.users, k, allowed))


def one_list(model: "Model", user: Any, k: int, question: Question) -> dict[str, Any]:
    user_id, routing = _routed(model, user, question)
    items, scores = _few_lists(model, routing, answers.checked_k(k), question).row(0)
    answer = _answer(model, user_id, routing.route_names[routing.routes[0]], items, scores)
    if question.explain:
        reasons = explanations(routing, 0, user_id, items, scores, _REASONS_IN_A_LIST)
        for entry, found in zip(answer["items"], reasons, strict=True):
            entry.update(reason=found.sentence, explanation=found.to_dict())
    return answer


def plain_lists(model: "Model", users: Sequence[str | None], k: int) -> list[dict[str, Any]]:
    """`one_list` with no options for each of some trimmed ids, scored as one block."""
    data = model.data
    numbers = np.array([-1 if user is None else data.users.number(user) for user in users], "i4")
    routing = Routing(model, Queries.of_users(data, numbers))
    lists = _few_lists(model, routing, k, Question())
    return [
        _answer(model, user, routing.route_names[routing.routes[row]], *lists.row(row))
        for row, user in enumerate(users)
    ]


def _answer(
    model: "Model", user_id: str | None, route: str, items: Ints, scores: Floats
) -> dict[str, Any]:
    entries = answers.plain_list(model.data, items, scores)
    return {"user_id": user_id, "route": route, "model": model.variant, "items": entries}


def one_explanation(
    model: "Model", user: Any, item: Any, most: int, question: Question
) -> Explanation:
    user_id, routing = _routed(model, user, question)
    items = answers.one_item(model.data, item)
    if model.data.blocked is not None and items[0] in model.data.blocked:
        raise TercetError(f"{model.data.items[items[0]]!r} is blocked, so no list holds it.")
    scores = routing.pair_scores(np.zeros(1, int), items)
    return explanations(routing, 0, user_id, items, scores, answers.checked_k(most, "most"))[0]


def similar_table(model: "Model", items: Any, k: int, **filters: Any) -> pa.Table:
    data = model.data
    numbers = item_numbers(data, items, "items")
    lists = similar_lists(model, numbers, k, **filters)
    variant = (np.zeros(len(numbers), int), [model.variant])
    return answers.lists_table(
        data, "similar_to", data.items.ids.take(numbers), lists, model=variant
    )


def similar_lists(
    model: "Model",
    items: Ints,
    k: int,
    *,
    candidates: Any = None,
    exclude: Any = None,
    where: Where | None = None,
) -> Lists:
    return top_k(
        lambda block: model.score_similar(block.histories.items),
        Queries.of_items(items),
        answers.checked_k(k),
        answers.allowed_items(model.data, candidates, exclude, where),
        model.settings.threads,
    )
