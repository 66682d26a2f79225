"""GroupLens's three layouts: `u.data`, `ratings.dat` and `ratings.csv`."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from tercet.data.ids import TEXT, as_text
from tercet.data.layouts.lines import read_fields
from tercet.data.layouts.places import Place
from tercet.data.layouts.sources import Sources
from tercet.data.tables import Table

_RATING = ["user_id", "item_id", "rating", "timestamp"]
# The codes of users.dat and the flags of u.item, in the order that their READMEs give.
_OCCUPATIONS = (
    "other,academic,artist,clerical,college student,customer service,health care,executive,farmer,"
    "homemaker,school student,lawyer,programmer,retired,sales,scientist,self-employed,technician,"
    "tradesman,unemployed,writer"
)
_GENRES = (
    "unknown,Action,Adventure,Animation,Children's,Comedy,Crime,Documentary,Drama,Fantasy,"
    "Film-Noir,Horror,Musical,Mystery,Romance,Sci-Fi,Thriller,War,Western"
)


def read_ratings(file: Place) -> Table:
    """`ratings.dat` or `u.data`, with or without timestamps."""
    line = "".join(file.first_lines()[:1])
    separator = "::" if "::" in line else "\t"
    return read_fields(file, _RATING[: max(3, line.count(separator) + 1)], separator)


def read_movies(file: Place) -> Table:
    return _without_placeholder(read_fields(file, ["item_id", "title", "genres"], "::"))


def read_users(file: Place) -> Table:
    table = read_fields(file, ["user_id", "gender", "age", "occupation", "zip"], "::")
    # As numbers, the codes would be put in ranges that mean nothing.
    names = pa.array(_OCCUPATIONS.split(","), TEXT)
    codes = table.columns["occupation"]
    named = names.take(pc.index_in(codes, as_text(range(len(names)))))
    columns = table.columns.set_column(3, "occupation", pc.coalesce(named, codes.cast(TEXT)))
    return replace(table, columns=columns)


def read_flagged_movies(file: Place) -> Table:
    """`u.item`, which has a column of 0 and 1 for each genre."""
    genres = _GENRES.split(",")
    table = read_fields(file, ["item_id", "title", "date", "video date", "url", *genres], "|")
    flags = table.columns.select(genres[1:]).to_pylist()
    cells = ["|".join(genre for genre, flag in row.items() if flag == "1") for row in flags]
    columns = table.columns.select([0, 1]).append_column("genres", pa.array(cells, TEXT))
    return replace(table, columns=columns)


def read_piped_users(file: Place) -> Table:
    return read_fields(file, ["user_id", "age", "gender", "occupation", "zip"], "|")


def _without_placeholder(movies: Table) -> Table:
    genres = as_text(movies.columns["genres"])
    listed = pc.if_else(pc.equal(genres, "(no genres listed)"), None, genres)
    return replace(movies, columns=movies.columns.set_column(2, "genres", listed))


def _tag_facts(file: Place, movies: Table) -> Table:
    """The films with a column of what anyone tagged them."""
    tags = file.table("interactions").columns
    pairs = pa.table({"id": as_text(tags["movieId"]), "tag": pc.utf8_lower(as_text(tags["tag"]))})
    lists = pairs.drop_null().group_by("id", use_threads=False).aggregate([("tag", "distinct")])
    cells = pc.binary_join(lists["tag_distinct"], pa.scalar("|", TEXT))
    rows = pc.index_in(as_text(movies.columns[0]), lists["id"])
    return replace(movies, columns=movies.columns.append_column("tags", cells.take(rows)))


def _starts(file: Place | None, header: str) -> bool:
    return file is not None and file.first_lines()[:1] == [header]


def read(folder: Place) -> Sources | None:
    for readers in (
        {"u.data": read_ratings, "u.item": read_flagged_movies, "u.user": read_piped_users},
        {"ratings.dat": read_ratings, "movies.dat": read_movies, "users.dat": read_users},
    ):
        if folder.first(next(iter(readers))):
            rows, films, users = (
                reader(file) if (file := folder.first(name)) else None
                for name, reader in readers.items()
            )
            return Sources("MovieLens", rows, films, users)
    ratings, movies, tags = (folder.first(f"{name}.csv") for name in ("ratings", "movies", "tags"))
    if ratings and movies:
        items = movies.table("items")
        if _starts(movies, "movieId,title,genres"):
            items = _without_placeholder(items)
            if tags and _starts(tags, "userId,movieId,tag,timestamp"):
                items = _tag_facts(tags, items)
        return Sources("MovieLens", ratings.table("interactions"), items)
    return None
