from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tercet.cli.asking import Attribute, History, Likes, for_reading
from tercet.cli.options import (
    Conditions,
    Length,
    ModelFile,
    Output,
    Raw,
    RunOptions,
    with_option_groups,
)
from tercet.cli.output import emit
from tercet.cli.startup import do_without_pandas
from tercet.errors import TercetError
from tercet.files import check_writable


@with_option_groups
def recommend(
    model: ModelFile,
    run: RunOptions,
    user: Annotated[list[str] | None, Option(metavar="ID", help="A user to serve.")] = None,
    listed: Annotated[
        Path | None, Option("--for", metavar="FILE", help="A table with a user_id column.")
    ] = None,
    all_users: Annotated[bool, Option("--all-users", help="Serve every known user.")] = False,
    history: History = None,
    likes: Likes = None,
    attribute: Attribute = None,
    k: Length = 10,
    candidates: Annotated[
        Path | None, Option(metavar="FILE", help="List only the items in its item_id column.")
    ] = None,
    exclude: Annotated[list[str] | None, Option(metavar="ITEM", help="Never list it.")] = None,
    where: Conditions = None,
    explain: Annotated[bool, Option("--explain", help="Give each item a reason.")] = False,
    exact: Annotated[
        bool, Option("--exact", help="Score every item, even where an index is quicker.")
    ] = False,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of --for and --candidates, if not the fit's.")
    ] = None,
    output: Output = None,
    raw: Raw = False,
) -> None:
    """List the best unseen items for users, or for a visitor."""
    do_without_pandas()
    audiences = sum(map(bool, (user, listed, all_users)))
    if audiences > 1 or not (audiences or history or likes or attribute):
        raise TercetError(
            "Say who the list is for, with one of --user, --for, --all-users, "
            "or for a visitor with --history, --likes or --attribute."
        )
    if history and all_users:
        raise TercetError("--history belongs to one user or visitor, so --all-users cannot apply.")
    if output:
        check_writable(output, sources=[model, listed, candidates])
    recommender = run.load(model)

    def ids_in(path: Path, role: str) -> Any:
        from tercet.data.listed import read_ids

        return read_ids(path, recommender.data, role, encoding=encoding)[0]

    everyone = recommender.data.users.ids if all_users and (likes or attribute) else None
    tables = recommender.recommend_tables(
        ids_in(listed, "user_id") if listed else user or everyone,
        k,
        history=history or None,
        likes=likes or None,
        attributes=attribute or None,
        candidates=ids_in(candidates, "item_id") if candidates else None,
        exclude=exclude,
        where=where,
        explain=explain,
        exact=exact,
        cluster=run.cluster,
    )
    with closing(tables):  # after an error too, a cluster is left as it was found
        emit(for_reading(tables, output), output, raw)
