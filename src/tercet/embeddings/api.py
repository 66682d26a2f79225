"""`tercet.embed`."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

from tercet.arrays import Floats
from tercet.cluster.connection import Cluster
from tercet.cluster.training.pairs import PairRounds
from tercet.cluster.training.reading import parquet_files, read_triples
from tercet.cluster.training.site import Site, maybe_opened
from tercet.cluster.training.sizing import TOO_SMALL, Sizing
from tercet.data.columns import named_columns
from tercet.data.tables import Reading, Source
from tercet.embeddings.result import GraphEmbedding
from tercet.embeddings.settings import EmbeddingSettings
from tercet.embeddings.triples import Triples
from tercet.errors import unknown_name
from tercet.kernels.formulas import FORMULAS, TRANSE, Formula
from tercet.mapped import blocks
from tercet.progress import log
from tercet.threads import blas_threads
from tercet.training.checkpoints import checkpoints
from tercet.training.devices import target_of
from tercet.training.embedding import Embedding
from tercet.training.problem import Problem
from tercet.training.trainer import Trainer, first_embedding

DEFAULT_MODEL = "transe"

Trained = tuple[Floats, Floats, list[float]]
"""The vectors of nodes and of relations, and the losses. Unlike a formula, these pickle."""


def embed(
    triples: Source,
    valid: Source | None = None,
    test: Source | None = None,
    model: str = DEFAULT_MODEL,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    cluster: "Cluster | None" = None,
    **settings: Any,
) -> GraphEmbedding:
    """Train vectors for the entities and relations of a file, a frame or a published folder.

    `valid` and `test` are only scored, never trained on. With `checkpoint`, a killed call goes on
    where it stopped when it is made again. `cluster` is a Dask client, an address or "local", on
    which to train by partitions. Other keywords are settings, such as `dim`.
    """
    formula, chosen = checked(model, settings)
    reading = Reading(named_columns(columns), encoding)
    with checkpoints(checkpoint), maybe_opened(cluster, chosen.threads) as site:
        return trained(read(triples, valid, test, reading, site), formula, chosen, site)


def read(
    train: Source, valid: Source | None, test: Source | None, reading: Reading,
    site: Site | None,
) -> Triples:  # fmt: skip
    if site is None or not parquet_files(train):
        return Triples.read(train, valid, test, reading)
    given = {"train": train, "valid": valid, "test": test}
    sources = {part: source for part, source in given.items() if source is not None}
    return Triples.reported(*read_triples(sources, reading, site))


def checked(model: str, settings: dict[str, Any]) -> tuple[Formula, EmbeddingSettings]:
    if model.lower() not in FORMULAS:
        raise unknown_name("translational model", model, FORMULAS)
    chosen = EmbeddingSettings.checked(settings)
    target_of(chosen.device)
    return FORMULAS[model.lower()], chosen


def problem_of(triples: Triples, settings: EmbeddingSettings) -> Problem:
    problem = Problem(len(triples.entities), len(triples.relations), triples.parts["train"])
    return problem.with_inverses() if settings.inverse else problem


def trained(
    triples: Triples, formula: Formula, settings: EmbeddingSettings, site: Site | None = None
) -> GraphEmbedding:
    train = triples.parts["train"]
    settings = settings.scheduled(formula, len(train))
    if site is None:
        nodes, relations, losses = _whole(formula.name, settings, problem_of(triples, settings))
    elif (sizing := Sizing(site, formula, settings, len(triples.entities), len(train))).is_small():
        log.info(TOO_SMALL)
        work = partial(_whole, formula.name, settings)
        nodes, relations, losses = site.do(work, problem_of(triples, settings))
    else:
        nodes, relations, losses = _by_partitions(triples, sizing, settings)
    return GraphEmbedding(triples, Embedding(formula, nodes, relations), settings, losses)


def _whole(model: str, settings: EmbeddingSettings, problem: Problem) -> Trained:
    formula, transe = FORMULAS[model], None
    if settings.transe_epochs:
        transe = Embedding(TRANSE, *_whole(TRANSE.name, settings.for_transe(), problem)[:2])
    start = first_embedding(formula, problem, settings, transe)
    with blas_threads(settings.threads):
        trainer = Trainer(formula, problem, settings, start)
        trainer.train(settings.epochs or 0)
    embedding = trainer.embedding
    return embedding.nodes, embedding.relations, trainer.losses


def _by_partitions(triples: Triples, sizing: Sizing, settings: EmbeddingSettings) -> Trained:
    site, train = sizing.site, blocks(triples.parts["train"])
    buckets = sizing.buckets(((block, 1.0) for block in train), len(triples.relations))
    rounds_of, transe = partial(PairRounds, site, buckets=buckets, inverse=settings.inverse), None
    if settings.transe_epochs:
        transe = rounds_of(TRANSE, settings.for_transe())
        transe.trainer().train(settings.transe_epochs)
    rounds = rounds_of(sizing.formula, settings, transe=transe)
    log.info("Training on the cluster, %s.", rounds)
    rounds.trainer().train(settings.epochs or 0)
    embedding = rounds.result(len(triples.entities))
    return embedding.nodes, embedding.relations, rounds.losses
