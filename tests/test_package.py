import logging
import re
import sys
import tomllib
from itertools import chain
from pathlib import Path

import pytest

import tercet
from tercet.kernels import jit
from tercet.models.base.registry import model_class, model_names

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src"


def test_every_public_name_resolves_and_is_listed():
    assert {"Dataset", "load", "TercetError"} < set(tercet.__all__) <= set(dir(tercet))
    assert all(getattr(tercet, name) for name in tercet.__all__)
    with pytest.raises(AttributeError, match="Nothing"):
        _ = tercet.Nothing


def test_every_model_has_a_line_in_the_stub():
    assert {model_class(name).__name__ for name in model_names()} <= set(tercet.__all__)
    assert tercet.ItemKnn is tercet.ItemKNN


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch, caplog):
    def refuse(_):
        raise PermissionError

    monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", refuse)
    monkeypatch.setattr(logging.getLogger("tercet"), "propagate", True)
    jit._warn_of_no_cache.cache_clear()
    assert jit.kernel(lambda number: number + 1)(1) == 2
    assert "NUMBA_CACHE_DIR" in caplog.text


def test_the_wheel_holds_every_file_of_the_package():
    from hatchling.builders.wheel import WheelBuilder

    packed = {file.distribution_path for file in WheelBuilder(str(ROOT)).recurse_included_files()}
    files = (path for path in SOURCE.rglob("*") if path.is_file())
    own = {str(path.relative_to(SOURCE)) for path in files if "__pycache__" not in path.parts}
    assert packed == {name for name in own if name.startswith("tercet/")}


def test_every_imported_library_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = {name: own for name, own in project["optional-dependencies"].items() if name != "dev"}
    wanted = chain(project["dependencies"], *extras.values())
    names = {re.match(r"[\w-]+", line)[0].replace("-", "_") for line in wanted}
    declared = names | {name.removeprefix("python_") for name in names} | sys.stdlib_module_names
    # These are part of a declared library's own interface.
    declared |= {"anyio", "cloudpickle", "distributed", "llvmlite", "markupsafe", "starlette"}
    declared |= {"pydantic_core"}
    imports = re.compile(r"^ *(?:import (\w+)[\w.]*(?: as \w+)?$|from (\w+)\S* import )", re.M)
    for path in SOURCE.rglob("*.py"):
        used = {"".join(found) for found in imports.findall(path.read_text("utf-8"))}
        assert used <= declared, path


def test_no_source_reads_annotations_as_python_3_14_no_longer_keeps_them():
    texts = (path.read_text("utf-8") for path in SOURCE.rglob("*.py"))
    assert not any('"__annotations__"' in text for text in texts)
