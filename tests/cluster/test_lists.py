"""Lists from a cluster: the same as one machine's, whatever happens to the workers."""

import os
import signal
from pathlib import Path

import pandas as pd
import planted
import pyarrow as pa
import pytest

import tercet
from tercet.models.base import asking

distributed = pytest.importorskip("distributed")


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
