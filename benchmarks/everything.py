"""Time every model through Python and the command line, with NDCG@10 beside `popular`.

An input is a dataset in SHARED/data, a number of rows to generate, or a folder from generate.py.
A step that passes --limit seconds is stopped and shown as ">limit". With --listed, the time for
everyone's lists is scaled up from that many users. Each model takes those of --set that it has.
Linux only.
"""

import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from generate import generate
from harness import arguments

import tercet
from tercet.data.columns import Roles
from tercet.data.layouts import read_folder
from tercet.models.base.registry import model_class, model_names

TESTED_USERS, PAIRS, NEW_ROWS = 2000, 10_000, 100
ROLES = ("user_id", "item_id", "rating", "timestamp")
TIMERS = {"wall": (signal.ITIMER_REAL, signal.SIGALRM), "cpu": (signal.ITIMER_PROF, signal.SIGPROF)}
STEPS = ["fit", "save", "load", "all", "first", "one", "similar", "explain", "score", "predict"]
STEPS += ["update"]
COLUMNS = [*STEPS, "ndcg@10", "peak MB"]


def tables_of(name, options, scratch):
    """The interactions of an input, and its other tables by the names of their options."""
    folder = options.shared / "data" / name
    if name.isdigit():
        generate(folder := scratch / "generated", int(name), options.seed)
    elif not folder.is_dir():
        folder = Path(name)
    if (folder / "test.parquet").exists():
        return pd.read_parquet(folder / "interactions"), {
            "graph": pd.read_parquet(folder / "graph")
        }
    found = read_folder(folder)
    others = {"items": [found.items], "links": [found.links], "graph": found.graph}
    roles = {Roles().find(found.interactions, role): role for role in ROLES}
    return found.interactions.columns.to_pandas().rename(columns=roles), {
        role: pd.concat(table.columns.to_pandas() for table in tables)
        for role, tables in others.items()
        if tables and tables[0] is not None
    }


class Task:
    """An input as files: rows to fit on, a few to update with, and a fifth of some users' rows."""

    def __init__(self, name, options, folder):
        rows, others = tables_of(name, options, folder)
        generator = np.random.default_rng(options.seed)
        # With times, some models would predict what comes next, and this split is random.
        rows = rows.drop(columns="timestamp", errors="ignore")
        rows = rows.sample(frac=1, random_state=generator).drop_duplicates(["user_id", "item_id"])
        new, rows = rows[:NEW_ROWS], rows[NEW_ROWS:]
        tested = generator.permutation(rows.user_id.unique())[:TESTED_USERS]
        held = rows.user_id.isin(tested) & (generator.random(len(rows)) < 0.2)
        train, test = rows[~held], rows[held]
        self.pairs = train.loc[train.user_id.isin(tested), ["user_id", "item_id"]][:PAIRS]
        self.files = {}
        for role, table in (others | {"train": train, "new": new, "pairs": self.pairs}).items():
            self.files[role] = folder / f"{role}.parquet"
            table.to_parquet(self.files[role], index=False)
        self.others, self.model = {role: self.files[role] for role in others}, folder / "m.tercet"
        self.data = tercet.Dataset(self.files["train"], **self.others)
        if "rating" in test and self.data.feedback.like_from:
            test = test[test.rating.astype(float) >= self.data.feedback.like_from]
        self.test, self.user = test[["user_id", "item_id"]], self.pairs.user_id.iloc[0]
        self.item = self.pairs.item_id[self.pairs.user_id != self.user].iloc[0]
        everyone = self.data.users.ids.to_pandas()
        self.listed = everyone.sample(min(options.listed or len(everyone), len(everyone)))

    def ndcg(self, model):
        hits = model.recommend(self.test.user_id).merge(self.test)
        ideals = np.cumsum(1 / np.log2(np.arange(10) + 2))
        ideal = self.test.user_id.value_counts().clip(upper=10).map(lambda n: ideals[n - 1])
        gains = (1 / np.log2(hits["rank"] + 1)).groupby(hits.user_id).sum()
        return (gains / ideal).sum() / len(ideal)


