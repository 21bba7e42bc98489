"""Training and validation rows for each inner split."""

from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from rarerank.data.splits.likeness import ranks
from rarerank.data.splits.settings import SETTINGS
from rarerank.errors import RareRankError, warn

Split = tuple[np.ndarray, np.ndarray]
_BLOCKS_A_FOLD = 2


@dataclass(frozen=True, eq=False)
class Folds:
    """`blocks` governs target encoding: a row is encoded from the other blocks, or if `ordered` the earlier ones."""

    splits: list[Split]
    blocks: np.ndarray
    ordered: bool = False
    horizons: np.ndarray | None = None  # if `ordered`, how many of the first blocks each block may see

    @property
    def validating_splits(self) -> np.ndarray:
        """For each row, the last split that validates on it, or 0 if none does."""
        found = np.zeros(len(self.blocks), dtype=np.int32)
        for at, (_, valid) in enumerate(self.splits):
            found[valid] = at
        return found

    @property
    def known_blocks(self) -> np.ndarray:
        """For each block, its rows may see the labels of this many of the first blocks, except their own."""
        n_blocks = int(self.blocks.max()) + 1
        if not self.ordered:
            return np.full(n_blocks, n_blocks)
        return np.arange(n_blocks) if self.horizons is None else self.horizons


def make_folds(
    levels: np.ndarray,
    cv: Any,
    rng: np.random.Generator,
    units: np.ndarray | None = None,
    time: np.ndarray | None = None,
    gap: float = 0.0,
) -> Folds:
    """`cv` is a count or a list of splits. Rows that share a unit (a group, or a set of copies) stay on one side.

    With `time`, validation starts at least `gap` after training ends.
    """
    if not isinstance(cv, Integral):
        return _given_folds(cv, levels, rng, units, time, gap)
    if cv < 2:
        raise RareRankError(f"cv must be at least 2, not {cv}.")
    if time is not None:
        return _forward_folds(levels, int(cv), time, units, gap)
    count = _affordable_folds(levels, int(cv), units)
    blocks = _deal(levels, count * _BLOCKS_A_FOLD, rng, units)
    fold = blocks % count
    splits = [(np.flatnonzero(fold != held), np.flatnonzero(fold == held)) for held in range(count)]
    return Folds(_usable(splits, levels), blocks)


def can_run_forward(levels: np.ndarray, time: np.ndarray, units: np.ndarray | None) -> bool:
    with suppress(RareRankError):
        return bool(_usable(_forward_splits(levels, 2, time, units, 0.0), levels))
    return False


def _affordable_folds(levels: np.ndarray, wanted: int, units: np.ndarray | None) -> int:
    """Two-class folds each need both classes. With more classes, a tiny one may be absent from some folds."""
    counts = [
        np.count_nonzero(levels == level) if units is None else len(np.unique(units[levels == level]))
        for level in range(levels.max() + 1)
    ]
    scarce = sorted(counts)[-2]
    what = "rows" if units is None else "distinct rows or groups"
    if scarce < 2:
        raise RareRankError(
            f"Too few positives: the rare class has {scarce} of the {sum(counts)} {what}, and at least 2 are needed "
            "(one to learn from, one to check). Label more of them."
        )
    if scarce < wanted:
        warn(f"The rare class has only {scarce} {what}, so there are {scarce} folds instead of {wanted}.")
    return min(int(scarce), wanted)


def _deal(levels: np.ndarray, n_blocks: int, rng: np.random.Generator, units: np.ndarray | None) -> np.ndarray:
    """Deal units out like cards: the rarest class first, and within a class the largest units first."""
    rarity = np.argsort(np.argsort(np.bincount(levels), kind="stable"))[levels]
    if units is None:
        unit, order = np.arange(len(levels)), rng.permutation(len(levels))
        order = order[np.argsort(rarity[order].astype(np.uint8), kind="stable")]
    else:
        unit = np.unique(units, return_inverse=True)[1]
        rarest = np.full(unit.max() + 1, rarity.max())
        np.minimum.at(rarest, unit, rarity)
        sizes = np.bincount(unit, rarity == rarest[unit])
        order = np.lexsort((rng.random(len(sizes)), -sizes, rarest))
    blocks = np.empty(len(order), dtype=np.int32)
    blocks[order] = np.arange(len(order)) % n_blocks
    return blocks[unit]


