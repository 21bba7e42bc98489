"""Any table as a dense matrix, for estimators that take neither text nor missing values."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin

from rarerank.data.frames import is_sparse
from rarerank.data.schema import Schema
from rarerank.data.splits.folds import Folds
from rarerank.features.words.corpus import Corpus
from rarerank.features.words.held_out import HeldOutScores
from rarerank.features.words.linear import N_SCORES
from rarerank.features.words.ranker import TermWeights
from rarerank.features.words.scores import text_features
from rarerank.features.words.settings import SETTINGS
from rarerank.pairs.structure import LevelPairs

_LARGEST = 1e100  # keeps the variance finite


class TableEncoder(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """One-hot categories, then standardised numbers and scores of free text, then a marker for each column with gaps.

    A gap is filled with the median. A column of categories keeps its `max_levels` commonest, the last of which stands
    for all the others. `words` names columns of free text, which is otherwise detected.

    Free text is scored by a linear ranker for each class, so it is left out where there are no labels. As with
    scikit-learn's `TargetEncoder`, `fit_transform` scores each row out of fold, and so differs from `transform`.
    """

    def __init__(self, max_levels: int = 30, words: Sequence[str] | None = None) -> None:
        self.max_levels = max_levels
        self.words = words

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        self.fit_transform(X, y, groups)
        return self

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> np.ndarray:
        """Rows that share one of `groups` are never scored from one another's text."""
        levels = None if y is None else np.unique(y, return_inverse=True)[1].ravel()
        self.schema_ = Schema.learn(X, levels, self.words)
        matrix, texts = self._read(X)
        self.categories_ = {int(at): self._commonest(matrix[:, at]) for at in np.flatnonzero(self.schema_.is_text)}
        self.rankers_, scores = _learn_words(texts, levels, groups) if texts and levels is not None else ([], [])
        numbers = self._numbers(matrix, scores)
        gaps = np.isnan(numbers)
        self.with_gaps_, self.medians_ = np.flatnonzero(gaps.any(axis=0)), np.zeros(numbers.shape[1])
        seen = ~gaps.all(axis=0)
        self.medians_[seen] = np.nanmedian(numbers[:, seen], axis=0)
        filled = self._filled(numbers)
        self.means_, self.scales_ = filled.mean(axis=0), np.where(np.ptp(filled, axis=0) > 0, filled.std(axis=0), 1)
        return self._joined(matrix, filled)

    def transform(self, X: Any) -> np.ndarray:
        matrix, texts = self._read(X)
        scores = [text_features(ranker, texts)[:N_SCORES] for ranker in self.rankers_]
        return self._joined(matrix, self._filled(self._numbers(matrix, scores)))

    def _read(self, X: Any) -> tuple[np.ndarray, list[pl.Series]]:
        matrix = self.schema_.read(X)
        matrix = np.asarray(matrix.toarray() if is_sparse(matrix) else matrix, np.float64).clip(-_LARGEST, _LARGEST)
        return matrix, list(self.schema_.texts(X).values())

    def _commonest(self, codes: np.ndarray) -> tuple[np.ndarray, bool]:
        """The codes that get a column each, and whether one more column stands for the rest."""
        distinct, counts = np.unique(np.nan_to_num(codes, nan=np.inf), return_counts=True)
        has_rest = len(distinct) >= self.max_levels
        return np.sort(distinct[np.argsort(-counts, kind="stable")[: self.max_levels - 1]]), has_rest

    def _numbers(self, matrix: np.ndarray, scores: list[np.ndarray]) -> np.ndarray:
        is_number = [column.kind not in ("text", "words") for column in self.schema_.columns]
        return np.hstack([matrix[:, is_number], *(some.T for some in scores)])

    def _filled(self, numbers: np.ndarray) -> np.ndarray:
        gaps = np.isnan(numbers)
        return np.hstack([np.where(gaps, self.medians_, numbers), gaps[:, self.with_gaps_]])

    def _joined(self, matrix: np.ndarray, filled: np.ndarray) -> np.ndarray:
        parts = []
        for column, (kept, has_rest) in self.categories_.items():
            matches = np.nan_to_num(matrix[:, [column]], nan=np.inf) == kept
            parts += [matches, ~matches.any(axis=1, keepdims=True)] if has_rest else [matches]
        return np.hstack([*parts, (filled - self.means_) / self.scales_])


def _learn_words(texts: list[pl.Series], levels: np.ndarray, groups: Any) -> tuple[list[TermWeights], list[np.ndarray]]:
    """For the second of two classes, or else for each: a ranker, and the rows' scores out of fold."""
    everyone, weights = np.arange(len(levels)), np.ones(len(levels))
    units = everyone if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
    folds = Folds([], np.random.default_rng(SETTINGS.seed).permutation(units.max() + 1)[units] % SETTINGS.parts)
    corpus, rankers, scores = Corpus.of(texts, levels, weights), [], []
    for level in range(int(levels.max() == 1), levels.max() + 1):
        pairs = LevelPairs.of(levels == level)
        rankers.append(corpus.fit(weights > 0, pairs, SETTINGS.fewest_rows))
        held_out = HeldOutScores(partial(corpus.features, pairs, SETTINGS.fewest_rows_in_a_fold), folds)
        scores.append(held_out.features(everyone)[:N_SCORES])
    return rankers, scores
