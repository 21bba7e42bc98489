"""Ratios, differences and sums of two columns that explain what the columns alone do not."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rarerank.features.base import Block
from rarerank.features.builder import Builder
from rarerank.features.contrasts import Contrast, Contrasts
from rarerank.features.residuals import Residuals
from rarerank.features.settings import SETTINGS
from rarerank.runtime.threads import row_chunks
from rarerank.scorers.bins import Bins

_N_EDGES = 24  # few enough for the quick way of binning
_AT_ONCE = 128  # candidates, to bound the memory


def learn(builder: Builder) -> None:
    if (residuals := Residuals.of(builder)) is None or not (candidates := list(_candidates(residuals))):
        return
    chunks = row_chunks(len(candidates), _AT_ONCE)
    evidence = np.concatenate([_evidence(Contrasts(tuple(candidates[some])), residuals) for some in chunks])
    if evidence.max() < 2 * np.log(len(candidates)) + SETTINGS.ratio_evidence:
        return
    chosen: dict[tuple[int, ...], Contrast] = {}
    uses: Counter[int] = Counter()
    for at in np.argsort(-evidence, kind="stable")[: np.count_nonzero(evidence > 2 * np.log(len(candidates)))]:
        one = candidates[at]
        pair = tuple(builder.feature_of[column] for column in residuals.columns[[one.first, one.second]].tolist())
        if pair not in chosen and max(uses[feature] for feature in pair) < SETTINGS.most_ratios_of_a_column:
            chosen[pair] = replace(one, first=pair[0], second=pair[1])
            uses.update(pair)
    builder.add(Contrasts(tuple(chosen.values())[: SETTINGS.most_ratios]), SETTINGS.tested_favour)


def _candidates(residuals: Residuals) -> Iterator[Contrast]:
    """Each leading column with each later one. The contrasts' features are positions in the residuals' columns."""
    ordered, n_known = np.sort(residuals.values), np.count_nonzero(~np.isnan(residuals.values), axis=1)
    low, quarter, high = (ordered[np.arange(len(ordered)), n_known * percent // 100] for percent in (10, 25, 90))
    half_spreads = high / 2 - low / 2
    is_usable = (half_spreads > 1e-100) & (half_spreads < 1e100) & (2 * n_known >= ordered.shape[1])
    usable = np.flatnonzero(is_usable & (residuals.n_distinct >= SETTINGS.least_paired_values)).tolist()
    for place, first in enumerate(usable[: SETTINGS.leading_columns]):
        for second in usable[place + 1 : SETTINGS.partner_columns]:
            factor = float(half_spreads[first] / half_spreads[second])
            if min(quarter[first], quarter[second]) >= 0:
                yield Contrast(first, second, factor, relative=True)
            # Columns of like spread may share a unit, as two amounts or two years do, and so subtract as they are.
            for size in sorted({factor, 1.0 if 0.1 < factor < 10 else factor}):
                yield from (Contrast(first, second, sign * size, relative=False) for sign in (1, -1))


def _evidence(candidates: Contrasts, residuals: Residuals) -> np.ndarray:
    """For each candidate, the squared standard errors by which the errors in its best interval differ from the rest."""
    values = np.empty((len(candidates.contrasts), len(residuals.rare)))
    candidates.fill(Block(residuals.values.T, {}, residuals.values), values)
    # The sample starts with its rare rows, so its two ends give each class half of the edges.
    edges = np.sort(np.nan_to_num(values[:, np.arange(-_N_EDGES // 2, _N_EDGES // 2)]))
    binned = Bins.of([(at, -np.inf, own) for at, own in enumerate(edges)]).apply(values.T)
    errors, variances = (
        np.cumsum([np.bincount(own, weights, _N_EDGES + 1) for own in binned], axis=1)
        for weights in (residuals.errors - residuals.errors.mean(), residuals.variances)
    )
    starts, ends = np.triu_indices(_N_EDGES + 1, 1)
    inside, prior = variances[:, ends] - variances[:, starts], SETTINGS.interval_prior
    squares = (errors[:, ends] - errors[:, starts]) ** 2
    gains = squares / (inside + prior) + squares / (variances[:, -1:] - inside + prior)
    # An interval has two ends to choose, and so more chances than a threshold. The trees saw these rows, which
    # shrank their errors.
    gains = gains * (residuals.variances.sum() / (residuals.errors**2).sum()) - 2 * (ends < _N_EDGES)
    return gains.max(axis=1)
