import io
import json
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import planted
import pytest

import tercet


@pytest.fixture
def path(tmp_path):
    tercet.EASE(regularization=10).fit(planted.dataset()).save(tmp_path / "m.tercet")
    return tmp_path / "m.tercet"


def rows_of(user):
    return pd.DataFrame({"user_id": user, "item_id": ["red-1", "red-2"], "rating": 5})


def test_update_then_recommend_and_explain(cli, path):
    rows_of("zoe").to_csv("new.csv", index=False)
    path.with_name("films.csv").write_text("item_id,title,maker\nred-new,Red Again,red maker 1\n")
    news = ["new.csv", "--items", "films.csv", "--block", "red-0", "--forget", "glutton"]
    status, output, _ = cli("update", path, *news, "--half-life", "1y")
    assert status == 0
    assert "New: 1 user and 1 item." in output
    assert b"glutton" not in path.read_bytes()

    asked = ["--user", "zoe", "--likes", "maker=red maker 1", "--explain", "-k", 20]
    lists = pd.read_csv(io.StringIO(cli("recommend", path, *asked)[1]))
    assert set(lists.item_id[:4]) == {"red-4", "red-7", "red-10", "red-new"}
    assert "red-0" not in set(lists.item_id)
    assert lists.reason[0].startswith("You asked for maker red maker 1.")

    expected = tercet.load(path).explain("zoe", "red-new")
    assert "both are made by red maker 1" in expected.sentence
    assert json.loads(cli("explain", path, "zoe", "Red Again", "--json")[1]) == expected.to_dict()
    table = pd.read_csv(io.StringIO(cli("explain", path, "zoe", "red-new")[1]))
    assert set(table.sentence) == {expected.sentence}


def test_a_terminal_gets_the_sentence(cli, path, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert (
        tercet.load(path).explain("red-fan0", "red-1").sentence
        in cli("explain", path, "red-fan0", "red-1")[1]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Say what"),
        (["missing.csv"], "no such file"),
        (["--block", "red-1", "--forget", "x"], "no such user"),
    ],
)
def test_a_refused_update_leaves_the_file(cli, path, arguments, message):
    before = path.read_bytes()
    status, _, errors = cli("update", path, *arguments)
    assert (status, path.read_bytes()) == (1, before)
    assert message in errors


def test_an_interrupted_update_leaves_the_file_and_frees_the_lock(cli, path, monkeypatch):
    def interrupted(arrays, draft, metadata):
        draft.write_bytes(b"half")
        raise KeyboardInterrupt

    before = path.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr("tercet.storage._write_safetensors", interrupted)
        assert cli("update", path, "--block", "red-1")[0] != 0
    assert path.read_bytes() == before
    assert cli("update", path, "--block", "red-1", "-o", "other")[0] == 0
    assert path.read_bytes() == before
    assert cli("update", path, "--block", "red-1")[0] == 0


@pytest.mark.parametrize("through", ["file", "memory"])
def test_updates_at_once_lose_nothing(path, through):
    people, shared = [f"new-{n}" for n in range(4)], tercet.load(path)

    def add(user):
        if through == "memory":
            shared.update(rows_of(user))
            return
        with tercet.editing(path) as model:
            model.update(rows_of(user))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, people))
    model = shared if through == "memory" else tercet.load(path)
    assert set(model.recommend(people).route) == {"user"}
