import base64
import json
import re
import subprocess
import sys
import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import planted
import pytest

import tercet
from tercet.evaluation.metrics import measure, metrics_named
from tercet.evaluation.splitting import Splitter

MARKUP = '<script>alert("$x^$")</script>'


class Broken(tercet.Popular):
    name = "broken"

    def learn(self, data):
        raise RuntimeError(MARKUP)


def with_groups():
    """One group likes at random, so no model can serve it."""
    rows, generator = planted.ratings(), np.random.default_rng(0)
    erratic = rows.user_id.str.contains(r"fan\d$")
    rows.loc[erratic, "item_id"] = generator.choice(planted.items().item_id, erratic.sum())
    kinds = [MARKUP if fan[-2] == "n" else "steady" for fan in planted.fans()]
    people = {"user_id": planted.fans(), "kind": kinds}
    return tercet.Dataset(rows, items=planted.items(), users=people)


@pytest.fixture(scope="module")
def result():
    models = ["item-knn", Broken(), "random", "content"]
    return tercet.compare(
        with_groups(), models, group_by="kind", ablate=True, sweep={"neighbours": [1, 30]}
    )


def test_the_result_is_a_frame_in_which_a_failure_loses_no_other_row(result):
    assert isinstance(result, pd.DataFrame)
    assert list(result.model) == ["item-knn", "broken", "random", "content"]
    assert list(result.error.notna()) == [False, True, False, False]
    table = result.set_index("model")
    assert table.p_value["random"] < 1e-6
    assert table.high["random"] < table.low["item-knn"] < table["ndcg@10"]["item-knn"]
    assert list(table.rmse.notna()) == [True, False, False, False]
    assert (table.peak_memory_mb > 10).all()
    assert result.settings["item-knn"][0]["neighbours"] == 30


def test_it_finds_who_is_served_worse_and_whom_the_graph_helps(result):
    groups = result.slices.query("by == 'kind' and served_worse")
    assert set(zip(groups.model, groups.group, strict=True)) == {
        ("item-knn", MARKUP),
        ("content", MARKUP),
    }
    assert set(result.slices.by) == {"user activity", "item popularity", "kind"}
    assert "The graph changes nothing for item-knn." in result.findings()
    assert any(line.startswith("The graph helps content") for line in result.findings())


def test_the_report_stands_alone_and_keeps_text_as_text(result, tmp_path):
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) == 6
    assert all(source.startswith("data:image/svg+xml;base64,") for source in sources)
    images = [ElementTree.fromstring(base64.b64decode(s.split(",")[1])) for s in sources]
    assert any(MARKUP in image.itertext() for image in images)


def test_objects_get_distinct_labels_and_stay_unfitted():
    models = [tercet.ItemKNN(neighbours=2), tercet.ItemKNN(), "item-knn"]
    here = tercet.compare(planted.dataset(), models, split="k-fold:2")
    assert list(here.model) == ["item-knn (neighbours=2)", "item-knn", "item-knn #2"]
    assert here.p_value[2] == 1
    with pytest.raises(tercet.TercetError, match="not fitted"):
        models[0].recommend()


def test_the_hash_follows_the_data_and_not_its_order():
    rows = planted.ratings()
    same, reordered, other = (
        tercet.compare(frame, "popular").record["data_hash"]
        for frame in (rows, rows[::-1], rows[1:])
    )
    assert same == reordered != other


def test_a_search_never_reads_the_test_rows():
    rows, data = planted.ratings(), planted.dataset()
    [split] = Splitter.usual(by_time=True).splits(data, 0)
    held = [split.user_ids.take(split.test.rows), data.items.ids.take(split.test.items)]
    held = set(zip(*(ids.to_pylist() for ids in held), strict=True))
    rows.loc[pd.MultiIndex.from_frame(rows[["user_id", "item_id"]]).isin(held), "rating"] = 1
    rows.loc[
        (rows.user_id == "glutton") & rows.item_id.isin([i for u, i in held if u == "glutton"]),
        "rating",
    ] = 5
    values = {"neighbours": [1, 30]}
    first, second = (
        tercet.sweep(d, "item-knn", values)
        for d in (data, tercet.Dataset(rows, items=planted.items()))
    )
    assert list(first["ndcg@10"]) == list(second["ndcg@10"])
    assert first.best_settings == {"neighbours": 30}
    inside = tercet.compare(data, "item-knn", sweep=values).trials
    assert list(inside["ndcg@10"]) == list(first["ndcg@10"])


