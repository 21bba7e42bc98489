"""Pairs of numeric columns that move together. What sets them apart is a slant that no single split can see."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rarerank.features.base import Block, FeatureSet, Sources
from rarerank.features.builder import Builder
from rarerank.features.settings import SETTINGS
from rarerank.runtime.blas import single_threaded_blas
from rarerank.runtime.jit import kernel
from rarerank.runtime.records import require


@dataclass(frozen=True)
class Contrast:
    """For two earlier features a and b: a - factor * b or, if relative, that over |a| + |factor * b|."""

    first: int
    second: int
    factor: float
    relative: bool


@dataclass(frozen=True, eq=False)
class Contrasts(FeatureSet):
    contrasts: tuple[Contrast, ...]

    @cached_property
    def _fields(self) -> list[np.ndarray]:
        return [np.array([getattr(one, field.name) for one in self.contrasts]) for field in fields(Contrast)]

    def sources(self, earlier: Sources) -> Sources:
        compared = [feature for one in self.contrasts for feature in (one.first, one.second)]
        require(all(0 <= feature < len(earlier) for feature in compared), "a contrast's feature is unknown")
        return [earlier[one.first] + earlier[one.second] for one in self.contrasts]

    def fill(self, block: Block, out: np.ndarray) -> None:
        _contrast(block.features, *self._fields, out)


def learn(builder: Builder) -> None:
    if not builder.pilot:
        builder.add(
            Contrasts(tuple(choose_contrasts(Measures.of(builder), builder.feature_of))), SETTINGS.derived_favour
        )


class Measures(NamedTuple):
    """The columns that vary finely enough to be compared, as seen on a sample of `rows`."""

    rows: slice
    columns: list[int]
    ranks: np.ndarray  # [columns, rows]
    spreads: np.ndarray
    signless: list[bool]  # mostly positive

    @classmethod
    def of(cls, builder: Builder) -> Self:
        """Among the builder's settled rows. No label is used, so all heads share the result."""
        if cls not in builder.cache:
            builder.cache[cls] = cls.among(builder.X[builder.settled], builder.quantities)
        return builder.cache[cls]

    @classmethod
    def among(cls, X: np.ndarray, columns: np.ndarray) -> Self:
        rows = slice(None, None, len(X) // SETTINGS.measured_rows + 1)
        sample = X[rows][:, columns[: SETTINGS.measured_columns]].T.astype(np.float64)
        sample[~np.isfinite(sample)] = np.nan
        kept, ranks, spreads, signless = [], [], [], []
        for column, values, ordered in zip(columns.tolist(), sample, np.sort(sample), strict=False):
            ordered = ordered[: np.searchsorted(ordered, np.nan)]
            if (
                2 * len(ordered) < len(values)
                or np.count_nonzero(ordered[1:] != ordered[:-1]) + 1 < SETTINGS.least_measured_values
            ):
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
    pairs = pairs[np.argsort(-strength[tuple(pairs.T)], kind="stable")[: SETTINGS.most_contrasts]]
    return [
        Contrast(
            feature_of[columns[a]],
            feature_of[columns[b]],
            float(signs[a, b] * spreads[a] / spreads[b]),
            signless[a] and signless[b] and bool(signs[a, b] > 0),
        )
        for a, b in pairs
        if strength[a, b] > SETTINGS.least_correlation
    ]


@kernel
def _contrast(
    features: np.ndarray,
    firsts: np.ndarray,
    seconds: np.ndarray,
    factors: np.ndarray,
    relative: np.ndarray,
    out: np.ndarray,
) -> None:
    """0 / 0 and inf - inf become missing values."""
    for at in range(len(out)):
        first, second, factor, own = features[firsts[at]], features[seconds[at]], factors[at], out[at]
        for row in range(len(own)):
            a, b = first[row], factor * second[row]
            own[row] = (a - b) / (abs(a) + abs(b) if relative[at] else 1.0)
