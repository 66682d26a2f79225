"""Interactions with a label, where 0 marks a pair that the user never chose."""

from dataclasses import replace

import numpy as np

from tercet.data.columns import Roles
from tercet.data.tables import Table
from tercet.data.values import finite_numbers, to_numbers


def without_negatives(table: Table) -> tuple[Table, Table | None]:
    """The rows labelled 1 and those labelled 0, each without the label."""
    if "label" not in table.columns.column_names:
        return table, None
    labels = finite_numbers(table, "label")
    table.refuse(~np.isin(labels, (0, 1)), "label", "it must be 0 or 1")
    pairs = replace(table, columns=table.columns.drop_columns("label"))
    note = f"left out {np.count_nonzero(labels == 0):,} rows with label 0"
    return pairs.where(labels == 1, note), pairs.where(labels == 0, "the rows with label 0")


def without_sampled_rows(table: Table) -> Table:
    """The same for a table of the user's own, whose `label` may be a title or a named role."""
    named = table.reading.named("interactions")
    if table.columns.column_names.count("label") != 1 or "label" in named.values():
        return table
    if np.isnan(to_numbers(table.columns["label"][:1])).all() or Roles(named).find(table, "rating"):
        return table
    is_flag = np.isin(to_numbers(table.columns["label"]), (0, 1)).all()
    return without_negatives(table)[0] if is_flag else table
