"""Fitting and listing on generated data, against implicit's ALS (64 factors, 15 iterations).

Each step is a process of its own, so that its peak memory is its own. Ours are the CLI's commands,
with reading and writing included. implicit's times cover only `fit` and `recommend`.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from generate import generate
from harness import seconds

import tercet

RIVAL_USERS = 50_000  # implicit lists for this many, and its time is scaled up to all
EXACT_USERS = 2000


def run(*command):
    """The seconds and peak gigabytes of a `tercet` command."""
    start = time.perf_counter()
    words = [sys.executable, "-m", "tercet", *map(str, command)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def apart(work, *arguments):
    """A child starts with its parent's peak memory, so this process must stay small."""
    with ProcessPoolExecutor(1) as process:
        return process.submit(work, *arguments).result()


def ndcg(lists, test):
    hits = lists.merge(test, on=["user_id", "item_id"])
    gains = (1 / np.log2(hits["rank"] + 1)).groupby(hits.user_id).sum()
    best = np.cumsum(1 / np.log2(np.arange(10) + 2))
    wanted = test.groupby("user_id").size().clip(upper=10)
    return (gains.reindex(wanted.index, fill_value=0) / best[wanted - 1]).mean()


def rival(folder):
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix
    from threadpoolctl import threadpool_limits

    from tercet.training.als import usual_alpha, usual_regularization

    data, test = tercet.Dataset(folder / "interactions"), pd.read_parquet(folder / "test.parquet")
    likes = csr_matrix(data.likes.matrix(len(data.items)))
    alpha = usual_alpha(likes)  # its own defaults, alpha 1 and regularization 0.01, rank worse
    with threadpool_limits(1, "blas"):  # as implicit advises, and quicker here
        model = AlternatingLeastSquares(
            64, usual_regularization(likes, alpha), alpha, iterations=15, random_state=0
        )
        fit = seconds(lambda: model.fit(likes, show_progress=False))
        some = np.arange(min(RIVAL_USERS, len(data.users)))
        listing = seconds(lambda: model.recommend(some, likes[some], N=10))
        tested = test.user_id.unique()
        numbers = np.array([data.users.number(user) for user in tested])
        items, _ = model.recommend(numbers, likes[numbers], N=10)
    columns = {"user_id": np.repeat(tested, 10), "item_id": data.items.ids.take(items.ravel())}
    lists = pd.DataFrame(columns | {"rank": np.tile(np.arange(1, 11), len(tested))})
    listing *= len(data.users) / len(some)
    return {"fit": fit, "lists": listing, "ndcg": ndcg(lists, test)}


def recall(path, lists):
    """The share of the exact top tens that the lists hold, for some of their users."""
    users = lists.user_id.drop_duplicates().sample(EXACT_USERS, random_state=0)
    exact = tercet.load(path).recommend(users, exact=True)
    return len(exact.merge(lists, on=["user_id", "item_id"])) / len(exact)


def bytes_read(path, *command):
    """What a command reads from disk of a file that was not in memory."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    run(*command)
    held = subprocess.check_output(["fincore", "-bno", "RES", path])
    return int(held)


def ours(folder, name, settings, theirs):
    path, out = folder / f"{name}.tercet", folder / "lists.parquet"
    data = [folder / "interactions", "--graph", folder / "graph"]
    options = [f"--set={setting}" for setting in settings]
    fit, fit_peak = run("fit", *data, "--model", name, *options, "-o", path)
    listing, list_peak = run("recommend", path, "--all-users", "-o", out)
    one = "recommend", path, "--user", "u7"
    read, (single, _) = bytes_read(path, *one), run(*one)
    test = pd.read_parquet(folder / "test.parquet")
    tested = [("user_id", "in", list(test.user_id.unique()))]
    lists = pd.read_parquet(out, columns=["user_id", "item_id", "rank"], filters=tested)
    share = f", {fit / theirs['fit']:.2f} of implicit's" if theirs else ""
    speedup = f", {theirs['lists'] / listing:.1f}x implicit" if theirs else ""
    print(
        f"{name}: NDCG@10 {ndcg(lists, test):.4f}",
        f"  fit {fit:.0f} s{share}; {fit_peak:.2f} GB",
        f"  all lists {listing:.1f} s{speedup}; {list_peak:.2f} GB; "
        f"{recall(path, lists):.2%} of the exact",
        f"  one list {single:.2f} s, reading {read >> 20} of {path.stat().st_size >> 20} MiB",
        sep="\n",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the data, which is made unless it is there")
    parser.add_argument("--interactions", type=int, default=2_000_000)
    parser.add_argument("--models", nargs="*", default=["implicit", "auto", "transe"])
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    if not (options.folder / "test.parquet").exists():
        apart(generate, options.folder, options.interactions)
    theirs = {}
    for name in options.models:
        if name == "implicit":
            theirs = apart(rival, options.folder)
            print(
                "implicit: NDCG@10 {ndcg:.4f}; fit {fit:.0f} s; all lists {lists:.0f} s".format(
                    **theirs
                ),
                flush=True,
            )
        else:
            apart(ours, options.folder, name, options.set, theirs)


if __name__ == "__main__":
    main()
