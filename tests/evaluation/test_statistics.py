import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rarerank.evaluation.statistics import (
    LEVEL,
    equality_p_value,
    estimate,
    p_values_against_best,
    paired_p_value,
    partial_spearman,
    spearman,
)

SEEDS = st.integers(0, 10_000)


@given(SEEDS)
def test_without_overlap_the_test_is_students(seed):
    differences = np.random.default_rng(seed).normal(0.3, 1, size=8)
    assert paired_p_value(differences, 0) == pytest.approx(stats.ttest_1samp(differences, 0).pvalue)


def test_overlap_widens_the_error_as_nadeau_and_bengio_give_it():
    values = np.array([0.4, 0.5, 0.6, 0.5, 0.5])  # variance 0.005
    error = np.sqrt((1 / 5 + 1 / 4) * 0.005)
    assert estimate(values, 0.25).high == pytest.approx(0.5 + 2.776445 * error)
    assert paired_p_value(values - 0.4, 0.25) == pytest.approx(2 * stats.t.sf(0.1 / error, 4))


def test_equal_methods_tie_and_intervals_stay_in_range():
    assert paired_p_value(np.zeros(5), 0.25) == 1
    assert estimate(np.array([1, 1, 0.5]), 0.25).high == 1


@given(SEEDS)
def test_for_two_methods_the_test_of_equality_is_the_paired_test(seed):
    values = np.random.default_rng(seed).normal(size=(2, 5))
    assert equality_p_value(values, 0.25) == pytest.approx(paired_p_value(values[0] - values[1], 0.25))


def beaten(values):
    """For each method, whether the test puts the best one ahead of it."""
    order = np.argsort(-values.mean(axis=1))
    return p_values_against_best(values[order], test_ratio=0)[np.argsort(order)] < LEVEL


@pytest.mark.parametrize(("n_methods", "n_splits", "n_families"), [(4, 5, 4), (12, 10, 12), (12, 5, 3)])
def test_equal_methods_seldom_have_a_winner(n_methods, n_splits, n_families):
    rng, tables = np.random.default_rng(0), 250
    families = rng.normal(size=(tables, n_families, n_splits))[:, np.arange(n_methods) % n_families]
    winners = sum(beaten(values).any() for values in families + 0.1 * rng.normal(size=families.shape))
    assert winners <= stats.binom.ppf(0.99, tables, LEVEL)


def test_a_real_lead_is_found_and_beaten_methods_part_no_equals():
    rng = np.random.default_rng(0)
    found = np.mean([beaten(rng.normal([[3], [3], [0], [0]], size=(4, 10))) for _ in range(100)], axis=0)
    assert found[:2].sum() < 0.1 and found[2:].min() > 0.95


@given(SEEDS)
def test_partial_correlation_is_that_of_the_rank_residuals(seed):
    columns = np.random.default_rng(seed).integers(8, size=(3, 15))
    first, second, control = stats.rankdata(columns, axis=1)
    residuals = [side - np.polyval(np.polyfit(control, side, 1), control) for side in (first, second)]
    assert partial_spearman(*columns) == pytest.approx(np.corrcoef(residuals)[0, 1])


def test_undefined_correlations_are_none():
    assert spearman([1, 1, 1], [1, 2, 3]) is None
    assert partial_spearman([1, 2, 3], [3, 1, 2], [1, 2, 3]) is None
