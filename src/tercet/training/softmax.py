"""Softmax-loss epochs: threads differentiate blocks, and Adagrad steps on their sum."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tercet.arrays import Ints
from tercet.kernels.targets import Held
from tercet.threads import parallel_map
from tercet.training.adagrad import Moves
from tercet.training.blocks import Block, differentiate
from tercet.training.embedding import Embedding
from tercet.training.epochs import AdagradEpochs
from tercet.training.problem import Problem
from tercet.training.questions import Questions, fact_questions, like_questions
from tercet.training.settings import TrainingSettings, TranslationalSettings

_BLOCK = 128
_FACT_NEGATIVES = 128
_ENOUGH_STEPS = 200  # in an epoch. Beyond them steps grow, and threads wait for each other less
_MOST_BLOCKS = 8  # of likes in a step, so that its gradients stay in cache

Task = tuple[Questions, Ints, int]


class Step(NamedTuple):
    """All of a step that can be worked out before the vectors are known."""

    blocks: list[Block]
    nodes: Moves
    relations: Moves


class SoftmaxEpochs(AdagradEpochs):
    def __init__(self, embedding: Embedding, problem: Problem, settings: TrainingSettings):
        super().__init__(embedding, problem, settings)
        assert isinstance(settings, TranslationalSettings)
        self.facts = fact_questions(problem.facts, settings.graph_weight)
        self.likes = like_questions(problem, settings.user == "pooled")

    def run(self, epoch: int) -> float:
        """Ask about every user once, and about facts in between. Returns the mean loss."""
        generator = np.random.default_rng([self.settings.seed, epoch])
        drawings = (partial(_drawn, tasks, generator) for tasks in self._schedule(generator))
        loss = weight = 0.0
        step = next(drawings, lambda: None)()
        while step:
            along_nodes = self.nodes.gradients([len(block.owners) for block in step.blocks])
            along_relations = self.relations.gradients([1] * len(step.blocks))
            # Drawing holds the GIL and differentiating does not, so the two go side by side.
            jobs: list[Callable[[], Any]] = [next(drawings, lambda: None)]
            for parts in zip(step.blocks, along_nodes, along_relations, strict=True):
                jobs.append(partial(self._differentiate, *parts))
            following, *losses = parallel_map(lambda job: job(), jobs, self.threads)
            self.step(step.nodes, step.relations, self.settings.lr)
            loss += sum(losses)
            weight += sum(float(block.answers.weights.sum()) for block in step.blocks)
            step = following
        return loss / max(weight, 1e-9)

    def _schedule(self, generator: np.random.Generator) -> list[list[Task]]:
        def tasks(questions: Questions, negatives: int) -> list[Task]:
            order = generator.permutation(len(questions.answers))
            blocks = np.array_split(order, -(-len(order) // _BLOCK)) if len(order) else []
            return [(questions, block, negatives) for block in blocks]

        negatives = self.negatives
        likes = tasks(self.likes, negatives) if self.likes else []
        fact_negatives = min(negatives, _FACT_NEGATIVES) if likes else negatives
        facts = [task for questions in self.facts for task in tasks(questions, fact_negatives)]
        facts = [facts[n] for n in generator.permutation(len(facts))]
        if likes:
            facts = facts[: len(likes)]
        leading = len(likes or facts)
        # More threads take more blocks a step, as long as an epoch keeps enough steps.
        for_threads = min(self.settings.threads, leading // 16)
        count = -(-leading // max(2, for_threads, min(_MOST_BLOCKS, leading // _ENOUGH_STEPS)))
        return [likes[n::count] + facts[n::count] for n in range(count)]

    def _differentiate(self, block: Block, along_nodes: Held, along_relation: Held) -> float:
        norm, temperature = self.settings.norm, 1 / float(self.sharpness[block.relation])
        return differentiate(self.embedding, block, norm, temperature, along_nodes, along_relation)


def _drawn(tasks: list[Task], generator: np.random.Generator) -> Step:
    blocks = [questions.block(numbers, count, generator) for questions, numbers, count in tasks]
    blocks.sort(key=lambda block: -len(block.candidates))  # small ones last, to even threads out
    nodes = np.concatenate([block.owners for block in blocks])
    relations = np.array([block.relation for block in blocks])
    return Step(blocks, Moves.of(nodes), Moves.of(relations))
