"""Target encodings of cells: stretches of one numeric column, or rectangles in two."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rarerank.data.schema import Schema
from rarerank.data.splits.handfuls import HANDFUL
from rarerank.features.base import Block, FeatureSet, Sources
from rarerank.features.builder import Builder
from rarerank.features.lookups import FIRST_CATEGORY, Lookup, combined_keys
from rarerank.features.target_encoding import TargetEncoder
from rarerank.runtime.records import require, require_array
from rarerank.runtime.search import count_below


@dataclass(frozen=True, eq=False)
class Cells(FeatureSet):
    """A column's category is the number of its edges that lie below the value."""

    edges: tuple[np.ndarray, ...]  # ascending, for each of the lookup's columns
    lookup: Lookup

    def __post_init__(self) -> None:
        for edges in self.edges:
            require_array(edges, "edges", np.float64, (None,))
            require(len(edges) and (np.diff(edges) >= 0).all(), "a column's edges are out of order")
        require(self.lookup.sizes == _sizes(self.edges), "a lookup does not fit its edges")

    def sources(self, earlier: Sources) -> Sources:
        return [self.lookup.columns] * len(self.lookup.values)

    def fill(self, block: Block, out: np.ndarray) -> None:
        entries = self.lookup.entries(_indices(block.X, self.lookup.columns, self.edges))
        self.lookup.values.take(entries, axis=1, out=out, mode="clip")

    def suits(self, schema: Schema) -> bool:
        return all(schema.columns[column].kind == "number" for column in self.lookup.columns)


def add_cells(
    builder: Builder,
    columns: tuple[int, ...],
    edges: tuple[np.ndarray, ...],
    favour: float,
    wanted: np.ndarray | None = None,
) -> list[int]:
    """Encode the cells that hold more than a handful of rows: all of them, or those whose keys are `wanted`.

    Returns the feature that holds their rates, if there is one.
    """
    keys, entries, counts = np.unique(
        combined_keys(_indices(builder.X, columns, edges), columns, _sizes(edges)),
        return_inverse=True,
        return_counts=True,
    )
    kept = (counts > HANDFUL) & (True if wanted is None else np.isin(keys, wanted))
    if not kept.any():
        return []
    entries = np.where(kept, np.cumsum(kept) - 1, kept.sum())[entries]
    encoder = TargetEncoder(builder.pairs, builder.folds, builder.units is not None, builder.settled)
    values = encoder.learn(len(builder.sources), entries, int(kept.sum()), HANDFUL)
    cells = Cells(edges, Lookup(columns, _sizes(edges), keys[kept], values))

    def training_fill(block: Block, out: np.ndarray) -> None:
        cells.fill(block, out)
        encoder.leave_out_own_rows(block.features)

    builder.hold_outs.append(encoder.hold_out)
    return [builder.add(cells, favour, training_fill)]


def _sizes(edges: Sequence[np.ndarray]) -> tuple[int, ...]:
    return tuple(len(own) + 1 + FIRST_CATEGORY for own in edges)


def _indices(X: np.ndarray, columns: Sequence[int], edges: Sequence[np.ndarray]) -> dict[int, np.ndarray]:
    indices = {}
    for column, own in zip(columns, edges, strict=True):
        values = X[:, column].astype(np.float64)
        indices[column] = (count_below(own, values) + np.int64(FIRST_CATEGORY)) * ~np.isnan(values)
    return indices
