"""Checking that every process of a cluster runs the same Tercet."""

import platform
import zlib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import tercet
from tercet.errors import TercetError

if TYPE_CHECKING:
    from distributed import Client


@cache
def this_build() -> str:
    """The version is not enough: two installs from git can share it."""
    digest = 0
    for source in sorted(Path(tercet.__file__).parent.rglob("*.py"), key=Path.as_posix):
        digest = zlib.crc32(source.read_text("utf-8").encode(), digest)
    python = ".".join(platform.python_version_tuple()[:2])
    return f"Tercet {tercet.__version__} (source {digest:08x}) on Python {python}"


def check_builds(client: "Client") -> None:
    """The scheduler needs Tercet too, because it unpickles tasks."""
    try:
        found = {"The scheduler": client.run_on_scheduler(this_build)}
    except (ImportError, AttributeError) as error:
        found = {"The scheduler": error}
    for address, build in client.run(this_build, on_error="return").items():
        if not isinstance(build, OSError):  # a worker that has just died
            found[f"The worker {address}"] = build
    for who, build in found.items():
        if build != this_build():
            problem = f"has {build}" if isinstance(build, str) else f"lacks Tercet ({build})"
            raise TercetError(
                f"{who} {problem}, and this is {this_build()}. "
                "Install the same on every machine, and restart the cluster."
            )
