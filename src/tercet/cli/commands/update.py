import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tercet.cli.live import StoreFile, existing_store
from tercet.cli.options import DataOptions, ModelFile, RunOptions, with_option_groups
from tercet.cli.output import say
from tercet.cli.startup import do_without_pandas
from tercet.errors import TercetError
from tercet.files import check_writable


@with_option_groups
def update(
    model: ModelFile,
    data: DataOptions,
    run: RunOptions,
    interactions: Annotated[Path | None, Argument(help="Only the new rows.")] = None,
    forget: Annotated[
        list[str] | None, Option(metavar="USER", help="Erase a user from the file.")
    ] = None,
    block: Annotated[
        list[str] | None, Option(metavar="ITEM", help="Keep an item out of every list.")
    ] = None,
    unblock: Annotated[list[str] | None, Option(metavar="ITEM", help="Lift a block.")] = None,
    half_life: Annotated[
        str | None, Option(metavar="TIME", help="Let likes fade with age: 30d, 12h, 1y or off.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="MODEL", help="Write this file, and leave the old one."),
    ] = None,
    store: StoreFile = None,
) -> None:
    """Add new rows, users, items or facts to a model; forget users; block items.

    What a server of MODEL has been told is folded in too.
    """
    do_without_pandas()
    from tercet.locking import locked
    from tercet.server.updating import update_file

    run.refuse_cluster("An update")
    start = time.perf_counter()
    sources = [interactions, data.items, data.users, data.links, *(data.graph or ())]
    orders = {"forget": forget, "block": block, "unblock": unblock, "half_life": half_life}
    news = {"interactions": interactions, **data.keywords(), **orders}
    target = output or model
    with existing_store(model, store) as told:
        if not any([*sources, *orders.values(), told]):
            raise TercetError(
                "Say what to update: a file of new rows, --items, --users, --graph, --links, "
                "--forget, --block, --unblock or --half-life."
            )
        check_writable(target, [*sources, told.path if told else None])
        with locked(target):
            if told is None:
                recommender = run.load(model).update(**news)
                recommender.save(target)
                say(*recommender.update_notes)
            else:
                say(*update_file(run.load(model), told, target, **news))
    say(f"Saved {target} after {time.perf_counter() - start:.1f} s.")
