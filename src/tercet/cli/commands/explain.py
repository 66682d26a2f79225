import json
import sys
from typing import Annotated

from typer import Argument, Option

import tercet
from tercet.cli.asking import Attribute, History, Likes
from tercet.cli.options import ModelFile, Output, Raw
from tercet.cli.output import emit, say
from tercet.cli.startup import do_without_pandas
from tercet.errors import TercetError
from tercet.files import check_writable


def explain(
    model: ModelFile,
    user: Annotated[str, Argument(help="A user's id. For a visitor, any id that is no user's.")],
    item: Annotated[str, Argument(help="An item's id or label.")],
    history: History = None,
    likes: Likes = None,
    attribute: Attribute = None,
    most: Annotated[int, Option(metavar="N", help="How many reasons to show one by one.")] = 5,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with each reason's path.")] = False,
    output: Output = None,
    raw: Raw = False,
) -> None:
    """Say why an item has its score for a user."""
    do_without_pandas()
    if output and as_json:
        raise TercetError("--json prints to standard output, so leave out -o.")
    if output:
        check_writable(output, sources=[model])
    found = tercet.load(model).explain(
        user, item, most, history=history, likes=likes, attributes=attribute
    )
    if as_json:
        print(json.dumps(found.to_dict()))
        return
    table = found.to_table()
    if output is None and sys.stdout.isatty():
        say(f"{found.label}: score {found.score:.4g}, route {found.route}.", found.sentence, "")
        if found.parts or found.evidence:
            emit([table.select(["kind", "signal", "value", "reason"])], None)
    else:
        emit([table], output, raw)
