"""Pairs of numeric columns that move together. What sets them apart is a slant that no single split can see."""

from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from rarerank.features.encoder import Contrast
from rarerank.runtime.blas import single_threaded_blas

_SAMPLE = 1500
_MOST_COLUMNS = 400
_LEAST_VALUES = 9
LEAST_CORRELATION = 0.7
_MOST_PAIRS = 32
_MOST_DATES = 6


class Measures(NamedTuple):
    """The columns that vary finely enough to be compared, as seen on a sample of `rows`."""

    rows: slice
    columns: list[int]
    ranks: np.ndarray  # [columns, rows]
    spreads: np.ndarray
    signless: list[bool]  # mostly positive

    @classmethod
    def among(cls, X: np.ndarray, columns: np.ndarray) -> Self:
        rows = slice(None, None, len(X) // _SAMPLE + 1)
        sample = X[rows][:, columns[:_MOST_COLUMNS]].T.astype(np.float64)
        sample[~np.isfinite(sample)] = np.nan
        kept, ranks, spreads, signless = [], [], [], []
        for column, values, ordered in zip(columns.tolist(), sample, np.sort(sample), strict=False):
            ordered = ordered[: np.searchsorted(ordered, np.nan)]
            if 2 * len(ordered) < len(values) or np.count_nonzero(ordered[1:] != ordered[:-1]) + 1 < _LEAST_VALUES:
                continue
            low, quarter, high = ordered[[len(ordered) // 10, len(ordered) // 4, -1 - len(ordered) // 10]]
            if 1e-100 < high / 2 - low / 2 < 1e100:
                kept.append(column)
                ranks.append(np.where(np.isnan(values), len(ordered) // 2, np.searchsorted(ordered, values)))
                spreads.append(high - low)
                signless.append(bool(quarter >= 0))
        return cls(rows, kept, np.array(ranks), np.array(spreads), signless)


def choose_contrasts(measures: Measures, feature_of: dict[int, int]) -> list[Contrast]:
    """Each column with its closest partner by rank correlation. The labels play no part in the choice."""
    _, columns, ranks, spreads, signless = measures
    if len(columns) < 2:
        return []
    with single_threaded_blas():
        correlation = np.corrcoef(ranks).round(9)
    strength, signs = np.abs(correlation), np.sign(correlation)
    strength[strength > 1 - 1e-6] = 0  # a column itself, or a restatement of it
    pairs = np.unique(np.sort(np.column_stack([np.arange(len(columns)), strength.argmax(axis=1)])), axis=0)
    pairs = pairs[np.argsort(-strength[tuple(pairs.T)], kind="stable")[:_MOST_PAIRS]]
    return [
        Contrast(
            feature_of[columns[a]],
            feature_of[columns[b]],
            float(signs[a, b] * spreads[a] / spreads[b]),
            signless[a] and signless[b] and bool(signs[a, b] > 0),
        )
        for a, b in pairs
        if strength[a, b] > LEAST_CORRELATION
    ]


def days_between(dates: list[int]) -> list[Contrast]:
    return [Contrast(first, second, 1.0, False) for first, second in combinations(dates[:_MOST_DATES], 2)]
