"""The gradient boosting that stands under the default list of remedies."""

from typing import Any, Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier


class PrebinnedBoosting(HistGradientBoostingClassifier):
    """Rounds each column to `max_bins` values before it fits, and is otherwise scikit-learn's.

    Given weights, scikit-learn sorts a column once for each of its bins, which costs several times more than the
    trees. For a column of few values it takes the midpoints instead, so new rows need no rounding.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return super().fit(np.column_stack([_rounded(column, self.max_bins) for column in X.T]), y, sample_weight)


def _rounded(column: np.ndarray, most_values: int) -> np.ndarray:
    """
    >>> _rounded(np.array([0.0, 1, 2, 3, 4, 9, 10]), 3)
    array([ 0.,  0.,  3.,  3.,  3., 10., 10.])
    """
    ordered = np.sort(column)
    if np.count_nonzero(np.diff(ordered)) < most_values:
        return column
    kept = ordered[np.linspace(0, len(ordered) - 1, most_values).astype(int)]
    return kept[np.searchsorted((kept[:-1] + kept[1:]) / 2, column)]
