from pathlib import Path

import numpy as np
import pandas as pd
import planted
import pyarrow as pa
import pytest
import safetensors.numpy
import scipy.sparse

import tercet
from tercet import storage


@pytest.fixture(scope="module")
def model():
    return tercet.TransE(epochs=2, dim=8).fit(planted.dataset())


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "m.tercet")
    return tmp_path / "m.tercet"


def test_a_file_holds_the_whole_dataset(model, saved):
    data = tercet.load(saved).data
    assert data.feedback.like_from == 4
    assert data.report == model.data.report
    assert data.item_attributes.columns == model.data.item_attributes.columns
    for name, values in vars(data.histories).items():
        np.testing.assert_array_equal(values, getattr(model.data.histories, name))


def test_a_file_is_plain_safetensors(model, saved):
    assert any(np.array_equal(a, model.nodes_) for a in safetensors.numpy.load_file(saved).values())


def test_nested_models_share_one_dataset(tmp_path):
    outer, inner = (tercet.TransH(epochs=1).fit(planted.dataset()) for _ in range(2))
    outer.parts_ = {
        "inner": inner,
        7: (scipy.sparse.eye_array(3, format="csr"), pa.array(["é", None])),
    }
    outer.save(tmp_path / "m.tercet")
    loaded = tercet.load(tmp_path / "m.tercet")
    assert loaded.parts_["inner"].data is loaded.data
    assert loaded.parts_["inner"].recommend().equals(inner.recommend())
    assert loaded.parts_[7][0].toarray().tolist() == np.eye(3).tolist()
    assert loaded.parts_[7][1].to_pylist() == ["é", None]


@pytest.mark.parametrize("share", [0.01, 0.5, 0.9999])
def test_a_truncated_file(saved, share):
    content = saved.read_bytes()
    saved.write_bytes(content[: int(share * len(content))])
    with pytest.raises(tercet.TercetError, match="truncated or damaged"):
        tercet.load(saved)


@pytest.mark.parametrize("place", [200, -50])
def test_a_damaged_file(saved, place):
    content = bytearray(saved.read_bytes())
    content[place] ^= 1
    saved.write_bytes(content)
    with pytest.raises(tercet.TercetError, match="truncated or damaged"):
        tercet.load(saved)


@pytest.mark.parametrize("content", [b"", b"user_id,item_id\n" * 9, safetensors.numpy.save({})])
def test_a_foreign_file(saved, content):
    saved.write_bytes(content)
    with pytest.raises(tercet.TercetError, match="not a Tercet model"):
        tercet.load(saved)


def test_a_newer_file(model, saved, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION + 1)
        model.save(saved)
    with pytest.raises(tercet.TercetError, match="Upgrade Tercet"):
        tercet.load(saved)


def test_a_failed_save_leaves_the_old_file(model, saved, monkeypatch):
    def fail(arrays, path, metadata):
        path.write_bytes(b"half")
        raise OSError("disk full")

    before = saved.read_bytes()
    monkeypatch.setattr("tercet.storage._write_safetensors", fail)
    with pytest.raises(tercet.TercetError, match="disk full"):
        model.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_saving_over_an_open_model_keeps_it_and_its_privacy(model, saved):
    saved.chmod(0o600)
    loaded = tercet.load(saved)
    loaded.save(saved)
    assert saved.stat().st_mode & 0o777 == 0o600
    assert loaded.recommend().equals(tercet.load(saved).recommend())


@pytest.mark.parametrize("version", range(1, storage.FORMAT_VERSION + 1))
def test_a_file_of_each_format_still_gives_its_lists(version):
    """The files hold `auto`, fitted on part of the bundled example. Never write them again."""
    path = Path(__file__).with_name("stored") / f"format-{version}.tercet"
    expected = pd.read_csv(path.with_suffix(".csv"))
    lists = tercet.load(path).recommend(expected.user_id, k=5)
    pd.testing.assert_frame_equal(lists[expected.columns], expected, check_dtype=False, atol=1e-3)
