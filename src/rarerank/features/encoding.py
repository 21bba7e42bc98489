"""Learn the encoder, and encode the training rows so that no row sees its own label or a held-out one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rarerank.data.frames import is_sparse
from rarerank.data.schema import Schema
from rarerank.data.splits.folds import Folds
from rarerank.features.codes import find_codes
from rarerank.features.combinations import choose_combinations
from rarerank.features.contrasts import Measures, choose_contrasts, days_between
from rarerank.features.encoder import Contrast, Cycle, Encoder, Lookup, combined_keys, read_digits
from rarerank.features.independent import independent_rows
from rarerank.features.norms import choose_norms, usual_values
from rarerank.features.rates import FREQUENT, LevelRates
from rarerank.pairs.structure import LevelPairs

_ONE_HOT_LEVELS = 4
_CONTRAST_FAVOUR = 0.6  # a contrast is mostly noise, so trees take it only where it is clearly better
_CYCLES = ((1.0, 0.0), (7.0, 14.0), (365.2425, 400.0))  # days in a cycle, and the span of dates it needs
_SPARSE_CELLS = 30_000_000


class FoldEncoder:
    """`encoder` has learnt from all the rows, for new ones. `features` gives what one fold may see."""

    def __init__(
        self,
        schema: Schema,
        used: np.ndarray,
        X: Any,
        pairs: LevelPairs,
        folds: Folds,
        units: np.ndarray | None = None,
        pilot: bool = False,
    ) -> None:
        """Rows of one of `units` are related.

        A `pilot` decides which rows are kept, so it must not learn any one row's label: its rare levels count as one.
        For speed, none of its features reads two columns.
        """
        self._pairs, self._rates = pairs, LevelRates(pairs, folds, related=units is not None)
        if is_sparse(X):
            self.encoder = Encoder(X.shape[1], _fullest(X, used).astype(np.int32))
        else:
            self.encoder = self._learn(schema, used, X, units, pilot)
        self.leaves_columns_out = is_sparse(X) and len(self.encoder.numbers) < len(used)
        self.favour = np.ones(len(self.encoder.sources))
        self.favour[len(self.favour) - len(self.encoder.contrasts) :] = _CONTRAST_FAVOUR
        self._shared = self.encoder.encode(X)
        self._rates.leave_out_own_rows(self._shared)

    @property
    def same_for_all_folds(self) -> bool:
        return not self._rates.learnt

    def features(self, train: np.ndarray) -> np.ndarray:
        """Every row's features, from the labels of the `train` rows alone."""
        if self.same_for_all_folds:
            return self._shared
        features = self._shared.copy(order="F")
        self._rates.hold_out(features, train)
        return features

    def _learn(self, schema: Schema, used: np.ndarray, X: np.ndarray, units: np.ndarray | None, pilot: bool) -> Encoder:
        weights, rare = self._pairs.weights, self._pairs.levels != self._pairs.level_weights.argmax()
        kinds = np.array([schema.columns[column].kind for column in used])
        plain, dates, text = (used[kinds == kind] for kind in ("number", "date", "text"))
        trusted = independent_rows(rare, weights, units)
        cycles = tuple(Cycle(column, days) for column in dates.tolist() for days in _cycles(X[:, column]))
        coded = find_codes(X, plain, trusted, rare)
        encoder = Encoder(X.shape[1], used[kinds != "text"].astype(np.int32), cycles, coded)
        digits = read_digits(X, text.tolist(), coded)
        lookups: list[Lookup] = []

        def add_lookup(columns: tuple[int, ...], values_of: Callable[[np.ndarray, int], np.ndarray]) -> None:
            sizes = encoder.sizes(schema, columns)
            keys, entries = _distinct(combined_keys(digits, columns, sizes))
            if pilot:
                keys, entries = _frequent(keys, entries)
            lookups.append(Lookup(columns, sizes, keys, values_of(entries, len(keys))))

        def next_feature() -> int:
            return len(encoder.sources) + sum(len(lookup.values) for lookup in lookups)

        for column in digits:
            add_lookup((column,), partial(self._level_features, next_feature()))
        if pilot:
            return replace(encoder, lookups=tuple(lookups))

        for columns in choose_combinations(digits, trusted, rare):
            add_lookup(columns, partial(self._level_features, next_feature()))
        measures = Measures.among(X, plain)
        feature_of = {column: feature for feature, column in enumerate(encoder.numbers.tolist())}
        contrasts = choose_contrasts(measures, feature_of) + days_between([feature_of[column] for column in dates])
        for at, column in choose_norms(measures, digits):
            contrasts.append(Contrast(feature_of[measures.columns[at]], next_feature(), 1.0, measures.signless[at]))
            add_lookup((column,), partial(usual_values, X[:, measures.columns[at]], units))
        return replace(encoder, lookups=tuple(lookups), contrasts=tuple(contrasts))

    def _level_features(self, first_feature: int, entries: np.ndarray, n_levels: int) -> np.ndarray:
        """[features, levels + 1]: a marker for each of a few levels, or else their rates and counts."""
        counts: np.ndarray = np.bincount(entries, self._pairs.weights, n_levels + 1)
        if n_levels > _ONE_HOT_LEVELS:
            return self._rates.learn(first_feature, entries, counts)
        values = np.eye(n_levels, n_levels + 1)
        values[:, -1] = counts[:-1] > counts.sum() / 2  # an unseen level counts as the usual one, if there is one
        return values[: 1 if n_levels == 2 else None]


def _distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if keys.max() > 8 * len(keys):
        return np.unique(keys, return_inverse=True)
    seen = np.bincount(keys) > 0
    return np.flatnonzero(seen), (np.cumsum(seen) - 1)[keys]


def _frequent(keys: np.ndarray, entries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows of the other keys get the entry for unseen ones. A lookup needs one key, so the commonest always stays."""
    counts = np.bincount(entries)
    kept = counts > FREQUENT
    kept[counts.argmax()] = True
    return keys[kept], np.where(kept, np.cumsum(kept) - 1, kept.sum())[entries]


def _cycles(days: np.ndarray) -> list[float]:
    days = days[np.isfinite(days)]
    return [length for length, span in _CYCLES if len(days) and np.ptp(days) > span and np.ptp(days % length) > 0]


def _fullest(X: Any, used: np.ndarray) -> np.ndarray:
    """The columns of a sparse matrix with most entries, as many as fit in a dense one."""
    filled = np.bincount(X.indices, minlength=X.shape[1])[used]
    return np.sort(used[np.argsort(-filled, kind="stable")[: min(2000, _SPARSE_CELLS // X.shape[0])]])
