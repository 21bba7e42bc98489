import numpy as np
import pytest
from scipy import sparse

from rarerank.data.hashes import row_hashes
from rarerank.data.splits.copies import find_copies


def units_of(X, levels):
    return find_copies(X, levels, row_hashes(X))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_columns", [2, 3, 5, 6, 20])
def test_rows_that_coincide_are_independent_and_copies_are_not(form, n_columns):
    rng = np.random.default_rng(n_columns)
    X, levels = rng.integers(4, size=(1000, n_columns)).astype(float), (rng.random(1000) < 0.1).astype(np.int32)
    assert units_of(form(X), levels) is None
    for repeats in (3, 1 + 3 * levels):
        copied = np.arange(1000).repeat(repeats)
        units = units_of(form(X[copied]), levels[copied])
        assert (np.bincount(units)[units] >= np.bincount(copied)[copied]).all()


@pytest.mark.parametrize("n_patterns", [8, 40])
def test_a_few_patterns_with_fixed_labels_are_independent(n_patterns):
    rng = np.random.default_rng(0)
    X, levels = rng.normal(size=(n_patterns, 5)), (np.arange(n_patterns) % 4 == 0).astype(np.int32)
    for drawn in (np.arange(n_patterns).repeat(15), rng.integers(n_patterns, size=600)):
        assert units_of(X[drawn], levels[drawn]) is None


def coarse(kind, seed):
    """Independent rows, many of them equal, whose columns depend on one another or on the label."""
    rng = np.random.default_rng(seed)
    levels, values = (rng.random(3000) < 0.1).astype(np.int32), rng.normal(size=(3000, 6))
    values += {"correlated": rng.normal(size=(3000, 1)), "skewed": 0}.get(kind, 1.5 * levels[:, None])
    X = np.digitize(values, [0.3, 0.9, 1.3, 1.7, 2.2] if kind == "skewed" else [-1, 0, 1, 2]).astype(float)
    if kind == "correlated":
        levels = (X.sum(axis=1) + rng.normal(size=3000) > 19).astype(np.int32)
    if kind == "one-hot":
        return (X[:, :, None] == np.arange(5)).reshape(3000, -1).astype(float), levels
    return np.column_stack([X, 2 * X[:, :2]]) if kind == "restated" else X, levels


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", ["shifted", "correlated", "one-hot", "restated"])
def test_dependent_columns_do_not_turn_chance_ties_into_copies(form, kind):
    tables = [coarse(kind, seed) for seed in range(10)]
    assert sum(units_of(form(X), levels) is not None for X, levels in tables) <= 1


@pytest.mark.parametrize("kind", ["shifted", "skewed", "one-hot", "restated"])
def test_oversampled_coarse_rows_are_copies(kind):
    """Here there are so many that the rare class becomes the larger."""
    X, levels = coarse(kind, 0)
    rows = np.append(np.arange(3000), np.random.default_rng(0).choice(np.flatnonzero(levels), 2500))
    assert units_of(X[rows], levels[rows]) is not None


@pytest.mark.parametrize("times", [2, 9])
def test_one_copied_row_among_fine_ones_is_found(times):
    X, levels = np.random.default_rng(0).normal(size=(200, 3)), (np.arange(200) < 60).astype(np.int32)
    X[:times] = X[0]
    assert np.bincount(units_of(X, levels)).max() == times


def test_a_full_grid_with_scattered_positives_has_no_copies():
    X = np.random.default_rng(0).integers(20, size=(4000, 2))
    assert units_of(X.astype(float), ((7 * X[:, 0] + X[:, 1]) % 20 == 0).astype(np.int32)) is None


def test_a_few_copied_positives_in_a_large_table_are_found():
    X, levels = np.random.default_rng(0).normal(size=(200_000, 2)), (np.arange(200_000) < 12).astype(np.int32)
    X[:2] = X[2:4]
    assert units_of(X, levels) is not None
