"""A fitted embedding carried over to an updated dataset, with places for what is new in it."""

from dataclasses import replace

import numpy as np

from tercet.arrays import Bools, Floats, Ints, run_starts
from tercet.data.change import Change
from tercet.data.dataset import Dataset
from tercet.data.histories import Histories
from tercet.kernels.lanes import aligned_zeros
from tercet.kernels.pooling import pool
from tercet.training.embedding import Embedding, squared_lengths
from tercet.training.problem import Problem
from tercet.training.questions import MOST_FAVOURED
from tercet.training.settings import TranslationalSettings
from tercet.training.trainer import Trainer, first_embedding

_EPOCHS_A_REFINEMENT = 25  # a fit of this many epochs earns its newcomers one
_VALIDATED_COST = 3  # a fit that chose its epochs ran about this many times as many
# Users who show where a new item does not belong.
_FEWEST_BYSTANDERS, _BYSTANDERS_AN_ITEM, _ENOUGH_BYSTANDERS = 2000, 50, 20_000


def extended(
    before: Embedding, data: Dataset, change: Change, settings: TranslationalSettings, epochs: int
) -> Embedding:
    """Vectors for `data`. Only new nodes and changed users move, so that other lists hold still.

    A new node starts among the items that share its facts and fans. That is where popular items
    lie, so a little training follows, which moves it out of the lists of those who passed it over.
    """
    graph, problem = data.graph, Problem.of(data, settings)
    old_nodes = np.where(change.old_nodes < len(before.nodes), change.old_nodes, -1)
    old_relations = np.append(change.old_relations, len(before.relations) - 1)
    unplaced = old_nodes < 0
    unplaced[change.risen_items(data)] = True
    if settings.user == "free":
        unplaced[graph.first_user + change.changed_users] = True
    unplaced[problem.node_count :] = False
    read = graph.node_count if settings.user == "free" else graph.highest_node + 1
    read = min(max(read, graph.first_user), problem.node_count)
    if not unplaced[:read].any():
        return _carried(before, old_nodes[:read], old_relations, problem, settings)

    embedding = _carried(before, old_nodes[: problem.node_count], old_relations, problem, settings)
    likes, concerned = data.likes, unplaced[graph.first_user :].copy()
    fans = np.searchsorted(likes.offsets, np.flatnonzero(unplaced[likes.items]), "right") - 1
    concerned[fans] = True
    _place(embedding, _with_likes(problem, _of_users(likes, concerned)), unplaced)
    if not unplaced[: graph.item_count].any():
        return embedding
    problem = replace(
        problem,
        facts=problem.facts[unplaced[problem.facts[:, 0]] | unplaced[problem.facts[:, 2]]],
        fixed_nodes=~unplaced[: problem.node_count],
        fixed_relations=old_relations >= 0,
    )
    epochs *= 1 if settings.epochs else _VALIDATED_COST
    if settings.loss == "softmax":
        problem, settings = _sampled(problem, settings, concerned)
    return _refined(embedding, problem, settings, max(1, round(epochs / _EPOCHS_A_REFINEMENT)))


def _carried(
    before: Embedding, old_nodes: Ints, old_relations: Ints,
    problem: Problem, settings: TranslationalSettings,
) -> Embedding:  # fmt: skip
    """Copies of the old rows under their new numbers, and random rows for each -1."""
    new = old_nodes < 0
    facts = problem.facts[: 0 if old_relations.min() >= 0 else None]  # which weigh new relations
    newcomers = Problem(int(new.sum()), len(old_relations), facts)
    fresh = first_embedding(before.formula, newcomers, settings)
    fresh.relations[old_relations >= 0] = before.relations[old_relations[old_relations >= 0]]
    nodes = aligned_zeros(len(old_nodes), before.nodes.shape[1])
    before.nodes.take(old_nodes, axis=0, out=nodes, mode="clip")
    nodes[new] = fresh.nodes
    return replace(fresh, nodes=nodes)


def _of_users(likes: Histories, chosen: Bools) -> Histories:
    return likes.take(np.where(chosen, np.arange(len(chosen)), -1))


def _with_likes(problem: Problem, likes: Histories) -> Problem:
    assert problem.data is not None
    return replace(problem, data=problem.data.replace(histories=likes))


