"""The tables behind what a user names: files, frames, and folders in a published layout."""

import os
from pathlib import Path

import pyarrow as pa

from tercet.data.layouts import Sources, read_folder
from tercet.data.layouts.labelled import without_sampled_rows
from tercet.data.reading.parquet import parquet_parts
from tercet.data.tables import Reading, Source, Table, read_table
from tercet.errors import TercetError


def is_layout(source: Source) -> bool:
    """Whether it is a folder of several tables. A folder of Parquet parts is one."""
    is_folder = isinstance(source, str | os.PathLike) and os.path.isdir(Path(source).expanduser())
    return is_folder and not parquet_parts(source)


def read_graphs(
    graph: Source | None, reading: Reading | None = None
) -> tuple[list[Table], Table | None]:
    """The triples of one source or a list of them, and the links that a folder among them has."""
    is_list = isinstance(graph, list | tuple) and not any(
        isinstance(entry, dict) and isinstance(next(iter(entry.values()), None), str | int)
        for entry in graph[:1]  # a list of records is one table
    )
    tables, links = [], []
    for source in () if graph is None else graph if is_list else [graph]:
        if not is_layout(source):
            tables.append(source)
            continue
        folder = read_folder(source, encoding=reading.encoding if reading else None)
        if not folder.graph:
            raise TercetError(f"{source} holds no graph.")
        tables += folder.graph
        links += [] if folder.links is None else [folder.links]
    return [read_table(table, "graph", reading) for table in tables], _joined(links)


def _joined(links: list[Table]) -> Table | None:
    if len(links) < 2:
        return next(iter(links), None)
    columns = pa.concat_tables([table.columns for table in links], promote_options="permissive")
    return Table(columns, " and ".join(table.name for table in links))


def read_sources(
    interactions: Source | None,
    items: Source | None,
    users: Source | None,
    graph: Source | None,
    links: Source | None,
    reading: Reading,
) -> Sources:
    """Every table. A folder as `interactions` supplies those that are not given."""
    found = Sources("")
    if interactions is not None and is_layout(interactions):
        found = read_folder(interactions, None if graph is None else "none", reading.encoding)
        if found.interactions is None:
            raise TercetError(
                f"{interactions} holds only triples, and no interactions. Give it to "
                "`tercet embed`, or as the --graph of a table of interactions."
            )
        interactions = None
    if graph is not None:
        found.graph, found.links = read_graphs(graph, reading)
    given = {"interactions": interactions, "items": items, "users": users, "links": links}
    for what, source in given.items():
        source = getattr(found, what) if source is None else source
        setattr(found, what, None if source is None else read_table(source, what, reading))
    found.graph = [read_table(table, "graph", reading) for table in found.graph]
    if found.interactions is not None:
        found.interactions = without_sampled_rows(found.interactions)
    return found
