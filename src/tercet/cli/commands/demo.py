import tempfile
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from tercet.cli.live import Port
from tercet.cli.output import say
from tercet.cli.startup import do_without_pandas
from tercet.models.base.registry import DEFAULT_MODEL, model_class

if TYPE_CHECKING:
    from tercet.models.base.model import Model

_NEW_FILM: dict[str, list[Any]] = {
    "item_id": ["public-enemies"],
    "title": ["Public Enemies"],
    "year": [2009],
    "director": ["Michael Mann"],
    "genre": ["Crime|Drama"],
}


def demo(
    serve: Annotated[bool, Option("--serve", help="Explore it in a browser instead.")] = False,
    port: Port = 0,
) -> None:
    """Fit the bundled example of real films and simulated viewers, and show what it can do."""
    do_without_pandas()
    from tercet import example

    if serve:
        from tercet.server.running import check_extra

        check_extra()
    data = example.dataset()
    say(f"{len(data.items)} real films; {len(data.users)} simulated viewers and their ratings.")
    model = model_class(DEFAULT_MODEL)().fit(data)
    if serve:
        return _serve(model, port)

    def show(heading: str, user: str | None = None, **question: Any) -> None:
        say("", heading)
        for entry in model.answer(user, 4, explain=True, **question)["items"]:
            say(*_lines(entry))

    show("For viewer-001:", "viewer-001")
    show("For a new visitor who liked Alien and Arrival:", history=["Alien", "Arrival"])
    show("For a new visitor who likes Hayao Miyazaki:", likes={"director": "Hayao Miyazaki"})

    model.update(items=_NEW_FILM)
    say("", "A new film comes in: Public Enemies (2009), by Michael Mann. Nobody has rated it.")
    say("Its place among all films, for a visitor who liked Heat and Collateral:")
    entries = model.answer(k=len(model.data.items), history=["Heat", "Collateral"], explain=True)
    for entry in entries["items"]:
        if entry["rank"] <= 3 or entry["item_id"] in _NEW_FILM["item_id"]:
            say(*_lines(entry))
    say("", "These films and ratings as files: tercet example")
    say("Your own data: tercet fit ratings.csv --items films.csv -o films.tercet")


def _serve(model: "Model", port: int) -> None:
    import webbrowser

    from tercet.server import running

    def show(address: str) -> None:
        say(f"The page is at {address}. Ctrl-C stops it, and nothing is kept.")
        # A browser in the terminal returns only when it is closed.
        Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with tempfile.TemporaryDirectory(prefix="tercet-demo-") as folder:
        model.save(path := Path(folder) / "films.tercet")
        running.serve(path, port=port, on_ready=show, threads=1)


def _lines(entry: dict[str, Any]) -> tuple[str, str]:
    mark = " (new)" if entry["new_item"] else ""
    return f"{entry['rank']:>4}. {entry['label']}{mark}", f"      {entry['reason']}"
