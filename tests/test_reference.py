"""The reference pages say what the code does: no name or default is missing, stale or wrong."""

import dataclasses
import inspect
import re
import tomllib
from functools import reduce

import manual
import planted
import pytest
from manual import codes, text
from serving import served

import tercet
from tercet.data.updating.news import News
from tercet.embeddings.result import GraphEmbedding
from tercet.embeddings.settings import EmbeddingSettings
from tercet.evaluation.result import Comparison
from tercet.models.base.asking import Question
from tercet.models.base.registry import model_class, model_names
from tercet.settings import Settings

COMMANDS, SETTINGS, PYTHON, HTTP, ADDING = (
    manual.page(f"docs/{name}.md")
    for name in ("commands", "settings", "python", "http", "adding-a-model")
)
OWNERS = {"tercet": tercet, "model": tercet.Model, "graph": GraphEmbedding, "result": Comparison}
# Methods that only Tercet's own layers call.
INTERNAL = {"adapted", "carried_to", "scorers", "to_stored", "predict_table", "vector_tables"}


def documented_options(section):
    """The row of each option in a section, and in the groups of options that it links to."""
    linked = manual.links(section.blocks[0])
    groups = [s for s in COMMANDS.sections if f"#{s.anchor}" in linked]
    return {
        code.split()[0]: row
        for part in (*groups, section)
        for row in part.rows("Option")
        for code in codes(row[0])
    }


@pytest.mark.parametrize("name", manual.commands())
def test_a_command_has_its_arguments_options_and_defaults(name):
    command = manual.commands()[name]
    [section] = [section for section in COMMANDS.sections if section.title == name]
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    shown = codes(section.blocks[0])[0].split()[2:]
    assert [not word.startswith("[") for word in shown] == [p.required for p in arguments]
    rows, options = documented_options(section), manual.options(command)
    assert rows.keys() == options.keys()
    for spelling, option in options.items():
        if option.default is not None and not option.is_flag and not option.required:
            assert str(option.default) in text(rows[spelling][1]), spelling


def test_no_command_is_stale_or_left_out_of_the_overview():
    titles = {section.title for section in COMMANDS.sections if section.title.islower()}
    overview = {code for row in COMMANDS.rows("To") for code in codes(row[1])}
    assert titles == overview == manual.commands().keys()


def documented_settings(name):
    """For no setting, and for each that heads a column: the default of every other."""
    found = {}
    for section in SETTINGS.sections[1:]:
        if name not in codes(section.blocks[0]):
            continue
        for header, *rows in section.tables("Setting"):
            for column, title in enumerate(map(text, header)):
                if title in ("Default", name) or "=" in title:
                    found.setdefault(title if "=" in title else "", {}).update(
                        (setting, as_value(row[column]))
                        for row in rows
                        for setting in codes(row[0])
                        if text(row[column])
                    )
    return found or {"": {}}


def as_value(cell):
    """A number, a word in code, or None for a default that is described in words."""
    if re.fullmatch(r"[\d.]+", text(cell)):
        return float(text(cell))
    return next(({"true": True, "false": False}.get(code, code) for code in codes(cell)), None)


@pytest.mark.parametrize("name", [*model_names(), "embed"])
def test_a_model_has_its_settings_and_defaults(name):
    kind = EmbeddingSettings if name == "embed" else model_class(name).settings_class()
    documented = documented_settings(name)
    for given, defaults in documented.items():
        settings = kind.checked(dict([given.split("=")] if given else []))
        real = settings.model_dump(exclude=set(Settings.model_fields))
        if "models" in real:
            real["models"] = ",".join(member["name"] for member in real["models"])
        assert documented[""] | defaults == real


def test_every_model_is_in_the_guide():
    rows = manual.page("docs/choosing.md").rows("Model")
    assert {code for row in rows for code in codes(row[0])} == set(model_names())
    assert f"{len(model_names())} models" in manual.page("README.md").source


def documented_calls():
    rows = [*PYTHON.rows("Call"), *ADDING.rows("Method")]
    return dict(code.removesuffix(")").split("(", 1) for row in rows for code in codes(row[0]))


def written(function):
    """Its parameters as a reader would write them, without `self` or annotations."""
    plain = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in inspect.signature(function).parameters.items()
        if name != "self"
    ]
    signature = str(inspect.Signature(plain))[1:-1]
    return re.sub(r"<[\w -]+ '?(\w+)'?>", r"\1", signature)  # such as <built-in function print>


@pytest.mark.parametrize(("name", "parameters"), documented_calls().items())
def test_a_function_has_its_parameters_and_defaults(name, parameters):
    owner, *path = name.split(".")
    assert parameters == written(reduce(getattr, path, OWNERS[owner]))


def test_no_public_name_is_left_out():
    mentioned = {code.partition("(")[0] for code in codes(PYTHON.tree)} | documented_calls().keys()
    wanted = {f"tercet.{name}" for name in tercet.__all__ if name not in ("example", "topology")}
    wanted |= {f"tercet.topology.{name}" for name in tercet.topology.__all__}
    for owner in "model", "graph", "result":
        methods = (name for name, value in vars(OWNERS[owner]).items() if inspect.isfunction(value))
        wanted |= {f"{owner}.{name}" for name in methods if name[0] != "_" and name not in INTERNAL}
    wanted |= {field.name for field in (*dataclasses.fields(Question), *dataclasses.fields(News))}
    assert wanted - mentioned - inspect.signature(tercet.Dataset).parameters.keys() == set()
    for name in mentioned:
        if re.fullmatch(r"tercet\.\w+", name):
            assert hasattr(tercet, name.removeprefix("tercet.")), name


def test_the_routes_have_their_fields(tmp_path):
    tercet.Popular().fit(planted.dataset()).save(tmp_path / "model.tercet")
    with served(tmp_path / "model.tercet") as client:
        schema = client.get("/openapi.json").json()

    def fields(operation):
        """Whether each is required."""
        found = {p["name"]: p["required"] for p in operation.get("parameters", ())}
        if "requestBody" in operation:
            name = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"]
            body = schema["components"]["schemas"][name.rpartition("/")[2]]
            found |= {field: field in body.get("required", ()) for field in body["properties"]}
        return found

    def documented(cell):
        bold = [code for node in cell.walk() if node.type == "strong" for code in codes(node)]
        return {field: field in bold for field in codes(cell)}

    real = {
        f"{method.upper()} {path}": fields(operation)
        for path, operations in schema["paths"].items()
        for method, operation in operations.items()
    }
    assert {text(row[0]): documented(row[1]) for row in HTTP.rows("Route")} == real
    described = {code for row in HTTP.rows("Field") for code in codes(row[0])}
    assert described == {field for own in real.values() for field in own}


def test_the_layers_are_those_that_the_linter_checks():
    project = tomllib.loads((manual.ROOT / "pyproject.toml").read_text("utf-8"))
    layers = project["tool"]["importlinter"]["contracts"][0]["layers"]
    rows = manual.page("docs/architecture.md").rows("Layer")
    documented = [[re.match(r"\w+", code)[0] for code in codes(row[0])] for row in rows]
    assert documented == [re.findall(r"\w+", layer) for layer in layers]
