"""What `compare` returns."""

import os
from typing import Any

import pandas as pd

from tercet.evaluation.metrics import Metric
from tercet.evaluation.slices import ACTIVITY
from tercet.evaluation.statistics import LEVEL


class Comparison(pd.DataFrame):
    """A data frame with a row for each model. Its attributes hold the other tables.

    `low`, `high`, `best` and `p_value` are about the first metric.
    """

    _metadata = [
        "metrics", "sliced_metric", "intervals", "slices", "graph_effect", "trials", "by_user",
        "settings", "record", "notes",
    ]  # fmt: skip

    metrics: list[str]
    sliced_metric: str | None
    """The metric in `slices`: the first one that is about the places of test items."""
    intervals: pd.DataFrame
    slices: pd.DataFrame
    graph_effect: pd.DataFrame
    trials: pd.DataFrame
    by_user: dict[str, pd.DataFrame]
    settings: dict[str, list[dict[str, Any]]]
    """Each model's settings in each fold."""
    record: dict[str, Any]
    notes: list[str]

    def findings(self) -> list[str]:
        """What the figures support, in sentences."""
        return [
            *self._about_best(),
            *self._about_graph(),
            *self._about_groups(),
            *self.failures(),
        ]

    def failures(self) -> list[str]:
        """A sentence for each model that failed, or that failed only without its real graph."""
        failed = self[self["error"].notna()]
        ablated = self.graph_effect[self.graph_effect["error"].notna()]
        ablated = ablated[~ablated["model"].isin(failed["model"])]
        return [
            *(f"{row.model} failed: {row.error}" for row in failed.itertuples()),
            *(f"{r.model} failed with graph: {r.graph}: {r.error}" for r in ablated.itertuples()),
        ]

    def records(self) -> list[dict[str, Any]]:
        """Everything as plain values, with one entry for each model."""
        parts = ("intervals", "slices", "graph_effect", "trials")

        def rows(name: str, model: str) -> Any:
            table = getattr(self, name)
            return table[table["model"] == model].drop(columns="model").to_dict("records")

        return [
            row
            | {name: rows(name, row["model"]) for name in parts}
            | {"settings": self.settings[row["model"]][0], "notes": self.notes, **self.record}
            for row in self.to_dict("records")
        ]

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page that needs no other file."""
        from tercet.evaluation.report import write_report

        write_report(self, path)

    def _about_best(self) -> list[str]:
        lead = self.metrics[0]
        measured = self[self[lead].notna()]
        if len(measured) < 2:
            return []
        best, others = measured[measured["best"]]["model"].iloc[0], measured[~measured["best"]]
        if others["p_value"].isna().all():
            return [f"{best} has the best {lead}, which could not be tested."]
        close = others[~(others["p_value"] < LEVEL)]["model"]
        if len(close):
            return [
                f"{best} has the best {lead}, but chance could explain its lead over {_and(close)}."
            ]
        return [f"{best} has the best {lead}, by more than chance would explain."]

    def _about_graph(self) -> list[str]:
        sign, lines = Metric.named(self.metrics[0]).sign, []
        for model, rows in self.graph_effect.dropna(subset="gain").groupby("model", sort=False):
            clear, gains = rows["p_value"] < LEVEL, sign * rows["gain"]
            figures = ", ".join(f"{r.gain:+.4f} against {r.graph}" for r in rows.itertuples())
            if (gains == 0).all():
                lines.append(f"The graph changes nothing for {model}.")
            elif (clear & (gains > 0)).all():
                lines.append(f"The graph helps {model}: {figures}.")
            elif (clear & (gains < 0) & (rows["graph"] == "none")).any():
                lines.append(f"The graph hurts {model}: {figures}.")
            else:
                lines.append(f"The graph gives {model} no clear gain: {figures}.")
        return lines

    def _about_groups(self) -> list[str]:
        tested = self.slices[self.slices["p_value"].notna() & (self.slices["by"] != ACTIVITY)]
        lines = []
        for by, rows in tested.groupby("by", sort=False):
            worse = rows[rows["served_worse"]].groupby("model", sort=False)["group"]
            lines += [
                f"By {by}, {model} serves {_and(groups)} worse than the rest."
                for model, groups in worse
            ]
            if not worse.ngroups:
                lines.append(f"By {by}, no group is served clearly worse than the rest.")
        return lines


def _and(names: Any) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else str(last)
