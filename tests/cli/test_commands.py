import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import planted
import pytest

import tercet

FIT = ["fit", "ratings.csv", "--items", "items.csv", "--model", "transe", "--set", "epochs=20"]


@pytest.fixture
def fitted(cli, tmp_path):
    planted.ratings().to_csv(tmp_path / "ratings.csv", index=False)
    planted.items().to_csv(tmp_path / "items.csv", index=False)
    status, output, _ = cli(*FIT, "-o", "m.tercet")
    assert status == 0
    assert "a rating of 4 or more is a like" in output
    return tmp_path / "m.tercet"


def printed(result):
    status, output, errors = result
    assert (status, errors) == (0, "")
    return pd.read_csv(io.StringIO(output))


def test_lists_equal_the_librarys(cli, fitted):
    lists = printed(cli("recommend", fitted, "--user", "red-fan1", "--user", "who", "-k", 3))
    expected = tercet.load(fitted).recommend(["red-fan1", "who"], k=3)
    pd.testing.assert_frame_equal(lists, expected, check_dtype=False)


def test_a_history_with_filters(cli, fitted):
    asked = [
        "--history",
        "red-1",
        "--where",
        "club=blue",
        "--where",
        "year<1993",
        "--exclude",
        "blue-0",
    ]
    assert set(printed(cli("recommend", fitted, *asked)).item_id) == {"blue-1", "blue-2"}


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.tsv", "out.parquet"])
def test_output_by_extension(cli, fitted, name):
    planted.items()[:12].to_csv("red.csv", index=False)
    assert (
        cli(
            "recommend",
            fitted,
            "--for",
            "ratings.csv",
            "--candidates",
            "red.csv",
            "-k",
            2,
            "-o",
            name,
        )[0]
        == 0
    )
    lists = (
        pd.read_parquet(name)
        if "parquet" in name
        else pd.read_csv(name, sep="\t" if "tsv" in name else ",")
    )
    assert len(lists) == 2 * len(planted.fans())
    assert set(map(planted.club, lists.item_id)) == {"red"}


def test_an_empty_list_keeps_its_header(cli, fitted):
    lists = printed(cli("recommend", fitted, "--user", "glutton"))
    assert lists.empty
    assert list(lists.columns[:4]) == ["user_id", "item_id", "score", "rank"]


def test_similar_takes_a_label(cli, fitted):
    assert set(
        map(planted.club, printed(cli("similar", fitted, "Grey No. 4", "-k", 3)).item_id)
    ) == {"grey"}


def test_a_terminal_gets_a_table(cli, fitted, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    output = cli("recommend", fitted, "--user", "[b]\x1b[2J", "-k", 1)[1]
    assert "[b]" in output
    assert "\x1b[2J" not in output
    assert "user_id,item_id" not in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "missing.csv"], "no such file"),
        (["fit", "items.csv"], "no user_id column"),
        ([*FIT, "--set", "lr=500"], "lr=500 diverges"),
        ([*FIT, "--set", "dims=5"], "Did you mean 'dim'"),
        ([*FIT, "--set", "dim"], "KEY=VALUE"),
        ([*FIT, "--threads", 0], "threads=0"),
        (["fit", "ratings.csv", "--model", "tranze"], "Unknown model"),
        (["recommend", "ratings.csv", "--all-users"], "not a Tercet model"),
        (["recommend", "m.tercet"], "Say who"),
        (["recommend", "m.tercet", "--all-users", "-k", 0], "k must be"),
        (["recommend", "m.tercet", "--history", "nothing"], "Unknown item 'nothing'"),
        (["similar", "m.tercet", "nothing"], "Unknown item 'nothing'"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_the_output(cli, fitted, arguments, message):
    old = fitted.with_name("old.csv")
    old.write_text("precious")
    status, _, errors = cli(*arguments, "-o", old)
    assert status == 1
    assert message in errors
    assert len(errors.splitlines()) == 1
    assert old.read_text() == "precious"


def test_an_input_is_never_overwritten(cli, fitted):
    assert "also an input" in cli(*FIT, "-o", "ratings.csv")[2]


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "tercet", *arguments]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.split("|")[-1].strip() for line in run.stderr.splitlines()}


def test_a_request_imports_pandas_only_to_read_a_date(tmp_path):
    items = planted.items().assign(added=pd.date_range("2020-01-01", periods=48))
    tercet.Popular().fit(tercet.Dataset(planted.ratings(), items)).save(path := tmp_path / "m")
    request = ["recommend", path, "--user", "red-fan0", "--explain", "-o", tmp_path / "lists.csv"]
    assert not imported_by(*request, "--where", "club=red") & {"pandas.core", "scipy.sparse"}
    assert "pandas.core" in imported_by(*request, "--where", "added>2020-02-14")
    assert set(pd.read_csv(tmp_path / "lists.csv").item_id) <= {"grey-9", "grey-10", "grey-11"}


def test_help_imports_no_numerical_library():
    imported = imported_by("--help")
    assert "typer" in imported
    assert not imported & {"numba", "pandas", "numpy", "pyarrow"}


def test_the_demo_runs_and_a_second_process_compiles_nothing(cli):
    status, output, _ = cli("demo")
    assert status == 0
    assert "simulated" in output
    assert "You asked for director Hayao Miyazaki." in output
    assert "Public Enemies (new)" in output
    assert "both were directed by Michael Mann" in output
    watched = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    again = subprocess.run(
        [sys.executable, "-m", "tercet", "demo"], env=watched, capture_output=True, text=True
    )
    assert "data loaded" in again.stdout
    assert "data saved" not in again.stdout


def test_real_data_from_files_to_scores(cli, shared):
    task = shared / "tasks/lastfm"
    data = [
        task / "train.csv.gz",
        "--graph",
        task / "graph.csv.gz",
        "--links",
        task / "links.csv.gz",
    ]
    assert cli("fit", *data, "--model", "transe", "--set", "epochs=10", "-o", "m")[0] == 0
    assert cli("recommend", "m", "--for", task / "test.csv.gz", "-o", "lists.csv")[0] == 0
    scores = subprocess.check_output([sys.executable, shared / "tools/score.py", task, "lists.csv"])
    assert json.loads(scores)["ndcg@10"] > 0.23


def test_the_list_of_users_can_have_its_own_encoding(cli):
    rows = {"user_id": ["Юля", "Юля", "Ян"], "item_id": ["a", "b", "a"]}
    tercet.Popular().fit(rows).save("m.tercet")
    Path("who.csv").write_text("user_id\nЯн\n", "cp1251")
    output = cli("recommend", "m.tercet", "--for", "who.csv", "--encoding", "cp1251")[1]
    assert output.splitlines()[1].startswith("Ян,b,")
