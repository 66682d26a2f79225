"""Numbers for ids that no process can hold, by a sample sort through the shared folder.

Each piece of the input saves its own sorted ids. A sample of those cuts all ids into ranges, and a
task merges one range of every piece. The numbers are those that one machine would give.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tercet.arrays import Ints, offsets_of
from tercet.cluster.training.site import Site, appearing, save
from tercet.data.ids import TEXT, Vocabulary
from tercet.errors import TercetError
from tercet.mapped import spooled

SAMPLES_A_RANGE = 32
_MOST_IDS = 2**31 - 1

Range = tuple[Any, Any]
"""From a key up to another, where None is no bound."""


def ranges(samples: Iterable[Sequence[Any]]) -> list[Range]:
    """Ranges of keys that have about `SAMPLES_A_RANGE` of the samples each."""
    cuts = sorted(set(sorted(chain(*samples))[SAMPLES_A_RANGE::SAMPLES_A_RANGE]))
    return list(pairwise([None, *cuts, None]))


def within(keys: Any, bounds: Range, key: Any = None) -> slice:
    """Where sorted keys are in a range."""
    return slice(*(None if end is None else bisect_left(keys, end, key=key) for end in bounds))


@dataclass(frozen=True)
class Numbering:
    folder: Path
    piece_count: int

    def save(self, name: object, ids: pa.Array) -> None:
        """Keep the sorted ids of a piece."""
        with (
            appearing(self.folder / f"{name}.arrow") as draft,
            pa.ipc.new_file(str(draft), pa.schema([("id", TEXT)])) as file,
        ):
            file.write_batch(pa.record_batch({"id": ids}))

    def vocabulary(self, site: Site, samples: Iterable[list[str]]) -> tuple[Vocabulary, Ints]:
        """All ids, in mapped files, and the first number of each range."""
        tasks = list(enumerate(ranges(samples)))
        firsts = offsets_of(np.array(site.map(self._merge, tasks, "Merging ids, range")))
        if firsts[-1] > _MOST_IDS:
            raise TercetError(f"There are {firsts[-1]:,} ids, and Tercet numbers {_MOST_IDS:,}.")
        spool, count = partial(spooled, folder=site.folder.parent), len(firsts) - 1
        offsets = spool(self._offsets(count))
        text = spool(self._buffers(n)[1] for n in range(count))
        order = spool(np.arange(*ends, dtype=np.int32) for ends in pairwise(firsts))
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(text)]
        return Vocabulary(pa.Array.from_buffers(TEXT, len(order), buffers), order), firsts

    def numbers(self, piece: int, firsts: Ints) -> Ints:
        """The number of each id that a piece saved."""
        parts = []
        for number, first in enumerate(firsts[:-1].tolist()):
            start, stop = np.load(self.folder / f"bounds-{number}.npy")[piece : piece + 2]
            parts.append(np.load(self.folder / f"places-{number}.npy", "r")[start:stop] + first)
        return np.concatenate(parts)

    def _load(self, name: object) -> pa.Array:
        mapped = pa.memory_map(str(self.folder / f"{name}.arrow"))
        return pa.ipc.open_file(mapped).get_batch(0).column(0)

    def _merge(self, task: tuple[int, Range]) -> int:
        number, bounds = task
        parts = []
        for ids in map(self._load, range(self.piece_count)):
            parts.append(pa.concat_arrays([ids[within(ids, bounds, lambda id: id.as_py())]]))
        merged = Vocabulary.of(*parts)
        self.save(f"range-{number}", merged.ids)
        save(self.folder / f"places-{number}.npy", merged.numbers(pa.concat_arrays(parts)))
        save(self.folder / f"bounds-{number}.npy", offsets_of(np.array([*map(len, parts)])))
        return len(merged)

    def _buffers(self, number: int) -> tuple[Ints, Ints]:
        """Where each id of a range ends, and their bytes."""
        ids = self._load(f"range-{number}")
        _, offsets, text = ids.buffers()
        ends = np.frombuffer(offsets, np.int64)[1 : len(ids) + 1]
        return ends, np.frombuffer(text, np.uint8)[: ends.max(initial=0)]

    def _offsets(self, count: int) -> Iterator[Ints]:
        before = 0
        yield np.zeros(1, np.int64)
        for ends, text in map(self._buffers, range(count)):
            yield ends + before
            before += len(text)
