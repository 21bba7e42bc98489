"""What a few shallow trees on the numeric columns fail to explain. New features are sought in that."""

from typing import NamedTuple, Self

import numpy as np

from rarerank.features.base import Block
from rarerank.features.builder import Builder
from rarerank.features.contrasts import Contrasts
from rarerank.features.settings import SETTINGS
from rarerank.pairs.logistic import fit_log_odds
from rarerank.pairs.structure import LevelPairs
from rarerank.rankers.trees.booster import TreeSettings, boost


class Residuals(NamedTuple):
    """On a sample of independent rows that is rich in rare ones."""

    rare: np.ndarray
    errors: np.ndarray  # each row's label less its estimated risk
    variances: np.ndarray  # of the errors, where the trees have missed nothing
    columns: np.ndarray  # the quantities, from the most to the least important
    values: np.ndarray  # [columns, rows], with NaN for anything not finite
    n_distinct: np.ndarray  # for each column

    @classmethod
    def of(cls, builder: Builder) -> Self | None:
        """Found once for each builder. None where there is too little to search."""
        if builder.cache.get(cls, (None,))[0] is not builder:
            builder.cache[cls] = builder, None if builder.pilot else cls._find(builder)
        return builder.cache[cls][1]

    @classmethod
    def _find(cls, builder: Builder) -> Self | None:
        rng, tested, quantities = np.random.default_rng(0), builder.tested, builder.quantities
        rare_rows = rng.permutation(tested[builder.rare[tested]])[: SETTINGS.searched_rare_rows]
        common_rows = rng.permutation(tested[~builder.rare[tested]])
        rows = np.append(rare_rows, common_rows[: max(SETTINGS.searched_common_rows, 2 * len(rare_rows))])
        if not 2 <= len(quantities) <= SETTINGS.searched_columns:
            return None
        if min(len(rare_rows), len(common_rows)) < SETTINGS.least_searched_rows:
            return None
        rare, features = builder.rare[rows], _numeric_features(builder, rows)
        own = [builder.feature_of[column] for column in quantities.tolist()]
        ordered = np.sort(features[own])
        n_distinct = 1 + np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1)
        if np.count_nonzero(n_distinct >= SETTINGS.least_paired_values) < 2:
            return None

        pairs = LevelPairs.of(rare)
        trees = boost(features.T, pairs, TreeSettings.quick(24, depth=2, learning_rate=0.3, max_bins=32), rng, 1)
        shares = trees.shares(features.T)
        scores = shares.sum(axis=1)
        risk = 1 / (1 + np.exp(-scores - fit_log_odds(pairs, scores, free_slope=False)[2]))
        if np.mean((rare - risk) ** 2) < SETTINGS.least_residual * rare.var():
            return None
        order = np.argsort(-np.abs(shares[:, own]).mean(axis=0), kind="stable")
        values = features[own][order]
        values[np.isinf(values)] = np.nan
        return cls(rare, rare - risk, risk * (1 - risk), quantities[order], values, n_distinct[order])


def _numeric_features(builder: Builder, rows: np.ndarray) -> np.ndarray:
    """[features, rows]: the numbers as they are, and the contrasts of them that have been added so far."""
    numbers = builder.X[rows][:, list(builder.feature_of)].T
    contrasts = Contrasts(tuple(one for some in builder.sets if isinstance(some, Contrasts) for one in some.contrasts))
    features = np.vstack([numbers, np.empty((len(contrasts.contrasts), len(rows)))])
    if contrasts.contrasts:
        contrasts.fill(Block(numbers.T, {}, features), features[len(numbers) :])
    return features