def _forward_folds(levels: np.ndarray, count: int, time: np.ndarray, units: np.ndarray | None, least: float) -> Folds:
    """With the usual gap, unless the rare rows lie too close together to afford more than the `least`."""
    gap = max(least, SETTINGS.gap_share * float(np.subtract(*np.quantile(time, [0.99, 0.01]))))
    with suppress(RareRankError):
        return _in_time(_usable(_forward_splits(levels, count, time, units, gap), levels), time, gap)
    return _in_time(_usable(_forward_splits(levels, count, time, units, least), levels), time, least)


def _forward_splits(
    levels: np.ndarray, count: int, time: np.ndarray, units: np.ndarray | None, gap: float
) -> list[Split]:
    """Each split validates on a span that holds its share of the rare rows, and trains on all before the gap."""
    rare_times = np.sort(time[levels != np.bincount(levels).argmax()])
    places = (np.linspace(SETTINGS.first_share, 1, count + 1)[:-1] * (len(rare_times) - 1)).astype(int)
    before_last = max(np.searchsorted(rare_times, rare_times[-1]) - 1, 0)  # the last moment may hold most of them
    ends = np.unique(rare_times[np.minimum(places, before_last)])
    splits = []
    for start, end in zip(ends, [*ends[1:], np.inf], strict=True):
        valid = np.flatnonzero((time > start) & (time <= end))
        train = np.flatnonzero((time <= start) & (time <= (time[valid].min() if len(valid) else start) - gap))
        splits.append((train, _unseen(valid, train, units)))
    return splits


def _unseen(valid: np.ndarray, train: np.ndarray, units: np.ndarray | None) -> np.ndarray:
    return valid if units is None else valid[~np.isin(units[valid], units[train])]


def _in_time(splits: list[Split], time: np.ndarray, gap: float) -> Folds:
    """A block sees those that ended a gap before its run of blocks began, as a frozen model's later rows do."""
    blocks = ranks(np.searchsorted(np.sort(time), time) * SETTINGS.time_blocks // len(time)).astype(np.int32)
    starts, ends = np.full((2, blocks.max() + 1), [[np.inf], [-np.inf]])
    np.minimum.at(starts, blocks, time)
    np.maximum.at(ends, blocks, time)
    run = max(1, len(starts) * SETTINGS.stale_blocks // SETTINGS.time_blocks)
    firsts = np.arange(len(starts)) // run * run
    return Folds(splits, blocks, True, np.minimum(np.searchsorted(ends, starts[firsts] - gap, "right"), firsts))


def _given_folds(
    given: Any,
    levels: np.ndarray,
    rng: np.random.Generator,
    units: np.ndarray | None,
    time: np.ndarray | None,
    gap: float,
) -> Folds:
    rows = np.arange(len(levels))
    splits = _usable([(np.unique(rows[train]), np.unique(rows[valid])) for train, valid in given], levels)
    if any(np.intersect1d(train, valid, assume_unique=True).size for train, valid in splits):
        raise RareRankError("A split in cv trains and validates on the same rows.")
    order = rows if time is None else time
    if all(order[train].max() <= order[valid].min() for train, valid in splits):
        splits = [(train, valid[order[valid] > order[train].max() + gap]) for train, valid in splits]
        splits = [(train, _unseen(valid, train, units)) for train, valid in splits]
        return _in_time(_usable(sorted(splits, key=lambda split: order[split[0]].max()), levels), order, gap)
    if time is not None:
        raise RareRankError("A split in cv validates on rows that are earlier than its training rows.")
    validated = np.concatenate([valid for _, valid in splits])
    if len(splits) > 2 and len(np.unique(validated)) == len(validated):
        blocks = np.full(len(levels), len(splits), dtype=np.int32)
        blocks[validated] = np.repeat(np.arange(len(splits)), [len(valid) for _, valid in splits])
        return Folds(splits, blocks)
    return Folds(splits, _deal(levels, 5 * _BLOCKS_A_FOLD, rng, units))


def _usable(splits: list[Split], levels: np.ndarray) -> list[Split]:
    """The splits that can be trained, provided that together they validate on more than one class."""
    usable = [(train, valid) for train, valid in splits if len(valid) and len(train) and np.ptp(levels[train])]
    if not usable or not np.ptp(levels[np.concatenate([valid for _, valid in usable])]):
        raise RareRankError(
            "The inner splits leave no rare rows to learn from or none to check on. With groups or time, the rare "
            "rows must be spread over several groups or moments, and later rows must include new groups."
        )
    return usable
