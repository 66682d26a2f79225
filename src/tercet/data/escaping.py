"""An apostrophe keeps a spreadsheet from running text in a CSV file as a formula."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from tercet.data.values import NUMBER

# Where semicolons are the separator, a spreadsheet also starts cells inside our quoted text.
_CELL_START = r"(^\s*|[;\t\r\n])"
# Text that already looks escaped is escaped again, so that reading undoes exactly one step.
_SIGNS = "-=+@－＝＋＠"
_FORMULA = rf"""(['"]*[{_SIGNS}])"""


def escaped(text: pa.Array) -> pa.Array:
    """The text with an apostrophe before each formula. Plain numbers stay as they are."""
    if not pc.any(pc.match_substring_regex(text, _CELL_START + _FORMULA)).as_py():
        return text
    marked = pc.replace_substring_regex(text, _CELL_START + _FORMULA, r"\1'\2")
    return pc.if_else(pc.match_substring_regex(text, NUMBER), text, marked)


def may_need_escaping(characters: bytes) -> bool:
    """A quick look at a whole column, which spares most of them `escaped`."""
    return any(sign.encode() in characters for sign in _SIGNS)


def unescaped(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, f"{_CELL_START}'{_FORMULA}", r"\1\2")


def may_be_escaped(text: str) -> bool:
    """A quick look at a whole file, which spares most of them `unescaped`."""
    return "'" in text and re.search(f"'{_FORMULA}", text) is not None
