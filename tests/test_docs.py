"""Every example in the manual runs, and every link in it leads somewhere. See reader.py."""

import hashlib
import re
import shlex
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import manual
import pytest
from graphs import test_enrich
from graphs.conftest import serve  # noqa: F401
from graphs.test_enrich import wikidata  # noqa: F401
from reader import Reader, check, shell_lines

import tercet
from tercet import example, models
from tercet.cli.commands.example import example as write_example
from tercet.graphs import enriching, fetching

# How each example that is checked, but not run, begins.
NOT_RUN = {
    "pip install": "it would change the environment",
    "make test": "it is running",
    "dask ": "it would listen beyond loopback, and never end",
}
every_page = pytest.mark.parametrize("page", [*map(manual.page, manual.NAMES)], ids=manual.NAMES)


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    """What a reader has after the README's first steps."""
    folder = tmp_path_factory.mktemp("example")
    write_example(folder)
    data = tercet.Dataset(folder / "ratings.csv", items=folder / "films.csv")
    tercet.Auto().fit(data).save(folder / "films.tercet")
    return folder


@pytest.fixture(scope="module")
def scheduler():
    """A function that gives the address of a cluster on loopback, and starts it if need be."""
    started = []

    def address():
        from tercet.cluster.local import local_cluster

        if not started:
            started.append(stack.enter_context(local_cluster(2, security=None)))
        return started[0].scheduler_address

    with ExitStack() as stack:
        yield address


@pytest.fixture
def local_wikidata(request, monkeypatch):
    """`enrich` asks a store on loopback, which knows one fact about Heat."""
    films = 'wd:Q7 wdt:P345 "tt0113277" ; wdt:P136 wd:Q10 .'
    monkeypatch.setattr(test_enrich, "STORE", test_enrich.STORE + films)
    local = {"endpoint": request.getfixturevalue("wikidata").url, "cache": "cache"}
    enrich = enriching.enrich
    monkeypatch.setattr(enriching, "enrich", lambda *a, **given: enrich(*a, **given | local))


@pytest.fixture
def local_datasets(request, monkeypatch):
    """`fetch` gets the example from loopback, laid out as MovieLens 1M with its DBpedia graph."""
    films = example.films().assign(director=lambda rows: rows.director.str.replace(" ", "_"))
    tables = {
        "ratings.dat": (example.ratings(), "::"),
        "movies.dat": (films[["item_id", "title", "genre"]], "::"),
        "dbpedia/mappings.tsv": (films[["item_id", "title", "item_id"]], "\t"),
        "dbpedia/graphs/dbo_director.edgelist": (films[["item_id", "director"]], " "),
    }
    files = {
        name: "".join(f"{gap.join(row)}\n" for row in rows.astype(str).to_numpy()).encode()
        for name, (rows, gap) in tables.items()
    }
    url = request.getfixturevalue("serve")(lambda asked: (200, {}, files[asked.path[1:]]))
    downloads = [
        fetching.Download(name, f"{url}/{name}", f"sha256:{hashlib.sha256(body).hexdigest()}")
        for name, body in files.items()
    ]
    assert "ml-1m" in fetching.catalogue()
    stand_in = fetching.Published("the bundled example", ["For tests only."], downloads)
    monkeypatch.setattr(fetching, "catalogue", lambda: {"ml-1m": stand_in})


@pytest.fixture
def own_models(tmp_path, monkeypatch):
    """A model that a page writes under src/ is found, and is forgotten afterwards."""
    folder = tmp_path / "src/tercet/models"
    monkeypatch.setattr(models, "__path__", [*models.__path__, str(folder)])
    yield
    for path in folder.glob("*.py"):
        sys.modules.pop(f"{models.__name__}.{path.stem}", None)
        vars(models).pop(path.stem, None)


def commands_in(page):
    return [words for block in page.examples if block.info == "sh" for words in shell_lines(block)]


@pytest.mark.usefixtures("local_wikidata", "local_datasets", "own_models")
@pytest.mark.parametrize("name", [name for name in manual.NAMES if manual.page(name).examples])
def test_the_examples_run(name, example_files, request, tmp_path, capsys):
    page = manual.page(name)
    if ["tercet", "example"] not in commands_in(page):
        shutil.copytree(example_files, tmp_path, dirs_exist_ok=True)
    with Reader(request.getfixturevalue, NOT_RUN) as reader:
        for block in page.examples:
            reader.follow(page, block)
            printed = capsys.readouterr().out
            for promised in re.findall(r"^print\(.*\)  # ([A-Z].*), \.\.\.$", block.content, re.M):
                assert promised in printed


def test_every_excuse_is_needed():
    lines = [" ".join(words) for name in manual.NAMES for words in commands_in(manual.page(name))]
    assert [start for start in NOT_RUN if not any(line.startswith(start) for line in lines)] == []


@every_page
def test_commands_within_the_text_are_real(page):
    for code in manual.codes(page.tree):
        if found := re.match(r"([A-Z_]+=\S+ )?((tercet|python|pytest|pip|make) .*)", code):
            check(shlex.split(found[2]))


@every_page
def test_links_lead_somewhere(page):
    for link in manual.links(page.tree):
        if "://" in link:
            continue
        file, _, anchor = link.partition("#")
        target = (page.path.parent / file).resolve() if file else page.path
        assert target.exists(), link
        if anchor:
            sections = manual.page(target.relative_to(manual.ROOT).as_posix()).sections
            assert anchor in [section.anchor for section in sections], link


def test_the_readme_lists_every_page():
    assert set(manual.NAMES[1:]) <= set(manual.links(manual.page("README.md").tree))


def test_the_readmes_figures_are_those_of_the_page_of_figures():
    cells = [cell for row in manual.page("README.md").rows("What") for cell in row[1:]]
    figures = re.findall(r"\d*[.,]\d+", " ".join(map(manual.text, cells)))
    assert figures
    assert [one for one in figures if one not in manual.page("docs/figures.md").source] == []


def test_the_example_overwrites_nothing(cli):
    Path("films.csv").write_text("mine")
    status, _, errors = cli("example")
    assert status and "films.csv exists" in errors
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("films.csv", "mine")]
