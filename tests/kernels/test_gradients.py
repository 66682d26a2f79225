"""The kernels' losses against the papers' formulas in NumPy, and their finite differences."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from papers import WIDTH, distance

from tercet.embeddings.settings import EmbeddingSettings
from tercet.kernels import formulas, margin
from tercet.kernels.formulas import (
    L1,
    L2,
    L2_SQUARED,
    TRANSE,
    TRANSF,
    TRANSH,
    TRANSM,
)
from tercet.kernels.hashing import known_triples
from tercet.kernels.softmax import BARRED
from tercet.training.blocks import Block, differentiate
from tercet.training.contrast import ContrastEpochs, Groups
from tercet.training.embedding import Embedding
from tercet.training.problem import Problem, Runs

FORMULAS = pytest.mark.parametrize("formula", formulas.FORMULAS.values(), ids=lambda f: f.name)
DIM = 5
NOT_SIMILAR = 0.0, np.zeros((0, 2), np.uint32), np.zeros((0, 1), np.uint32), np.zeros(0, bool)


def embedding_of(formula, node_count):
    embedding = Embedding.random(formula, node_count, 1, DIM, seed=1)
    generator = np.random.default_rng(2)
    embedding.nodes[:] *= generator.uniform(0.4, 1.3, (node_count, 1))
    embedding.nodes[:, WIDTH:][:, :DIM] += generator.normal(0, 0.4, (node_count, 1))
    rows = embedding.relations.reshape(-1, WIDTH)[: 1 + DIM, :DIM]
    rows += generator.normal(0, 0.2, rows.shape)
    return embedding


def finite_differences(loss, embedding):
    tables = [embedding.nodes.astype(float), embedding.relations.astype(float)]
    slopes = [np.zeros_like(table) for table in tables]
    for table, slope in zip(tables, slopes, strict=True):
        for place in np.ndindex(table.shape):
            table[place] += 1e-6
            higher = loss(*tables)
            table[place] -= 2e-6
            slope[place] = (higher - loss(*tables)) / 2e-6
            table[place] += 1e-6
    return loss(*tables), *slopes


def slopes_agree(loss, embedding, differentiate, owners, groups=1):
    value, along_nodes, along_relations = finite_differences(loss, embedding)
    node_rows = np.ones((len(owners), embedding.nodes.shape[1]), np.float32)
    relation_rows = np.ones((groups, embedding.relations.shape[1]), np.float32)
    assert differentiate(node_rows, relation_rows) == pytest.approx(value, rel=1e-4)
    sums = np.zeros_like(embedding.nodes)
    np.add.at(sums, owners, node_rows)
    np.testing.assert_allclose(sums, along_nodes, atol=2e-3)
    np.testing.assert_allclose(relation_rows.sum(0), along_relations[0], atol=2e-3)


def run_margin(formula, embedding, triples, choices, head_share, metric, rate, seed=0):
    return margin.margin_kernel(formula)(
        embedding.nodes, embedding.relations, triples, np.ones(len(triples), np.float32),
        np.array([[0, len(triples)]]), 1, np.float32([head_share]), np.uint32(choices),
        known_triples(triples), NOT_SIMILAR, seed, metric, 10.0, rate,
        np.zeros((margin.SPARE_ROWS, WIDTH), np.float32), np.zeros(1, np.int64),
    )[0]  # fmt: skip


@FORMULAS
@pytest.mark.parametrize("metric", [L1, L2, L2_SQUARED])
@pytest.mark.parametrize("new_head", [False, True])
def test_a_margin_step_follows_the_gradient(formula, metric, new_head):
    def loss(nodes, relations):
        false = (
            (nodes[2], relations[0], nodes[1]) if new_head else (nodes[0], relations[0], nodes[2])
        )
        true = distance(formula, nodes[0], relations[0], nodes[1], metric)
        return 10 + before.weights[0] * (true - distance(formula, *false, metric))

    embedding, before = embedding_of(formula, 3), embedding_of(formula, 3)
    value, along_nodes, along_relations = finite_differences(loss, before)
    nothing = formulas._unconstrained
    free = replace(formula, constrain_node=nothing, constrain_relation=nothing)
    rate, own_metric = 2e-4, formula.metric(1 if metric == L1 else 2, metric == L2_SQUARED)
    got = run_margin(free, embedding, np.int32([[0, 0, 1]]), [2], new_head, own_metric, rate)
    assert got == pytest.approx(value, rel=1e-5)
    np.testing.assert_allclose((before.nodes - embedding.nodes) / rate, along_nodes, atol=0.01)
    np.testing.assert_allclose(
        (before.relations - embedding.relations) / rate, along_relations, atol=0.01
    )


@pytest.mark.parametrize("new_head", [False, True])
def test_a_known_triple_is_never_a_negative(new_head):
    complete = np.int32([[head, 0, tail] for head in range(30) for tail in range(30)])
    embedding = embedding_of(TRANSE, 31)
    assert run_margin(TRANSE, embedding, complete, range(30), new_head, L1, 0.01) == 0
    assert run_margin(TRANSE, embedding, complete, range(31), new_head, L1, 0.01) > 0


@FORMULAS
def test_training_restores_the_constraints(formula):
    embedding = embedding_of(formula, 3)
    run_margin(formula, embedding, np.int32([[0, 0, 1]]), [2], False, L1, 0.2)
    lengths = np.linalg.norm(embedding.nodes.reshape(-1, WIDTH), axis=1)
    assert (lengths < 1 + 1e-5).all()
    translation, normal = embedding.relations[0, :WIDTH], embedding.relations[0, WIDTH:]
    if formula in (TRANSE, TRANSM):
        np.testing.assert_allclose(lengths, 1, rtol=1e-5)
    if formula is TRANSH:
        assert (np.linalg.norm(normal), translation @ normal) == pytest.approx((1, 0), abs=1e-5)


@FORMULAS
@pytest.mark.parametrize("norm", [1, 2])
@pytest.mark.parametrize(("side", "pooled"), [(1, False), (-1, False), (1, True)])
def test_softmax_slopes_are_the_gradient(formula, norm, side, pooled):
    pools = Runs(np.array([0, 2, 3]), np.int32([0, 3, 1]), np.float32([1, 2, 1]))
    answers = Runs(np.array([0, 2, 3]), np.int32([2, 4, 5]), np.float32([1, 0.5, 2]))
    candidates, log_chances = np.int32([2, 3, 4, 5]), np.log([1, 0.5, 0.2, 1])
    askers, barred = (pools, [-1, 1, -1]) if pooled else (np.int32([0, 1]), [])
    places = replace(answers, nodes=answers.nodes - 2)
    block = Block(0, side, askers, candidates, log_chances, places, np.int32(barred))
    metric = L1 if norm == 1 else L2_SQUARED

    def loss(nodes, relations):
        total = 0
        for n in range(2):
            members, own = pools.take(np.array([n])), answers.take(np.array([n]))
            summed = members.weights @ nodes[members.nodes]
            asker = summed / np.linalg.norm(summed) if pooled else nodes[n]
            logits = {
                c: -distance(formula, *(asker, relations[0], nodes[c])[::side], metric) / 0.7
                - chance
                for c, chance in zip(candidates, log_chances, strict=True)
                if not (pooled and c in members.nodes)
            }
            normaliser = np.log(np.exp(list(logits.values())).sum())
            total += own.weights @ [normaliser - logits[answer] for answer in own.nodes]
        return total

    embedding = embedding_of(formula, 6)
    slopes_agree(loss, embedding, partial(differentiate, embedding, block, norm, 0.7), block.owners)


@FORMULAS
@pytest.mark.parametrize("norm", [1, 2])
@pytest.mark.parametrize("adversarial", [False, True])
def test_slopes_with_shared_negatives_are_the_gradient(formula, norm, adversarial):
    settings = EmbeddingSettings(
        loss="adversarial" if adversarial else "softmax", norm=norm, margin=2, temperature=0.6
    )
    embedding = embedding_of(formula, 6)
    epochs = ContrastEpochs(embedding, Problem(6, 1, np.int32([[0, 0, 1]])), settings)
    listed = np.int32([[2, 3, 2, 4, 5], [5, 1, 3, 2, 1]])
    gains = np.float32([[0, 1, 2, -1, 0.5], [1, 0, 0, 2, 1]])
    groups = Groups(
        np.int32([0, 0]), np.array([1, -1]), np.int32([[0, 1], [4, 0]]),
        np.float32([[1, 2], [0.5, 0]]), np.pad(listed, ((0, 0), (0, 11))),
        np.pad(gains, ((0, 0), (0, 11)), constant_values=BARRED),
    )  # fmt: skip

    def logits(nodes, relations, group, seat):
        asker, side = nodes[groups.askers[group, seat]], groups.sides[group]
        triples = [(asker, relations[0], nodes[c])[::side] for c in listed[group]]
        gaps = np.array([distance(formula, *t, settings.metric(formula)) for t in triples])
        if formula is TRANSF:  # less the term that all of a question's candidates share
            gaps -= side * relations[0] @ asker
        return -gaps * epochs.sharpness[0]

    def loss(nodes, relations):
        total = 0
        for group, seat in np.ndindex(2, 2):
            own, wrong = logits(nodes, relations, group, seat), listed[group] != listed[group, seat]
            fixed = logits(embedding.nodes, embedding.relations, group, seat)
            odds = np.exp((fixed if adversarial else own) + gains[group]) * wrong
            value = np.log(np.exp(own[seat]) + odds.sum()) - own[seat]
            if adversarial:
                fooled = odds @ np.logaddexp(0, 2 + own) / odds.sum()
                value = np.logaddexp(0, -2 - own[seat]) + fooled
            total += groups.weights[group, seat] * value
        return total

    slopes_agree(loss, embedding, partial(epochs.differentiate, groups), groups.owners, groups=2)
