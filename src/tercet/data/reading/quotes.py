"""Quotes as people type them, made into quotes as a CSV parser expects them.

A parser takes a stray quote to open a value that runs over the following rows, which would be lost.
"""

import re
from collections.abc import Iterator
from typing import IO

from tercet.data.reading import limits
from tercet.data.reading.text import whole_lines
from tercet.errors import TercetError


class Quoting:
    def __init__(self, name: str, separator: str, quote: str) -> None:
        self._name, self._quote, self._separator = name, quote, separator
        ends, q = re.escape(separator) + r"\n", quote
        gap = "" if separator == " " else " *+"
        body, closing = rf"(?:[^{q}]++|{q}{q})*+", rf"{q}{gap}(?=[{ends}])"
        # Tab-separated files are often written with no quoting, so a stray pair can span rows.
        not_rows = rf"(?![^{q}\n]*+\n[^{q}\t]*+\t)" if separator == "\t" else ""
        value = rf"{q}{not_rows}{body}{q}|(?!{gap}{q})[^{ends}]*+"
        self._sound = re.compile(rf"(?:(?<![^\n])[^{q}]+\n|(?:{value})[{ends}])*+")
        self._spaced = re.compile(rf"{gap}{q}{not_rows}({body}){closing}")
        self._backslashed = re.compile(rf"{gap}{q}((?:[^{q}\\\n]++|\\.)*+){closing}")
        self._unfinished = re.compile(rf"{gap}{q}{not_rows}{body}\Z")
        self._bare = re.compile(rf"[^{ends}]*")

    def blocks(self, block: str, text: IO[str], size: int, line: int) -> Iterator[str]:
        """`block`, which follows `line` lines, and then the rest of `text`, in whole rows."""
        block = block or whole_lines(text, size, self._name, line)
        while block:
            if self._quote in block:
                block = self._mended(block, text, line)
            yield block
            line += block.count("\n")
            block = whole_lines(text, size, self._name, line)

    def _mended(self, block: str, text: IO[str], line: int) -> str:
        pieces, start = [], 0
        while True:
            end = self._sound.match(block, start).end()  # type: ignore[union-attr]
            pieces.append(block[start:end])
            if end == len(block):
                return "".join(pieces)
            unfinished = self._unfinished.match(block, end)
            if unfinished and len(block) - end < limits.LINE_CHARACTERS:
                more = whole_lines(text, len(block) - end, self._name, line + block.count("\n"))
                if more:
                    block, start = block + more, end
                    continue
            value, start = self._value(block, end, line)
            pieces.append(self._quote + value + self._quote + block[start])
            start += 1

    def _value(self, block: str, start: int, line: int) -> tuple[str, int]:
        """The value that starts here with a quote, with its own quotes doubled, and its end."""
        q = self._quote
        if match := self._spaced.match(block, start):
            return match[1], match.end()
        if match := self._backslashed.match(block, start):
            return match[1].replace("\\" + q, q + q), match.end()
        bare = self._bare.match(block, start)
        assert bare
        if bare[0].count(q) % 2 and self._separator != "\t":
            line += block.count("\n", 0, start) + 1
            raise TercetError(
                f"{self._name}, line {line}: the quote in {bare[0][:60]!r} is not closed at the "
                "end of a value. Close it, and double any quote inside the value."
            )
        return bare[0].strip().replace(q, q + q), bare.end()
