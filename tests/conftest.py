from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

pytest.register_assert_rewrite("contract")


@pytest.fixture(scope="session")
def shared():
    """The folder of real datasets beside the checkout, which users need not have."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "tasks").is_dir():
        pytest.skip("no folder of real data")
    return folder


@pytest.fixture(scope="session")
def dask_client():
    """A real scheduler and two worker processes on loopback. A killed worker is replaced."""
    distributed = pytest.importorskip("distributed")
    from tercet.cluster.local import local_cluster

    with (
        local_cluster(2, security=None) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Run `tercet` in this process, in a scratch folder, and return (status, output, errors)."""
    from tercet.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["tercet", *map(str, arguments)])
        status = 0
        try:
            main()
        except SystemExit as stop:
            status = stop.code
        output, errors = capsys.readouterr()
        return (1, output, errors + status) if isinstance(status, str) else (status, output, errors)

    return run
