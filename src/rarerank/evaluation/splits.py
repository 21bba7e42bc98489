"""The splits that every method shares, each with the inner splits on which its cut is tuned."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from rarerank.data.frames import take_rows
from rarerank.data.hashes import row_hashes
from rarerank.data.splits.copies import find_copies
from rarerank.data.splits.folds import Split, make_folds
from rarerank.data.splits.units import join_units
from rarerank.errors import RareRankError, RareRankWarning, warn

_INNER_FOLDS = 3


@dataclass(frozen=True, eq=False)
class Sample:
    """The table and what is known of each row."""

    table: Any
    levels: np.ndarray  # 1 for the positive class
    groups: np.ndarray | None
    time: np.ndarray | None

    def take(self, rows: np.ndarray) -> "Sample":
        groups, time = (None if column is None else column[rows] for column in (self.groups, self.time))
        return Sample(take_rows(self.table, rows), self.levels[rows], groups, time)


@dataclass(frozen=True, eq=False)
class NestedSplit:
    train: np.ndarray
    test: np.ndarray
    inner: list[Split]  # as positions in `train`


def find_units(matrix: Any, levels: np.ndarray, groups: np.ndarray | None) -> np.ndarray | None:
    """A number shared by rows that must stay on one side: a group, joined with any that holds copies of its rows."""
    return join_units(groups, find_copies(matrix, levels, row_hashes(matrix)))


def outer_splits(
    sample: Sample, units: np.ndarray | None, cv: Any, repeats: int, rng: np.random.Generator
) -> tuple[list[Split], bool]:
    """The splits, and whether each one tests on rows later than those it trains on."""
    if not isinstance(cv, Integral):
        cv = list(check_cv(cv, sample.levels, classifier=True).split(sample.table, sample.levels, sample.groups))
        _refuse_split_groups(cv, sample.groups)
    if not isinstance(cv, Integral) or sample.time is not None:
        repeats = 1
    rounds = [make_folds(sample.levels, cv, rng, units, sample.time) for _ in range(repeats)]
    return [split for folds in rounds for split in folds.splits], rounds[0].ordered


def nest(splits: list[Split], sample: Sample, units: np.ndarray | None, rng: np.random.Generator) -> list[NestedSplit]:
    """Leaves out the splits that test on one class, or whose training rows cannot be split again."""
    nested = []
    for train, test in splits:
        if np.ptp(sample.levels[test]) and (inner := _inner_splits(train, sample, units, rng)):
            nested.append(NestedSplit(train, test, inner))
    if len(nested) < 2:
        raise RareRankError(
            f"Too few positives or splits to compare on: {sample.levels.sum()} of the {len(sample.levels)} rows are "
            f"positive, and {len(nested)} of the {len(splits)} splits can be used. At least 2 splits must each have 2 "
            "independent rows of each class to train on and 1 to test on. Label more positives, or change the splits."
        )
    if len(nested) < len(splits):
        warn(f"{len(splits) - len(nested)} of the {len(splits)} splits hold too few positives, and are left out.")
    return nested


def _inner_splits(train: np.ndarray, sample: Sample, units: np.ndarray | None, rng: np.random.Generator) -> list[Split]:
    own_units, own_time = (None if column is None else column[train] for column in (units, sample.time))
    with warnings.catch_warnings(action="ignore", category=RareRankWarning):
        try:
            folds = make_folds(sample.levels[train], _INNER_FOLDS, rng, own_units, own_time)
        except RareRankError:
            return []
    return folds.splits


def _refuse_split_groups(splits: list[Split], groups: np.ndarray | None) -> None:
    if groups is not None and any(np.isin(groups[test], groups[train]).any() for train, test in splits):
        raise RareRankError("A split in cv has one group on both sides. Give cv as a number, or use GroupKFold.")