def test_tuning_repeats_and_beats_a_poor_start():
    start = tercet.ItemKNN(neighbours=1)
    first, second = (
        tercet.tune(planted.dataset(), start, {"neighbours": (2, 40)}, trials=4) for _ in "12"
    )
    assert first["ndcg@10"].equals(second["ndcg@10"])
    assert first.best_model.settings.neighbours == first.best_settings["neighbours"] > 1
    usual = tercet.tune(planted.dataset(), "item-knn", trials=3, metric="rmse")
    assert list(usual.columns[:2]) == ["neighbours", "shrinkage"]
    assert usual.rmse[usual.best].item() == usual.rmse.min()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "popular,tranze"}, "Did you mean 'trans"),
        ({"models": []}, "at least one model"),
        ({"models": [7]}, "name or a tercet.Model"),
        ({"settings": {"dim": 3}}, "Unknown setting 'dim'"),
        ({"settings": {"als.dim": 3}}, "Unknown model in als.dim"),
        ({"models": "item-knn", "sweep": {"neighbours": [5, "many"]}}, "Bad setting"),
        ({"split": "random", "test": planted.ratings()}, "not both"),
        ({"test": planted.ratings()}, "all in the training data"),
        ({"group_by": "age"}, "table of users"),
        ({"candidates": ["nothing"]}, "None of the candidates"),
    ],
)
def test_bad_input_is_refused_before_any_fit(options, message):
    with pytest.raises(tercet.TercetError, match=message):
        tercet.compare(
            planted.dataset(), **({"models": "popular", "cluster": "never asked"} | options)
        )


def test_memory_does_not_grow_with_users_times_items():
    users = np.repeat(np.arange(8000), 2)
    rows = {"user_id": users, "item_id": np.random.default_rng(0).integers(4000, size=len(users))}
    [split] = Splitter.named("per-user").splits(tercet.Dataset(rows), 0)
    model, metrics = (
        tercet.Popular(threads=1).fit(split.train),
        metrics_named("ndcg,map,coverage@5"),
    )
    measure(model, split, metrics)
    tracemalloc.start()
    measure(model, split, metrics)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(split.queries) * len(split.train.items) * 4 / 6


def test_the_command_prints_text_or_json_without_the_research_extra(cli, monkeypatch):
    for library in ("optuna", "matplotlib", "jinja2"):
        monkeypatch.setitem(sys.modules, library, None)
    planted.ratings().to_csv("rows.csv", index=False)
    command = ["compare", "rows.csv", "--models", "popular,item-knn", "--set", "neighbours=9"]
    status, output, _ = cli(*command, "--json", "--seed", 3)
    popular, knn = json.loads(output, parse_constant=pytest.fail)
    assert (status, knn["model"], knn["seed"], knn["settings"]["neighbours"]) == (
        0,
        "item-knn",
        3,
        9,
    )
    assert knn["ndcg@10"] > popular["ndcg@10"]
    assert popular["rmse"] is None

    _, output, _ = cli(
        *command, "--sweep", "shrinkage=0,5", "--metrics", "auc,f1,map", "-o", "t.csv"
    )
    assert "item-knn has the best auc, by more than chance would explain." in output
    assert list(pd.read_csv("t.csv").model) == ["popular", "item-knn"]
    assert "extra 'research'" in cli(*command, "--report", "r.html")[2]
    assert "also an input" in cli(*command, "--report", "rows.csv")[2]


def test_a_failed_model_sets_the_status_and_loses_no_result(cli, monkeypatch):
    monkeypatch.setattr(tercet.Random, "learn", Broken.learn)
    planted.ratings().to_csv("rows.csv", index=False)
    status, output, errors = cli(
        "compare", "rows.csv", "--models", "random,popular", "--json", "-o", "t.csv"
    )
    assert status == 1
    assert "random failed: RuntimeError" in errors
    assert [row["ndcg@10"] is None for row in json.loads(output)] == [True, False]
    assert len(pd.read_csv("t.csv")) == 2


def test_settings_that_come_up_again_are_fitted_once():
    trials = tercet.tune(planted.dataset(), "item-knn", {"neighbours": [1, 30]}, trials=15)
    assert (len(trials), trials.best.sum(), (trials.seconds > 0).sum()) == (15, 1, 3)


def test_a_search_in_which_every_trial_fails_loses_no_other_model():
    found = tercet.compare(planted.dataset(), [Broken(), "popular"], sweep={"seed": [1, 2]})
    assert found.error[0].startswith("Every trial failed")
    assert list(found.trials.model) == ["popular"] * 2


def test_trials_with_a_shuffled_graph_never_meet_the_real_one():
    facts = planted.items().rename(columns={"item_id": "head", "club": "tail"})
    data = tercet.Dataset(planted.ratings(), graph=facts[["head", "tail"]].assign(relation="club"))
    real = []

    class Watching(tercet.Popular):
        def learn(self, train):
            real.append(np.array_equal(train.graph.triples, data.graph.triples))
            super().learn(train)

    # Leaving users out rebuilds the graph from its statements.
    tercet.compare(data, Watching(), split="new-users", sweep={"seed": [1]}, ablate=True)
    assert real == [True, False, False] * 2


def test_figures_agree_with_the_independent_scorer(shared, tmp_path):
    task = shared / "tasks" / "ml-small-next"
    data, model = tercet.Dataset(task / "train.csv.gz"), tercet.ALS(dim=8, epochs=2)
    ours = tercet.compare(data, model, test=task / "test.csv.gz")
    model.fit(data).recommend(pd.read_csv(task / "test.csv.gz", dtype=str).user_id).to_csv(
        tmp_path / "lists.csv"
    )
    command = [sys.executable, shared / "tools" / "score.py", task, tmp_path / "lists.csv"]
    theirs = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    assert ours.loc[0, list(theirs)].to_dict() == pytest.approx(theirs, abs=1e-4)