def _sampled(
    problem: Problem, settings: TranslationalSettings, concerned: Bools
) -> tuple[Problem, TranslationalSettings]:
    """With only a share of the users who are not concerned. All else weighs less by that share."""
    assert problem.data is not None
    assert problem.fixed_nodes is not None
    everyone, new = problem.data.likes, int(np.sum(~problem.fixed_nodes[: len(problem.data.items)]))
    wanted = min(_BYSTANDERS_AN_ITEM * new, _ENOUGH_BYSTANDERS)
    wanted = max(wanted, _FEWEST_BYSTANDERS * -(-new // MOST_FAVOURED))  # for each to meet enough
    share = wanted / max(1, int(np.sum(~concerned)))
    if share >= 1:
        return problem, settings
    drawn = np.random.default_rng(settings.seed).random(len(concerned)) < share
    likes = _of_users(everyone, concerned | drawn)
    mean = likes.weights.mean()
    likes.weights[np.repeat(concerned, likes.sizes)] *= share
    graph_weight = float(settings.graph_weight * share * mean / likes.weights.mean())
    return _with_likes(problem, likes), settings.model_copy(update={"graph_weight": graph_weight})


def _place(embedding: Embedding, problem: Problem, unplaced: Bools) -> None:
    assert problem.data is not None
    graph, nodes = problem.data.graph, embedding.nodes
    triples = np.concatenate([problem.facts, problem.liked_triples()])
    owners, others = triples[:, ::2].ravel(), triples[:, ::-2].ravel()
    is_item = np.arange(len(unplaced)) < graph.item_count
    known_items = is_item & ~unplaced
    squares = squared_lengths(nodes[: graph.item_count])
    length = np.sqrt(squares[known_items[: len(squares)] | ~known_items.any()].mean())

    def middles(table: Floats, keep: Bools, rows: Ints, weights: Floats) -> tuple[Ints, Floats]:
        """The nodes with kept neighbours, and the direction of the sum of those neighbours."""
        entries = np.flatnonzero(keep)
        entries = entries[np.argsort(owners[entries], kind="stable")]
        starts, members = run_starts(owners[entries]), others[entries]
        pooled, _ = pool(table, np.append(starts, len(entries)), rows[members], weights[members])
        return owners[entries[starts]], pooled

    # An entity or a user stands for its items, and says the less, the more of them it has.
    asked = np.zeros(len(unplaced), bool)
    asked[others[(unplaced & is_item)[owners]]] = True
    numbers, ones = np.arange(len(unplaced), dtype=np.int32), np.ones(len(unplaced), np.float32)
    standing = (asked & ~known_items)[owners] & known_items[others]
    stand_ins, vectors = middles(nodes, standing, numbers, ones)
    items = np.flatnonzero(asked & known_items)
    rows = np.full(len(unplaced), -1, np.int32)
    rows[np.append(stand_ins, items)] = np.arange(len(stand_ins) + len(items))
    weights = np.bincount(owners[standing], minlength=len(rows)).clip(1).astype(np.float32) ** -0.5
    keep = (unplaced & is_item)[owners] & (rows >= 0)[others]
    placed, places = middles(np.concatenate([vectors, nodes[items]]), keep, rows, weights)
    nodes[placed] = places * length

    placed, places = middles(nodes, (unplaced & ~is_item)[owners] & is_item[others], numbers, ones)
    nodes[placed] = places * length
    users = placed[placed >= graph.first_user]
    nodes[users, : embedding.width] -= embedding.translation(problem.liked)


def _refined(
    embedding: Embedding, problem: Problem, settings: TranslationalSettings, epochs: int
) -> Embedding:
    fixed = [(embedding.nodes, problem.fixed_nodes), (embedding.relations, problem.fixed_relations)]
    saved = [table[rows] for table, rows in fixed]
    trainer = Trainer(embedding.formula, problem, settings, embedding)
    trainer.train(epochs)
    # The margin loss moves every row that it meets, and constraints round the others' off.
    trained = trainer.embedding
    trained.nodes[problem.fixed_nodes], trained.relations[problem.fixed_relations] = saved
    return trained