class Row(dict):
    """One model's figures through one interface."""

    def __init__(self, options):
        self.clock, self.limit, self.notes = options.clock, options.limit, []

    def now(self):
        if self.clock == "wall":
            return time.perf_counter()
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    def start_timer(self):
        signal.setitimer(TIMERS[self.clock][0], self.limit)

    @contextmanager
    def limited(self, step):
        def stop(*_):
            raise TimeoutError

        timer, alarm = TIMERS[self.clock]
        signal.signal(alarm, stop)
        self.start_timer()
        try:
            yield
        except TimeoutError:
            self[step] = f">{self.limit:g}"
        except tercet.TercetError as error:
            self[step] = "refused"
            if step != "predict":  # most models predict no ratings
                self.notes.append(str(error))
        finally:
            signal.setitimer(timer, 0)

    def time(self, step, work, times=1.0):
        """The result of `work`, or None if it was stopped or refused."""
        with self.limited(step):
            start, result = self.now(), work()
            self[step] = (self.now() - start) * times
            return result

    def command(self, step, *words):
        """A timer outlives exec, so the command is stopped by its own clock."""

        def run():
            done = subprocess.run(
                [sys.executable, "-m", "tercet", *map(str, words)],
                stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True,
                preexec_fn=self.start_timer,
            )  # fmt: skip
            if done.returncode == -TIMERS[self.clock][1]:
                raise TimeoutError
            if done.returncode:
                raise tercet.TercetError(done.stderr.splitlines()[-1])
            return True

        return self.time(step, run)

    def show(self, title):
        cells = (self.get(column, "") for column in COLUMNS)
        print(line(title, [f"{c:.3g}" if isinstance(c, float) else c for c in cells]), flush=True)
        for note in self.notes:
            print(f"    {note}", flush=True)


def line(title, cells):
    return f"{title:<20}" + "".join(f"{cell:>9}" for cell in cells)


def through_python(row, name, settings, task):
    Path("/proc/self/clear_refs").write_text("5")  # start the peak afresh
    if (model := row.time("fit", lambda: model_class(name)(**settings).fit(task.data))) is None:
        return
    row.notes += model.summary()
    row.time("save", partial(model.save, task.model))
    model = row.time("load", partial(tercet.load, task.model, threads=settings.get("threads")))
    for step in "first", "one":  # the first answer pays for what a model prepares when asked
        row.time(step, partial(model.answer, task.user))
    share = len(task.listed) / len(task.data.users)
    row.time("all", lambda: sum(map(len, model.recommend_tables(task.listed))), 1 / share)
    row.time("similar", partial(model.answer_similar, task.item))
    row.time("explain", partial(model.explain, task.user, task.item))
    for step in "score", "predict":
        row.time(step, partial(getattr(model, step), task.pairs.user_id, task.pairs.item_id))
    with row.limited("ndcg@10"):
        row["ndcg@10"] = float(task.ndcg(model))
    row.time("update", partial(model.updated, task.files["new"]))
    peak = re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    row["peak MB"] = int(peak[1]) // 1024


def through_commands(row, name, settings, task):
    model, files, lists = task.model, task.files, task.model.with_name("lists.parquet")
    threads = ["--threads", settings["threads"]] if "threads" in settings else []
    given = [f"--{role}={path}" for role, path in task.others.items()]
    given += [f"--set={key}={value}" for key, value in settings.items() if key != "threads"]
    if row.command("fit", "fit", files["train"], "--model", name, *given, *threads, "-o", model):
        row.command("all", "recommend", model, "--all-users", *threads, "-o", lists)
        row.command("first", "recommend", model, "--user", task.user, *threads)
        row.command("similar", "similar", model, task.item)
        row.command("explain", "explain", model, task.user, task.item)
        row.command("predict", "predict", model, files["pairs"], *threads, "-o", lists)
        row.command("update", "update", model, files["new"], *threads)


def main():
    options = arguments(
        __doc__, inputs=["ml-latest-small", "200000"], models=list(model_names()),
        through=["python", "cli"], set=["seed=0"], seed=0, limit=60.0, clock="wall", listed=0,
    )  # fmt: skip
    settings = dict(pair.split("=", 1) for pair in options.set)
    interfaces = {"python": through_python, "cli": through_commands}
    for name in options.inputs:
        with tempfile.TemporaryDirectory() as scratch:
            task = Task(name, options, Path(scratch))
            floor = task.ndcg(tercet.Popular().fit(task.data))
            print(f"\n{name}: {len(task.data.likes.items):,} likes. {task.data.report[-1]}")
            print(f"NDCG@10 of popular: {floor:.3g}\n{line(f'{options.clock} seconds', COLUMNS)}")
            for model in options.models:
                known = model_class(model).settings_class().model_fields
                own = {key: value for key, value in settings.items() if key in known}
                for interface in options.through:
                    interfaces[interface](row := Row(options), model, own, task)
                    row.show(model if interface == "python" else f"{model}, cli")


if __name__ == "__main__":
    main()
