"""The rate and the peak memory of training by partitions, under a limit below the table's size.

A random graph is written as Parquet, and embedded with default settings for one epoch.
"""

import argparse
import logging
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from distributed import Client

import tercet
from tercet.cluster.local import local_cluster


def write_graph(folder, entities, triples):
    generator = np.random.default_rng(0)
    for part, rows in enumerate(np.array_split(np.arange(triples), -(-triples // 100_000))):
        tails = (entities * generator.random(len(rows)) ** 3).astype(int)
        columns = {"head": rows % entities, "relation": tails % 10, "tail": tails}
        pd.DataFrame(columns).to_parquet(folder / f"part-{part}.parquet")


def usage():
    """This process's peak in MB, and its CPU seconds."""
    [peak] = [line for line in Path("/proc/self/status").read_text().split("\n") if "VmHWM" in line]
    return int(peak.split()[1]) * 1024 // 10**6, round(time.process_time(), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"entities": 1_300_000, "triples": 1_300_000, "limit": 600}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    logging.getLogger("tercet").addHandler(logging.StreamHandler())
    logging.getLogger("tercet").setLevel(logging.INFO)
    with (
        tempfile.TemporaryDirectory() as folder,
        local_cluster(2, memory_limit=options.limit * 10**6) as workers,
        Client(workers) as client,
    ):
        write_graph(Path(folder), options.entities, options.triples)
        start = time.perf_counter()
        graph = tercet.embed(folder, epochs=1, cluster=client)
        graph.save(Path(folder, "graph.tercet"))
        print(f"{graph.embedding.nodes.nbytes / 1e6:.0f} MB in {time.perf_counter() - start:.1f} s")
        print("Peak MB and CPU seconds: client", usage(), "workers", *client.run(usage).values())


if __name__ == "__main__":
    main()
