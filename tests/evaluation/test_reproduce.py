import json
from pathlib import Path

import planted
import pytest

from tercet.evaluation.experiment import experiment_names, load_experiment
from tercet.evaluation.protocols import top_n
from tercet.evaluation.reproduction import plan
from tercet.models.base.registry import model_class

EXPERIMENT = """
title = "Clubs"
source = "a test"
protocol = "top-n"
dataset = "clubs"
metrics = ["precision@5", "ndcg"]
settings.near = { neighbours = 20 }

[[parts]]
name = "table"
rows = [
  { label = "kNN", model = "item-knn", use = ["near"], published = { ndcg = 0.4321 } },
  { label = "Twin", model = "item-knn", use = ["near"] },
  { label = "Random", model = "random" },
  { label = "Faulty", model = "popular", settings.dim = 3 },
]
claims = [
  { text = "One", metric = "ndcg", row = "kNN", beats = ["Random"] },
  { text = "Two", metric = "ndcg", row = "Random", beats = ["kNN"] },
  { text = "Three", metric = "ndcg", row = "kNN", beats = ["Twin"] },
  { text = "Four", metric = "ndcg", row = "kNN" },
]

[[parts]]
name = "sweep"
seeds = 2
rows = [{ label = "kNN", model = "item-knn", use = ["near"], sweep.shrinkage = [0, 5] }]
"""


@pytest.fixture
def clubs(cli):
    """The planted world in the layout of ML-1M with DBpedia. Grey items have no entity."""
    folder, items = Path("data/clubs"), planted.items().reset_index()
    (folder / "dbpedia/graphs").mkdir(parents=True)
    rows = planted.ratings().merge(items)
    rows["user"] = rows.user_id.factorize()[0]
    linked = list(items[items.club != "grey"].itertuples(index=False))
    for name, lines in {
        "ratings.dat": (f"{u}::{i}::{r}" for u, i, r in rows[["user", "index", "rating"]].values),
        "dbpedia/mappings.tsv": (f"{i[0]}\t{i.title}\thttp://x/{i.item_id}" for i in linked),
        "dbpedia/graphs/club.edgelist": (f"http://x/{i.item_id} http://x/{i.club}" for i in linked),
    }.items():
        (folder / name).write_text("\n".join(lines))
    Path("mine.toml").write_text(EXPERIMENT)
    return folder


def test_it_prints_our_figures_beside_theirs_and_judges_claims(cli, clubs):
    status, output, errors = cli("reproduce", "mine.toml", "--data", "data")
    assert status == 1  # for the faulty row
    assert "0.4321" in output
    assert [line for line in output.splitlines() if line.startswith("Claim")] == [
        "Claim: One (ndcg). Holds.",
        "Claim: Two (ndcg). Does not hold: Random is behind kNN.",
        "Claim: Three (ndcg). Unclear: within chance of Twin.",
    ]
    assert "Faulty failed: Unknown setting 'dim'" in errors


def test_parts_rows_and_settings_can_be_chosen(cli, clubs):
    command = ["reproduce", "mine.toml", "--data", clubs, "--json", "--part", "sweep"]
    [row] = json.loads(cli(*command, "--row", "knn shrinkage=5", "--set", "neighbours=7")[1])
    assert (row["row"], row["seeds"], row["settings"]["neighbours"]) == ("kNN shrinkage=5", 2, "7")
    for wrong in (["--row", "x"], ["--part", "x"], ["--set", "x=1"], ["--option", "x=1"]):
        assert cli(*command, *wrong)[0] == 1


def test_a_cluster_gives_the_same_rows_and_needs_no_folder(cli, clubs, dask_client):
    def rows(*more):  # the folder is relative to this process's working folder alone
        output = cli("reproduce", "mine.toml", "--data", "data", "--json", *more)[1]
        return [row | {"seconds": None} for row in json.loads(output)]

    assert rows("--cluster", dask_client.scheduler.address) == rows()


def test_validation_likes_are_misses_or_are_removed(clubs):
    kept, removed = (
        top_n.prepare(clubs, top_n.Options(validation_items=way), 0)
        for way in ("misses", "removed")
    )
    assert len(kept.train.items) == 36
    misses, without = (top_n.run(s, "item-knn", {}, ["map"])["map"] for s in (kept, removed))
    liking = kept.test.likes.sizes > 0
    assert (without >= misses)[liking].all()
    assert (without > misses).any()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('use = ["near"]', 'use = ["far"]', "Unknown settings 'far'"),
        ("seeds = 2", "seed = 2", "parts: 1: seed"),
        ('row = "Random"', 'row = "Rand"', "Unknown row 'Rand'"),
        ('"top-n"', '"top-m"', "Unknown protocol"),
        ("[[parts]]", "[[parts]", "as TOML"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(cli, clubs, old, new, message):
    Path("mine.toml").write_text(EXPERIMENT.replace(old, new))
    assert message in cli("reproduce", "mine.toml", "--data", "data")[2]


@pytest.mark.parametrize("name", experiment_names())
def test_each_experiment_is_listed_and_well_formed(name, cli, tmp_path):
    assert f"{name}: " in cli("reproduce")[1]
    experiment = load_experiment(name)
    for part in experiment.parts:
        (tmp_path / (part.dataset or experiment.dataset)).mkdir(exist_ok=True)
    for result in plan(experiment, tmp_path):
        task = result.tasks[0]
        if task.protocol == "top-n" and task.model.startswith(("trans", "item")):
            model_class(task.model)(**task.settings)


def test_the_data_has_the_published_sizes(shared):
    artists = top_n.linked_dataset(shared / "data" / "lastfm", "dbpedia", "ccdf")
    assert len(artists.likes.items) == 11_013
