"""The schedules and the reading of training by partitions, with this process as the only worker."""

import mmap
from collections import Counter
from contextlib import contextmanager

import numpy as np
import pandas as pd
import planted
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tercet
from tercet import mapped, storage
from tercet.cluster.training import site as sites
from tercet.cluster.training.merging import merge_into
from tercet.cluster.training.rounds import Round, Rounds
from tercet.cluster.training.sizing import Sizing
from tercet.cluster.training.table import Grouping, Rows
from tercet.cluster.workers import Workers
from tercet.data.tables import Reading
from tercet.embeddings import api
from tercet.kernels.formulas import FORMULAS, TRANSE
from tercet.models.base import partitioned
from tercet.models.base.registry import model_class
from tercet.training.checkpoints import checkpoints
from tercet.training.sampling import fans

COLUMNS = ["head", "relation", "tail"]


@pytest.fixture
def here(monkeypatch, tmp_path):
    """A name for a cluster that runs its tasks in this process."""

    @contextmanager
    def opened(cluster, threads):
        yield site_in(tmp_path)

    monkeypatch.setattr(sites, "opened", opened)
    monkeypatch.setattr(partitioned, "opened", opened)
    return "here"


def site_in(folder, room=1 << 30, slots=2):
    (folder / "site").mkdir(exist_ok=True)
    return sites.Site(Workers(), folder / "site", slots, room)


def world():
    """Everyone is a citizen of their town's land, which a few leave unsaid."""
    rows = [(f"town{n}", "lies in", f"land{n % 8}") for n in range(24)]
    rows += [(f"00{n}", "lives in", f"town{n % 24}") for n in range(480)]
    rows += [(f"00{n}", "citizen of", f"land{n % 8}") for n in range(480)]
    frame = pd.DataFrame(rows, columns=COLUMNS)
    return frame[:-24], frame[-24:]


@given(st.integers(0, 300), st.integers(1, 40))
def test_every_node_has_one_row_of_one_group(node_count, count):
    grouping, nodes = Grouping(node_count, count), np.arange(node_count, dtype=np.int32)
    for group in range(count):
        own = nodes[grouping.of(nodes) == group]
        assert np.array_equal(grouping.nodes(group, np.arange(grouping.size(group))), own)
        assert np.array_equal(grouping.rows(own), np.arange(len(own)))


def test_moves_that_agree_are_averaged_and_others_added():
    start, everything = Rows(np.zeros((3, 2), "f4"), np.ones(3, "f4")), slice(None)
    first = Rows(np.array([[1, 0], [1, 0], [1, 0]], "f4"), np.array([2, 2, 2], "f4"))
    second = Rows(np.array([[1, 0], [0, 1]], "f4"), np.array([3, 3], "f4"))
    merge_into(start, [(everything, first), (np.array([0, 1]), second)])
    assert start.vectors.tolist() == [[1, 0], [1, 1], [1, 0]]
    assert start.squares.tolist() == [4, 4, 2]


def test_momentum_brings_a_lasting_move_to_the_sum_of_all():
    rows, momentum, steps = (
        Rows(np.zeros((1, 1), "f4"), np.ones(1, "f4")),
        np.zeros((1, 1), "f4"),
        [],
    )
    for _ in range(40):
        before = rows.vectors.copy()
        merge_into(rows, [(slice(None), Rows(before + 1, rows.squares.copy()))] * 4, momentum)
        steps.append((rows.vectors - before).item())
    assert (steps[0], steps[-1]) == pytest.approx((1, 4), abs=0.01)


@pytest.mark.parametrize("partitions", [4, 6])
def test_an_epoch_trains_every_triple_once(here, monkeypatch, partitions):
    met, told = Counter(), []

    def note(self, task, nodes, problem, passes):
        marks = nodes.vectors[:, 0]  # untrained, so they still tell the nodes apart
        met.update((marks[h], r, marks[t]) for h, r, t in problem.facts)
        told.append(problem.piece.fans)
        Rows.load(self.table.stem("relations")).save(self.table.stem(f"relations-{task}"))
        return [0.0] * len(passes)

    monkeypatch.setattr(Round, "train", note)
    graph = tercet.embed(world()[0], dim=4, epochs=2, partitions=partitions, cluster=here)
    marks, whole = graph.embedding.nodes[:, 0], api.problem_of(graph.triples, graph.settings)
    assert met == {(marks[h], r, marks[t]): 2 for h, r, t in whole.facts}
    assert np.allclose(told[0], fans(whole.facts, whole.relation_count))


@pytest.mark.parametrize(
    "settings",
    [
        *({"model": name} for name in FORMULAS),
        {"loss": "adversarial"},
        {"sampler": "similar", "epochs": 200, "lr": 0.01, "margin": 2},
    ],
    ids=str,
)
def test_partitions_find_the_unsaid_lands(here, settings):
    train, test = world()
    graph = tercet.embed(train, **{"dim": 16, "epochs": 30} | settings, partitions=4, cluster=here)
    best = [graph.predict(head, "citizen of", k=1)["tail"][0] for head in test["head"]]
    # Chance is 1 in 8. TransF needs more than these buckets of 160 triples.
    assert np.mean(best == test["tail"]) > (0.4 if settings == {"model": "transf"} else 0.8)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("transe", {"epochs": None}),
        *((name, {}) for name in FORMULAS if name != "transe"),
        ("transe", {"user": "free"}),
        ("transr", {"transe_epochs": 5, "graph_weight": 0}),
        ("transe", {"loss": "margin", "epochs": None, "lr": 0.01, "user": "pooled"}),
        ("transm", {"loss": "adversarial"}),
    ],
    ids=str,
)
def test_a_recommender_finds_the_clubs(here, tmp_path, name, settings):
    model = model_class(name)(**{"dim": 16, "epochs": 15, "partitions": 4} | settings)
    model.fit(planted.dataset(), cluster=here).save(tmp_path / "model")
    lists = tercet.load(tmp_path / "model").recommend(planted.fans(), k=3)
    assert np.mean(lists.user_id.map(planted.club) == lists.item_id.map(planted.club)) > 0.9


