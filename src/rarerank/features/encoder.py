"""From a schema's matrix to the features that rankers see."""

from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rarerank.data.frames import is_sparse
from rarerank.data.schema import Schema
from rarerank.runtime.jit import kernel
from rarerank.runtime.records import require, require_array

_DIRECT_KEYS = 1 << 20  # up to this many possible keys, a table replaces the binary search


@dataclass(frozen=True, eq=False)
class Codes:
    """A column of numbers that is also read as text is: each of `values` is a level."""

    column: int
    values: np.ndarray  # ascending

    def __post_init__(self) -> None:
        require_array(self.values, "values", np.float64, (None,))
        require(len(self.values) and (np.diff(self.values) > 0).all(), "a column's codes are out of order")


@dataclass(frozen=True, eq=False)
class Lookup:
    """Features for each level of a column, or each combination of several columns' levels.

    A column's digit is 0 for a gap, 1 for an unseen level and otherwise its level's position plus 2. A row's key is
    its digits read in the mixed base `sizes`.
    """

    columns: tuple[int, ...]
    sizes: tuple[int, ...]
    keys: np.ndarray  # ascending
    values: np.ndarray  # [features, keys + 1]; the last entry is for keys not seen in training

    def __post_init__(self) -> None:
        require(1 <= len(self.columns) == len(self.sizes) <= 3 and min(self.sizes) >= 2, "a lookup has no columns")
        require(self.n_possible < 1 << 62, "a lookup has too many keys")
        require_array(self.keys, "keys", np.int64, (None,), below=self.n_possible)
        require(len(self.keys) and (np.diff(self.keys) > 0).all(), "a lookup's keys are out of order")
        require_array(self.values, "values", np.float64, (None, len(self.keys) + 1))

    @cached_property
    def n_possible(self) -> int:
        return int(np.prod(self.sizes, dtype=object))

    @cached_property
    def _entry_of_key(self) -> np.ndarray:
        entries = np.full(self.n_possible, len(self.keys), dtype=np.int32)
        entries[self.keys] = np.arange(len(self.keys))
        return entries

    def entries(self, digits: dict[int, np.ndarray]) -> np.ndarray:
        keys = combined_keys(digits, self.columns, self.sizes)
        if self.n_possible <= _DIRECT_KEYS:
            return self._entry_of_key.take(keys)
        return _positions(self.keys, keys, len(self.keys))


def _positions(ascending: np.ndarray, wanted: np.ndarray, absent: int) -> np.ndarray:
    positions = np.searchsorted(ascending, wanted)
    return np.where(ascending.take(positions, mode="clip") == wanted, positions, absent)


def read_digits(X: np.ndarray, text: list[int], coded: tuple[Codes, ...]) -> dict[int, np.ndarray]:
    digits = dict(zip(text, np.fmax(X.T[text] + 2, 0).astype(np.int64), strict=True)) if text else {}
    for codes in coded:
        numbers = X[:, codes.column]
        digits[codes.column] = (_positions(codes.values, numbers, -1) + 2) * ~np.isnan(numbers)
    return digits


def combined_keys(digits: dict[int, np.ndarray], columns: tuple[int, ...], sizes: tuple[int, ...]) -> np.ndarray:
    keys = digits[columns[0]]
    for column, size in zip(columns[1:], sizes[1:], strict=True):
        keys = keys * size + digits[column]
    return keys


@dataclass(frozen=True)
class Cycle:
    """A date's place in a cycle of so many days."""

    column: int
    days: float

    def __post_init__(self) -> None:
        require(0 < self.days < np.inf, "a cycle has no length")


@dataclass(frozen=True)
class Contrast:
    """For two features a and b: a - factor * b or, if relative, that over |a| + |factor * b|."""

    first: int
    second: int
    factor: float
    relative: bool


