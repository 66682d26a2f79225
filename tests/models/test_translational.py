import itertools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import planted
import pytest
from contract import share_in_club

import tercet
from tercet.data.ids import id_list
from tercet.kernels.formulas import L1, TRANSE, TRANSM
from tercet.kernels.hashing import known_triples
from tercet.kernels.margin import SPARE_ROWS, margin_kernel
from tercet.models.base import translational
from tercet.training import newcomers, questions, search
from tercet.training.embedding import Embedding
from tercet.training.epochs import scaled_negatives
from tercet.training.margin import tournament
from tercet.training.problem import Problem
from tercet.training.sampling import Sampler, head_shares, mutual_shares
from tercet.training.settings import TranslationalSettings
from tercet.training.trainer import Trainer
from tercet.training.validation import hold_out


@pytest.mark.parametrize("user", ["free", "pooled"])
@pytest.mark.parametrize("loss", ["margin", "softmax", "adversarial"])
@pytest.mark.parametrize("norm", [1, 2])
def test_every_combination_learns_and_names_its_users(user, loss, norm):
    model = tercet.TransE(user=user, loss=loss, norm=norm, dim=20).fit(planted.dataset())
    lists = model.recommend(planted.fans(), k=3)
    assert share_in_club(lists.user_id, lists.item_id) > 0.9
    assert set(lists.model) == {f"transe ({user} users)"}
    assert not model.nodes_[:, 20:].any()


def test_sampled_candidates_learn():
    lists = tercet.TransE(negatives=4).fit(planted.dataset()).recommend(planted.fans(), k=3)
    assert share_in_club(lists.user_id, lists.item_id) > 0.9


def test_given_epochs_run_in_full():
    assert len(tercet.TransE(epochs=77).fit(planted.dataset()).losses_) == 77
    assert len(tercet.TransE().fit(planted.dataset()).losses_) < 77


def test_a_margin_setting_implies_the_papers_model():
    settings = tercet.TransE(sampler="uniform").settings
    assert (settings.loss, settings.user, settings.negatives) == ("margin", "free", 1)


@pytest.mark.parametrize("settings", [{"lr": 1e3}, {"lr": 1, "loss": "margin"}, {"lr": "nan"}])
def test_a_diverging_rate_is_named(settings):
    with pytest.raises(tercet.TercetError, match="lr="):
        tercet.TransE(**settings).fit(planted.dataset())


@pytest.mark.parametrize("loss", ["margin", "softmax"])
@pytest.mark.parametrize("threads", [2, 3])
def test_threads_repeat_exactly(loss, threads):
    generator = np.random.default_rng(0)
    rows = {
        "user_id": generator.integers(900, size=50_000),
        "item_id": generator.integers(700, size=50_000),
    }
    data = tercet.Dataset(rows)
    first, second, other = (
        tercet.TransH(loss=loss, epochs=3, dim=16, threads=threads, seed=seed).fit(data).nodes_
        for seed in (5, 5, 6)
    )
    assert np.array_equal(first, second)
    assert not np.array_equal(first, other)


def test_facts_place_an_item_that_nobody_has_met():
    ratings = planted.ratings().query("item_id != 'red-0'")
    model = tercet.TransE(epochs=40).fit(tercet.Dataset(ratings, items=planted.items()))
    assert set(map(planted.club, model.similar_items("red-0", k=3).item_id)) == {"red"}


def test_attributes_serve_a_user_with_no_likes():
    users = pd.DataFrame({"user_id": [*planted.fans(), "blue-newcomer"]})
    users["town"] = [f"{planted.club(name)}ville" for name in users.user_id]
    model = tercet.TransE(epochs=40).fit(tercet.Dataset(planted.ratings(), users=users))
    assert set(map(planted.club, model.recommend("blue-newcomer", k=3).item_id)) == {"blue"}


def test_bernoulli_replaces_the_head_of_a_one_to_many_relation():
    triples = np.array([[0, 0, 1], [0, 0, 2], [0, 0, 3], [1, 1, 2]])
    assert head_shares(triples, 2).tolist() == [0.75, 0.5]


