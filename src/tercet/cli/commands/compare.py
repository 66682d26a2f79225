from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import tercet
from tercet.cli.figures import print_json, show_rows
from tercet.cli.options import (
    DataOptions,
    Output,
    RunOptions,
    assignments,
    with_option_groups,
)
from tercet.cli.output import emit, say
from tercet.errors import TercetError
from tercet.files import check_writable
from tercet.progress import log

if TYPE_CHECKING:
    from tercet.evaluation.result import Comparison

_SPLITS = (
    "per-user, random, last, time, new-users or new-items, each with an optional :SHARE; last:N, "
    "k-fold:K or time:DATE. The default is last:0.2 if there are times, and per-user:0.2 if not."
)


@with_option_groups
def compare(
    interactions: Annotated[
        Path, Argument(help="A table with a user and an item column, or a dataset's folder.")
    ],
    data: DataOptions,
    models: Annotated[list[str], Option(metavar="A,B", help="Such as auto,transe,item-knn.")],
    run: RunOptions,
    split: Annotated[str | None, Option(metavar="NAME", help=_SPLITS)] = None,
    test: Annotated[
        Path | None, Option(metavar="FILE", help="Your own test rows, in place of a split.")
    ] = None,
    candidates: Annotated[
        Path | None, Option(metavar="FILE", help="Rank only the items in its item_id column.")
    ] = None,
    metrics: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Such as recall@20,map,auc,rmse. The first decides the best."),
    ] = None,
    group_by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Compare groups of the --users table.")
    ] = None,
    ablate: Annotated[
        bool | None,
        Option(help="Also fit with no graph and with a shuffled one. On with --report."),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B,C", help="Choose among these values on validation rows."),
    ] = None,
    tune: Annotated[
        int | None,
        Option(metavar="TRIALS", help="Tune with Optuna; --sweep KEY=LOW..HIGH gives a range."),
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a page with tables and plots.")
    ] = None,
    output: Output = None,
    as_json: Annotated[bool, Option("--json", help="Print everything as JSON.")] = False,
) -> None:
    """Fit several models on one split, and say which differences can be believed."""
    from tercet.data.listed import read_ids

    inputs = [interactions, test, candidates, data.items, data.users, data.links]
    for path in filter(None, (report, output)):
        check_writable(path, [*inputs, *(data.graph or ())])
    if report:
        from tercet.evaluation.report import check_libraries

        check_libraries()
    space = {key: _values(text, tune) for key, text in assignments(sweep, "--sweep").items()}
    dataset = data.read(interactions)
    for line in dataset.report:
        log.info("%s", line)
    result = tercet.compare(
        dataset,
        ",".join(models),
        split=split,
        test=test,
        candidates=read_ids(candidates, dataset, "item_id")[0] if candidates else None,
        metrics=",".join(metrics) if metrics else None,
        group_by=group_by or (),
        ablate=bool(report) if ablate is None else ablate,
        sweep=space,
        tune=tune,
        settings=run.settings(),
        cluster=run.cluster,
    )
    if as_json:
        print_json(result.records())
    else:
        _show(result)
    if report:
        result.report(report)
    if output:
        import pyarrow as pa

        emit([pa.Table.from_pandas(result.assign(**result.record), preserve_index=False)], output)
    if failures := result.failures():  # last, so that the other models' results are kept
        for line in failures if as_json else ():
            log.warning("%s", line)
        raise TercetError("Not every model could be fitted and measured, as said above.")


def _values(text: str, trials: int | None) -> Any:
    if ".." not in text:
        return [value.strip() for value in text.split(",") if value.strip()]
    try:
        low, high = (int(end) if end.strip().isdigit() else float(end) for end in text.split(".."))
    except ValueError:
        raise TercetError(f"A range is two numbers, as in 16..256, not {text!r}.") from None
    if not trials:
        raise TercetError(f"The range {text} needs --tune TRIALS. Or list values with commas.")
    return low, high


def _show(result: "Comparison") -> None:
    from tercet.evaluation.entrants import assigned_text

    lead, *others = result.metrics
    say(f"Split: {result.record['split']}.", *result.notes, "")
    table = result.set_index("model")
    interval = {"  95% interval from": "low", "  to": "high", "  p against the best": "p_value"}
    costs = {"fit, seconds": "fit_seconds", "peak memory, MB": "peak_memory_mb"}
    show_rows(
        ["", *table.index],
        [
            [lead, *table[lead]],
            *([name, *table[column]] for name, column in interval.items()),
            *([metric, *table[metric]] for metric in others),
            *([name, *(f"{v:.1f}" for v in table[column])] for name, column in costs.items()),
        ],
    )
    for by, rows in result.slices.groupby("by", sort=False):
        say("")
        groups = rows.groupby("group", sort=False)
        show_rows(
            [f"{result.sliced_metric} by {by}", "users", *rows["model"].unique()],
            ([group, own["users"].max(), *own["value"]] for group, own in groups),
        )
    for model, rows in result.trials.groupby("model", sort=False):
        say("")
        show_rows(
            [f"Tried for {model}", f"validation {lead}", ""],
            (
                [
                    assigned_text(row["settings"]),
                    row[lead],
                    "chosen" if row["best"] else row["error"],
                ]
                for row in rows.to_dict("records")
            ),
        )
    record = result.record
    stamp = f"Tercet {record['version']}, seed {record['seed']}, data {record['data_hash'][:12]}."
    say("", *result.findings(), stamp)
