"""Titles and names in a form where spellings that mean the same are equal."""

import html

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Floats, Ints
from tercet.data.ids import TEXT
from tercet.data.values import to_numbers

_YEAR = r"(?:1[5-9]|20)\d\d"
_ARTICLES = "the|an|a|les|le|la|l|el|los|las|il|lo|i|der|die|das|det|den|de|het|une|un|una|o|os"
# Letters that Unicode does not split into a base letter and an accent.
_LETTERS = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "ð": "d", "đ": "d", "ı": "i"}
_NUMERALS = "i ii iii iv v vi vii viii ix x xi xii xiii"
_COUNTS = "one two three four five six seven eight nine ten eleven twelve thirteen"
_SAME_WORDS = {
    **{word: str(n) for row in (_NUMERALS, _COUNTS) for n, word in enumerate(row.split(), 1)},
    "vs": "versus",
    "vol": "volume",
    "pt": "part",
    "dr": "doctor",
    "st": "saint",
    "n": "and",
}
_SPACE = pa.scalar(" ", TEXT)


def _replace(text: pa.Array, pattern: str, replacement: str = "") -> pa.Array:
    return pc.replace_substring_regex(text, pattern, replacement)


def _extract(text: pa.Array, pattern: str) -> pa.Array:
    return pc.struct_field(pc.extract_regex(text, pattern), [0])


def years_in(text: pa.Array) -> Floats:
    """The first year that each text holds, or NaN."""
    return to_numbers(_extract(text, rf"(?:^|\D)(?P<year>{_YEAR})(?:\D|$)"))


def split_year(titles: pa.Array) -> tuple[pa.Array, Floats]:
    """Titles without a closing "(1995)" or "[1995]", and those years."""
    ending = rf"\s*[(\[](?P<year>{_YEAR})(?:[-–]\d*\s*)?[)\]]\s*$"
    plain = titles.cast(TEXT).fill_null("")
    escaped = pc.match_substring_regex(plain, r"&#?\w+;")
    unescaped = pa.array(map(html.unescape, plain.filter(escaped).to_pylist()), TEXT)
    plain = pc.replace_with_mask(plain, escaped, unescaped)
    return _replace(plain, ending), to_numbers(_extract(plain, ending))


def split_qualifier(names: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Names without a closing "(1995 film)", and what those brackets hold."""
    ending = r"\s\((?P<qualifier>[^()]+)\)$"
    return _replace(names, ending), _extract(names, ending)


def other_titles(titles: pa.Array) -> tuple[Ints, pa.Array]:
    """What "Seven (a.k.a. Se7en)" holds in brackets, and the row that each is from."""
    pieces = pc.list_slice(pc.split_pattern(titles, " ("), 1)
    inside = _replace(pieces.flatten(), r"(?i)^a\.?k\.?a\.?\s+|\).*$")
    return np.asarray(pc.list_parent_indices(pieces)), inside


def without_brackets(titles: pa.Array) -> pa.Array:
    return _replace(titles, r"\s\([^()]*\)")


def without_subtitle(titles: pa.Array) -> pa.Array:
    """What stands before a colon or a dash, and null where there is neither."""
    return _extract(titles, r"^(?P<main>.+?)(?::| [-–—]| or:) ")


def words_of(titles: pa.Array) -> pa.Array:
    """Lower-case words and digits, with no accents or marks, and with the article in front."""
    text = pc.utf8_lower(titles)
    unusual = pc.invert(pc.string_is_ascii(text)).fill_null(False)
    plain = _replace(pc.utf8_normalize(text.filter(unusual), "NFKD"), r"[\x{300}-\x{36f}]")
    for letter, spelled in _LETTERS.items():
        plain = pc.replace_substring(plain, letter, spelled)
    text = pc.replace_with_mask(text, unusual, plain)
    inverted = pc.match_substring_regex(text, rf", ({_ARTICLES})['’]?(:|\s*$)").fill_null(False)
    turned = _replace(text.filter(inverted), rf"^(.+), ({_ARTICLES})['’]?(:.*|\s*)$", r"\2 \1\3")
    text = pc.replace_with_mask(text, inverted, turned)
    text = _replace(
        pc.replace_substring(text, "&", " and "), r"['’]([a-z]\b|ll\b|re\b|ve\b)", r"\1"
    )
    lists = pc.ascii_split_whitespace(_replace(text, r"[^\pL\pN\pM ]", " "))
    words = lists.values
    same = pa.array(_SAME_WORDS.values(), TEXT).take(
        pc.index_in(words, pa.array(_SAME_WORDS, TEXT))
    )
    lists = type(lists).from_arrays(lists.offsets, pc.coalesce(same, words))
    joined = pc.ascii_trim_whitespace(pc.binary_join(lists, _SPACE))
    return pc.if_else(pc.equal(joined, ""), text, joined)  # "!!!" is a band


def keys_of(titles: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each title as one run of characters: in full, and without its article or "part"."""
    words = words_of(titles)
    bare = _replace(words, rf"^(?:{_ARTICLES}) |\b(?:part|episode) (\d)", r"\1")
    return pc.replace_substring(words, " ", ""), pc.replace_substring(bare, " ", "")


def digits_of(keys: pa.Array) -> pa.Array:
    return _replace(keys, r"\D+")
