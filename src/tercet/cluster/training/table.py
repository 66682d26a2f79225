"""The nodes' vectors and their optimiser's state, as files for each group."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tercet.arrays import Floats, Ints
from tercet.cluster.training.site import save
from tercet.kernels.lanes import aligned_zeros
from tercet.mapped import BLOCK_BYTES, spooled


class Rows(NamedTuple):
    vectors: Floats
    squares: Floats
    """Adagrad's accumulator for each row, or 0 before any step."""

    @classmethod
    def empty(cls, count: int, width: int) -> "Rows":
        return cls(aligned_zeros(count, width), np.zeros(count, np.float32))

    @classmethod
    def load(cls, stem: Path, rows: Ints | slice = slice(None)) -> "Rows":
        """Mapped, so that only the wanted rows are read."""
        return cls(*(np.load(f"{stem}-{name}.npy", "r")[rows] for name in cls._fields))

    def save(self, stem: Path) -> None:
        for name, array in self._asdict().items():
            save(Path(f"{stem}-{name}.npy"), array)

    def take(self, rows: Ints | slice) -> "Rows":
        return Rows(self.vectors[rows], self.squares[rows])

    def put(self, rows: Ints | slice, given: "Rows") -> None:
        self.vectors[rows], self.squares[rows] = given

    def copy(self) -> "Rows":
        rows = Rows.empty(*self.vectors.shape)
        rows.put(slice(None), self)
        return rows


@dataclass(frozen=True)
class Grouping:
    """Each run of `count` nodes gives one row to every group, beginning with a random one."""

    node_count: int
    count: int

    def of(self, nodes: Ints) -> Ints:
        rows, seats = np.divmod(nodes, self.count)
        return np.asarray((seats + self._turns(rows)) % self.count)

    def rows(self, nodes: Ints) -> Ints:
        return nodes // self.count

    def nodes(self, group: int, rows: Ints) -> Ints:
        return rows * self.count + (group - self._turns(rows)) % self.count

    def size(self, group: int) -> int:
        full = self.node_count // self.count
        return full + int(self.nodes(group, np.array([full]))[0] < self.node_count)

    def _turns(self, rows: Ints) -> Ints:
        return (rows.astype(np.uint32) * np.uint32(0x9E3779B1) >> 16).astype(np.int32)


@dataclass(frozen=True)
class Table:
    """One version of the table. A round reads one and writes the next."""

    home: Path
    grouping: Grouping
    width: int
    version: int = 0

    @property
    def folder(self) -> Path:
        return self.home / str(self.version)

    def successor(self) -> "Table":
        return replace(self, version=self.version + 1)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def packed(self) -> dict[str, Any]:
        """This version's files, in a form that a checkpoint can hold."""
        files = sorted(self.folder.iterdir())
        content = spooled((np.fromfile(file, np.uint8) for file in files), self.home)
        sizes = {file.name: file.stat().st_size for file in files}
        return {"version": self.version, "sizes": sizes, "content": content}

    def unpacked(self, version: int, sizes: dict[str, int], content: Ints) -> "Table":
        table, first = replace(self, version=version), 0
        table.folder.mkdir()
        for name, size in sizes.items():
            content[first : (first := first + size)].tofile(table.folder / name)
        return table

    def stem(self, name: object) -> Path:
        """Where the rows of a group, or some others of this version, are saved."""
        return self.folder / str(name)

    def take(self, nodes: Ints) -> Rows:
        rows, homes = Rows.empty(len(nodes), self.width), self.grouping.of(nodes)
        for group in range(self.grouping.count):
            own = np.flatnonzero(homes == group)
            rows.put(own, Rows.load(self.stem(group), self.grouping.rows(nodes[own])))
        return rows

    def blocks(self, node_count: int) -> Iterator[Floats]:
        """The vectors of the first so many nodes, in order."""
        step = max(self.grouping.count, BLOCK_BYTES // (4 * self.width))
        for first in range(0, node_count, step):
            yield self.take(np.arange(first, min(first + step, node_count))).vectors
