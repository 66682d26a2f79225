"""The options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import tercet
from tercet.errors import TercetError

if TYPE_CHECKING:
    from tercet.data.dataset import Dataset
    from tercet.models.base.model import Model

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file made by `tercet fit`.")]
Length = Annotated[int, Option("-k", metavar="N", help="How many items a list holds at most.")]
Output = Annotated[
    Path | None,
    Option("-o", "--output", metavar="FILE", help="Write a file, in the format of its extension."),
]
Raw = Annotated[
    bool,
    Option("--raw", help="Write CSV text exactly, even where a spreadsheet would run it."),
]
Conditions = Annotated[
    list[str] | None,
    Option(
        "--where",
        metavar="CONDITION",
        help="Such as genre=Crime, 'genre=Crime|Drama', 'genre!=Horror' or year=1990..1999.",
    ),
]


def assignments(texts: Iterable[str] | None, option: str) -> dict[str, str]:
    """The pairs of a repeated KEY=VALUE option."""
    pairs = {}
    for text in texts or ():
        key, equals, value = text.partition("=")
        if not (key.strip() and equals):
            raise TercetError(f"{option} takes KEY=VALUE, not {text!r}.")
        pairs[key.strip()] = value.strip()
    return pairs


@dataclass
class DataOptions:
    items: Annotated[Path | None, Option(metavar="FILE", help="A table of items.")] = None
    users: Annotated[Path | None, Option(metavar="FILE", help="A table of users.")] = None
    graph: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Triples (head, relation, tail), RDF or a folder."),
    ] = None
    links: Annotated[
        Path | None, Option(metavar="FILE", help="item_id (or user_id) and entity.")
    ] = None
    column: Annotated[
        list[str] | None,
        Option(
            metavar="ROLE=NAME",
            help="Such as user_id=customer, or items.item_id=code for one table.",
        ),
    ] = None
    like_from: Annotated[
        float | None, Option(metavar="RATING", help="The lowest rating that is a like.")
    ] = None
    feedback: Annotated[
        str | None, Option(metavar="events|ratings|counts|ccdf", help="How to read the rows.")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of files that are not UTF-8, such as cp1251.")
    ] = None
    decimal: Annotated[
        str | None, Option(metavar=".|,", help="The decimal mark, where 1,234 leaves it open.")
    ] = None
    date_order: Annotated[
        str | None, Option(metavar="dmy|mdy", help="Where 01/02/2024 leaves it open.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        """These options as `Dataset` takes them."""
        given = dict(vars(self))
        return {"columns": assignments(given.pop("column"), "--column"), **given}

    def read(self, interactions: Path) -> "Dataset":
        return tercet.Dataset(interactions, **self.keywords())


@dataclass
class RunOptions:
    assigned: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A model setting.")
    ] = None
    seed: Annotated[int | None, Option(metavar="N", help="The default is 0.")] = None
    threads: Annotated[int | None, Option(metavar="N", help="The default is all cores.")] = None
    device: Annotated[str | None, Option(metavar="cpu|cuda", help="The default is cpu.")] = None
    cluster: Annotated[
        str | None,
        Option(metavar="ADDRESS|local", help="A Dask scheduler, or processes on this machine."),
    ] = None

    def settings(self) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in ("seed", "threads", "device")}
        return assignments(self.assigned, "--set") | {
            k: v for k, v in given.items() if v is not None
        }

    def refuse_cluster(self, work: str) -> None:
        if self.cluster is not None:
            raise TercetError(f"{work} runs on one machine. Leave out --cluster.")

    def load(self, path: Path) -> "Model":
        """Open a model to answer with. No answer is random, so the seed changes nothing."""
        settings = self.settings()
        settings.pop("seed", None)
        for name in settings.keys() - {"threads", "device"}:
            raise TercetError(f"{name} cannot be set on a fitted model. Give it to `tercet fit`.")
        return tercet.load(path, **settings)


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take `DataOptions` or `RunOptions`, whose fields Typer then sees as options."""
    own = inspect.signature(command).parameters
    groups = {n: p.annotation for n, p in own.items() if p.annotation in (DataOptions, RunOptions)}

    @functools.wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field: values.pop(field) for field in group.__annotations__})
        command(**values)

    flat = [parameter for name, parameter in own.items() if name not in groups]
    flat += [p for group in groups.values() for p in inspect.signature(group).parameters.values()]
    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
