"""One file of a published layout, recognised by its name or by its first lines."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from tercet.data import rdf
from tercet.data.layouts import lastfm, movielens, numbered, recbole, triples
from tercet.data.layouts.labelled import without_negatives
from tercet.data.layouts.places import Place
from tercet.data.reading.opening import open_bytes
from tercet.data.tables import Table

Reader = Callable[[Place], Table]

# A file's name, its first line, and its reader. A file of the user's own may have such a name.
_KNOWN: list[tuple[str, str, Reader]] = [
    (r".*", r"\d+::\d+::[\d.]+(::\d+)?", movielens.read_ratings),
    (r".*", r"\d+::[FM]::\d+::\d+::[^:]*", movielens.read_users),
    (r"movies.*\.dat", r"\d+::.*::.*", movielens.read_movies),
    (r"u\.data|u\w\.(base|test)", r"\d+(\t\d+){3}", movielens.read_ratings),
    (r"u\.item", r"\d+\|.*", movielens.read_flagged_movies),
    (r"u\.user", r"\d+\|.*", movielens.read_piped_users),
    (r"artists\.dat", r"id\tname\turl\tpictureURL", lastfm.read_artists),
    (r"ratings_final\.txt", r"\d+\s+\d+\s+[01]", numbered.read_labelled),
    (r"kg(_final)?\.txt", r"\d+\s+\S+\s+\d+", triples.read_triples),
    (r"(train|valid|test)2id\.txt", r"[\d\s]+", triples.read_openke),
    (r".*\.edgelist", r"\S+\s+\S+", triples.read_edgelist),
    (r"mappings\.tsv", r"[^\t]+\t[^\t]*\thttps?://\S+", triples.read_mappings),
    (r"item_index2entity_id\.txt", r"\S+\s+\d+", triples.read_item_entities),
]


def read_file(path: str | os.PathLike[str], what: str, encoding: str | None = None) -> Table | None:
    """The file under Tercet's column names, or None if it is of no published layout.

    `what` is the part that it is to play, such as "interactions" or "graph".
    """
    file = Place(Path(path).expanduser(), encoding)
    name = file.name.lower()
    if Path(name).suffix in rdf.SUFFIXES:
        with open_bytes(file.path) as stream:
            return Table(rdf.read_rdf(stream, file.path, Path(name).suffix), str(path))
    reader = _reader(name, file.first_lines(), what)
    if reader is None:
        return None
    table = reader(file)
    return without_negatives(table)[0] if "user_id" in table.columns.column_names else table


def _reader(name: str, lines: list[str], what: str) -> Reader | None:
    if not lines:
        return None
    for names, first_line, reader in _KNOWN:
        if re.fullmatch(names, name) and re.fullmatch(first_line, lines[0].strip()):
            return reader
    if recbole.is_atomic(lines):
        return recbole.read_atomic
    if what == "graph":
        return None
    if lastfm.holds_plays(lines):
        return lastfm.read_plays
    return numbered.read_lists if numbered.holds_lists(lines) else None
