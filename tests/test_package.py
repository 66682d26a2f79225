import logging

import pytest

import tercet
from tercet.kernels import jit
from tercet.models.base.registry import model_class, model_names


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
