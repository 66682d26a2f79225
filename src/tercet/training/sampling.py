"""What the losses need to know of a graph to choose negatives well."""

import warnings
from typing import Any

import numpy as np

from tercet.arrays import Bools, Floats, Ints, distinct, run_starts
from tercet.kernels.hashing import known_triples
from tercet.threads import parallel_map
from tercet.training.embedding import Embedding, squared_lengths
from tercet.training.problem import Piece, Problem
from tercet.training.settings import TrainingSettings

_NEIGHBOURS = 32
_CLUSTER_SIZE = 256
_MOST_CLUSTERS = 1024
_MOST_COMPARED = 2048  # a larger cluster is searched in pieces
_LONGEST_WAIT = 64  # epochs between two searches for neighbours


def fans(triples: Ints, relation_count: int) -> tuple[Floats, Floats]:
    """Each relation's mean tails per head and heads per tail. An unused one has 1 of each."""
    relations = triples[:, 1].astype(np.int64) << 32
    counts = np.bincount(triples[:, 1], minlength=relation_count).clip(1)
    heads, tails = (
        np.bincount(distinct(relations | triples[:, end]) >> 32, minlength=relation_count)
        for end in (0, 2)
    )
    return counts / heads.clip(1), counts / tails.clip(1)


def head_shares(triples: Ints, relation_count: int, piece: Piece | None = None) -> Floats:
    """Each relation's chance of a replaced head under Bernoulli sampling: tph / (tph + hpt)."""
    tph, hpt = piece.fans if piece else fans(triples, relation_count)
    return (tph / (tph + hpt)).astype(np.float32)


def mutual_shares(triples: Ints, relation_count: int) -> Floats:
    """The share of each relation's distinct triples that also hold from tail to head."""
    ends = np.sort(triples[:, ::2].astype(np.int64), axis=1)
    pairs, relations = ends[:, 0] << 32 | ends[:, 1], triples[:, 1]
    order = np.lexsort((pairs, relations))
    firsts = order[run_starts(relations[order], pairs[order])]
    counts, pair_counts = (
        np.bincount(listed, minlength=relation_count) for listed in (relations, relations[firsts])
    )
    return 2 * (counts - pair_counts) / counts.clip(1)


class Sampler:
    def __init__(self, triples: Ints, problem: Problem, settings: TrainingSettings):
        piece, self.settings = problem.piece, settings
        self.known = known_triples(triples if piece is None or piece.known is None else piece.known)
        self.head_shares = np.full(problem.relation_count, 0 if problem.inverse else 0.5, "f4")
        if settings.sampler != "uniform" and not problem.inverse:
            self.head_shares = head_shares(triples, problem.relation_count, piece)

        # A place is a node at one end of one relation. Only similarity sampling has any.
        listed = triples[: len(triples) if settings.sampler == "similar" else 0].astype(np.int64)
        roles = 2 * listed[:, 1:2] + np.arange(2)
        keys, places = np.unique(roles << 32 | listed[:, ::-2], return_inverse=True)
        self.places = places.reshape(-1, 2).astype(np.uint32)
        self._nodes = keys.astype(np.uint32)
        self._roles = np.split(np.arange(len(keys)), run_starts(keys >> 32))[1:]
        self.neighbours = np.zeros((len(keys), _NEIGHBOURS), np.uint32)

    def refresh(self, embedding: Embedding, epoch: int) -> bool:
        """Search for neighbours if that is due: ever more rarely, as the vectors settle."""
        due = epoch.bit_count() == 1 or epoch % _LONGEST_WAIT == 0
        if not (self._share(epoch) and (due or not self.neighbours.any())):
            return False
        vectors = embedding.target.get(embedding.nodes)[:, : embedding.width]

        def search(places: Ints) -> None:
            nodes = self._nodes[places]
            generator = np.random.default_rng([self.settings.seed, epoch, places[0]])
            for members in _clusters(vectors[nodes], generator):
                own = nodes[members]
                self.neighbours[places[members]] = own[_nearest(vectors[own])]

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "One of the clusters is empty")
            parallel_map(search, self._roles, self.settings.threads)
        return True

    def similar(self, epoch: int, owned: Bools) -> tuple[Any, ...]:
        """The kernels' argument of this name."""
        return self._share(epoch), self.places, self.neighbours, owned

    def _share(self, epoch: int) -> float:
        return self.settings.similar_share if len(self.places) and epoch >= 2 else 0.0


def _clusters(vectors: Floats, generator: np.random.Generator) -> list[Ints]:
    from scipy.cluster.vq import kmeans2

    count, labels = min(len(vectors) // _CLUSTER_SIZE, _MOST_CLUSTERS), np.zeros(len(vectors), int)
    if count > 1:
        first = vectors[generator.choice(len(vectors), count, replace=False)]
        _, labels = kmeans2(vectors, first, iter=4, minit="matrix", check_finite=False)
    order = np.argsort(labels, kind="stable")
    return [
        piece
        for members in np.split(order, run_starts(labels[order]))[1:]
        for piece in np.array_split(members, -(-len(members) // _MOST_COMPARED))
    ]


def _nearest(vectors: Floats) -> Ints:
    """The rows nearest to each row, repeated if they are few. A lone row gets itself."""
    distances = squared_lengths(vectors) - 2 * vectors @ vectors.T
    np.fill_diagonal(distances, np.inf)
    count = max(1, min(_NEIGHBOURS, len(vectors) - 1))
    return np.argpartition(distances, count - 1)[:, np.arange(_NEIGHBOURS) % count]
