"""Ways to ask a server: in this process, or as the real command on a loopback port."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx2
import pytest
from fastapi.testclient import TestClient

from tercet.server.app import create_app
from tercet.server.live import Live


class Asking:
    def ask(self, route, status=200, **body):
        response = self.post(route, json=body)
        assert response.status_code == status, response.text
        return response.json()

    def listed(self, user_id=None, **body):
        return [e["item_id"] for e in self.ask("/recommend", user_id=user_id, **body)["items"]]


class Client(Asking, TestClient):
    pass


class RealClient(Asking, httpx2.Client):
    pass


def served(path, token=None):
    return Client(create_app(Live(path, threads=1), token), "http://localhost")


@contextmanager
def command(*arguments, **variables):
    """Run `tercet`, and yield its process and a client for the address that it prints."""
    with subprocess.Popen(
        [sys.executable, "-m", "tercet", *map(str, arguments), "--port", "0"],
        stdout=subprocess.PIPE, text=True, env=os.environ | variables, start_new_session=True,
    ) as process:  # fmt: skip
        try:
            found = (re.search(r"http://[\d.]+:\d+", line) for line in process.stdout)
            address = next(filter(None, found))[0]
            with RealClient(base_url=address, timeout=120, trust_env=False) as client:
                yield process, client
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def alike(answer):
    """The answer, to compare with one whose sums were added in another order."""
    if isinstance(answer, dict):
        return {key: alike(value) for key, value in answer.items()}
    if isinstance(answer, list):
        return list(map(alike, answer))
    return pytest.approx(answer, rel=1e-4, abs=1e-4) if isinstance(answer, float) else answer
