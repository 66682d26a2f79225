"""Likes and facts as questions for the softmax loss, and blocks drawn from them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tercet.arrays import Bools, Floats, Ints, distinct, run_starts
from tercet.kernels.pooling import choose_answers
from tercet.training.blocks import Block
from tercet.training.problem import Problem, Runs, user_pools

_ANSWER_SHARE = 0.5
MOST_FAVOURED = 1024  # in a block
_MOST_ANSWERS = 8192  # of a block. "Which films are dramas?" has a share of the whole catalogue


@dataclass(frozen=True)
class Questions:
    """All questions about one end of one relation, such as "which items does this user like?"."""

    relation: int
    side: int
    askers: Ints | None
    """None if each question is asked by a pool of some of its own answers. Then the choices are
    the first nodes, and a pool may hold later ones."""
    answers: Runs
    """As places among the choices."""
    choices: Ints
    """The nodes that could answer."""
    weight: float
    chances: Floats | None = None
    """How likely each choice was to be among these, where they are some of many."""
    favoured: Bools | None = None
    """The few choices that can move, which would seldom be drawn among all."""

    @cached_property
    def _favourites(self) -> Ints:
        return np.empty(0, np.intp) if self.favoured is None else np.flatnonzero(self.favoured)

    @cached_property
    def _rates(self) -> Floats:
        """How often each choice answers a question."""
        counts = np.bincount(self.answers.nodes, minlength=len(self.choices))
        return counts / len(self.answers) * (_ANSWER_SHARE if self.askers is None else 1)

    @cached_property
    def _columns(self) -> Ints:
        """All -1 between calls of `block`, so that none has to pay for every choice."""
        return np.full(len(self.choices) + 1, -1, np.int32)

    def block(self, numbers: Ints, negatives: int, generator: np.random.Generator) -> Block:
        """The numbered questions, with their answers and `negatives` more choices as candidates.

        Only one thread at a time may call this.
        """
        answers, count = self.answers.take(numbers), len(self.choices)
        askers: Ints | Runs
        if self.askers is None:
            seed, picked = int(generator.integers(2**62)), np.zeros(len(answers.nodes), bool)
            choose_answers(answers.offsets, answers.nodes < count, _ANSWER_SHARE, seed, picked)
            askers, answers = answers.where(~picked), answers.where(picked)
            members = askers.nodes
        else:
            askers, members = self.askers[numbers], answers.nodes[:0]
        kept = 1.0
        if min(len(answers.nodes), count) > max(_MOST_ANSWERS, negatives):
            kept = _MOST_ANSWERS / len(answers.nodes)
        # A question's weight grows with its answers, but slower, so that no user dominates.
        sizes = answers.sizes
        damping = (self.weight / kept / np.sqrt(np.maximum(sizes, 1))).astype(np.float32)
        answers = replace(answers, weights=answers.weights * np.repeat(damping, sizes))
        if kept < 1:
            answers = answers.where(generator.random(len(answers.nodes)) < kept)

        if negatives >= count:
            barred = np.where(members < count, members, -1)
            chances = np.zeros(count) if self.chances is None else np.log(self.chances)
            return Block(self.relation, self.side, askers, self.choices, chances, answers, barred)
        drawn, missed = self._candidates(answers.nodes, negatives, generator)
        missed *= np.exp(-len(numbers) * kept * self._rates[drawn])
        columns = self._columns
        columns[drawn] = np.arange(len(drawn))
        answers = replace(answers, nodes=columns.take(answers.nodes))
        barred = columns.take(members, mode="clip")
        columns[drawn] = -1
        chances = np.log((1 - missed) * (1 if self.chances is None else self.chances[drawn]))
        return Block(
            self.relation, self.side, askers, self.choices[drawn], chances, answers, barred
        )

    def _candidates(
        self, answers: Ints, negatives: int, generator: np.random.Generator
    ) -> tuple[Ints, Floats]:
        """The answers and some drawn choices, sorted, and each one's chance of not being drawn."""
        count, favourites = len(self.choices), self._favourites
        drawn: Ints = generator.choice(count, negatives, replace=False, shuffle=False)
        if len(favourites) > MOST_FAVOURED:
            favourites = generator.choice(favourites, MOST_FAVOURED, replace=False, shuffle=False)
        drawn = distinct(np.concatenate([drawn, favourites, answers], dtype=np.int32))
        missed = np.full(len(drawn), 1 - negatives / count)
        if self.favoured is not None and len(favourites):
            missed[self.favoured[drawn]] *= 1 - len(favourites) / len(self._favourites)
        return drawn.astype(np.intp), missed


def like_questions(problem: Problem, pooled: bool) -> Questions | None:
    data = problem.data
    if data is None:
        return None
    likes, users = data.likes, np.arange(len(data.users), dtype=np.int32)
    answers = user_pools(data.graph, users, likes, pooled and len(problem.facts) > 0)
    able = (likes.sizes > 0) & (answers.sizes > pooled)
    askers = None if pooled else users[able] + np.int32(data.graph.first_user)
    items = np.arange(len(data.items), dtype=np.int32)
    weight = 1 / float(likes.weights.mean())
    chances = problem.piece.item_chances if problem.piece else None
    movable = None if problem.fixed_nodes is None else ~problem.fixed_nodes[: len(items)]
    return Questions(problem.liked, 1, askers, answers.only(able), items, weight, chances, movable)


def fact_questions(facts: Ints, weight: float) -> list[Questions]:
    """For each relation, the questions for its tails and for its heads."""
    questions = []
    for side, asking, answering in ((1, 0, 2), (-1, 2, 0)):
        keys = facts[:, 1].astype(np.int64) << 32 | facts[:, asking]
        ordered = facts.take(np.argsort(keys, kind="stable"), axis=0)
        for triples in np.split(ordered, run_starts(ordered[:, 1]))[1:]:
            starts, count = run_starts(triples[:, asking]), len(triples)
            choices, places = np.unique(triples[:, answering], return_inverse=True)
            answers = Runs(np.append(starts, count), places.astype(np.int32), np.ones(count, "f4"))
            askers = triples[starts, asking]
            questions.append(Questions(int(triples[0, 1]), side, askers, answers, choices, weight))
    return questions
