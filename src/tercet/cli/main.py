"""The `tercet` program."""

import logging
import os
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

import tercet
from tercet.cli import commands
from tercet.cli.output import printable
from tercet.cli.startup import collect_rarely
from tercet.errors import TercetError
from tercet.progress import log


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(record.getMessage())


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"tercet {tercet.__version__}")
        raise typer.Exit


def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Recommendations from a knowledge graph. Start with `tercet demo`."""


def build_app(command: str | None = None) -> typer.Typer:
    """The program with every command or, if `command` is one, with just that."""
    app = typer.Typer(
        callback=_about,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [command] if command in names else names:
        app.command()(getattr(import_module(f"{commands.__name__}.{name}"), str(name)))
    return app


def main() -> None:
    collect_rarely()
    handler = logging.StreamHandler()
    handler.setFormatter(_Printable())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        build_app(*sys.argv[1:2])(prog_name="tercet")
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (TercetError, OSError, MemoryError) as error:
        sys.exit(f"Error: {printable(str(error) or 'out of memory')}")
    finally:
        log.removeHandler(handler)
