"""A file's bytes as text."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

from tercet.data.reading import limits
from tercet.data.reading.opening import open_bytes
from tercet.errors import TercetError

UTF8, WESTERN = "utf-8-sig", "cp1252"

_WIDE = [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
_CODE_PAGES = [
    *(f"cp{number}" for number in (1250, 1251, 1252, 1253, 1254, 1255, 1256, 850, 932, 949)),
    *("gb18030", "big5", "mac-roman"),
]
_LEAST_SHARE = 0.4  # of the best code page's confidence; Western names are of many languages
_STRAY, _SOUND = re.compile("[\udc80-\udcff]"), re.compile("[^\0-\x7f\udc80-\udcff]")
_STRAY_WORD = re.compile(rb"(?<![a-z])(?=[a-z]*+[\x80-\xff])[a-z\x80-\xff]{3,40}", re.IGNORECASE)
_SIGN_IN_WORD = re.compile("[A-Za-z][£¥ª¯³¹º¼¾¿][a-z]")  # as in Ma³gorzata
_NAME_IT = "Save it as UTF-8, or name its encoding with --encoding (encoding= in Python)."


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[io.TextIOWrapper]:
    """The file's text, with lines that end in "\\n". `encoding` is for what is not Unicode."""
    try:
        with open_bytes(path) as stream:
            codec = _wide_encoding(path) or _narrow_encoding(path, encoding)
            with io.TextIOWrapper(stream, codec) as text:
                yield text
    except UnicodeError as error:
        raise TercetError(f"Cannot read {path}: {error}. {_NAME_IT}") from None


def encoding_notes(text: io.TextIOWrapper) -> tuple[str, ...]:
    return () if "utf" in text.encoding.lower() else (f"read as {text.encoding}",)


def first_lines(path: Path) -> list[str]:
    """Enough of a file to recognise it by. Only its ASCII counts."""
    with open_bytes(path) as stream:
        text = io.TextIOWrapper(stream, _wide_encoding(path) or UTF8, "replace").read(1 << 16)
    return [line for line in text.split("\n")[:200] if line.strip()]


def _wide_encoding(path: Path) -> str | None:
    with open_bytes(path) as stream:
        start = stream.read(4096)
    if start.count(0) <= len(start) / 8 and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return None
    import chardet

    found = chardet.detect(start, include_encodings=_WIDE, no_match_encoding=None)["encoding"]
    if found is None:
        raise TercetError(f"Cannot read {path}: it is not text, Parquet or a workbook.")
    return found


def _narrow_encoding(path: Path, named: str | None) -> str:
    """No detector names a code page surely from a table's few words. So one only gets a veto."""
    strays, has_utf8 = b"", False
    with open_bytes(path) as stream:
        text = io.TextIOWrapper(stream, "utf-8", "surrogateescape")
        for block in iter(lambda: text.read(1 << 20), ""):
            if not block.isascii():
                has_utf8 = has_utf8 or bool(_SOUND.search(block))
                if len(strays) < 1 << 20 and _STRAY.search(block):
                    strays += block.encode(errors="surrogateescape")
    if not strays:
        return UTF8
    if named:
        return named
    import chardet

    words = b" ".join([b"", *islice(dict.fromkeys(_STRAY_WORD.findall(strays)), 2000), b""])
    guesses = chardet.detect_all(words, True, include_encodings=_CODE_PAGES, compat_names=False)
    western = words.decode(WESTERN, "replace")
    own, rivals = 0.0, []
    for guess in filter(lambda guess: guess["encoding"], guesses):
        if words.decode(str(guess["encoding"]), "replace") == western:
            own = max(own, guess["confidence"])
        else:
            rivals.append(guess["encoding"])
    is_western = own >= _LEAST_SHARE * guesses[0]["confidence"] and not _SIGN_IN_WORD.search(
        western
    )
    if is_western and not has_utf8:
        return WESTERN
    raise _ambiguous(path, None if is_western else next(iter(rivals), "cp1250"))


def _ambiguous(path: Path, rival: str | None) -> TercetError:
    """The error that shows a line in both readings, so that the user can tell which is right."""
    with open_bytes(path) as stream:
        lines = enumerate(io.TextIOWrapper(stream, "utf-8", "surrogateescape"), 1)
        for number, line in ((n, line) for n, line in lines if _STRAY.search(line)):
            if rival is None:
                return TercetError(
                    f"{path}, line {number}: this is not UTF-8, but other parts are. {_NAME_IT}"
                )
            for word in _STRAY_WORD.findall(line.encode(errors="surrogateescape")):
                one, other = (word.decode(codec, "replace") for codec in (rival, WESTERN))
                if one != other:
                    return TercetError(
                        f"{path}, line {number}: this is not UTF-8, and may be {one!r} in {rival} "
                        f"or {other!r} in {WESTERN}. {_NAME_IT}"
                    )
    return TercetError(f"{path} is not UTF-8. {_NAME_IT}")


def whole_lines(text: IO[str], size: int, name: object, lines_before: int = 0) -> str:
    """About `size` more characters, up to the end of a line."""
    block = text.read(size) + text.readline(limits.LINE_CHARACTERS + 1)
    start = 0
    while len(block) - start > limits.LINE_CHARACTERS:
        end = block.rfind("\n", start, start + limits.LINE_CHARACTERS + 1)
        if end < 0:
            line = lines_before + block.count("\n", 0, start) + 1
            raise TercetError(
                f"{name}, line {line}: it is longer than the limit of "
                f"{limits.LINE_CHARACTERS:,} characters."
            )
        start = end + 1
    block = block.replace("\ufeff", "")  # files that were joined keep their byte-order marks
    block = block.replace("\0", "")  # fixed-width exports pad with it
    return block if block.endswith("\n") or not block else block.rstrip("\x1a") + "\n"