def test_mutual_triples_are_counted_by_relation():
    triples = np.array([[0, 0, 1], [1, 0, 0], [0, 0, 2], [3, 0, 4], [2, 1, 0]])
    assert mutual_shares(triples, 3).tolist() == [0.5, 0, 0]


@pytest.mark.parametrize("parts", [2, 4, 6, 16])
def test_parts_meet_once_and_never_twice_in_a_round(parts):
    rounds = tournament(parts)
    assert all(sorted(itertools.chain(*pairs)) == list(range(parts)) for pairs in rounds)
    met = sorted(tuple(sorted(pair)) for pairs in rounds for pair in pairs)
    assert met == list(itertools.combinations(range(parts), 2))


def test_validation_rows_leave_the_training_rows():
    data = planted.dataset()
    split = hold_out(data, seed=0)
    held = set(zip(split.queries.users[split.held_out.rows], split.held_out.items, strict=True))
    kept = set(zip(split.train.likes.rows, split.train.likes.items, strict=True))
    assert len(held) == len(planted.fans())
    assert not held & kept
    assert held | kept == set(zip(data.likes.rows, data.likes.items, strict=True))


def test_similar_negatives_leave_fewer_pairs_with_no_loss():
    def zero_loss_share(**settings):
        settings = tercet.TransE(dim=16, lr=0.02, **settings).settings
        trainer = Trainer(TRANSE, Problem.recommending(planted.dataset(), True), settings)
        trainer.train(60)
        return trainer.epochs.zero_loss_share

    assert zero_loss_share(sampler="similar", similar_share=1) < zero_loss_share(margin=1) - 0.1


def test_neighbours_are_the_nearest_nodes_at_the_same_end_of_the_same_relation():
    triples = np.int32([[n, 0, 100 + n % 50] for n in range(100)])
    settings = tercet.TransE(sampler="similar").settings
    embedding = Embedding.random(TRANSE, 150, 1, 8, seed=0)
    sampler = Sampler(triples, Problem(150, 1, triples), settings)
    assert sampler.refresh(embedding, epoch=2)
    for column, node, peers in (0, 107, np.arange(100, 150)), (1, 7, np.arange(100)):
        distances = np.linalg.norm(embedding.nodes[peers] - embedding.nodes[node], axis=1)
        nearest = peers[np.argsort(distances)[1:33]]
        assert set(sampler.neighbours[sampler.places[7, column]]) == set(nearest)


def test_transm_weighs_a_relation_by_its_fans():
    triples = np.int32([[0, 0, 1], [0, 0, 2], [0, 0, 3], [1, 1, 2]])
    trainer = Trainer(TRANSM, Problem(4, 2, triples), tercet.TransM(loss="margin").settings)
    trainer.train(3)
    np.testing.assert_allclose(trainer.embedding.weights, 1 / np.log([4, 2]), rtol=1e-5)


def test_transf_scores_by_its_own_formula():
    model = tercet.TransF(user="free", epochs=3).fit(planted.dataset())
    data = model.data
    user = model.nodes_[data.graph.first_user + data.users.number("red-fan0")]
    item, liked = model.nodes_[data.items.number("blue-1")], model.relations_[-1]
    wanted = (user + liked) @ item + (item - liked) @ user
    assert model.score("red-fan0", "blue-1")[0] == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize("loss", ["margin", "softmax"])
def test_an_update_places_a_new_item_and_moves_no_old_one(loss):
    ratings, items = planted.ratings(), planted.items()
    old = tercet.Dataset(ratings.query("item_id != 'red-0'"), items.query("item_id != 'red-0'"))
    model = tercet.TransD(loss=loss, dim=16, lr={"margin": 0.01}.get(loss)).fit(old)
    updated = model.updated(items=items.query("item_id == 'red-0'"))
    assert np.array_equal(updated.nodes_[: len(old.items)], model.nodes_[: len(old.items)])
    assert set(map(planted.club, updated.similar_items("red-0", k=3).item_id)) == {"red"}


