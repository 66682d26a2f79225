"""Training by partitions on real workers. test_partitions.py has what needs none."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import planted
import pyarrow.parquet as pq
import pytest

import tercet
from tercet.cluster.training import site
from tercet.cluster.training.rounds import Rounds
from tercet.embeddings.result import GraphEmbedding

distributed = pytest.importorskip("distributed")

QUICK = {"dim": 16, "epochs": 3, "threads": 1}


def chains(count):
    """So many entities, in half as many triples."""
    heads = np.arange(0, count, 2)
    return pd.DataFrame({"head": heads, "relation": heads % 3, "tail": heads + 1})


@pytest.fixture
def kill_midway(monkeypatch, tmp_path):
    """Arm a trap: the worker that first plays in a second round dies when its task has written."""

    def arm():
        play, died = Rounds.play, tmp_path / "died"

        def fatal_play(self, work, *rest):
            def fatal(current, task):
                outcome = work(current, task)
                if current.table.version == 1 and task == 0 and not died.exists():
                    died.touch()
                    os.kill(os.getpid(), signal.SIGKILL)
                return outcome

            return play(self, fatal, *rest)

        monkeypatch.setattr(Rounds, "play", fatal_play)
        return died

    return arm


def test_a_killed_worker_changes_no_vector(dask_client, kill_midway, tmp_path):
    chains(2000).to_parquet(tmp_path / "graph", partition_cols=["relation"])

    options = QUICK | {"partitions": 4}
    runs = (
        lambda: tercet.embed(tmp_path / "graph", **options, cluster=dask_client).embedding.nodes,
        lambda: tercet.TransE(**options).fit(planted.dataset(), cluster=dask_client).nodes_,
    )
    undisturbed, died = [run() for run in runs], kill_midway()
    for run, nodes in zip(runs, undisturbed, strict=True):
        assert np.array_equal(run(), nodes)
        died.unlink()
    dask_client.wait_for_workers(2)


@pytest.mark.skipif(sys.platform != "linux", reason="reads a peak of memory from /proc")
def test_a_table_larger_than_any_process_survives_a_kill(tmp_path):
    from tercet.cluster.local import local_cluster

    limit, dim, count = 600_000_000, 2048, 76_000
    assert 4 * dim * count > limit
    chains(count).to_parquet(tmp_path / "graph", partition_cols=["relation"])
    # The peak is the command's own: getrusage would count the process that started it.
    script = "import atexit; from tercet.cli.main import main; "
    script += "atexit.register(lambda: print(open('/proc/self/status').read())); main()"
    with (
        local_cluster(2, memory_limit=limit, security=None) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        pids = set(client.run(os.getpid).values())
        options = f"--set loss=margin --set epochs=1 --set dim={dim} -o graph.tercet".split()
        command = [sys.executable, "-c", script, "embed", "graph", *options]
        command += ["--cluster", cluster.scheduler_address]
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as run:
            while run.poll() is None and not list(tmp_path.glob(".tercet-*/*/3")):
                time.sleep(0.01)
            os.kill(min(pids), signal.SIGKILL)
            status = dict(line.split(":", 1) for line in run.stdout if line.startswith("Vm"))
        assert run.returncode == 0
        client.wait_for_workers(2)
        assert pids & set(client.run(os.getpid).values()) == {max(pids)}  # the limit killed none
    assert int(status["VmHWM"].split()[0]) * 1024 < limit
    assert sorted(os.listdir(tmp_path)) == ["graph", "graph.tercet"]

    graph = GraphEmbedding.load(tmp_path / "graph.tercet")
    assert graph.triples.entities.ids.to_pylist() == sorted(map(str, range(count)))
    nodes = graph.embedding.nodes
    assert np.allclose(np.einsum("ij,ij->i", nodes, nodes), 1, atol=1e-3)
    assert len(np.unique(nodes[:, :4], axis=0)) == count
    (tmp_path / "graph.tercet").unlink()


def test_the_commands_take_a_cluster_and_ordinary_files(dask_client, cli, tmp_path):
    cluster = "--cluster", dask_client.scheduler.address, "--set", "epochs=2", "--set", "dim=16"
    chains(200).to_csv("graph.csv", index=False)
    status, _, errors = cli(
        "embed", "graph.csv", *cluster, "--set", "partitions=6", "-o", "v.parquet"
    )
    assert status == 0 and "6 partitions" in errors
    assert pq.read_table("v.parquet").shape == (200, 17)

    planted.ratings().to_csv("ratings.csv", index=False)
    fit = "fit", "ratings.csv", "--model", "transh", "--threads", 1, *cluster
    status, _, errors = cli(*fit, "-o", "there.tercet")
    assert status == 0 and "one worker trains all" in errors
    here = tercet.TransH(epochs=2, dim=16, threads=1).fit("ratings.csv")
    assert np.array_equal(tercet.load("there.tercet").nodes_, here.nodes_)
    assert not list(tmp_path.glob(".*"))


def test_a_model_that_has_no_partitions_says_so(cli):
    planted.ratings().to_csv("ratings.csv", index=False)
    status, _, errors = cli(
        "fit", "ratings.csv", "--model", "popular", "--cluster", "local", "-o", "m"
    )
    assert status == 0 and "popular cannot train by partitions" in errors


def test_workers_that_share_no_folder_are_refused(dask_client, monkeypatch):
    here = os.getpid()
    monkeypatch.setattr(site, "_is_writable", lambda folder: os.getpid() == here)
    with pytest.raises(tercet.TercetError, match="a folder that every worker can write to"):
        tercet.embed(chains(10), cluster=dask_client)


def test_a_workers_error_names_the_row(dask_client, tmp_path):
    frame = chains(20).astype(str)
    frame.loc[7, "tail"] = " "
    frame.to_parquet(tmp_path / "graph.parquet", row_group_size=3)
    with pytest.raises(tercet.TercetError, match=r"graph\.parquet, row 8: tail is blank"):
        tercet.embed(tmp_path / "graph.parquet", cluster=dask_client)
