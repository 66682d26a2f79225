from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tercet
from tercet.cli.options import ModelFile, Output, Raw, assignments
from tercet.cli.output import emit
from tercet.files import check_writable


def predict(
    model: ModelFile,
    pairs: Annotated[Path, Argument(metavar="PAIRS", help="A table with user_id and item_id.")],
    column: Annotated[
        list[str] | None, Option(metavar="ROLE=NAME", help="Such as user_id=customer.")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of a file that is not UTF-8, such as cp1251.")
    ] = None,
    threads: Annotated[int | None, Option(metavar="N", help="The default is all cores.")] = None,
    output: Output = None,
    raw: Raw = False,
) -> None:
    """Predict the rating of each pair of user and item, with auto, svd, user-knn or item-knn."""
    import pyarrow as pa

    from tercet.data.listed import read_ids
    from tercet.data.writing import check_format
    from tercet.progress import log

    if output:
        check_format(output)
        check_writable(output, sources=[model, pairs])
    fitted, columns = tercet.load(model, threads=threads), assignments(column, "--column")
    users, items = read_ids(
        pairs, fitted.data, "user_id", "item_id", columns=columns, encoding=encoding
    )
    ratings = fitted.predict(users, items)
    for ids, known, what in (users, fitted.data.users, "user"), (items, fitted.data.items, "item"):
        if unknown := int((known.numbers(ids) < 0).sum()):
            log.warning("%s of %s pairs have an unknown %s, and get an average.",
                        f"{unknown:,}", f"{len(ids):,}", what)  # fmt: skip
    emit([pa.table({"user_id": users, "item_id": items, "rating": ratings})], output, raw)
