"""The splits that every method shares, each with the inner splits on which its cut is tuned."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from rarerank.data.rows import PreparedRows, TrainingRows
from rarerank.data.splits.dependence import Relations
from rarerank.data.splits.folds import Split
from rarerank.errors import RareRankError, RareRankWarning, warn

_INNER_FOLDS = 3


@dataclass(frozen=True, eq=False)
class NestedSplit:
    train: np.ndarray
    test: np.ndarray
    inner: list[Split]  # as positions in `train`


def outer_splits(rows: PreparedRows, cv: Any, repeats: int, rng: np.random.Generator) -> tuple[list[Split], bool]:
    """The splits that `fit` would make, and whether each one tests on rows later than those it trains on."""
    if isinstance(cv, Integral):
        rounds = [rows.relations.folds(rows.levels, cv, rng) for _ in range(repeats)]
    else:
        rounds = [TrainingRows.split(rows, cv, len(rows.order), rng).folds]
    return [split for folds in rounds for split in folds.splits], rounds[0].ordered


def nest(splits: list[Split], levels: np.ndarray, relations: Relations, rng: np.random.Generator) -> list[NestedSplit]:
    """Leaves out the splits that test on one class, or whose training rows cannot be split again."""
    nested = []
    for train, test in splits:
        if np.ptp(levels[test]) and (inner := _inner_splits(levels[train], relations.take(train), rng)):
            nested.append(NestedSplit(train, test, inner))
    if len(nested) < 2:
        raise RareRankError(
            f"Too few positives or splits to compare on: {levels.sum()} of the {len(levels)} rows are "
            f"positive, and {len(nested)} of the {len(splits)} splits can be used. At least 2 splits must each have 2 "
            "independent rows of each class to train on and 1 to test on. Label more positives, or change the splits."
        )
    if len(nested) < len(splits):
        warn(f"{len(splits) - len(nested)} of the {len(splits)} splits hold too few positives, and are left out.")
    return nested


def _inner_splits(levels: np.ndarray, relations: Relations, rng: np.random.Generator) -> list[Split]:
    with warnings.catch_warnings(action="ignore", category=RareRankWarning):
        try:
            return relations.folds(levels, _INNER_FOLDS, rng).splits
        except RareRankError:
            return []
