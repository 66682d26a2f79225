"""A private folder for the files of one job."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dask
from distributed.diskutils import WorkSpace


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """It lies among Dask's own, which clears it away later if this process is killed."""
    parent = dask.config.get("temporary-directory", None) or tempfile.gettempdir()
    folder = WorkSpace(str(Path(parent, "dask-scratch-space"))).new_work_dir(prefix="tercet-")
    try:
        yield Path(folder.dir_path)
    finally:
        folder.release()
