"""Any table as a dense matrix, for estimators that take neither text nor gaps."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from rarerank.data.frames import is_sparse
from rarerank.data.schema import Schema

_LARGEST = 1e100  # keeps the variance finite


class TableEncoder(TransformerMixin, BaseEstimator):
    """Standardised numbers with the median for gaps, a marker for each column with gaps, and one-hot text.

    A text column keeps its `max_levels` commonest levels. The labels only show whether letter case matters.
    """

    def __init__(self, max_levels: int = 30) -> None:
        self.max_levels = max_levels

    def fit(self, X: Any, y: Any = None) -> Self:
        self.schema_ = Schema.learn(X, None if y is None else np.unique(y, return_inverse=True)[1].ravel())
        one_hot = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=self.max_levels)
        imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        self.steps_ = make_column_transformer(
            (one_hot, self.schema_.is_text), remainder=make_pipeline(imputer, StandardScaler()), sparse_threshold=0
        ).fit(self._matrix(X))
        return self

    def transform(self, X: Any) -> np.ndarray:
        return self.steps_.transform(self._matrix(X))

    def _matrix(self, X: Any) -> np.ndarray:
        matrix = self.schema_.read(X)
        return np.asarray(matrix.toarray() if is_sparse(matrix) else matrix, np.float64).clip(-_LARGEST, _LARGEST)
