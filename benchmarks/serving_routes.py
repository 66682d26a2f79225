"""The time of each kind of request to a server of each model file, one request at a time.

Reads show the median in ms. Changes show seconds and, in brackets, the longest that a plain
request waited meanwhile.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
from harness import seconds
from traffic import serving

import tercet


def ask(connection, route, body=None):
    content = None if body is None else json.dumps(body)
    connection.request(
        "POST" if body else "GET", route, content, {"Content-Type": "application/json"}
    )
    response = connection.getresponse()
    answer = json.load(response)
    assert response.status == 200, (route, answer)
    return answer


def reads(send, data, count):
    generator = np.random.default_rng(0)
    users = [data.users[n] for n in generator.choice(np.flatnonzero(data.likes.sizes), count)]
    items = [data.items[n] for n in generator.choice(data.likes.items, count)]
    fact = send("/facts?k=1")["facts"][0]
    requests = {
        "user": lambda n: ("/recommend", {"user_id": users[n]}),
        "history": lambda n: ("/recommend", {"history": [items[n - 1], items[n]]}),
        "where": lambda n: (
            "/recommend", {"user_id": users[n], "where": {fact["relation"]: fact["value"]}}
        ),
        "page": lambda n: ("/recommend", {"user_id": users[n], "explain": True, "facts": True}),
        "similar": lambda n: ("/similar", {"item_id": items[n]}),
        "explain": lambda n: ("/explain", {"user_id": users[n], "item_id": items[n]}),
        "search": lambda n: (f"/search?q={items[n][:3]}",),
        "facts": lambda n: (f"/facts?q={fact['label'][0]}",),
        "users": lambda n: (f"/users?q={users[n][:3]}",),
        "feedback": lambda n: ("/feedback", {"user_id": users[n], "item_id": items[n]}),
        "after it": lambda n: ("/recommend", {"user_id": users[n]}),
    }  # fmt: skip
    for name, request in requests.items():
        times = [seconds(partial(send, *request(n))) for n in range(count)]
        print(f"{name} {statistics.median(times) * 1e3:.1f}", end=", ", flush=True)


def changes(send, other, data, path):
    def swap():
        before = send("/model")["loaded_at"]
        command = [sys.executable, "-m", "tercet", "update", path]
        subprocess.run(command, check=True, capture_output=True)
        send.args[0].close()
        while send("/model")["loaded_at"] == before:
            time.sleep(0.02)

    fact = send("/facts?k=1")["facts"][0]
    triple = {"head": "a new item", "relation": fact["relation"], "tail": fact["value"]}
    links = [{"item_id": "a new item", "entity": "a new item"}]
    new = {"items": [{"item_id": "a new item"}], "graph": [triple], "links": links}
    for name, change in {
        "block": lambda: send("/block", {"item_id": data.items[0]}),
        "new item": lambda: send("/items", new),
        "forget": lambda: send("/forget", {"user_id": data.users[1]}),
        "update and swap": swap,
    }.items():
        for asker in send, other:
            asker.args[0].close()  # the server drops an idle connection
        with ThreadPoolExecutor(1) as pool:
            taken, waits = pool.submit(seconds, change), [0]
            while not taken.done():
                waits.append(seconds(partial(other, "/recommend", {"user_id": data.users[0]})))
                time.sleep(0.02)
        print(f"{name} {taken.result():.2f} ({max(waits):.2f})", end=", ", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", help="model files with a graph")
    parser.add_argument("--requests", type=int, default=20)
    parser.add_argument("--reads-only", action="store_true")
    options = parser.parse_args()
    for saved in options.models:
        data = tercet.load(saved).data
        with tempfile.TemporaryDirectory() as folder:
            path, start = shutil.copy(saved, folder), time.perf_counter()
            with serving(path) as (process, port):
                print(f"{saved.name}: ready in {time.perf_counter() - start:.1f} s", end="\n  ")
                send, other = (partial(ask, HTTPConnection("127.0.0.1", port)) for _ in range(2))
                reads(send, data, options.requests)
                if not options.reads_only:
                    print(end="\n  ")
                    changes(send, other, data, path)
                status = Path(f"/proc/{process.pid}/status").read_text()
                print(f"peak {int(status.split('VmHWM:')[1].split()[0]) >> 10} MB")


if __name__ == "__main__":
    main()
