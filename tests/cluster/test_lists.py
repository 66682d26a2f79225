"""Lists from a cluster: the same as one machine's, whatever happens to the workers."""

import copy
import operator
import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import distributed
import numpy as np
import pandas as pd
import planted
import psutil
import pyarrow as pa
import pytest

import tercet
from tercet.cluster import dask_workers, parcels
from tercet.cluster.local import local_cluster
from tercet.cluster.workers import workers_of
from tercet.models.base import asking


@pytest.fixture(scope="module")
def model():
    return tercet.ALS(dim=20, epochs=2, threads=2).fit(planted.dataset())


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(asking, "_USERS_A_TABLE", 7)


def parcels_on(client):
    def listed(dask_worker):
        return list(Path(dask_worker.local_directory).glob("tercet-*"))

    return [path for paths in client.run(listed).values() for path in paths]


@pytest.mark.parametrize(
    "question",
    [
        {},
        {"users": ["stranger", "glutton", *planted.fans()[::-3]], "k": 3, "explain": True},
        {"where": "year>=1994", "exclude": ["red-5"], "candidates": planted.items().item_id[:30]},
        {"users": planted.fans(), "likes": {"maker": "green maker 1"}},
        {"history": ["blue-0", "blue-1"]},
        {"users": []},
    ],
)
def test_lists_equal_one_machines(dask_client, model, question):
    pd.testing.assert_frame_equal(
        model.recommend(**question, cluster=dask_client),
        model.recommend(**question),
        check_exact=True,
    )


def test_the_command_writes_the_same_file(dask_client, model, cli):
    model.save("m.tercet")
    pd.DataFrame({"user_id": planted.fans()[::2]}).to_csv("some.csv")
    command = ["recommend", "m.tercet", "--for", "some.csv", "--explain"]
    assert cli(*command, "--cluster", dask_client.scheduler.address) == cli(*command)


def test_a_killed_worker_loses_no_row_and_doubles_none(dask_client, model):
    tables, pids = [], dask_client.run(os.getpid).values()
    for table in model.recommend_tables(cluster=dask_client):
        tables.append(table)
        if len(tables) == 3:
            for pid in pids:  # so their successors, which lack the model, must finish the job
                os.kill(pid, signal.SIGKILL)
    assert pa.concat_tables(tables) == pa.concat_tables(model.recommend_tables())
    dask_client.wait_for_workers(2)
    assert not set(pids) & set(dask_client.run(os.getpid).values())


def test_a_machine_that_cannot_see_the_clients_files_gets_one_copy(dask_client, model, monkeypatch):
    def hiding_the_original(client, workers, work, *values, ask=parcels._ask):
        if work is parcels._find:
            original, *copies = values[0]
            values = [[Path("/nowhere", original.name), *copies]]
        return ask(client, workers, work, *values)

    monkeypatch.setattr(parcels, "_ask", hiding_the_original)
    monkeypatch.setattr(parcels, "_PIECE_BYTES", 20_000)
    tables = model.recommend_tables(cluster=dask_client)
    first = next(tables)
    [sent] = parcels_on(dask_client)
    assert sent.stat().st_size > parcels._PIECE_BYTES
    assert pa.concat_tables([first, *tables]) == pa.concat_tables(model.recommend_tables())
    assert not parcels_on(dask_client)


def test_workers_keep_only_a_little_ahead_of_the_reader(dask_client):
    drawn = []
    with workers_of(dask_client) as workers:
        ten = workers.share(10)
        sums = workers.map(operator.add, (drawn.append(n) or (ten, n) for n in range(30)))
        for n, total in enumerate(sums):
            assert total == 10 + n
            assert len(drawn) <= n + 4


def test_an_error_on_a_worker_leaves_the_old_file(dask_client, model, cli):
    damaged = copy.copy(model)
    for name, value in vars(model).items():
        if isinstance(value, np.ndarray):
            setattr(damaged, name, value * np.nan)
    damaged.save("m.tercet")
    Path("lists.csv").write_text("old")
    address = dask_client.scheduler.address
    status, _, errors = cli(
        "recommend", "m.tercet", "--all-users", "--cluster", address, "-o", "lists.csv"
    )
    assert (status, errors.count("\n")) == (1, 0) and "NaN" in errors
    assert sorted(os.listdir()) == ["lists.csv", "m.tercet"]
    assert Path("lists.csv").read_text() == "old"


def test_a_task_that_kills_every_worker_is_given_up(dask_client, monkeypatch):
    monkeypatch.setattr(dask_workers, "_MOST_DEATHS", 0)
    with workers_of(dask_client) as workers:
        tasks = [(workers.share(1), None)]
        [text] = workers.map(lambda status, _: os._exit(status), tasks, lost=str)
    assert "more memory" in text
    dask_client.wait_for_workers(2)


def test_a_cluster_that_stands_still_is_not_waited_for_for_ever(monkeypatch, tmp_path):
    monkeypatch.setattr(dask_workers, "SECONDS_OF_STANDSTILL", 0)
    with (
        local_cluster(n_workers=0, security=None) as empty,
        distributed.Client(empty) as client,
        closing(dask_workers.DaskWorkers(client, tmp_path)) as workers,
        pytest.raises(tercet.TercetError, match="None is left"),
    ):
        list(workers.map(operator.add, [(workers.share(1), 2)]))


def test_a_result_that_is_lost_on_its_way_is_made_again(dask_client, tmp_path):
    class Fatal:
        def __reduce__(self):
            os._exit(1)

    def work(folder, _):
        attempt = len(os.listdir(folder))
        (folder / str(attempt)).touch()
        if attempt == 1:
            raise parcels.Undelivered
        return attempt or Fatal()

    with workers_of(dask_client) as workers:
        assert list(workers.map(work, [(workers.share(tmp_path), None)])) == [2]
    dask_client.wait_for_workers(2)


SCRIPT = """
import time, tercet, planted
from tercet.data.writing import write_tables

class Endless(tercet.Popular):
    def score_queries(self, queries):
        print("busy", flush=True)
        time.sleep(1000)

try:
    model = Endless(threads=2).fit(planted.dataset())
    write_tables(model.recommend_tables(cluster="local"), "lists.csv")
except KeyboardInterrupt:
    print("stopped")
    unfinished = tercet.Popular(threads=1).fit(planted.dataset()).recommend_tables(cluster="local")
    next(unfinished)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
def test_ctrl_c_or_an_unfinished_stream_in_an_unguarded_script_leaves_nothing(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    environment = {"TMPDIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    with psutil.Popen(
        [sys.executable, "script.py"], cwd=tmp_path, env=os.environ | environment,
        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as script:  # fmt: skip
        assert script.stdout.readline() == "busy\n"
        children = script.children(recursive=True)
        os.killpg(script.pid, signal.SIGINT)
        assert script.communicate(timeout=120) == ("stopped\n", "")
    assert len(children) >= 2
    assert not psutil.wait_procs(children, 10)[1]
    assert sorted(os.listdir(tmp_path)) == ["dask-scratch-space", "script.py"]
    assert not list(tmp_path.glob("*/tercet-*"))
