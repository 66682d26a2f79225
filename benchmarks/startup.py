"""What a whole `tercet` process takes: the demo with and without compiling, and one request."""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tercet

ROUNDS = 3


def run(*arguments, **environment):
    """The seconds, and the peak of resident MB, which counts the pages read from a mapped file."""
    command, start = [sys.executable, "-m", "tercet", *map(str, arguments)], time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def report(name, *arguments, rounds=ROUNDS, **environment):
    seconds, megabytes = min(run(*arguments, **environment) for _ in range(rounds))
    print(f"{name:24}{seconds:6.2f} s {megabytes:6.0f} MB", flush=True)


def demo():
    with tempfile.TemporaryDirectory() as cache:
        report("demo, first run", "demo", rounds=1, NUMBA_CACHE_DIR=cache)
        report("demo", "demo", NUMBA_CACHE_DIR=cache)
    report("--help", "--help")


def requests(path, rounds):
    data = tercet.load(path).data
    user = data.users[len(data.users) // 2]
    item = data.items[int(data.popularity.argsort()[-len(data.items) // 100])]
    head, relation, tail = data.graph.triples[0]
    value = data.graph.entities[max(head, tail) - len(data.items)]
    listed = ["recommend", path, "--user", user]
    print(f"{path.name}: {path.stat().st_size >> 20} MB, {len(data.histories.items):,} rows")
    with tempfile.TemporaryDirectory() as scratch:
        (rows := Path(scratch) / "rows.csv").write_text(f"user_id,item_id\n{user},{item}\n")
        for name, arguments in {
            "recommend --user": listed,
            "recommend --history": ["recommend", path, "--history", item],
            "recommend --where": [*listed, "--where", f"{data.graph.relations[relation]}={value}"],
            "recommend --explain": [*listed, "--explain"],
            "similar": ["similar", path, item],
            "explain": ["explain", path, user, item],
            "update": ["update", path, rows, "--feedback", "events", "-o", Path(scratch) / "new"],
        }.items():
            report(f"  {name}", *arguments, rounds=rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models", type=Path, nargs="*", help="model files with a graph; else the demo"
    )
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    options = parser.parse_args()
    compileall.compile_dir(Path(tercet.__file__).parent, quiet=1)  # as an install does
    for path in options.models:
        requests(path, options.rounds)
    if not options.models:
        demo()


if __name__ == "__main__":
    main()
