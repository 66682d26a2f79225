"""The similarity kernels against their definitions, one pair at a time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from tercet.training.neighbours import Similarity, top_neighbours
from tercet.training.rows import priority_by, strongest

MEASURES = ["cosine", "damped-cosine", "adjusted-cosine", "pearson", "euclidean"]


@st.composite
def tables(draw):
    """Ratings in half stars, with NaN for none. Both ways of walking a row are met."""
    generator = np.random.default_rng(draw(st.integers(0, 10**6)))
    shape = draw(st.integers(2, 20)), draw(st.integers(1, 12))
    present = generator.random(shape) < draw(st.sampled_from([0.1, 0.3, 0.8]))
    present[0, 0] = True
    return np.where(present, generator.integers(1, 11, shape) / 2, np.nan)


def sparse(table):
    return csr_array(np.nan_to_num(table).astype(np.float32))


def cosine(a, b):
    lengths = np.linalg.norm(a) * np.linalg.norm(b)
    return a @ b / lengths if lengths > 1e-9 else 0


def plain(table, measure, rated, users, shrinkage):
    present = ~np.isnan(table)
    values = np.nan_to_num(table)
    counted = present if rated else np.ones_like(present)
    if measure == "adjusted-cosine":
        sums, counts = (side.sum(int(users), keepdims=True) for side in (values, counted))
        values = (values - sums / np.maximum(counts, 1)) * counted
    sizes = present.sum(axis=1)

    def pair(i, j):
        common = (present[i] & present[j]).sum()
        if i == j or not common:
            return 0
        a, b = values[[i, j]][:, counted[i] & counted[j]]
        found = cosine(values[i], values[j])
        if measure == "pearson":
            found = cosine(a - a.mean(), b - b.mean())
        elif measure == "euclidean":
            found = 1 / (1 + np.linalg.norm(a - b))
        elif measure == "damped-cosine":
            factors = (sizes[sizes > 0] / table.shape[1]) ** -0.5
            found *= (sizes[i] * sizes[j] / table.shape[1] ** 2) ** -0.25 / factors.max()
        return found * common / (common + shrinkage)

    return np.array([[pair(i, j) for j in range(len(table))] for i in range(len(table))])


@pytest.mark.parametrize("measure", MEASURES)
@settings(max_examples=20)
@given(tables(), st.booleans(), st.booleans(), st.sampled_from([0, 3]))
def test_every_measure_is_its_definition(measure, table, rated, users, shrinkage):
    options = {"rated": rated, "users": users, "shrinkage": shrinkage, "damping": 0.5}
    wanted = plain(table, measure, rated, users, shrinkage)
    signed = Similarity(sparse(table), measure, negative=True, **options)
    np.testing.assert_allclose(signed.neighbours(99).toarray(), wanted, atol=1e-4)
    np.testing.assert_allclose(signed.of_rows(np.array([1, 0])).toarray(), wanted[1::-1], atol=1e-4)
    positive = top_neighbours(sparse(table), 99, measure, **options)
    np.testing.assert_allclose(positive.toarray(), wanted.clip(min=0), atol=1e-4)


@given(tables(), st.sampled_from(MEASURES), st.integers(1, 6))
def test_the_strongest_are_kept_and_ties_go_to_the_larger_row(table, measure, k):
    similarity = Similarity(sparse(table), measure, rated=True, negative=True)
    everyone, sizes = similarity.neighbours(99), (~np.isnan(table)).sum(axis=1)
    wanted = everyone.toarray()
    for row in wanted:
        row[np.lexsort((-sizes, -np.abs(row)))[k:]] = 0
    np.testing.assert_array_equal(similarity.neighbours(k, threads=2).toarray(), wanted)
    np.testing.assert_array_equal(strongest(everyone, k, priority_by(sizes)).toarray(), wanted)


@given(tables(), st.integers(1, 4))
def test_votes_come_from_the_nearest_rows_that_have_a_value(table, k):
    similarity = Similarity(sparse(table), "pearson", rated=True, negative=True)
    alike, sizes = similarity.neighbours(99).toarray(), (~np.isnan(table)).sum(axis=1)
    centres = np.linspace(1, 4, len(table))
    columns, rows = np.indices(table.T.shape).reshape(2, -1)
    wanted = []
    for row, column in zip(rows, columns, strict=True):
        weights = alike[row] * ~np.isnan(table[:, column])
        weights[np.lexsort((-sizes, -np.abs(weights)))[k:]] = 0
        total = weights @ np.nan_to_num(table[:, column] - centres)
        wanted.append(total / np.abs(weights).sum() if weights.any() else np.nan)
    np.testing.assert_allclose(similarity.votes(rows, columns, centres, k, 2), wanted, atol=1e-5)
