"""A whole folder, read by the first layout that knows its files."""

import os
from pathlib import Path

from tercet.data.layouts import lastfm, movielens, numbered, recbole, triples
from tercet.data.layouts.labelled import without_negatives
from tercet.data.layouts.places import Place
from tercet.data.layouts.sources import Sources
from tercet.errors import TercetError, unknown_name

_READERS = (recbole.read, numbered.read, movielens.read, lastfm.read, triples.read)
NO_GRAPH = "none"


def read_folder(
    path: str | os.PathLike[str], graph: str | None = None, encoding: str | None = None
) -> Sources:
    """The tables of a published dataset.

    `graph` names the subfolder whose graph to take, such as "dbpedia" or "satori", or is "none".
    The default is the first in the alphabet.
    """
    folder = Place(Path(path).expanduser(), encoding)
    if not folder.path.is_dir():
        raise TercetError(f"Cannot read {path}: there is no such folder.")
    sources = next(filter(None, (read(folder) for read in _READERS)), None)
    if sources is None and triples.has_graph(folder):
        sources = triples.read_graph(folder)
    if sources is None:
        raise TercetError(
            f"{path} is a folder in no layout that Tercet knows (MovieLens, HetRec, Last.FM-360K, "
            "RecBole, KGCN, KGAT, OpenKE, WN18RR, entity2rec), and is not one of Parquet "
            "parts alone. Name its files one by one."
        )
    if sources.interactions is not None and sources.layout in ("KGCN", "RecBole"):
        sources.interactions, sources.negatives = without_negatives(sources.interactions)
    sources.notes.insert(0, f"{path} has the {sources.layout} layout.")
    _choose_graph(sources, folder, graph)
    return sources


def _choose_graph(sources: Sources, folder: Place, wanted: str | None) -> None:
    if wanted == NO_GRAPH:
        sources.graph, sources.links = [], None
        return
    if sources.graph and wanted is None:
        return
    inside = map(folder.at, sorted(folder.path.iterdir()))
    places = {place.name: place for place in inside if triples.has_graph(place)}
    if wanted is not None and wanted not in places:
        raise unknown_name(f"graph of {folder}:", wanted, [*places, NO_GRAPH])
    if wanted is None and triples.has_graph(folder):
        chosen = folder
    elif places:
        chosen = places[wanted or min(places)]
        others = "".join(
            f" For the other, add --graph {p}." for p in places.values() if p != chosen
        )
        sources.notes.append(f"The graph is {chosen}.{others}")
    else:
        return
    found = triples.read_graph(chosen)
    sources.graph, sources.links = found.graph, found.links
