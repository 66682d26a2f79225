"""False triples for the margin loss: a true one with its head or tail replaced.

`similar` is a tuple for similarity sampling: the share of draws that use it; each triple's row of
neighbours for its tail and for its head; those rows; and which nodes the caller may change.
"""

from typing import Any

from numba import int64, uint64

from tercet.kernels.hashing import below, fraction, may_be_known, scramble
from tercet.kernels.jit import device

KEPT, RELATION, KEPT_END, RIGHT, WRONG = range(5)

_DRAWS = 16  # after so many known triples in a row, a triple goes without a negative
_NEIGHBOUR_DRAWS = 4
_MANY_CHOICES, _WINDOW = 200_000, 4096


@device
def window(count: int, counter: int) -> tuple[int, int]:
    """The start and stride of the choices that a run of triples draws from.

    Of many it gets a few, of all kinds. Every node keeps its chance, and the rows stay in cache.
    """
    stride = count // _WINDOW if count >= _MANY_CHOICES else 1
    return int64(below(scramble(scramble(counter)), stride)), stride


@device
def draw_side(head_share: float, bits: Any) -> Any:
    """The column of the node that a false triple keeps: 0 to replace the tail, 2 the head."""
    return uint64(2) * uint64(fraction(bits) < head_share)


@device
def _is_true(known: Any, kept: Any, relation: Any, kept_end: Any, wrong: Any) -> bool:
    swap = (kept ^ wrong) * (kept_end >> uint64(1))  # no branch, which would be mispredicted
    return may_be_known(known, kept ^ swap, relation, wrong ^ swap)


@device
def nearby(
    similar: Any, known: Any, triple: int,
    kept: Any, relation: Any, kept_end: Any, otherwise: Any, counter: int,
) -> Any:  # fmt: skip
    """For a share of draws, a neighbour of the replaced node that makes no known triple."""
    share, places, neighbours, owned = similar
    bits = scramble(scramble(counter))
    if fraction(bits) < share:
        place = places[triple, kept_end >> uint64(1)]
        for _ in range(_NEIGHBOUR_DRAWS):
            wrong = uint64(neighbours[place, below(bits, neighbours.shape[1])])
            if owned[wrong] and not _is_true(known, kept, relation, kept_end, wrong):
                return wrong
            bits = scramble(bits)
    return uint64(otherwise)


@device
def made_false(
    known: Any, choices: Any,
    kept: Any, relation: Any, kept_end: Any, right: Any, wrong: Any, counter: int,
) -> Any:  # fmt: skip
    """`wrong`, drawn again while it makes a known triple. Where none turns up, `right`."""
    draws = 1
    while _is_true(known, kept, relation, kept_end, wrong):
        if draws == _DRAWS:
            return right
        wrong = choices[below(scramble(scramble(counter) + uint64(draws)), len(choices))]
        draws += 1
    return wrong


@device
def draw_pairs(
    triples: Any, first: int, count: int, head_shares: Any, choices: Any, known: Any,
    similar: Any, seed: int, pairs: Any,
) -> None:  # fmt: skip
    """Fill a column of `pairs` for each of `count` triples."""
    # Short loops let the processor overlap many triples' waits for memory.
    for n in range(count):
        triple = uint64(first + n)
        relation, bits = uint64(triples[triple, 1]), scramble(seed + first + n)
        end = draw_side(head_shares[relation], bits)
        pairs[KEPT, n], pairs[RIGHT, n] = triples[triple, end], triples[triple, uint64(2) - end]
        pairs[RELATION, n], pairs[KEPT_END, n] = relation, end
        pairs[WRONG, n] = choices[below(bits, len(choices))]
    for n in range(count if similar[0] > 0 else 0):
        pairs[WRONG, n] = nearby(
            similar, known, first + n,
            pairs[KEPT, n], pairs[RELATION, n], pairs[KEPT_END, n], pairs[WRONG, n],
            seed + first + n,
        )  # fmt: skip
    for n in range(count):
        pairs[WRONG, n] = made_false(
            known, choices,
            pairs[KEPT, n], pairs[RELATION, n], pairs[KEPT_END, n], pairs[RIGHT, n],
            pairs[WRONG, n], seed + first + n,
        )  # fmt: skip
