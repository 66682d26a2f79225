"""Matching what someone types against many texts."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.arrays import Floats, Ints
from tercet.data.ids import TEXT

_MOST_WORDS = 12


class Finder:
    """Texts with weights. One whose weight is below 0 is never found."""

    def __init__(self, texts: pa.Array, weights: Floats | Ints) -> None:
        self.weights = weights
        self._rows = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights >= 0)]
        self._texts = _folded(texts.take(self._rows))

    def best(self, typed: str, k: int) -> list[int]:
        """Rows that hold every typed word: equal, then so begun, then any; the heaviest first."""
        wanted = _folded(pa.array([typed], TEXT))[0].as_py()
        if not wanted:
            return [] if typed.strip() else self._rows[:k].tolist()
        found = [_places(test(self._texts, wanted))[:k] for test in (pc.equal, pc.starts_with)]
        if len(found[1]) < k:
            found.append(self._holding(wanted.split()[:_MOST_WORDS])[: 2 * k])
        return list(dict.fromkeys(self._rows[np.concatenate(found)].tolist()))[:k]

    def _holding(self, words: list[str]) -> Ints:
        places = _places(pc.match_substring(self._texts, words[0]))
        for word in words[1:]:
            places = places[_places(pc.match_substring(self._texts.take(places), word))]
        return places


def _places(matches: pa.Array) -> Ints:
    return np.asarray(pc.indices_nonzero(matches))


def _folded(texts: pa.Array) -> pa.Array:
    """In lower case, with no accents or apostrophes, and with one space between words."""
    if pc.all(pc.ascii_is_alnum(texts)).as_py():  # as ids often are, of which there may be millions
        return pc.ascii_lower(texts)
    plain = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKD"), r"[\p{Mn}'’]", "")
    spaced = pc.replace_substring_regex(pc.utf8_lower(plain), r"[\p{P}\p{Z}\s]+", " ")
    return pc.utf8_trim_whitespace(spaced)
