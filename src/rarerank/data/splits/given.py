"""The splits that a user's `cv` makes."""

from typing import Any

import numpy as np

from rarerank.data.frames import take_rows
from rarerank.data.pool import Pool
from rarerank.data.splits.folds import Folds, Split
from rarerank.data.splits.settings import SETTINGS
from rarerank.errors import RareRankError, warn


def given_splits(
    cv: Any, pool: Pool, n_table_rows: int, groups: np.ndarray | None, time: np.ndarray | None
) -> list[Split]:
    """From a splitter or a list of splits to positions in the pool."""
    if is_splitter(cv):
        return splitter_splits(cv, pool.part.table, pool.levels, groups, time)
    return listed_splits(cv, pool.rows, n_table_rows)


def is_splitter(cv: Any) -> bool:
    """Whether `cv` divides any rows it is shown, rather than naming positions in the user's table."""
    return hasattr(cv, "split") and not isinstance(cv, str) and not hasattr(cv, "test_fold")


def splitter_splits(
    cv: Any, table: Any, levels: np.ndarray, groups: np.ndarray | None, time: np.ndarray | None
) -> list[Split]:
    """With `time`, the splitter sees the rows in time order."""
    order = np.arange(len(levels)) if time is None else np.argsort(time, kind="stable")
    rows = table if time is None else take_rows(table, order)
    try:
        splits = list(cv.split(rows, levels[order], None if groups is None else groups[order]))
    except ValueError as error:
        raise RareRankError(f"{type(cv).__name__} cannot split these rows: {error}") from error
    return [(order[train], order[valid]) for train, valid in splits]


def listed_splits(cv: Any, kept: np.ndarray, n_rows: int) -> list[Split]:
    """From positions or masks in a table of `n_rows` to positions among its `kept` rows."""
    places = np.full(n_rows, -1)
    places[kept] = np.arange(len(kept))

    def among_kept(rows: Any) -> np.ndarray:
        found = places[np.asarray(rows)] if len(rows) else places[:0]
        return found[found >= 0]

    try:
        splits = cv.split() if hasattr(cv, "test_fold") else cv
        return [(among_kept(train), among_kept(valid)) for train, valid in splits]
    except IndexError:
        raise RareRankError(f"A split in cv does not suit a table of {n_rows} rows.") from None
    except (TypeError, ValueError):
        raise RareRankError(f"cv must be a count, a splitter or a list of (train, test) pairs, not {cv!r}.") from None


def warn_of_parted_copies(folds: Folds, units: np.ndarray, levels: np.ndarray) -> None:
    checked = levels[np.concatenate([valid for _, valid in folds.splits])]
    parted = np.concatenate([np.isin(units[valid], units[train]) for train, valid in folds.splits])
    if (np.bincount(checked, parted) > SETTINGS.tolerated_copies * np.bincount(checked)).any():
        warn("The splits in cv part copies of a row, which flatters every figure. Give cv a number of folds.")


def require_whole_groups(folds: Folds, groups: np.ndarray) -> None:
    if any(np.isin(groups[valid], groups[train]).any() for train, valid in folds.splits):
        raise RareRankError(
            "A split in cv has rows of one group on both sides. Give cv a number of folds, or a splitter that keeps "
            "groups whole, such as StratifiedGroupKFold."
        )
