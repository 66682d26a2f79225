import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from tercet.data.ids import TEXT
from tercet.server.finding import Finder

phrases = st.lists(st.text("aAb", min_size=1, max_size=2), max_size=2).map(" ".join)


@settings(max_examples=100)
@given(st.lists(st.tuples(phrases, st.integers(-1, 2)), max_size=12), phrases, st.integers(1, 5))
def test_a_search_agrees_with_a_sort_of_all_matches(entries, typed, k):
    wanted = typed.lower()
    matches = sorted(
        (bool(wanted) and text.lower() != wanted, not text.lower().startswith(wanted), -weight, row)
        for row, (text, weight) in enumerate(entries)
        if weight >= 0 and all(word in text.lower() for word in wanted.split())
    )
    texts, weights = pa.array([e[0] for e in entries], TEXT), np.array([e[1] for e in entries])
    assert Finder(texts, weights).best(typed, k) == [match[-1] for match in matches[:k]]
