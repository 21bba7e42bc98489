"""Numeric and date columns as they are."""

from dataclasses import dataclass

import numpy as np

from rarerank.data.frames import is_sparse
from rarerank.data.splits.entities import is_serial
from rarerank.features.base import Block, FeatureSet, Sources
from rarerank.features.builder import Builder
from rarerank.features.settings import SETTINGS
from rarerank.runtime.records import require_array


@dataclass(frozen=True, eq=False)
class Numbers(FeatureSet):
    columns: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.columns, "columns", np.int32, (None,))

    def sources(self, earlier: Sources) -> Sources:
        return [(column,) for column in self.columns.tolist()]

    def fill(self, block: Block, out: np.ndarray) -> None:
        if block.X.flags.f_contiguous and block.X.dtype == out.dtype:  # one copy, and not two
            block.X.T.take(self.columns, axis=0, out=out, mode="clip")
        else:
            out[:] = block.X.T[self.columns]


def learn(builder: Builder) -> None:
    """A tree that splits on the running date or on an entity's number learns what will not happen again."""
    if is_sparse(builder.X):
        columns = _fullest(builder).tolist()
    else:
        numeric = [at for at in builder.used.tolist() if builder.schema.columns[at].kind in ("number", "date")]
        serials = [at for at in builder.entities if is_serial(builder.X[:, at])]
        columns = [at for at in numeric if at not in builder.running and at not in serials]
    first = builder.add(Numbers(np.array(columns, dtype=np.int32)))
    builder.feature_of = {column: feature for feature, column in enumerate(columns, first)}


def _fullest(builder: Builder) -> np.ndarray:
    """The columns of a sparse matrix with most entries, for trees and networks. A linear score reads them all."""
    X, used = builder.X, builder.used
    filled = np.bincount(X.indices, minlength=X.shape[1])[used]
    most = len(used)
    if most > SETTINGS.narrow_sparse_columns:
        most = max(int(np.count_nonzero(filled > SETTINGS.sparse_fill * X.shape[0])), SETTINGS.least_sparse_columns)
    most = min(most, SETTINGS.sparse_columns, SETTINGS.sparse_cells // X.shape[0])
    return np.sort(used[np.argsort(-filled, kind="stable")[:most]])
