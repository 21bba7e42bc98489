"""Each level's rate of rare rows and its count, such that a training row sees no label that it must not."""

import numpy as np

from rarerank.data.splits.folds import Folds
from rarerank.pairs.structure import LevelPairs
from rarerank.runtime.jit import kernel

FREQUENT = 30
_SMOOTHING = 0.5  # a level's rate is pulled to the overall one by as many rows as hold this many rare ones


class LevelRates:
    """Counts are held out like the rates, unless the rows are alike in weight, unrelated and not in order of time.

    Otherwise a count can betray the row's label: through its own weight, its copies, or what came after it.
    """

    def __init__(self, pairs: LevelPairs, folds: Folds, related: bool) -> None:
        self._ordered = folds.ordered
        self._counts_are_blind = not (related or folds.ordered or np.ptp(pairs.weights))
        # On this grid sums are exact. Otherwise a row's label would linger in the last bits once it is subtracted.
        grid = 2.0 ** (np.ceil(np.log2(pairs.weights.sum())) - 50)
        targets = pairs.levels * pairs.weights / (pairs.n_levels - 1)
        self._targets, self._weights = (np.round(values / grid) * grid for values in (targets, pairs.weights))
        self._prior = float(self._targets.sum() / self._weights.sum())
        self._strength = _SMOOTHING / max(min(self._prior, 1 - self._prior), 1e-6)
        self._by_block = np.argsort(folds.blocks.astype(np.uint16), kind="stable")
        self._block_starts = np.append(0, np.cumsum(np.bincount(folds.blocks)))
        self.learnt: list[tuple[int, np.ndarray, int]] = []  # each rate's feature, rows' entries and entry count

    def learn(self, feature: int, entries: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """[2, entries]: what new rows get as this feature and the next."""
        self.learnt.append((feature, entries, len(counts)))
        hits = np.bincount(entries, self._targets, len(counts))
        rates = (hits + self._strength * self._prior) / (counts + self._strength)
        # Frequent levels get counts of their own, which name them.
        return np.stack([rates, np.log1p(counts + (counts > FREQUENT) * np.arange(len(counts)) / len(counts))])

    def leave_out_own_rows(self, features: np.ndarray) -> None:
        """A new row is not in its level's count, so a training row of a rare level must not be either."""
        for feature, entries, n_entries in self.learnt if self._counts_are_blind else ():
            counts = np.bincount(entries, self._weights, n_entries)[entries]
            rows = np.flatnonzero(counts <= FREQUENT)
            features[rows, feature + 1] = np.log1p(np.maximum(counts[rows] - self._weights[rows], 0))

    def hold_out(self, features: np.ndarray, train: np.ndarray) -> None:
        """Overwrite whatever owes something to the labels, from the `train` rows alone."""
        known, shares = np.zeros((2, len(features)))
        known[train] = 1
        rows = (self._targets * known, self._weights * known, self._by_block, self._block_starts, self._ordered)
        for feature, entries, n_entries in self.learnt:
            sums = np.zeros((n_entries, 2))
            _held_out(entries, *rows, self._prior, self._strength, sums, features[:, feature], shares)
            if not self._counts_are_blind:
                np.log1p(shares * self._weights.sum(), out=features[:, feature + 1])


@kernel
def _held_out(
    entries: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    by_block: np.ndarray,
    starts: np.ndarray,
    ordered: bool,
    prior: float,
    strength: float,
    sums: np.ndarray,
    rates: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Among the rows of other blocks, or if `ordered` of earlier blocks: each row's level's smoothed rate and share."""
    total = 0.0
    if not ordered:
        for row in range(len(entries)):
            sums[entries[row], 0] += targets[row]
            sums[entries[row], 1] += weights[row]
            total += weights[row]
    for block in range(len(starts) - 1):
        rows = by_block[starts[block] : starts[block + 1]]
        if not ordered:
            for row in rows:
                sums[entries[row], 0] -= targets[row]
                sums[entries[row], 1] -= weights[row]
                total -= weights[row]
        for row in rows:
            hits, count = sums[entries[row], 0], sums[entries[row], 1]
            rates[row] = (hits + strength * prior) / (count + strength)
            shares[row] = count / total if total > 0 else 0.0
        for row in rows:
            sums[entries[row], 0] += targets[row]
            sums[entries[row], 1] += weights[row]
            total += weights[row]
