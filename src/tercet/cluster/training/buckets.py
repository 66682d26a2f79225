"""Triples in one file for each pair of groups of nodes."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from tercet.arrays import Floats, Ints, distinct, run_starts
from tercet.cluster.training.site import Site
from tercet.cluster.training.table import Grouping
from tercet.progress import progress

_MOST_GROUPS, _GROUPS_A_PARTITION = 128, (2, 8)  # files grow with the square of the groups
_NODES_A_GROUP = 256
_ROW = np.dtype([("triple", np.int32, 3), ("weight", np.float32)])


@dataclass(frozen=True)
class Buckets:
    folder: Path
    grouping: Grouping
    partitions: int
    """How many the groups are dealt into."""
    relation_count: int
    digest: str = ""

    @classmethod
    def of(
        cls, blocks: Iterable[tuple[Ints, Floats | float]], node_count: int, relation_count: int,
        partitions: int, site: Site,
    ) -> "Buckets":  # fmt: skip
        """From blocks of triples and their weights."""
        groups = min(_MOST_GROUPS, node_count // _NODES_A_GROUP)
        each = int(np.clip(groups // partitions, *_GROUPS_A_PARTITION))
        grouping = Grouping(node_count, each * partitions)
        buckets = cls(site.new_folder(), grouping, partitions, relation_count)
        digest = hashlib.sha256(f"{partitions} {relation_count}".encode())
        with progress("Dealing buckets, triple", None) as advance:
            for triples, weights in blocks:
                rows = np.empty(len(triples), _ROW)
                rows["triple"], rows["weight"] = triples, weights
                buckets._add(rows)
                digest.update(rows.data)
                advance(len(triples))
        return replace(buckets, digest=digest.hexdigest())

    def _add(self, rows: np.ndarray) -> None:
        count, triples = self.grouping.count, rows["triple"]
        heads, tails = (self.grouping.of(triples[:, end]) for end in (0, 2))
        keys = np.minimum(heads, tails) * count + np.maximum(heads, tails)
        order = np.argsort(keys.astype(np.min_scalar_type(count**2 - 1)), kind="stable")
        starts = run_starts(keys[order])
        for key, own in zip(keys[order[starts]], np.split(order, starts)[1:], strict=True):
            with self._path(*divmod(key, count)).open("ab") as file:
                file.write(rows.take(own).data)

    def read(self, first: int, second: int) -> np.ndarray:
        """Each "triple" between two groups, either way round, and its "weight"."""
        path = self._path(*sorted((first, second)))
        return np.fromfile(path, _ROW) if path.exists() else np.empty(0, _ROW)

    def census(self, site: Site) -> tuple[Ints, tuple[Floats, Floats]]:
        """Each relation's number of triples, and its tails per head and heads per tail."""
        counted = site.map(partial(_census, self), range(self.grouping.count))
        counts, heads, tails = np.sum(counted, axis=0)
        return counts, (counts.clip(1) / heads.clip(1), counts.clip(1) / tails.clip(1))

    def _path(self, low: int, high: int) -> Path:
        return self.folder / f"{low}-{high}"


def _census(buckets: Buckets, group: int) -> Ints:
    """For each relation, the triples that a group's nodes head, the heads and the tails."""
    tally = partial(np.bincount, minlength=buckets.relation_count)
    counts = np.zeros(buckets.relation_count, int)
    seen: dict[int, Ints] = {end: np.empty(0, np.int64) for end in (0, 2)}
    for other in range(buckets.grouping.count):
        triples = buckets.read(group, other)["triple"]
        for end in seen:
            own = triples[buckets.grouping.of(triples[:, end]) == group]
            seen[end] = distinct(
                np.append(seen[end], own[:, 1].astype(np.int64) << 32 | own[:, end])
            )
            if end == 0:
                counts += tally(own[:, 1])
    return np.array([counts, *(tally(keys >> 32) for keys in seen.values())])
