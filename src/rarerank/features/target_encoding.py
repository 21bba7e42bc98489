"""Each category's rate of rare rows and its count, such that a training row sees no label that it must not."""

from typing import NamedTuple

import numpy as np

from rarerank.data.splits.folds import Folds
from rarerank.features.settings import SETTINGS
from rarerank.pairs.structure import LevelPairs
from rarerank.runtime.jit import kernel


class _Encoded(NamedTuple):
    feature: int  # of the rate; the count comes next
    entries: np.ndarray  # each row's category
    n_entries: int
    handful: int  # a category with no more rows than this counts as unseen


class TargetEncoder:
    """Counts are held out like the rates, unless the rows are alike in weight, unrelated and not in order of time.

    Otherwise a count can betray the row's label: through its own weight, its copies, or what came after it.
    """

    def __init__(
        self, pairs: LevelPairs, folds: Folds, related: bool, settled: np.ndarray | slice, half_life: float = np.inf
    ) -> None:
        """Under a clock, a row counts half as much for each `half_life` of blocks by which it precedes the latest."""
        self._recency = 2.0 ** (folds.blocks / half_life)
        self._folds = folds
        self._counts_are_blind = not (related or folds.ordered or np.ptp(pairs.weights))
        # On this grid sums are exact. Otherwise a row's label would linger in the last bits once it is subtracted.
        grid = 2.0 ** (np.ceil(np.log2(pairs.weights[settled].sum())) - (44 if folds.ordered else 50))
        targets = pairs.levels * pairs.weights / (pairs.n_levels - 1)
        self._targets, self._weights = (np.round(values / grid) * grid for values in (targets, pairs.weights))
        self._scale = float(self._weights[settled].sum())  # a count is a category's share of this many rows
        self._prior = float(self._targets[settled].sum() / self._scale)
        self._strength = SETTINGS.smoothing / max(min(self._prior, 1 - self._prior), 1e-6)
        self._by_block = np.argsort(folds.blocks.astype(np.uint16), kind="stable")
        self._block_starts = np.append(0, np.cumsum(np.bincount(folds.blocks)))
        self.encoded: list[_Encoded] = []

    def learn(self, feature: int, entries: np.ndarray, n_categories: int, handful: int) -> np.ndarray:
        """[2, categories + 1]: what new rows get as this feature and the next. The last entry is for unseen ones."""
        self.encoded.append(_Encoded(feature, entries, n_categories + 1, handful))
        recency = self._recency / self._recency.max()
        hits, counts = (np.bincount(entries, one * recency, n_categories + 1) for one in (self._targets, self._weights))
        hits[-1] = counts[-1] = 0
        rates = (hits + self._strength * self._prior) / (counts + self._strength)
        if self._folds.ordered:
            counts *= self._scale / (self._weights @ recency)
        # Add a unique fraction to the count of each frequent category, so that a tree can single that category out.
        fractions = (counts > SETTINGS.frequent_rows) * np.arange(len(counts)) / len(counts)
        return np.stack([rates, np.log1p(counts + fractions)])

    def leave_out_own_rows(self, features: np.ndarray) -> None:
        """A new row is not in its category's count, so a training row of a rare category must not be either."""
        for feature, entries, n_entries, handful in self.encoded if self._counts_are_blind else ():
            counts = np.append(np.bincount(entries, minlength=n_entries)[:-1], 1)[entries]
            rows = np.flatnonzero(counts * self._weights <= SETTINGS.frequent_rows)
            others = counts[rows] - 1
            features[feature + 1, rows] = np.log1p(np.where(others > handful, others, 0) * self._weights[rows])

    def hold_out(self, features: np.ndarray, train: np.ndarray) -> None:
        """Overwrite whatever owes something to the labels, from the `train` rows alone."""
        known, shares = np.zeros((2, len(features)))
        known[train] = self._recency[train]
        rows = np.column_stack([self._targets * known, self._weights * known, known > 0, known])
        blocks = self._by_block, self._block_starts, self._folds.known_blocks
        for feature, entries, n_entries, handful in self.encoded:
            sums, rates = np.zeros((n_entries, 3)), features[:, feature]
            _held_out(entries, rows, *blocks, self._prior, self._strength, handful, sums, rates, shares)
            if not self._counts_are_blind:
                np.log1p(shares * self._scale, out=features[:, feature + 1])


@kernel
def _held_out(
    entries: np.ndarray,
    rows: np.ndarray,
    by_block: np.ndarray,
    starts: np.ndarray,
    known_blocks: np.ndarray,
    prior: float,
    strength: float,
    handful: int,
    sums: np.ndarray,
    rates: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Each row's category's smoothed rate, and its share of the weight, among the blocks that the row may see.

    Those are the first `known_blocks[block]`, less its own. `rows` and `sums` hold a target, a weight and a count,
    and `rows` then the factor by which recency has raised the first two.
    """
    total, added, latest = 0.0, 0, 1.0
    for block in range(len(starts) - 1):
        newly_known = by_block[starts[added] : starts[known_blocks[block]]]
        total += _add(entries, rows, newly_known, 1.0, sums)
        for row in newly_known:
            latest = max(latest, rows[row, 3])
        added, own = known_blocks[block], by_block[starts[block] : starts[block + 1]]
        if block < added:
            total += _add(entries, rows, own, -1.0, sums)
        for row in own:
            entry = entries[row]
            if entry < len(sums) - 1 and sums[entry, 2] > handful:
                rates[row] = (sums[entry, 0] / latest + strength * prior) / (sums[entry, 1] / latest + strength)
                shares[row] = sums[entry, 1] / total if total > 0 else 0.0
            else:
                rates[row], shares[row] = strength * prior / strength, 0.0
        if block < added:
            total += _add(entries, rows, own, 1.0, sums)


@kernel
def _add(entries: np.ndarray, rows: np.ndarray, chosen: np.ndarray, sign: float, sums: np.ndarray) -> float:
    total = 0.0
    for row in chosen:
        for part in range(3):
            sums[entries[row], part] += sign * rows[row, part]
        total += sign * rows[row, 1]
    return total
