"""From a schema's matrix to the features that rankers see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rarerank.data.frames import is_sparse
from rarerank.data.schema import Schema
from rarerank.features import kinds  # noqa: F401 - so that a model file can name any kind
from rarerank.features.base import Block, FeatureSet, Sources
from rarerank.features.builder import Fill
from rarerank.features.lookups import Codes, Lookup, Lookups
from rarerank.features.numbers import Numbers
from rarerank.runtime.records import require


@dataclass(frozen=True, eq=False)
class Encoder:
    """The features are those of each set, in order."""

    n_columns: int
    sets: tuple[FeatureSet, ...]

    def __post_init__(self) -> None:
        columns = {column for columns in self.sources for column in columns}
        require(all(0 <= column < self.n_columns for column in columns), "a feature's column is unknown")

    @cached_property
    def _layout(self) -> tuple[Sources, list[slice]]:
        sources: Sources = []
        spans = []
        for features in self.sets:
            own = features.sources(sources)
            spans.append(slice(len(sources), len(sources) + len(own)))
            sources += own
        return sources, spans

    @property
    def sources(self) -> Sources:
        """The columns behind each feature."""
        return self._layout[0]

    @property
    def spans(self) -> list[slice]:
        """Where each set's features lie."""
        return self._layout[1]

    @cached_property
    def numbers(self) -> np.ndarray:
        """The columns that are the first features, as they are."""
        return self.sets[0].columns if self.sets and isinstance(self.sets[0], Numbers) else np.zeros(0, np.int32)

    @property
    def coded(self) -> list[Codes]:
        return [codes for features in self.sets if isinstance(features, Lookups) for codes in features.coded]

    @property
    def lookups(self) -> list[Lookup]:
        return [lookup for features in self.sets if isinstance(features, Lookups) for lookup in features.lookups]

    @cached_property
    def _changes_nothing(self) -> bool:
        return len(self.sources) == self.n_columns and np.array_equal(self.numbers, np.arange(self.n_columns))

    def suits(self, schema: Schema) -> bool:
        return all(features.suits(schema) for features in self.sets)

    def encode(self, X: Any, texts: Mapping[int, Any] | None = None, fills: Sequence[Fill] = ()) -> np.ndarray:
        """[rows, features]. `fills` stand in for the sets' own, on the training rows."""
        if is_sparse(X):
            return X[:, self.numbers].toarray()
        if self._changes_nothing:
            return X
        block = Block(X, texts or {}, np.empty((len(self.sources), len(X))))
        for fill, span in zip(fills or [features.fill for features in self.sets], self.spans, strict=True):
            fill(block, block.features[span])
        return block.features.T

    def by_column(self, shares: np.ndarray) -> np.ndarray:
        """Credit the features' shares to their columns; a combination's share is split evenly."""
        totals = np.zeros((self.n_columns, len(shares)))
        for share, columns in zip(shares.T, self.sources, strict=True):
            for column in columns:
                totals[column] += share if len(columns) == 1 else share / len(columns)
        return totals.T
