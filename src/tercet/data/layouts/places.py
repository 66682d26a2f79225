"""The files of a published dataset, each with the encoding that the user named for them all."""

from dataclasses import dataclass, replace
from pathlib import Path

from tercet.data.reading.text import first_lines
from tercet.data.tables import Reading, Table, read_table


@dataclass(frozen=True)
class Place:
    """A file or a folder."""

    path: Path
    encoding: str | None = None

    def __str__(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        return self.path.name.removesuffix(".gz")

    def at(self, path: Path) -> "Place":
        return replace(self, path=path)

    def find(self, *patterns: str) -> list["Place"]:
        """The files that match a pattern, gzipped or not. An unpacked copy hides its original."""
        found = {
            str(path).removesuffix(".gz"): self.at(path)
            for pattern in patterns
            for ending in (".gz", "")
            for path in sorted(self.path.glob(pattern + ending))
            if path.is_file() and not path.name.startswith(".")
        }
        return list(found.values())

    def first(self, *patterns: str) -> "Place | None":
        return next(iter(self.find(*patterns)), None)

    def first_lines(self) -> list[str]:
        return first_lines(self.path)

    def table(self, what: str) -> Table:
        """The file, read as any of the user's own would be."""
        return read_table(self.path, what, Reading(encoding=self.encoding))
