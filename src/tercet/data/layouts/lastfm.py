"""Play counts: HetRec's layout, and Last.FM-360K's."""

import re
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from tercet.data.ids import as_text
from tercet.data.layouts.lines import read_fields
from tercet.data.layouts.places import Place
from tercet.data.layouts.sources import Sources
from tercet.data.tables import Table

_PLAYS = re.compile(r"[^\t]+\t([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})?\t[^\t]*\t\d+\s*")


def read_counts(file: Place) -> Table:
    return read_fields(file, ["user_id", "item_id", "count"], "\t", skip=1)


def read_artists(file: Place) -> Table:
    """Ids and names. The two web addresses connect no artist with another."""
    table = read_fields(file, ["item_id", "name", "page", "picture"], "\t", skip=1)
    return replace(table, columns=table.columns.select(["item_id", "name"]))


def holds_plays(lines: list[str]) -> bool:
    """Whether these are rows of user, MusicBrainz id, artist name and plays."""
    matches = [_PLAYS.fullmatch(line) for line in lines[:-1] or lines]
    return all(matches) and any(match and match[1] for match in matches)


def read_plays(file: Place) -> Table:
    """An artist with no MusicBrainz id takes that of its only namesake, or else its name."""
    table = read_fields(file, ["user_id", "id", "name", "count"], "\t")
    ids, names = as_text(table.columns["id"]), as_text(table.columns["name"])
    pairs = pa.table({"name": names, "id": ids}).group_by(["name", "id"]).aggregate([]).drop_null()
    by_name = pairs.group_by("name").aggregate([("id", "min"), ("id", "count")])
    sure = by_name.filter(pc.equal(by_name["id_count"], 1))
    borrowed = sure["id_min"].take(pc.index_in(names, sure["name"]))
    columns = {
        "user_id": table.columns["user_id"],
        "item_id": pc.coalesce(ids, borrowed, names, "(no name)"),
        "count": table.columns["count"],
        "name": names,
    }
    return replace(table, columns=pa.table(columns))


def read(folder: Place) -> Sources | None:
    if counts := folder.first("user_artists.dat"):
        artists = folder.first("artists.dat")
        return Sources("HetRec", read_counts(counts), read_artists(artists) if artists else None)
    for file in folder.find("*plays.tsv"):
        if holds_plays(file.first_lines()):
            plays = read_plays(file)
            named = plays.columns.group_by("item_id", use_threads=False)
            artists_table = named.aggregate([("name", "first")]).select(["item_id", "name_first"])
            return Sources(
                "Last.FM-360K",
                replace(plays, columns=plays.columns.drop_columns("name")),
                Table(artists_table.rename_columns(["item_id", "name"]), f"{file} (artists)"),
            )
    return None
