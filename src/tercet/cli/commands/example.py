from pathlib import Path
from typing import Annotated

from typer import Argument

from tercet.cli.output import say
from tercet.errors import TercetError
from tercet.files import replacing


def example(
    folder: Annotated[Path, Argument(help="Where to write. It is made if need be.")] = Path(),
) -> None:
    """Write the bundled example as CSV files, to try the other commands on."""
    from tercet.example.tables import example_tables

    folder = folder.expanduser()
    files = {folder / name: rows for name, rows in example_tables().items()}
    for path in filter(Path.exists, files):
        raise TercetError(f"{path} exists, so nothing was written. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, rows in files.items():
        with replacing(path) as draft:
            rows.to_csv(draft, index=False)
        say(f"Saved {path}, {len(rows):,} rows.")
    say("The films are real. The viewers and their ratings are made up.")
