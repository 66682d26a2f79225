"""Ids are the caller's text; numbers are ours."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from string import ascii_letters, digits
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Bools, Ints
from tercet.errors import TercetError
from tercet.stored import stored

TEXT = pa.large_string()

_PLAIN = {0xA0: " "} | {
    ord(plain) + 0xFEE0: plain for plain in ascii_letters + digits
}  # full-width
_BISECTIONS_PER_SCAN = 200  # one bisection costs about as much as hashing this many ids


def arrow_column(values: Any) -> pa.Array:
    """One Arrow array from any sequence. Values of mixed types become text."""
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        if hasattr(values, "to_arrow"):
            values = values.to_arrow()
        else:
            values = values if hasattr(values, "dtype") else list(values)
            try:
                values = _array(values)
            except UnicodeEncodeError as error:
                raise TercetError(f"{error.object[:60]!a} holds half of a character.") from None
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def _array(values: Any) -> pa.Array:
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array([value_text(value) for value in values], TEXT)


def value_text(value: object) -> str | None:
    """One Python value as a cell's text. A list is "A|B", and a record in it is its name."""
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        return value_text(value["name"] if "name" in value else list(value.values()))
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        parts = list(filter(None, map(value_text, value)))
        return "|".join(sorted(parts) if isinstance(value, set | frozenset) else parts)
    if isinstance(value, bool):
        return str(value).lower()
    import pandas as pd

    if pd.isna(value):
        return None
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_text(values: Any) -> pa.Array:
    """Values as trimmed text, with blanks as nulls. 7, 7.0 and "7" are the same text."""
    column = arrow_column(values)
    if pa.types.is_dictionary(column.type):
        return as_text(column.dictionary).take(column.indices)
    if pa.types.is_floating(column.type):
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 1e18))
        integers = pc.if_else(whole, column, None).cast(pa.int64(), safe=False).cast(TEXT)
        column = pc.coalesce(integers, pc.if_else(pc.is_nan(column), None, column).cast(TEXT))
    elif isinstance(column.type, pa.BaseExtensionType) or pa.types.is_nested(column.type):
        column = pa.array(map(value_text, column.to_pylist()), TEXT)
    try:
        text = pc.utf8_trim_whitespace(column.cast(TEXT))
    except pa.ArrowInvalid:  # bytes that are no text, such as packed UUIDs
        text = pa.array([value and value.hex() for value in column.to_pylist()], TEXT)
    return pc.if_else(pc.equal(pc.binary_length(text), 0), None, text)


def composed(text: pa.Array) -> pa.Array:
    """The text with accents joined to letters (NFC), and plain spaces, digits and letters."""
    accented = pc.invert(pc.string_is_ascii(text)).fill_null(False)
    joined = [unicodedata.normalize("NFC", value) for value in text.filter(accented).to_pylist()]
    joined = [value.translate(_PLAIN) for value in joined]
    return pc.replace_with_mask(text, accented, pa.array(joined, text.type)) if joined else text


class Coded(NamedTuple):
    """A column as its distinct texts, so that work on text is done once for each."""

    values: pa.Array
    codes: Ints
    """Each row's place among the values, or -1 for a blank."""

    @classmethod
    def joined(cls, columns: Sequence["Coded"]) -> "Coded":
        """The rows of several columns, one after another."""
        if len(columns) == 1:
            return columns[0]
        merged = coded(pa.chunked_array([column.values for column in columns], TEXT))
        places = np.split(merged.codes, np.cumsum([len(c.values) for c in columns], dtype=int))
        codes = [column.each(own, -1) for column, own in zip(columns, places, strict=False)]
        return cls(merged.values, np.concatenate([merged.codes[:0], *codes]))

    def where(self, keep: Bools) -> "Coded":
        """Some of the rows, without the values that only the others have."""
        return self if keep.all() else Coded(self.values, self.codes[keep]).pruned()

    def pruned(self) -> "Coded":
        """Without the values that no row has."""
        used = np.zeros(len(self.values) + 1, bool)
        used[self.codes] = True
        if used[:-1].all():
            return self
        renumbered = np.cumsum(used[:-1], dtype=np.int32) - 1
        return Coded(self.values.filter(used[:-1]), self.each(renumbered, -1))

    def each(self, per_value: Any, blank: Any) -> Any:
        """For each row, its value's entry in `per_value`."""
        return np.append(per_value, np.array(blank, per_value.dtype))[self.codes]

    def text(self) -> pa.Array:
        return self.values.take(pa.array(self.codes, mask=self.codes < 0))

    def respelled(self, values: pa.Array) -> "Coded":
        """The same rows with new texts for the values. Those that become equal are merged."""
        if values.equals(self.values):
            return self
        merged = coded(pa.chunked_array([values]))
        return Coded(merged.values, self.each(merged.codes, -1))


