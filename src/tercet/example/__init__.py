"""A small example: real films, and viewers who are simulated, as are all their ratings."""

from importlib.resources import files
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tercet.arrays import Ints
from tercet.data.dataset import Dataset

if TYPE_CHECKING:
    import pandas as pd

_VIEWERS = 500
_START = 1_700_000_000
_DAY = 86_400


def films() -> "pd.DataFrame":
    """Well-known films with their years, directors and genres."""
    return _films().to_pandas()


def ratings() -> "pd.DataFrame":
    """Simulated ratings. Each viewer has a favourite film, and favours its director and genres."""
    return _ratings().to_pandas()


def dataset() -> Dataset:
    return Dataset(_ratings(), items=_films())


def _films() -> pa.Table:
    with (files(__name__) / "films.csv").open("rb") as file:
        return pyarrow.csv.read_csv(file)


def _ratings() -> pa.Table:
    catalogue = _films()
    directors, genres = (_indicators(catalogue[name]) for name in ("director", "genre"))
    appeal = (
        2.0 * (directors @ directors.T > 0) + 3.5 * (genres / genres.sum(1)[:, None]) @ genres.T
    )
    generator = np.random.default_rng(0)
    viewers, parts = [], []
    for viewer in range(1, _VIEWERS + 1):
        taste = appeal[generator.integers(len(catalogue))]
        seen = np.argsort(-taste - generator.gumbel(size=len(taste)))[: generator.integers(8, 17)]
        stars = np.round(2.5 + 0.7 * taste[seen] + generator.normal(0, 0.5, len(seen)))
        viewers += [f"viewer-{viewer:03}"] * len(seen)
        parts.append([seen, stars, generator.integers(365, size=len(seen))])
    seen, stars, days = np.hstack(parts).astype(np.int64)
    columns = [viewers, catalogue["item_id"].take(seen), stars.clip(1, 5), _START + days * _DAY]
    return pa.table(columns, ["user_id", "item_id", "rating", "timestamp"])


def _indicators(column: pa.ChunkedArray) -> Ints:
    """Rows by the values that cells such as "Crime|Drama" hold."""
    cells = [cell.split("|") for cell in column.to_pylist()]
    values = sorted({value for cell in cells for value in cell})
    return np.array([[value in cell for value in values] for cell in cells], int)
