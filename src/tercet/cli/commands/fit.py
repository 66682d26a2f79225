import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tercet.cli.live import StoreFile, existing_store
from tercet.cli.options import DataOptions, RunOptions, with_option_groups
from tercet.cli.output import say
from tercet.files import check_writable
from tercet.models.base.registry import DEFAULT_MODEL, model_class, model_names


@with_option_groups
def fit(
    interactions: Annotated[
        Path, Argument(help="A table with a user and an item column, or a dataset's folder.")
    ],
    data: DataOptions,
    run: RunOptions,
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The file to write.")],
    model: Annotated[str, Option(metavar="NAME", help=", ".join(model_names()))] = DEFAULT_MODEL,
    store: StoreFile = None,
) -> None:
    """Train a model and save it. What a server of MODEL has been told is folded in."""
    from tercet.locking import locked
    from tercet.server.folding import folded_data, marked, with_changes
    from tercet.training.checkpoints import checkpoints

    start = time.perf_counter()
    recommender = model_class(model)(**run.settings())
    sources = [interactions, data.items, data.users, data.links, *(data.graph or ())]
    check_writable(output, [*sources, store])
    with existing_store(output, store) as told, checkpoints(output):
        dataset = data.read(interactions)
        say(*dataset.report)
        if told is None:
            recommender.fit(dataset, cluster=run.cluster).save(output)
        else:
            dataset, mark, note = folded_data(dataset, told)
            say(note)
            recommender = marked(recommender.fit(dataset, cluster=run.cluster), mark)
            with locked(output):  # a user who was forgotten during the fit must not come back
                with_changes(recommender, told).save(output)
    say(*recommender.summary(), f"Saved {output} after {time.perf_counter() - start:.1f} s.")
