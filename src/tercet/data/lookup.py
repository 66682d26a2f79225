"""Items as callers name them: by id or, failing that, by a label that only one item has."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Ints
from tercet.data.dataset import Dataset
from tercet.data.derived import derived
from tercet.data.ids import TEXT, as_text, composed, id_list
from tercet.data.titles import split_year, without_brackets, words_of
from tercet.errors import UnknownIdError

_FORMS = ("exact", "no year", "loose", "loose, no year")
_FEW = 16  # up to this many, bisection is quicker than building an Arrow array


def item_numbers(data: Dataset, items: Any, what: str, *, skip_unknown: bool = False) -> Ints:
    """Each item's number. `what` names the items in messages."""
    few = [items] if isinstance(items, str) else items
    if isinstance(few, list | tuple) and len(few) <= _FEW:
        found = [data.items.number(item) if isinstance(item, str) else -1 for item in few]
        if -1 not in found:
            return np.array(found, np.int32)
    ids = id_list(items, what)
    numbers = data.items.numbers(ids)
    if data.item_attributes.labels is not None:
        # Where unknown ids are expected, a loose match would more likely be a coincidence.
        for form in ("exact", "no year") if skip_unknown else _FORMS:
            if len(missing := np.flatnonzero(numbers < 0)):
                wanted = composed(ids.take(missing))
                wanted = _loose(wanted) if form.startswith("loose") else wanted
                numbers[missing] = _labelled(data, _labels(data, form), wanted)
    if not skip_unknown and (numbers < 0).any():
        text = ids[int(numbers.argmin())].as_py()
        raise UnknownIdError(
            f"Unknown item {text!r}: it is no item's id or label.{_suggestions(data, text)}"
        )
    return numbers[numbers >= 0]


def _loose(titles: pa.Array) -> pa.Array:
    """ "the matrix 1999" for both "Matrix, The (1999)" and "The matrix 1999"."""
    names, years = split_year(titles)
    words = words_of(without_brackets(names))
    year = as_text(pa.array(years))
    joined = pc.binary_join_element_wise(words, year, pa.scalar(" ", TEXT))
    return as_text(pc.coalesce(joined, words))


@derived(len(_FORMS))
def _labels(data: Dataset, form: str) -> pa.Array:
    labels = data.item_attributes.labels
    if form.endswith("no year"):
        labels = split_year(labels)[0]
    return _loose(labels) if form.startswith("loose") else labels


def _suggestions(data: Dataset, text: str) -> str:
    """The best liked items whose labels hold these words."""
    labels = data.item_attributes.labels
    if labels is None or not any(map(str.isalpha, text := text[:200])):
        return ""
    holds = pc.match_substring(
        _labels(data, "loose"), _loose(pa.array([text], TEXT))[0].as_py() or text
    )
    found = np.flatnonzero(holds.fill_null(False))
    best = found[np.argsort(-data.popularity[found], kind="stable")[:3]]
    return f" Did you mean {' or '.join(map(repr, labels.take(best).to_pylist()))}?" * bool(
        len(best)
    )


def _labelled(data: Dataset, labels: pa.Array, wanted: pa.Array) -> Ints:
    for entry in pc.value_counts(labels.filter(pc.is_in(labels, wanted.drop_null()))).to_pylist():
        label, count = entry.values()
        if count > 1:
            numbers = np.flatnonzero(pc.equal(labels, label).fill_null(False))[:10]
            ids, own = data.items.ids.take(numbers), _labels(data, "exact").take(numbers)
            listed = ", ".join(ids.to_pylist())
            if len(own.unique()) > 1:
                listed += f" (for {', '.join(map(repr, own.to_pylist()))})"
            raise UnknownIdError(f"Several items are labelled {label!r}. Give an id: {listed}.")
    return np.asarray(pc.index_in(wanted, labels, skip_nulls=True).fill_null(-1))
