from typing import Annotated

from typer import Argument

import tercet
from tercet.cli.options import Conditions, Length, ModelFile, Output, Raw
from tercet.cli.output import emit
from tercet.cli.startup import do_without_pandas
from tercet.files import check_writable


def similar(
    model: ModelFile,
    item: Annotated[str, Argument(help="An item's id or label.")],
    k: Length = 10,
    where: Conditions = None,
    output: Output = None,
    raw: Raw = False,
) -> None:
    """List the items most like one item."""
    do_without_pandas()
    from tercet.models.base.asking import similar_table

    if output:
        check_writable(output, sources=[model])
    emit([similar_table(tercet.load(model), [item], k, where=where)], output, raw)
