"""What a graph says about who its entities are: their names, years and kinds."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Floats, Ints, distinct
from tercet.data import titles as text
from tercet.data.ids import TEXT
from tercet.data.rdf import local_names

_NAMING = re.compile(r"(.*[:/#.])?((pref|alt)?label|name|title|alias)", re.IGNORECASE)
_DATING = re.compile(r"(.*[:/#.])?(year|released|(release|publication)[ _]?(date|year))", re.I)
_TYPING = re.compile(r"(.*[:/#.])?(type|instance[ _]of|P31)", re.IGNORECASE)


@dataclass(frozen=True)
class Entities:
    ids: pa.Array
    owners: Ints
    """The entity that each of `names` belongs to. One may have several."""
    names: pa.Array
    years: Floats
    traits: list[tuple[Ints, Ints]]
    """Ways to tell kinds of entity apart, each as entities and a number for what they have."""


def describe_entities(heads: pa.Array, relations: pa.Array, tails: pa.Array) -> Entities:
    encoded = pc.dictionary_encode(relations)
    relation_numbers = np.asarray(encoded.indices, np.int64)
    naming, dating, typing = (
        np.array([bool(kind.fullmatch(name)) for name in encoded.dictionary.to_pylist()], bool)[
            relation_numbers
        ]
        for kind in (_NAMING, _DATING, _TYPING)
    )
    stating = ~naming & ~dating
    ends = pc.dictionary_encode(pa.concat_arrays([heads, tails.filter(stating)]))
    ids, numbers = ends.dictionary, np.asarray(ends.indices, np.int64)
    head_numbers, tail_numbers = numbers[: len(heads)], np.full(len(heads), -1)
    tail_numbers[stating] = numbers[len(heads) :]

    # The id of a labelled entity is a code, unless it is an address, which may say "(1995 film)".
    readable = np.array(pc.match_substring_regex(ids, "^https?://"))
    readable |= np.bincount(head_numbers[naming], minlength=len(ids)) == 0
    owners = np.append(np.flatnonzero(readable), head_numbers[naming])
    given = pa.concat_arrays([local_names(ids.filter(readable)), tails.filter(naming)])
    names, qualifiers = text.split_qualifier(given.cast(TEXT))

    years = np.full(len(ids), np.nan)
    np.fmin.at(years, head_numbers[dating], text.years_in(tails.filter(dating)))
    in_name = text.years_in(qualifiers)
    years[owners[~np.isnan(in_name)]] = in_name[~np.isnan(in_name)]

    kinds = pc.extract_regex(pc.utf8_lower(qualifiers), r"(?P<kind>\pL+)$")
    qualified = np.asarray(kinds.is_valid())
    kind_numbers = pc.dictionary_encode(pc.struct_field(kinds.drop_null(), [0])).indices
    roles = np.append(2 * relation_numbers[stating], 2 * relation_numbers[stating] + 1)
    traits = [
        (owners[qualified], np.asarray(kind_numbers)),
        (np.append(head_numbers[stating], tail_numbers[stating]), roles),
        (head_numbers[typing], tail_numbers[typing]),
    ]
    # Brackets may also be part of the name, as in "Everything (I Do)".
    bracketed = np.asarray(qualifiers.is_valid()) & np.isnan(in_name)
    return Entities(
        ids,
        np.append(owners, owners[bracketed]),
        pa.concat_arrays([names, given.filter(bracketed).cast(TEXT)]),
        years,
        [_once_each(*trait) for trait in traits],
    )


def _once_each(entities: Ints, values: Ints) -> tuple[Ints, Ints]:
    pairs = distinct(entities.astype(np.int64) << 32 | values)
    return pairs >> 32, pairs & 0xFFFFFFFF
