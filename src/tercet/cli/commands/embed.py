import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tercet.cli.figures import print_json
from tercet.cli.options import Length, Raw, RunOptions, assignments, with_option_groups
from tercet.cli.output import emit, printable, say
from tercet.errors import TercetError
from tercet.files import check_writable
from tercet.progress import log

if TYPE_CHECKING:
    from tercet.embeddings.result import GraphEmbedding

_SAVED = ".tercet"


def _file(name: str, about: str) -> object:
    return Option(name, metavar="FILE", help=about)


@with_option_groups
def embed(
    triples: Annotated[
        Path, Argument(help="Heads, relations and tails; a published folder; or a saved .tercet.")
    ],
    run: RunOptions,
    valid: Annotated[Path | None, _file("--valid", "Triples to score while choosing.")] = None,
    test: Annotated[Path | None, _file("--test", "Triples to report MRR and Hits@k on.")] = None,
    model: Annotated[
        str | None,
        Option(
            metavar="NAME", help="transe (the default), transh, transr, transd, transm or transf."
        ),
    ] = None,
    column: Annotated[
        list[str] | None, Option(metavar="ROLE=NAME", help="Such as head=source.")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of files that are not UTF-8, such as cp1251.")
    ] = None,
    head: Annotated[str | None, Option(help="Give two of these three,")] = None,
    relation: Annotated[str | None, Option(help="and the third")] = None,
    tail: Annotated[str | None, Option(help="is predicted.")] = None,
    k: Length = 10,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Entity vectors, or all of it as .tercet."),
    ] = None,
    relations: Annotated[Path | None, _file("--relation-vectors", "Relation vectors.")] = None,
    plot: Annotated[Path | None, _file("--plot", "A 2-D map: .png, .svg or .pdf.")] = None,
    checkpoint: Annotated[
        Path | None, Option(metavar="STEM", help="Where checkpoints go. By default, beside -o.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
    raw: Raw = False,
) -> None:
    """Train vectors for any triples, score them, and predict a missing head, relation or tail."""
    from tercet.cluster.training.site import maybe_opened
    from tercet.data.columns import named_columns
    from tercet.data.tables import Reading
    from tercet.data.writing import check_format
    from tercet.embeddings import api
    from tercet.embeddings.map import check_map
    from tercet.embeddings.result import GraphEmbedding
    from tercet.training.checkpoints import checkpoints

    start, question, settings = time.perf_counter(), (head, relation, tail), run.settings()
    if question.count(None) not in (1, 3):
        raise TercetError("Give two of --head, --relation and --tail, and the third is predicted.")
    asked, saving = question.count(None) == 1, output is not None and output.suffix == _SAVED
    written = [path for path in (output, relations, plot) if path]
    if len({path.expanduser().resolve() for path in written}) < len(written):
        raise TercetError("-o, --relation-vectors and --plot need a file each.")
    inputs = [*triples.iterdir()] if triples.is_dir() else [triples]
    for path in written:
        check_writable(path, [*inputs, valid, test])
        if not (saving and path is output):
            (check_map if path is plot else check_format)(path)

    def tell(*lines: str) -> None:
        """Standard output is for JSON or predictions alone, if either is asked for."""
        for line in lines:
            log.info("%s", printable(line)) if as_json or asked else say(line)

    reading = Reading(named_columns(assignments(column, "--column")), encoding)
    with checkpoints(checkpoint or output):
        if triples.suffix == _SAVED:
            if model or valid or settings.keys() - {"threads", "device"}:
                raise TercetError(f"{triples} is trained already. Give triples to train anew.")
            run.refuse_cluster("A trained embedding")
            result = GraphEmbedding.load(triples, **settings)
            evaluate = partial(result.evaluate, columns=reading.columns, encoding=encoding)
            scores = {"test": evaluate(test)} if test else {}
        else:
            formula, checked = api.checked(model or api.DEFAULT_MODEL, settings)
            with maybe_opened(run.cluster, checked.threads) as site:
                parts = api.read(triples, valid, test, reading, site)
                tell(*parts.report)
                if asked:
                    parts.question(*question)
                result = api.trained(parts, formula, checked, site)
            scores = {name: result.evaluate(name) for name in parts.parts if name != "train"}
        tell(f"Model {result}.", *(_scores_line(*pair) for pair in scores.items()))
        _write(result, output, relations, plot, raw)
    seconds = time.perf_counter() - start
    tell(f"{'Wrote ' + ', '.join(map(str, written)) if written else 'Done'} after {seconds:.1f} s.")

    predicted = result.predict_table(head, relation, tail, k) if asked else None
    if as_json:
        split = next(reversed(scores), None)
        about = {"model": result.embedding.formula.name, "split": split, "seconds": seconds}
        more = {} if predicted is None else {"predictions": predicted.to_pylist()}
        print_json(about | scores.get(split or "", {}) | scores | more)
    elif predicted is not None:
        emit([predicted], None, raw)


def _scores_line(part: str, scores: dict[str, float]) -> str:
    hits = ", ".join(f"{k.title()} {v:.3f}" for k, v in scores.items() if k.startswith("hits"))
    return f"{part.title()}, filtered: MRR {scores['mrr']:.3f}, {hits}."


def _write(
    result: "GraphEmbedding", output: Path | None, relations: Path | None, plot: Path | None,
    raw: bool,
) -> None:  # fmt: skip
    if output and output.suffix == _SAVED:
        result.save(output)
    elif output:
        emit(result.vector_tables("entity"), output, raw)
    if relations:
        emit(result.vector_tables("relation"), relations, raw)
    if plot:
        result.plot(plot)
