import math
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tercet.cli.figures import print_json, show_rows
from tercet.cli.options import RunOptions, assignments, with_option_groups
from tercet.cli.output import say
from tercet.errors import TercetError
from tercet.progress import log

if TYPE_CHECKING:
    from tercet.evaluation.reproduction import RowResult


@with_option_groups
def reproduce(
    run: RunOptions,
    experiment: Annotated[
        str | None, Argument(help="A name, or a .toml file. Leave it out to list the names.")
    ] = None,
    data: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="The dataset's folder, or one that holds it by name."),
    ] = None,
    part: Annotated[list[str] | None, Option(metavar="NAME", help="Run only this part.")] = None,
    row: Annotated[
        list[str] | None, Option(metavar="NAME", help="Run only rows with this label or model.")
    ] = None,
    option: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="Change an option of the protocol.")
    ] = None,
    seeds: Annotated[int | None, Option(metavar="N", min=1, help="Average over N seeds.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the rows as JSON.")] = False,
) -> None:
    """Run a published experiment, and print our figures beside its own."""
    from tercet.evaluation.experiment import experiment_names, load_experiment

    if experiment is None:
        for name in experiment_names():
            listed = load_experiment(name)
            say(f"{name}: {listed.title}", f"    parts: {', '.join(p.name for p in listed.parts)}")
        return
    chosen = load_experiment(experiment)
    if data is None:
        datasets = dict.fromkeys(str(p.dataset or chosen.dataset) for p in chosen.parts)
        raise TercetError(f"Give --data FOLDER. This experiment reads {', '.join(datasets)}.")

    from tercet.evaluation.reproduction import plan, run_rows

    options = assignments(option, "--option")
    results = plan(chosen, data, part or (), row or (), run.settings(), options, seeds)
    with closing(run_rows(results, run.cluster)) as finished:
        if as_json:
            print_json([result.record() for result in finished])
        else:
            say(f"{chosen.title}. Source: {chosen.source}.", *chosen.notes)
            if changes := [*(run.assigned or ()), *(option or ())]:
                say(f"Changed from the source: {', '.join(changes)}.")
            for _, of_part in groupby(results, lambda result: result.part.name):
                _show_part([next(finished) for _ in of_part])
    failed = [result for result in results if result.error]
    for result in failed:
        log.warning("%s failed: %s", result.row.label, result.error)
    if failed:
        raise TercetError(f"{len(failed)} of {len(results)} rows failed.")


def _show_part(results: "list[RowResult]") -> None:
    from tercet.evaluation.reproduction import verdict

    part, task = results[0].part, results[0].tasks[0]
    lines = []
    for result in results:
        record = result.record()
        ours = [record[metric] for metric in task.metrics]
        error = record["half_width"][task.metrics[0]]
        lines.append([result.row.label, ours[0], error, *ours[1:], f"{result.seconds:.1f}"])
        if result.row.published:
            theirs = [result.row.published.get(metric, math.nan) for metric in task.metrics]
            lines.append(["  published", theirs[0], None, *theirs[1:], None])
    seeds = len(results[0].tasks)
    over = f"{seeds} seeds" if seeds > 1 else "the test rows of one seed"
    say("", f"{part.name}, on {task.folder.name}. ± is a 95% interval over {over}.")
    show_rows(["", task.metrics[0], "±", *task.metrics[1:], "seconds"], lines)
    for claim in part.claims:
        if found := verdict(claim, results):
            say(f"Claim: {claim.text} ({claim.metric}). {found}.")
