"""Features that are looked up by a row's category, or by its combination of categories."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarerank.data.schema import Schema
from rarerank.features.base import Block, FeatureSet, Sources
from rarerank.runtime.records import require, require_array

MISSING, UNSEEN, FIRST_CATEGORY = range(3)  # a column's index: a known category's is its position plus 2
_DIRECT_KEYS = 1 << 20  # up to this many possible keys, a table replaces the binary search


@dataclass(frozen=True, eq=False)
class Codes:
    """A column of numbers that is read as categories: one for each of `values`."""

    column: int
    values: np.ndarray  # ascending

    def __post_init__(self) -> None:
        require_array(self.values, "values", np.float64, (None,))
        require(len(self.values) and (np.diff(self.values) > 0).all(), "a column's codes are out of order")


@dataclass(frozen=True, eq=False)
class Lookup:
    """A row's key is its columns' indices, read as one number in the mixed base `sizes`."""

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

    def entries(self, indices: dict[int, np.ndarray]) -> np.ndarray:
        keys = combined_keys(indices, self.columns, self.sizes)
        if self.n_possible <= _DIRECT_KEYS:
            return self._entry_of_key.take(
                keys, mode="clip"
            )  # the baseline row names category 0, even if there is none
        return _positions(self.keys, keys, len(self.keys))


@dataclass(frozen=True, eq=False)
class Lookups(FeatureSet):
    coded: tuple[Codes, ...]  # any other column of a lookup is text
    lookups: tuple[Lookup, ...]

    @cached_property
    def text_columns(self) -> list[int]:
        looked_up = {column for lookup in self.lookups for column in lookup.columns}
        return sorted(looked_up - {codes.column for codes in self.coded})

    def sources(self, earlier: Sources) -> Sources:
        return [lookup.columns for lookup in self.lookups for _ in lookup.values]

    def fill(self, block: Block, out: np.ndarray) -> None:
        indices, at = read_indices(block.X, self.text_columns, self.coded), 0
        for lookup in self.lookups:
            lookup.values.take(lookup.entries(indices), axis=1, out=out[at : at + len(lookup.values)], mode="clip")
            at += len(lookup.values)

    def suits(self, schema: Schema) -> bool:
        return (
            all(schema.is_text[column] for column in self.text_columns)
            and all(schema.columns[codes.column].kind == "number" for codes in self.coded)
            and all(lookup.sizes == index_sizes(schema, self.coded, lookup.columns) for lookup in self.lookups)
        )


def index_sizes(schema: Schema, coded: tuple[Codes, ...], columns: tuple[int, ...]) -> tuple[int, ...]:
    n_codes = {codes.column: len(codes.values) for codes in coded}
    return tuple(n_codes.get(column, len(schema.columns[column].levels)) + FIRST_CATEGORY for column in columns)


def read_indices(X: np.ndarray, text: list[int], coded: tuple[Codes, ...]) -> dict[int, np.ndarray]:
    indices = (
        dict(zip(text, np.fmax(X.T[text] + FIRST_CATEGORY, MISSING).astype(np.int64), strict=True)) if text else {}
    )
    for codes in coded:
        numbers = X[:, codes.column]
        indices[codes.column] = (_positions(codes.values, numbers, -1) + FIRST_CATEGORY) * ~np.isnan(numbers)
    return indices


def combined_keys(indices: dict[int, np.ndarray], columns: tuple[int, ...], sizes: tuple[int, ...]) -> np.ndarray:
    keys = indices[columns[0]]
    for column, size in zip(columns[1:], sizes[1:], strict=True):
        keys = keys * size + indices[column]
    return keys


def _positions(ascending: np.ndarray, wanted: np.ndarray, absent: int) -> np.ndarray:
    positions = np.searchsorted(ascending, wanted)
    return np.where(ascending.take(positions, mode="clip") == wanted, positions, absent)
