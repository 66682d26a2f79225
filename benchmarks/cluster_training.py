"""Quality and cost of training by partitions, beside one machine's, on worker processes here.

FB15k-237 is embedded and scored by MRR. On the other tasks a recommender is scored by NDCG.
A task may also be a folder from generate.py, with `--rows valid`.
`--rows valid` scores validation rows, which are the ones to choose anything on.
"""

import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from harness import arguments, task_data, task_scores

import tercet
from tercet.cluster.connection import connected
from tercet.models.base.registry import model_class
from tercet.training.validation import hold_out


def cpu_seconds():
    this = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in [this, *this.children(recursive=True)])


@contextmanager
def timed(costs):
    start, used = time.perf_counter(), cpu_seconds()
    yield
    costs.append(f"{time.perf_counter() - start:.1f} s, {cpu_seconds() - used:.1f} CPU s")


def links(options, settings, cluster, costs):
    with timed(costs):
        folder = options.shared / "data/fb15k-237"
        graph = tercet.embed(folder, model=options.model, cluster=cluster, **settings)
    return {rows: graph.evaluate(rows)["mrr"] for rows in options.rows}


def lists(task):
    def measure(options, settings, cluster, costs):
        generated, scores = Path(task), {}
        if generated.is_dir():
            data = tercet.Dataset(generated / "interactions", graph=generated / "graph")
        else:
            data = task_data(options.shared, task)
        for rows in options.rows:
            validation = hold_out(data, seed=99, most_users=10_000) if rows == "valid" else None
            with timed(costs):
                model = model_class(options.model)(**settings)
                model.fit(validation.train if validation else data, cluster=cluster)
            costs[-1] += f", {len(model.losses_)} epochs"
            if validation:
                scores[rows] = validation.ndcg(model.score_queries, model.settings.threads)
            else:
                scores[rows] = task_scores(options.shared, task, model)["ndcg@10"]
        return scores

    return measure


def main():
    options = arguments(
        __doc__, tasks=["fb15k-237", "ml-1m", "lastfm"], model="transe", set=["threads=2"],
        rows=["test"], seeds=[0], partitions=[0], on=["machine", "cluster"], workers=2,
    )  # fmt: skip
    given = dict(pair.split("=", 1) for pair in options.set)
    with connected("local", options.workers) as client:
        runs = [("one machine", None, None)] * ("machine" in options.on)
        for count in options.partitions * ("cluster" in options.on):
            runs.append((f"cluster, partitions={count or 'default'}", client, count or None))
        for task in options.tasks:
            measure, alone = links if task == "fb15k-237" else lists(task), {}
            for name, cluster, count in runs:
                costs, settings = [], given | {"partitions": count}
                found = [
                    measure(options, settings | {"seed": seed}, cluster, costs)
                    for seed in options.seeds
                ]
                for rows in options.rows:
                    each = [scores[rows] for scores in found]
                    change = np.mean(each) / alone.setdefault(rows, np.mean(each)) - 1
                    print(f"{task}, {rows}, {name}: {np.mean(each):.4f} ({change:+.1%})", end=" ")
                    print(np.round(each, 4), costs, flush=True)


if __name__ == "__main__":
    main()
