import os
import socket
import sys

import distributed
import psutil
import pytest

from tercet.cluster import build, connection
from tercet.cluster.connection import connected
from tercet.errors import TercetError


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(connection, "SECONDS_TO_ANSWER", 0.3)


def test_a_client_stays_open_and_an_address_gets_its_own(dask_client):
    with connected(dask_client) as same:
        assert same is dask_client
    with connected(dask_client.scheduler.address) as other:
        assert os.getpid() not in other.run(os.getpid).values()
    assert (dask_client.status, other.status) == ("running", "closed")


def test_local_workers_listen_on_loopback_to_their_client_alone_and_end_with_it(impatient):
    environment, before = dict(os.environ), set(psutil.Process().net_connections())
    with pytest.raises(ZeroDivisionError), connected("local", 2) as client:
        assert sorted(client.nthreads().values()) == [1, 1]
        workers = list(map(psutil.Process, client.run(os.getpid).values()))
        sockets = {s for p in (psutil.Process(), *workers) for s in p.net_connections()} - before
        assert {s.laddr.ip for s in sockets} == {"127.0.0.1"}
        without_certificate = client.scheduler.address.replace("tls", "tcp")
        with pytest.raises(TercetError, match="No Dask scheduler"), connected(without_certificate):
            pass
        client.submit(divmod, 1, 0).result()
    assert not any(worker.is_running() for worker in workers)
    assert dict(os.environ) == environment


def test_an_address_that_does_not_answer(impatient):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(TercetError, match=f"answered at {address}"), connected(address):
            pass


@pytest.mark.parametrize(
    ("cluster", "cause"),
    [("", "empty"), ("http://127.0.0.1:1", "scheme"), ("127.0.0.1:x", "looks like"), (4, "not 4")],
)
def test_what_is_no_cluster(cluster, cause):
    with pytest.raises(TercetError, match=cause), connected(cluster):
        pass


def test_a_worker_is_not_the_scheduler(dask_client):
    worker = next(iter(dask_client.nthreads()))
    with pytest.raises(TercetError, match="worker, not the scheduler"), connected(worker):
        pass


def test_a_cluster_with_no_workers(monkeypatch):
    from tercet.cluster.local import local_cluster

    with local_cluster(n_workers=0, security=None) as empty, distributed.Client(empty) as client:
        monkeypatch.setattr(connection, "SECONDS_TO_ANSWER", 0.1)
        with pytest.raises(TercetError, match="no workers"), connected(client):
            pass


@pytest.mark.parametrize(
    ("breakage", "cause"),
    [
        ("import tercet; tercet.__version__ += '.old'", r"has Tercet .*\.old"),
        ("import sys; sys.modules['tercet.cluster.build'] = None", "lacks Tercet"),
    ],
)
def test_a_worker_with_another_tercet_or_none(dask_client, breakage, cause):
    worker = next(iter(dask_client.nthreads()))
    forget = "import sys; sys.modules.pop('tercet.cluster.build', None)\n"
    dask_client.run(exec, forget + breakage, {}, workers=[worker])
    try:
        with pytest.raises(TercetError, match=f"{worker} {cause}"), connected(dask_client):
            pass
    finally:
        mend = f"import tercet; tercet.__version__ = {build.tercet.__version__!r}"
        dask_client.run(exec, forget + mend, {})


def test_the_extra_is_named_when_dask_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(TercetError, match="extra 'cluster'"), connected("local"):
        pass


def test_a_command_that_cannot_use_a_cluster_says_so(cli):
    status, _, errors = cli("update", "m.tercet", "--forget", "ana", "--cluster", "local")
    assert status == 1 and "Leave out --cluster" in errors
