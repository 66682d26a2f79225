"""The real command, on loopback."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx2
import planted
import psutil
import pytest
from serving import command

import tercet
from tercet.server.store import Store, store_path


@pytest.fixture
def path(tmp_path):
    tercet.Popular().fit(planted.dataset()).save(tmp_path / "m")
    return tmp_path / "m"


def test_workers_share_feedback_and_metrics_and_a_kill_loses_nothing(path):
    acknowledged = []
    with command("serve", path, "--workers", 2) as (process, client):
        client.headers["connection"] = "close"  # so that any worker may take each request

        def write():
            with suppress(httpx2.TransportError):
                for n in count():
                    client.ask("/feedback", user_id=f"u{n}", item_id="red-1")
                    acknowledged.append(f"u{n}")

        for n in range(12):
            client.ask("/feedback", user_id="cy", item_id=f"red-{n}")
            assert len(client.listed("cy", k=99)) == 47 - n
        assert '_count{route="feedback",status="200"} 12.0' in client.get("/metrics").text

        with ThreadPoolExecutor(1) as pool:
            writing = pool.submit(write)
            while len(acknowledged) < 20 and not writing.done():
                time.sleep(0.01)
            parent = psutil.Process(process.pid)
            for own in parent, *parent.children():
                own.kill()
            writing.result()
    with Store(store_path(path)) as store:
        assert all(store.events_of(user) for user in acknowledged)


def test_the_demo_opens_its_page_and_cleans_up(tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(
        f'#!/bin/sh\necho "$1" > "{tmp_path}/draft"; cd "{tmp_path}"; mv draft opened'
    )
    browser.chmod(0o755)
    variables = {"BROWSER": str(browser), "TMPDIR": str(tmp_path)}
    with command("demo", "--serve", **variables) as (process, client):
        assert client.get("/health").json() == {"status": "ok"}
        assert "collateral" in client.listed(history=["Heat", "Thief"])
        deadline = time.monotonic() + 60
        while not (tmp_path / "opened").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        assert (tmp_path / "opened").read_text().strip() == str(client.base_url).rstrip("/")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert not list(tmp_path.glob("tercet-*"))