def coded(column: pa.ChunkedArray) -> Coded:
    """The column's values as `as_text` spells them."""
    if not len(column):
        return Coded(pa.array([], TEXT), np.empty(0, np.int32))
    if pa.types.is_integer(column.type) and not column.null_count:
        lowest, highest = (end.as_py() for end in pc.min_max(column).values())
        if lowest >= 0 and highest < 4 * len(column):  # a table is then far quicker than hashing
            numbers, is_used = column.to_numpy(), np.zeros(highest + 1, bool)
            is_used[numbers] = True
            places = np.cumsum(is_used, dtype=np.int32) - 1
            return Coded(as_text(np.flatnonzero(is_used)), places[numbers])
    if not pa.types.is_dictionary(column.type):
        is_hashed = pa.types.is_integer(column.type) or column.type in (pa.string(), TEXT)
        whole = (column if is_hashed else pa.chunked_array([as_text(column)])).dictionary_encode()
        chunks = [whole.combine_chunks()]  # their one dictionary is then spelled only once
    else:
        chunks = column.chunks
    texts = [as_text(chunk.dictionary) for chunk in chunks]
    merged = pa.concat_arrays([pa.array([], TEXT), *texts]).dictionary_encode()
    places = np.asarray(merged.indices.fill_null(-1))
    codes = np.empty(len(column), np.int32)
    row = entry = 0
    for chunk, text in zip(chunks, texts, strict=True):
        own = np.append(places[entry : entry + len(text)], np.int32(-1))
        indices = (
            chunk.indices.cast(pa.int32()).fill_null(-1) if chunk.null_count else chunk.indices
        )
        codes[row : row + len(chunk)] = own[np.asarray(indices)]
        row, entry = row + len(chunk), entry + len(text)
    return Coded(merged.dictionary, codes).pruned()  # a frame may have categories that no row has


def id_list(ids: Any, what: str) -> pa.Array:
    """One id or many, as text. None may be blank."""
    single = isinstance(ids, str | bytes) or not isinstance(ids, Iterable)
    text = as_text([ids] if single else ids)
    if text.null_count:
        raise TercetError(f"A blank id is among the {what}.")
    return text


@stored("vocabulary")
@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Distinct ids, numbered from 0."""

    ids: pa.Array
    order: Ints
    """The numbers in the order of their ids, so that a look-up needs no index built first."""

    @classmethod
    def of(cls, *texts: pa.Array) -> "Vocabulary":
        """The distinct ids, sorted, so that the order of input rows changes no number."""
        ids = pc.unique(pa.chunked_array(texts, TEXT)).drop_null().sort()
        return cls(ids, np.arange(len(ids), dtype=np.int32))

    def extended(self, *texts: pa.Array) -> "Vocabulary":
        """This vocabulary with any new ids at its end. Existing numbers stay."""
        given = Vocabulary.of(*texts).ids
        new = given.filter(self.numbers(given) < 0)
        if not len(new):
            return self
        ids = pa.concat_arrays([self.ids, new])
        if len(new) * _BISECTIONS_PER_SCAN > 5 * len(self):  # a sort costs several scans
            return Vocabulary(ids, pc.sort_indices(ids).to_numpy().astype(np.int32))
        places = [bisect_left(self.order, t.encode(), key=self._bytes) for t in new.to_pylist()]
        return Vocabulary(ids, np.insert(self.order, places, np.arange(len(self), len(ids))))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, number: int) -> str:
        return str(self.ids[number].as_py())

    def number(self, text: str) -> int:
        """The id's number, or -1."""
        wanted = text.encode(errors="surrogatepass")  # such text is in no vocabulary
        position = bisect_left(self.order, wanted, key=self._bytes)
        found = position < len(self) and self._bytes(self.order[position]) == wanted
        return int(self.order[position]) if found else -1

    def numbers(self, texts: pa.Array) -> Ints:
        """Each id's number, or -1."""
        if len(texts) * _BISECTIONS_PER_SCAN < len(self):
            return np.array(
                [-1 if t is None else self.number(t) for t in texts.to_pylist()], np.int32
            )
        return np.array(pc.index_in(texts, self.ids).fill_null(-1), np.int32)

    def __reduce__(self) -> tuple[type, tuple[pa.Array, Ints]]:
        # So that a model can be copied or sent to another process, which memoryviews cannot.
        return Vocabulary, (self.ids, self.order)

    @cached_property
    def _buffers(self) -> tuple[memoryview, memoryview]:
        _, offsets, characters = self.ids.buffers()
        return memoryview(offsets).cast("B").cast("q")[self.ids.offset :], memoryview(characters)

    def _bytes(self, number: int) -> bytes:
        offsets, characters = self._buffers
        return characters[offsets[number] : offsets[number + 1]].tobytes()