@dataclass(frozen=True, eq=False)
class Encoder:
    """The features are, in order: the `numbers` columns, the cycles, the lookups' values, and contrasts of those."""

    n_columns: int
    numbers: np.ndarray
    cycles: tuple[Cycle, ...] = ()
    coded: tuple[Codes, ...] = ()
    lookups: tuple[Lookup, ...] = ()
    contrasts: tuple[Contrast, ...] = ()

    def __post_init__(self) -> None:
        require_array(self.numbers, "numbers", np.int32, (None,), below=self.n_columns)
        columns = [*self._text_columns, *(one.column for one in self.cycles), *(one.column for one in self.coded)]
        require(all(0 <= column < self.n_columns for column in columns), "a feature's column is unknown")
        compared = [feature for one in self.contrasts for feature in (one.first, one.second)]
        require(all(0 <= feature < len(self._own_sources) for feature in compared), "a contrast's feature is unknown")

    @cached_property
    def sources(self) -> list[tuple[int, ...]]:
        """The columns behind each feature."""
        own = self._own_sources
        return own + [own[contrast.first] + own[contrast.second] for contrast in self.contrasts]

    @cached_property
    def _own_sources(self) -> list[tuple[int, ...]]:
        plain = [(column,) for column in (*self.numbers.tolist(), *(cycle.column for cycle in self.cycles))]
        return plain + [lookup.columns for lookup in self.lookups for _ in lookup.values]

    @cached_property
    def _contrast_fields(self) -> list[np.ndarray]:
        return [np.array(field) for field in zip(*map(astuple, self.contrasts), strict=True)]

    @cached_property
    def _text_columns(self) -> list[int]:
        looked_up = {column for lookup in self.lookups for column in lookup.columns}
        return sorted(looked_up - {codes.column for codes in self.coded})

    @cached_property
    def _changes_nothing(self) -> bool:
        return len(self.sources) == self.n_columns and np.array_equal(self.numbers, np.arange(self.n_columns))

    def sizes(self, schema: Schema, columns: tuple[int, ...]) -> tuple[int, ...]:
        """How many digits each of a lookup's columns has."""
        n_codes = {codes.column: len(codes.values) for codes in self.coded}
        return tuple(n_codes.get(column, len(schema.columns[column].levels)) + 2 for column in columns)

    def suits(self, schema: Schema) -> bool:
        return (
            all(schema.is_text[column] for column in self._text_columns)
            and all(schema.columns[codes.column].kind == "number" for codes in self.coded)
            and all(lookup.sizes == self.sizes(schema, lookup.columns) for lookup in self.lookups)
        )

    def encode(self, X: Any) -> np.ndarray:
        if is_sparse(X):
            return X[:, self.numbers].toarray()
        if self._changes_nothing:
            return X
        features = np.empty((len(self.sources), len(X)))
        at = len(self.numbers)
        features[:at] = X.T[self.numbers]
        for cycle in self.cycles:
            np.remainder(X[:, cycle.column], cycle.days, out=features[at])
            at += 1
        digits = read_digits(X, self._text_columns, self.coded)
        for lookup in self.lookups:
            lookup.values.take(lookup.entries(digits), axis=1, out=features[at : at + len(lookup.values)], mode="clip")
            at += len(lookup.values)
        if self.contrasts:
            _contrast(features, *self._contrast_fields, features[at:])
        return features.T

    def by_column(self, shares: np.ndarray) -> np.ndarray:
        """Credit the features' shares to their columns; a combination's share is split evenly."""
        totals = np.zeros((self.n_columns, len(shares)))
        for share, columns in zip(shares.T, self.sources, strict=True):
            for column in columns:
                totals[column] += share if len(columns) == 1 else share / len(columns)
        return totals.T


@kernel
def _contrast(
    features: np.ndarray,
    firsts: np.ndarray,
    seconds: np.ndarray,
    factors: np.ndarray,
    relative: np.ndarray,
    out: np.ndarray,
) -> None:
    """0 / 0 and inf - inf become gaps."""
    for at in range(len(out)):
        first, second, factor, own = features[firsts[at]], features[seconds[at]], factors[at], out[at]
        for row in range(len(own)):
            a, b = first[row], factor * second[row]
            own[row] = (a - b) / (abs(a) + abs(b) if relative[at] else 1.0)
