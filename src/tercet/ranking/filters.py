"""`where`: which items meet conditions on their columns or their facts."""

import operator
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Bools, spans
from tercet.data.cells import split_cells
from tercet.data.dataset import Dataset
from tercet.data.derived import derived
from tercet.data.ids import as_text
from tercet.data.names import named_node, nodes_named, relations_named
from tercet.data.values import is_time, to_quantities
from tercet.errors import TercetError, unknown_name

Where: TypeAlias = str | Mapping[str, Any] | Iterable[str]

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SYNONYMS = {"==": "=", "in": "=", "not": "!=", "min": ">=", "max": "<="}
_MOST_COMPARED = 20_000
_OPERATORS = ["=", "!=", *_ORDERINGS, *_SYNONYMS]


class Condition(NamedTuple):
    column: str
    operator: str
    values: tuple[Any, ...]


def items_meeting(data: Dataset, where: Where) -> Bools:
    """Whether each item meets every condition."""
    meets = np.ones(len(data.items), bool)
    for condition in _conditions(where):
        meets &= _test(data, condition)
    return meets


def stated_values(statements: Where, what: str, example: str) -> list[tuple[str, str]]:
    """The distinct (name, value) pairs of tastes or attributes, which are written as conditions."""
    pairs = []
    try:
        conditions = list(_conditions(statements))
    except TercetError:
        conditions = [Condition("", "", ())]
    for name, comparison, values in conditions:
        if comparison != "=":
            raise TercetError(f"Write each {what} as a name and a value, like {example}.")
        texts = values if all(type(v) is str for v in values) else as_text(values).to_pylist()
        pairs += [(name, text.strip()) for text in texts if text and text.strip()]
    return list(dict.fromkeys(pairs))


def items_having(data: Dataset, name: str, value: str) -> Bools:
    return _test(data, Condition(name, "=", (value,)))


def close_values(data: Dataset, name: str, value: str) -> list[str]:
    """What a misspelled value of a relation may have meant."""
    offsets, relations, tails = data.graph.edges
    of_items = slice(offsets[len(data.items)])
    nodes = np.unique(tails[of_items][np.isin(relations[of_items], relations_named(data, name))])
    nodes = nodes[data.is_public(nodes)]
    if len(nodes) > _MOST_COMPARED or len(value) > 100:
        return []
    labels = [named_node(data, node).label for node in nodes.tolist()]
    return get_close_matches(value, labels, 1, 0.75)


def _conditions(where: Where) -> Iterator[Condition]:
    if isinstance(where, Mapping):
        for column, wanted in where.items():
            tests = wanted if isinstance(wanted, Mapping) else {"=": wanted}
            for name, values in tests.items():
                if name not in _OPERATORS:
                    raise unknown_name("operator", str(name), _OPERATORS)
                if isinstance(values, tuple) and len(values) == 2 and tests is not wanted:
                    raise TercetError(
                        f"The pair for {column!r} could be a range or two choices. Use "
                        "{'>=': low, '<=': high} for a range, or a list for choices."
                    )
                many = isinstance(values, Iterable) and not isinstance(values, str)
                given = tuple(map(_cache_key, values if many else [values]))
                yield Condition(str(column), _SYNONYMS.get(name, name), given)
        return
    for text in where if isinstance(where, Iterable) and not isinstance(where, str) else [where]:
        parts = re.fullmatch(r"\s*([^<>=]+?)\s*(!=|<=|>=|==|=|<|>)(.+)", str(text), re.DOTALL)
        if not parts:
            raise TercetError(
                f"Cannot read the condition {text!r}. Write it like genre=Crime, "
                "genre=Crime|Drama, genre!=Horror, year>=1990 or year=1990..1999."
            )
        yield Condition(parts[1], _SYNONYMS.get(parts[2], parts[2]), tuple(parts[3].split("|")))


def _cache_key(value: Any) -> Any:
    if isinstance(value, bool | np.bool_):  # or True would pass for 1
        return str(value).lower()
    return value if isinstance(value, Hashable) else str(value)


@derived(64)
def _test(data: Dataset, condition: Condition) -> Bools:
    name, comparison, values = condition
    if comparison == "!=":
        return ~_test(data, Condition(name, "=", values))
    columns, kinds = data.item_attributes.columns, data.item_attributes.kinds
    if kinds.get(name) in ("number", "time"):
        return _test_ordered(columns[name], condition)
    if name not in columns and name != "item_id" and not len(relations_named(data, name)):
        relations = data.graph.relations.ids.to_pylist()
        raise unknown_name("item column", name, dict.fromkeys([*columns, *relations]))
    if comparison != "=":
        raise TercetError(f"{name!r} does not hold numbers or dates, so {comparison} cannot apply.")

    wanted = as_text(values).drop_null()
    if name not in columns and name == "item_id":
        return np.asarray(pc.is_in(data.items.ids, wanted))
    meets = _has_fact(data, name, wanted)
    if name in columns:
        rows, parts = split_cells(columns[name])
        meets[rows[np.asarray(pc.is_in(parts, wanted))]] = True
        meets |= np.asarray(pc.is_in(columns[name], wanted))
    return meets


def _has_fact(data: Dataset, relation: str, wanted: pa.Array) -> Bools:
    graph = data.graph
    offsets, relations, neighbours = graph.edges
    nodes = nodes_named(data, wanted)
    sizes = offsets[nodes + 1] - offsets[nodes]
    entries = spans(offsets[nodes], sizes)
    inward, numbers = np.divmod(relations[entries], max(1, len(graph.relations)))
    # "Mann directed Heat" counts like "Heat director Mann", but between items direction matters.
    fits = (inward > 0) | (np.repeat(nodes, sizes) >= graph.item_count)
    holders = neighbours[entries][fits & np.isin(numbers, relations_named(data, relation))]
    meets = np.zeros(graph.item_count, bool)
    meets[holders[holders < graph.item_count]] = True
    return meets


def _test_ordered(column: pa.Array, condition: Condition) -> Bools:
    name, comparison, values = condition
    own, kind = to_quantities(column), "dates" if is_time(column) else "numbers"

    def bound(value: Any) -> float:
        number = float(to_quantities(as_text([value]), column)[0])
        if np.isnan(number):
            raise TercetError(f"{name!r} holds {kind}, and {value!r} is not one.")
        return number

    if comparison != "=":
        if len(values) != 1:
            raise TercetError(f"{name} {comparison} takes one value, not {len(values)}.")
        return np.asarray(_ORDERINGS[comparison](own, bound(values[0])))
    meets = np.zeros(len(own), bool)
    for value in values:
        low, high = (
            value.split("..", 1) if isinstance(value, str) and ".." in value else (value,) * 2
        )
        lowest = -np.inf if low == "" else bound(low)
        meets |= (own >= lowest) & (own <= (np.inf if high == "" else bound(high)))
    return meets