def test_an_update_may_leave_no_item_settled():
    model = tercet.TransE(epochs=2).fit(pd.DataFrame({"user_id": [1], "item_id": ["a"]}))
    updated = model.updated(pd.DataFrame({"user_id": [2, 3, 3], "item_id": ["a", "a", "b"]}))
    assert np.isfinite(updated.nodes_).all()
    assert list(updated.recommend(1).item_id) == ["b"]


def test_a_sample_of_users_keeps_a_new_item_in_its_club(monkeypatch):
    ratings, items = planted.ratings(), planted.items()
    old = tercet.Dataset(ratings.query("item_id != 'red-0'"), items.query("item_id != 'red-0'"))
    model, trained = tercet.TransE(dim=16).fit(old), []
    monkeypatch.setattr(newcomers, "_FEWEST_BYSTANDERS", 30)
    monkeypatch.setattr(newcomers, "_BYSTANDERS_AN_ITEM", 1)
    monkeypatch.setattr(
        newcomers, "Trainer", lambda *given: trained.append(given[1]) or Trainer(*given)
    )
    rows = ratings.query("item_id == 'red-0' and rating > 3")
    updated = model.updated(rows, items=items.query("item_id == 'red-0'"))
    assert set(map(planted.club, updated.similar_items("red-0", k=3).item_id)) == {"red"}
    likes, fans = trained[0].data.likes, updated.data.users.numbers(id_list(rows.user_id, "fans"))
    assert np.count_nonzero(likes.sizes) < len(fans) + 45
    np.testing.assert_allclose(likes.take(fans).weights, 30 / (len(likes) - len(fans)))


def test_a_sample_of_a_blocks_answers_weighs_as_much_as_all(monkeypatch):
    facts = np.int32([[head, 0, 4000 + head % 2] for head in range(4000)])
    asked, generator = questions.fact_questions(facts, 1)[1], np.random.default_rng(0)
    whole = asked.block(np.arange(2), 16, generator)
    monkeypatch.setattr(questions, "_MOST_ANSWERS", 1000)
    block = asked.block(np.arange(2), 16, generator)
    assert len(block.candidates) == pytest.approx(1000, rel=0.1)
    assert block.answers.weights.sum() == pytest.approx(whole.answers.weights.sum(), rel=0.1)
    heads = block.candidates[block.answers.nodes]
    assert np.array_equal(4000 + heads % 2, np.repeat(block.askers, block.answers.sizes))


def test_a_sampled_block_bars_just_the_members_of_its_pools():
    asked = questions.like_questions(Problem.recommending(planted.dataset(), True), pooled=True)
    for seed in range(3):
        block = asked.block(np.arange(3) + 40 * seed, 20, np.random.default_rng(seed))
        members, found = block.askers.nodes, block.barred >= 0
        assert np.array_equal(found, np.isin(members, block.candidates))
        assert np.array_equal(block.candidates[block.barred[found]], members[found])


def test_pooled_users_get_no_rows_in_training():
    data = planted.dataset()
    pooled, free = (Problem.of(data, TranslationalSettings(user=u)) for u in ("pooled", "free"))
    assert (pooled.node_count, free.node_count) == (data.graph.first_user, data.graph.node_count)


@pytest.mark.parametrize(
    ("users", "items", "wanted"),
    [(6000, 3000, 4096), (100_000, 20_000, 500), (10**6, 200_000, 256), (10**6, 10**6, 1280)],
)
def test_more_users_share_fewer_negatives(users, items, wanted):
    data = SimpleNamespace(likes=SimpleNamespace(sizes=np.ones(users)), items=range(items))
    assert scaled_negatives(Problem(0, 0, None, data)) == wanted


