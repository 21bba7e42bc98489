"""Choose the few features that add most to the log's own numbers, on rows later than those they were tried on."""

import numpy as np

from rarerank.history.settings import SETTINGS
from rarerank.pairs.structure import LevelPairs
from rarerank.rankers.trees.booster import TreeSettings, boost

_TREES = TreeSettings(max_trees=96, depth=4, learning_rate=0.15, column_share=0.3, max_rows=4000, max_bins=32)


def choose(own: np.ndarray, offered: np.ndarray, rare: np.ndarray) -> np.ndarray:
    """The positions of the best `offered` features. Both tables are [columns, rows], with rows in the order of time."""
    X = np.concatenate([own, offered], dtype=np.float32).T
    scorer = boost(X, LevelPairs.of(rare), _TREES, np.random.default_rng(0), 1)
    worth = np.abs(scorer.shares(X[:: len(X) // 2000 + 1])).mean(axis=0)[len(own) :]
    best = np.argsort(-worth, kind="stable")[: SETTINGS.most_features]
    return np.sort(best[worth[best] > 0])
