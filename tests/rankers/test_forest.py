from dataclasses import replace

import numpy as np
import pytest
from naive import trees as naive

from rarerank import RareRankError
from rarerank.scorers.forest import ForestScorer

THRESHOLDS = np.array([0.0, np.inf, 0.5, np.inf, np.inf, np.inf])
NODES = np.uint32([0, 5]), np.uint32([0, 0, 1, 0, 0, 0]), THRESHOLDS, np.full(6, 0.2), np.uint32([1, 1, 3, 3, 4, 5])
FOREST = ForestScorer(2, *NODES, 2.0 ** np.arange(6))


def test_scores_equal_a_walk_and_shares_add_up():
    X = np.random.default_rng(0).choice([-1, 0, 0.5, 1, np.nan], (60, 2))
    np.testing.assert_array_equal(FOREST.score(X), naive.forest_scores(X, *NODES, FOREST.values))
    np.testing.assert_allclose(FOREST.shares(X).sum(axis=1) + FOREST.values[FOREST.roots].sum(), FOREST.score(X))


def test_a_branch_into_another_tree_is_refused():
    with pytest.raises(RareRankError, match="leads nowhere"):
        replace(FOREST, lefts=np.uint32([5, 1, 3, 3, 4, 5]))
