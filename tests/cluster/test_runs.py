"""Comparisons and searches on a cluster: the same figures as on one machine."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import pandas as pd
import planted

import tercet

TIMES = ["seconds", "fit_seconds", "test_seconds", "peak_memory_mb"]


def assert_same(here, there):
    frames = (pd.DataFrame(t).drop(columns=TIMES, errors="ignore") for t in (here, there))
    pd.testing.assert_frame_equal(*frames, check_exact=True)


def test_a_comparison_with_folds_a_sweep_and_ablations(dask_client):
    class ByThreads(tercet.Random):
        """Like a real fit, it changes with the thread count, of which each worker has one."""

        def learn(self, data):
            self.scores_ = np.random.default_rng(self.settings.threads).random(len(data.items))

        def score_queries(self, queries):
            return np.tile(self.scores_, (len(queries), 1))

    options = {"split": "k-fold:2", "sweep": {"dim": [4, 8]}, "ablate": True, "threads": 3}
    models = [tercet.ALS(epochs=2, regularization=1), ByThreads()]
    here, there = (
        tercet.compare(planted.dataset(), models, **options, cluster=cluster)
        for cluster in (None, dask_client)
    )
    assert here.error.isna().all()
    assert here.settings == there.settings
    assert_same(here, there)
    for table in ("intervals", "slices", "graph_effect", "trials"):
        assert_same(getattr(here, table), getattr(there, table))


def test_a_tuner_draws_the_same_trials(dask_client):
    space = {"neighbours": (1, 40), "shrinkage": (0.0, 50.0)}
    here, there = (
        tercet.tune(planted.dataset(), "item-knn", space, trials=16, cluster=cluster)
        for cluster in (None, dask_client)
    )
    assert_same(here, there)
    assert here.best_settings == there.best_settings


def test_runs_overlap_and_one_whose_worker_is_killed_is_done_again(dask_client, tmp_path):
    class Killed(tercet.Random):
        def learn(self, data):
            """The first two wait for each other, and then one of them dies."""
            Path(tmp_path, str(os.getpid())).touch()
            while len(list(tmp_path.iterdir())) < 2:
                time.sleep(0.01)
            if self.settings.seed == 1 and not (tmp_path / "died").exists():
                (tmp_path / "died").touch()
                os.kill(os.getpid(), signal.SIGKILL)

    values = {"seed": [0, 1, 2, 3]}
    there = tercet.sweep(planted.dataset(), Killed(), values, cluster=dask_client)
    assert (tmp_path / "died").exists()
    assert_same(tercet.sweep(planted.dataset(), "random", values), there)
    dask_client.wait_for_workers(2)