@pytest.mark.parametrize(
    "settings", [{"epochs": None}, {"loss": "margin", "epochs": 12}], ids=["shards", "pairs"]
)
def test_an_interrupted_fit_goes_on_to_the_same_vectors(here, monkeypatch, tmp_path, settings):
    play, played = Rounds.play, []

    def fitted(most_rounds=None):
        def counted(self, *arguments):
            if len(played) == most_rounds:
                raise KeyboardInterrupt
            played.append(self)
            return play(self, *arguments)

        played.clear()
        monkeypatch.setattr(Rounds, "play", counted)
        model = tercet.TransE(dim=16, partitions=4, **settings)
        return model.fit(planted.dataset(), cluster=here).nodes_

    wanted, rounds = fitted(), len(played)
    with pytest.raises(KeyboardInterrupt), checkpoints(tmp_path / "model", seconds=0):
        fitted(most_rounds=29)
    with checkpoints(tmp_path / "model"):
        assert np.array_equal(fitted(), wanted)
    assert len(played) <= rounds - 27
    assert not list(tmp_path.glob("model*"))


def test_a_shard_has_all_that_its_users_are_pooled_from(here, monkeypatch):
    from tercet.training.problem import user_pools

    fans_of = planted.fans()
    friends = pd.DataFrame({"head": fans_of[1:], "relation": "knows", "tail": fans_of[:-1]})
    users = pd.DataFrame({"user_id": fans_of, "team": map(planted.club, fans_of)})
    data, met, train = (
        tercet.Dataset(planted.ratings(), users=users, graph=friends),
        [],
        Round.train,
    )

    def sizes(data):
        pools = user_pools(data.graph, np.arange(len(data.users)), data.likes, True)
        return pools.sizes[data.likes.sizes > 0].tolist()

    def note(self, task, nodes, problem, passes):
        met.extend(sizes(problem.data))
        return train(self, task, nodes, problem, passes)

    monkeypatch.setattr(Round, "train", note)
    tercet.TransE(dim=16, epochs=1, partitions=4).fit(data, cluster=here)
    assert sorted(met) == sorted(sizes(data))
    assert max(met) == 7 + 2 + 1


LABELS = st.sampled_from(["7", "7.0", "007", "8", "a", "é", " a", "NA"]) | st.integers(0, 40).map(
    str
)
TABLES = st.lists(st.tuples(LABELS, st.sampled_from("rst"), LABELS), min_size=1, max_size=12)


@given(parts=st.lists(TABLES, min_size=1, max_size=3), test=TABLES)
def test_parquet_is_numbered_as_on_one_machine(tmp_path_factory, parts, test):
    folder = tmp_path_factory.mktemp("parts")
    (folder / "graph").mkdir()
    for number, rows in enumerate([[], *parts]):
        frame = pd.DataFrame(rows, columns=["from", "how", "tail"], dtype=str)
        frame.to_parquet(folder / "graph" / f"{number}.parquet", row_group_size=2)
    given = (
        folder / "graph",
        None,
        pd.DataFrame(test, columns=COLUMNS),
        Reading({"relation": "how"}),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tercet.cluster.training.numbering.SAMPLES_A_RANGE", 4)
        patch.setattr(mapped, "BLOCK_BYTES", 36)
        found = api.read(*given, site_in(folder, room=1600))
    wanted = api.read(*given, None)
    assert found.entities.ids == wanted.entities.ids
    assert found.relations.ids == wanted.relations.ids
    assert found.entities.number(wanted.entities[-1]) == len(wanted.entities) - 1
    assert all(np.array_equal(found.parts[name], part) for name, part in wanted.parts.items())
    assert found.report == wanted.report


def test_partitions_follow_the_memory_and_the_threads(tmp_path):
    def count(nodes, triples, **cluster):
        settings = api.checked("transe", {})[1]
        return Sizing(
            site_in(tmp_path, **cluster), TRANSE, settings, nodes, triples
        ).partition_count(20)

    assert count(10**4, 10**5, slots=64) == 4
    assert count(10**6, 10**8, slots=64) == 128
    assert 2 * 10**8 * 512 / count(10**8, 10**9, room=1 << 32) < 1 << 32


def test_a_spooled_array_is_saved_without_becoming_resident(tmp_path):
    if not hasattr(mmap, "MADV_DONTNEED"):
        pytest.skip("pages cannot be dropped here")
    pieces = [np.full((1 << 14, 64), n, np.float32) for n in range(12)]
    table, before = mapped.spooled(pieces, tmp_path), psutil.Process().memory_info().rss
    storage.write({"table": table}, tmp_path / "file")
    assert psutil.Process().memory_info().rss - before < table.nbytes / 2
    assert np.array_equal(storage.read(tmp_path / "file", {})["table"], np.concatenate(pieces))


def test_what_a_killed_client_left_is_removed_but_not_a_live_runs_folder(tmp_path):
    for name in "abandon1", "running1":
        (tmp_path / f".tercet-{name}").mkdir()
        (tmp_path / f".tercet-{name}" / "begun").touch()
    with sites.FileLock(tmp_path / ".tercet-running1" / "lock"):
        sites._remove_abandoned(tmp_path, ".tercet-")
    assert [path.name for path in tmp_path.iterdir()] == [".tercet-running1"]