@pytest.mark.parametrize(
    ("likes", "loss", "epochs"),
    [(20e6, "softmax", 8), (1e9, "softmax", 2), (20e6, "margin", 100), (1e9, "margin", 75)],
)
def test_very_many_likes_need_no_search(likes, loss, epochs):
    data = SimpleNamespace(likes=SimpleNamespace(items=range(int(likes))))
    assert search.planned(data, TranslationalSettings(loss=loss)) == epochs


@pytest.mark.parametrize(
    ("qualities", "run", "kept"), [([0.1, 0.2, 0.199], 8 + 1, 9), ([0.1, 0.2, 0.15], 8 + 6, 6)]
)
def test_a_thrifty_search_trains_afresh_only_after_a_fall(monkeypatch, qualities, run, kept):
    monkeypatch.setattr(search, "_MANY_LIKES", 1)
    monkeypatch.setattr(search, "_SLIGHT_SHARE", 1)
    left = iter(qualities)
    monkeypatch.setattr(translational, "quality", lambda *_: next(left))
    seen, run_epoch = [], Trainer._run_epoch
    monkeypatch.setattr(
        Trainer, "_run_epoch", lambda self: seen.append(self.epochs.problem.data) or run_epoch(self)
    )
    model = tercet.TransE(dim=16).fit(planted.dataset())
    assert (len(seen), len(model.losses_)) == (run, kept)
    assert seen[-1] is planted.dataset() is not seen[0]
    lists = model.recommend(planted.fans(), k=3)
    assert share_in_club(lists.user_id, lists.item_id) > 0.9


@pytest.mark.parametrize("loss", ["softmax", "margin"])
def test_a_continued_trainer_goes_on_as_the_first_would(loss):
    settings = TranslationalSettings(loss=loss, dim=16)
    problem = Problem.of(planted.dataset(), settings)
    whole, first = (Trainer(TRANSE, problem, settings) for _ in range(2))
    whole.train(3)
    first.train(2)
    second = first.continued(problem)
    second.train(1)
    assert np.array_equal(second.embedding.nodes, whole.embedding.nodes)


@pytest.mark.parametrize("most", [4, 2])
def test_items_that_can_move_are_drawn_as_often_as_their_chances_say(monkeypatch, most):
    monkeypatch.setattr(questions, "MOST_FAVOURED", most)
    data = tercet.Dataset({"user_id": [1, 1], "item_id": [0, 1]}, {"item_id": list(range(500))})
    fixed = ~np.isin(np.arange(data.graph.node_count), [100, 200, 300, 400])
    problem = replace(Problem.recommending(data, False), fixed_nodes=fixed)
    asked, generator = questions.like_questions(problem, pooled=False), np.random.default_rng(0)
    blocks = [asked.block(np.arange(1), 5, generator) for _ in range(100)]
    chances = np.exp(np.concatenate([b.log_chances[~fixed[b.candidates]] for b in blocks]))
    assert len(chances) / 400 == pytest.approx(most / 4, abs=0.02)
    np.testing.assert_allclose(chances, most / 4, atol=0.02)


def test_windows_of_negatives_cover_many_nodes_evenly():
    triples = np.int32([[0, 0, 1]]).repeat(2000, axis=0)
    nodes = Embedding.random(TRANSE, 240_000, 1, 16, 0).nodes
    before, runs = nodes.copy(), np.arange(2000)[:, None] + np.arange(2)
    margin_kernel(TRANSE)(
        nodes, np.zeros((1, 16), np.float32), triples, np.ones(2000, np.float32), runs, 1,
        np.float32([0]), np.arange(240_000, dtype=np.uint32), known_triples(triples),
        (0.0, np.zeros((0, 2), np.uint32), np.zeros((0, 1), np.uint32), np.zeros(0, bool)),
        5, L1, 100.0, 0.001, np.zeros((SPARE_ROWS, 16), np.float32), np.zeros(1, np.int64),
    )  # fmt: skip
    moved = np.flatnonzero((nodes != before).any(axis=1))
    for classes in moved // 24_000, moved % 58 * 10 // 58:  # by place, and by window
        np.testing.assert_allclose(np.bincount(classes), 200, rtol=0.3)
