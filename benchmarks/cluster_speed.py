"""Lists and a sweep on two worker processes, beside this process alone, and what is moved.

--model is a fitted model's file, such as one of the data that generate.py writes.
"""

import pickle
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow.parquet
from harness import arguments, seconds, task_data

import tercet
from tercet.cluster import parcels
from tercet.cluster.connection import connected
from tercet.data.writing import write_tables


def own_megabytes(process):
    """Without the pages of mapped files, which processes share and the system can drop."""
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 1e6


def lists(model, users, client, folder):
    asked = model.data.users.ids[:users]
    workers = [psutil.Process(pid) for pid in client.run(lambda: psutil.Process().pid).values()]
    peaks, clocks = {}, []

    def worker_seconds():
        return sum(sum(worker.cpu_times()[:2]) for worker in workers)

    def write(name, cluster):
        def watched(tables):
            for table in tables:
                for who, processes in ("client", [psutil.Process()]), ("a worker", workers):
                    peaks[who] = max(peaks.get(who, 0), *map(own_megabytes, processes))
                clocks.append(time.process_time())
                yield table

        write_tables(watched(model.recommend_tables(asked, cluster=cluster)), folder / name)

    for cluster in (None, client):  # loads the kernels
        block = next(model.recommend_tables(asked[:2000], cluster=cluster))
    busy = worker_seconds()
    there = seconds(lambda: write("there.parquet", client))
    busy, streaming, memory = worker_seconds() - busy, time.process_time() - clocks[0], dict(peaks)
    here = seconds(lambda: write("here.parquet", None))
    tables = [pyarrow.parquet.read_table(folder / f"{name}.parquet") for name in ("here", "there")]
    print(f"Lists for {len(asked):,} users from {model.name}; equal: {tables[0] == tables[1]}")
    print(f"  two threads {here:.1f} s, two workers {there:.1f} s: {here / there:.2f}x")
    print(f"  workers: {len(asked) / busy:,.0f} users a CPU second")
    print(f"  client and scheduler, streaming: {len(asked) / streaming:,.0f} users a CPU second")
    print("  peak own memory:", ", ".join(f"{who} {mb:.0f} MB" for who, mb in memory.items()))
    print(f"  {len(pickle.dumps(block)) / len(block):.0f} bytes a row come back")
    print(f"  {(folder / 'here.parquet').stat().st_size / len(tables[0]):.1f} bytes a row stored")


def sending(megabytes, client, folder):
    """These workers can see the client's files, so the copy that others would need is forced."""
    path, worker = folder / "parcel", next(iter(client.nthreads()))
    packing = seconds(lambda: parcels.Parcel.packed(np.zeros(megabytes * 10**6, "u1"), path))
    taken = seconds(lambda: parcels.send(client, path, [worker]))
    memory = client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)[worker]
    parcels.discard(client, [path.name])
    print(f"{megabytes:,} MB for a worker on another machine, over TLS")
    print(f"  packed at {megabytes / packing:,.0f} MB/s, sent at {megabytes / taken:,.0f} MB/s")
    print(f"  the worker's peak memory so far: {memory / 1e3:.0f} MB")


def sweep(data, client):
    values = {"dim": [24, 40, 56, 72], "regularization": [10.0, 100.0]}
    model, found = tercet.ALS(threads=1, alpha=1, epochs=10), []

    def run(values, cluster):
        found.append(tercet.sweep(data, model, values, cluster=cluster)["ndcg@10"])

    for cluster in (None, client):
        run({"dim": [2, 3]}, cluster)
    here, there = (seconds(lambda c=cluster: run(values, c)) for cluster in (None, client))
    print(f"A sweep of 8 one-thread fits of als; equal: {found[-1].equals(found[-2])}")
    print(f"  one process {here:.1f} s, two workers {there:.1f} s: {here / there:.2f}x")


def main():
    options = arguments(
        __doc__,
        model="",
        users=1_000_000,
        megabytes=1500,
        task="ml-1m",
        part=["lists", "sending", "sweep"],
    )
    start = time.perf_counter()
    with connected("local", 2) as client, tempfile.TemporaryDirectory() as scratch:
        print(f"Two local workers start in {time.perf_counter() - start:.1f} s")
        model = tercet.load(options.model, threads=2) if options.model else None
        if model and "lists" in options.part:
            lists(model, options.users, client, Path(scratch))
        if "sending" in options.part:
            sending(options.megabytes, client, Path(scratch))
        if "sweep" in options.part:
            sweep(task_data(options.shared, options.task), client)


if __name__ == "__main__":
    main()
