import numpy as np
import pytest
from naive.logistic import all_pairs
from naive.tables import graded_table
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from rarerank.pairs.structure import LevelPairs
from rarerank.rankers.conjugate import fit_linear


@pytest.mark.parametrize("n_levels", [2, 3])
@pytest.mark.parametrize("warm", [False, True])
def test_it_reaches_the_optimum_over_the_listed_pairs(n_levels, warm):
    X, levels, weights = graded_table(0, 80, 120, n_levels=n_levels)
    X[np.abs(X) < 1] = 0
    rows = np.arange(10, 80)
    winners, losers, pair_weights = all_pairs(levels[rows], weights[rows])
    differences, pair_weights = X[rows][winners] - X[rows][losers], pair_weights * 2 / weights[rows].sum()

    def objective(w):
        margins = differences @ w
        return pair_weights @ np.logaddexp(0, -margins) + w @ w, 2 * w - (pair_weights * expit(-margins)) @ differences

    wanted = minimize(objective, np.zeros(120), jac=True, tol=1e-10).x
    matrix, pairs = sparse.csr_array(X[rows]), LevelPairs.of(levels[rows], weights[rows])
    found = fit_linear(matrix.dot, matrix.T.dot, pairs, 2.0, np.ones(120) if warm else None, tolerance=1e-5)
    assert np.linalg.norm(found - wanted) < 0.01 * np.linalg.norm(wanted)


def test_an_empty_matrix_gets_no_weights():
    X = np.zeros((4, 3))
    assert not fit_linear(X.dot, X.T.dot, LevelPairs.of([0, 0, 0, 1]), 1.0).any()
