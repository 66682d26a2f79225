"""What the five models share, as a user meets it."""

import subprocess
import sys

import numpy as np
import pandas as pd
import planted
import pytest

import tercet
from tercet.models.base.registry import model_class

NAMES = ["spkg", "kgcn", "kgnn-ls", "ripplenet", "kgat"]


def test_without_pytorch_a_model_imports_and_then_gives_the_install_command():
    program = f"""
import sys
sys.modules["torch"] = None
import tercet
from tercet.models.base.registry import model_class
for cls in [model_class(name) for name in {NAMES}]:
    try:
        cls()
    except tercet.TercetError as error:
        print(error)
"""
    printed = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, check=True
    ).stdout
    assert printed.count(b"pip install '.[neural]'") == len(NAMES)


def test_cuda_without_a_gpu_is_a_clear_error(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(tercet.TercetError, match="finds no CUDA device"):
        tercet.KGAT(device="cuda")


def test_threads_govern_pytorch_whose_own_state_is_left_alone(monkeypatch):
    torch = pytest.importorskip("torch")
    from tercet.models.neural.training import Training

    step, seen = Training._step, set()
    monkeypatch.setattr(Training, "_step", lambda *a: seen.add(torch.get_num_threads()) or step(*a))
    before, random_state = torch.get_num_threads(), torch.get_rng_state()
    with torch.no_grad():
        tercet.KGAT(dim=4, epochs=1, threads=before + 1).fit(planted.dataset()).recommend()
    assert seen == {before + 1}
    assert torch.get_num_threads() == before
    assert torch.equal(torch.get_rng_state(), random_state)


@pytest.mark.parametrize("name", NAMES)
def test_a_fit_chooses_its_epochs_and_finds_the_tastes(name):
    model = model_class(name)(dim=16, threads=1).fit(planted.dataset())
    assert "chosen by the fit" in model.summary()[0]
    lists = model.recommend(planted.fans(), k=3)
    assert (lists.user_id.map(planted.club) == lists.item_id.map(planted.club)).mean() > 0.9
    assert all(type(table) is np.ndarray for table in model.weights_.values())


@pytest.mark.parametrize("name", NAMES)
def test_fits_users_with_one_like_each_and_facts_about_them(name):
    rows = pd.DataFrame({"user_id": ["p", "q", "r"], "item_id": ["a", "b", "b"]})
    users = pd.DataFrame({"user_id": ["p", "q", "r", "s"], "town": ["Ayr", "Ayr", "Ely", "Ely"]})
    lists = (
        model_class(name)(epochs=2, threads=1).fit(tercet.Dataset(rows, users=users)).recommend()
    )
    assert lists[lists.user_id != "s"].item_id.tolist() == ["b", "a", "a"]
    assert np.isfinite(lists.score).all()


@pytest.mark.parametrize("name", ["kgcn", "kgat"])
def test_likes_since_the_fit_move_a_learned_user_vector(name):
    model = model_class(name)(dim=16, epochs=12, lr=0.03, threads=1).fit(planted.dataset())
    blues = [f"blue-{n}" for n in range(12)]
    before = model.recommend("red-fan0", candidates=blues[8:]).set_index("item_id").score
    after = model.recommend("red-fan0", history=blues[:8], candidates=blues[8:])
    assert (after.set_index("item_id").score - before > 0.5).all()


def test_divergence_is_an_error(monkeypatch):
    monkeypatch.setattr("tercet.models.neural.kgcn.click_loss", lambda s: s.sum() * np.nan)
    with pytest.raises(tercet.TercetError, match="diverged in epoch 1"):
        tercet.KGCN(epochs=3).fit(planted.dataset())


def test_settings_past_the_limits_are_refused():
    with pytest.raises(tercet.TercetError, match="reach 65,536 entities"):
        tercet.KGCN(neighbours=16, hops=4)
    with pytest.raises(tercet.TercetError, match="multiple of 2"):
        tercet.SPKG(dim=7)


def test_a_search_that_would_take_hours_is_refused_and_given_epochs_are_not(monkeypatch):
    monkeypatch.setattr("tercet.models.neural.model._MOST_LIKES_IN_A_SEARCH", 800)
    with pytest.raises(tercet.TercetError, match=r"on 840 likes.*Set epochs"):
        tercet.KGCN().fit(planted.dataset())
    assert len(tercet.KGCN(epochs=1).fit(planted.dataset()).losses_) == 1
