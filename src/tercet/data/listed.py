"""Tables that say which users or items to ask a fitted model about."""

from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa

from tercet.data.columns import Roles, named_columns
from tercet.data.dataset import Dataset
from tercet.data.ids import id_list
from tercet.data.tables import Source, read_table
from tercet.errors import TercetError


def read_ids(
    source: Source,
    data: Dataset,
    *roles: str,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> list[pa.Array]:
    """A table's column for each of `roles`, "user_id" or "item_id".

    The encoding and the headers that `data` was read with hold here too, unless others are given.
    """
    given = named_columns(columns)
    headers = {role: name for role, name in data.reading.columns.items() if not name.isdigit()}
    reading = replace(data.reading, columns=headers).given(given, encoding=encoding)
    what = "pairs" if len(roles) > 1 else roles[0].replace("_id", "s")
    table = read_table(source, what, reading)
    finder = Roles(reading.columns)
    if len(roles) > 1:
        found = [table.ids(finder.require(table, role)) for role in roles]
    elif column := finder.find(table, roles[0], "id"):
        found = [table.ids(column)]
    else:
        names = table.columns.column_names
        is_file = table.first_row > 1
        if not (is_file and len(names) == 1 and getattr(data, what).number(names[0]) >= 0):
            raise TercetError(f"{table.name} has no {roles[0]} column; it has {names}.")
        found = [pa.concat_arrays([id_list(names, what), table.ids(names[0])])]  # a bare list
    checker = Roles(given)
    for role in roles if given else ():
        checker.find(table, role)
    checker.check_all_met()
    return found
