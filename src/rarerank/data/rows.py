"""The pool as a matrix in a canonical order, with its inner splits."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np

from rarerank.data.frames import take_rows
from rarerank.data.hashes import row_hashes
from rarerank.data.pool import Pool, read_pool
from rarerank.data.schema import Schema
from rarerank.data.splits.copies import find_copies
from rarerank.data.splits.folds import Folds, make_folds, read_groups, read_time
from rarerank.data.splits.given import (
    is_splitter,
    listed_splits,
    require_whole_groups,
    splitter_splits,
    warn_of_parted_copies,
)
from rarerank.data.splits.units import join_units
from rarerank.errors import RareRankError


@dataclass(frozen=True, eq=False)
class TrainingRows:
    pool: Pool
    order: np.ndarray  # the pool's row behind each of these
    schema: Schema
    used: np.ndarray  # the columns worth learning from
    X: Any
    levels: np.ndarray
    weights: np.ndarray  # the user's, times the pool's factors
    units: np.ndarray | None
    folds: Folds
    splits: str  # what governs the inner splits

    @classmethod
    def of(cls, pool: Pool, cv: Any, n_table_rows: int, rng: np.random.Generator, whole: bool = False) -> Self:
        """Rows are sorted by their contents, so that the order of the table cannot change the model.

        With `whole`, the schema keeps the identifiers, for a ranker that picks its own columns.
        """
        schema, X, used = read_pool(pool)
        if not len(used):
            raise RareRankError("Every column is constant or empty, so there is nothing to learn from.")
        part, n_rows = pool.part, len(pool.rows)
        if whole and len(schema.needed) < len(schema.columns):
            schema = Schema.learn(part.table, pool.levels)
        if len(schema.needed) < X.shape[1]:  # identifiers read as zero in new rows, and Shrink sees every column
            X = X.copy(order="K")
            X[:, np.setdiff1d(np.arange(X.shape[1]), schema.needed)] = 0
        weights = pool.factors if part.weights is None else pool.factors * part.weights
        groups = read_groups(part.side["group"], n_rows) if "group" in part.side else None
        time = read_time(part.side["time"], n_rows) if "time" in part.side else None
        hashes, order = row_hashes(X, used), np.arange(n_rows)
        if isinstance(cv, Integral):
            order = _canonical_order(hashes, [key for key in (time, groups, weights, pool.levels) if key is not None])
            X = X.T.take(order, axis=1).T if isinstance(X, np.ndarray) and X.flags.f_contiguous else X[order]
            groups, time = (None if column is None else column[order] for column in (groups, time))
        elif is_splitter(cv):
            cv = splitter_splits(cv, part.table, pool.levels, groups, time)
        else:
            cv = listed_splits(cv, pool.rows, n_table_rows)
        levels = pool.levels[order]
        units = join_units(groups, find_copies(X, levels, hashes[order], used))
        if units is not None:
            _, first_rows, units = np.unique(units, return_index=True, return_inverse=True)
            units = first_rows[units]  # so that the groups' names cannot change the model
        folds = make_folds(levels, cv, rng, units, time)
        if groups is not None and isinstance(cv, list):
            require_whole_groups(folds, groups)
        if units is not None and isinstance(cv, list):
            warn_of_parted_copies(folds, units, levels)
        causes = {"given": cv if isinstance(cv, list) else None, "time": time, "groups": groups, "copies": units}
        splits = next((name for name, cause in causes.items() if cause is not None), "random")
        return cls(pool, order, schema, used, X, levels, weights[order], units, folds, splits)

    def table(self) -> Any:
        return self.schema.select(take_rows(self.pool.part.table, self.order))


def _canonical_order(hashes: np.ndarray, tie_breakers: list[np.ndarray]) -> np.ndarray:
    """The tie breakers, the last first, order only equal rows: their scale or spelling moves nothing."""
    order = np.argsort(hashes)
    return np.lexsort([*tie_breakers, hashes]) if (np.diff(hashes[order]) == 0).any() else order
