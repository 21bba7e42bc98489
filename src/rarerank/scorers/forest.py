"""A forest of ordinary trees, whose branches each ask their own questions. Only model files of 0.1.0 hold one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarerank.runtime.jit import kernel
from rarerank.runtime.records import require, require_array
from rarerank.runtime.threads import parallel_map, row_chunks
from rarerank.scorers.base import Scorer
from rarerank.scorers.bins import Bins
from rarerank.scorers.checks import check_width

_CHUNK = 4096


@dataclass(frozen=True, eq=False)
class ForestScorer(Scorer):
    """The sum of the leaves' values. From a node, a row moves to `lefts[node]`, plus one if feature > threshold.

    A tree's nodes follow its root. A leaf points to itself and has an infinite threshold.
    """

    width: int
    roots: np.ndarray
    features: np.ndarray  # this and the rest have one entry a node
    thresholds: np.ndarray
    fills: np.ndarray  # what a gap counts as
    lefts: np.ndarray
    values: np.ndarray  # inner nodes have values too, for explaining

    def __post_init__(self) -> None:
        require_array(self.features, "features", np.uint32, (None,), below=self.width)
        shape = self.features.shape
        require_array(self.roots, "roots", np.uint32, (None,), below=shape[0])
        require_array(self.lefts, "lefts", np.uint32, shape, below=shape[0])
        require_array(self.values, "values", np.float64, shape)
        for name in ("thresholds", "fills"):
            require_array(getattr(self, name), name, np.float64, shape, finite=False)
        sizes = np.diff(self._starts)
        require(sizes.sum() == shape[0] and (sizes > 0).all(), "a tree is out of size")
        nodes, ends = np.arange(shape[0]), np.repeat(self._starts[1:], sizes)
        is_leaf = (self.lefts == nodes) & (self.thresholds == np.inf)
        require((is_leaf | ((nodes < self.lefts) & (self.lefts < ends - 1))).all(), "a branch leads nowhere")

    @property
    def n_features(self) -> int:
        return self.width

    def score(self, X: np.ndarray, n_jobs: int | None = 1) -> np.ndarray:
        return self._descend(X, np.zeros((len(X), 1)), False, n_jobs)[:, 0]

    def shares(self, X: np.ndarray, n_jobs: int | None = 1) -> np.ndarray:
        """Each step down a tree credits the change in value to the feature that decided it."""
        return self._descend(X, np.zeros(X.shape), True, n_jobs)

    @cached_property
    def _binned_splits(self) -> tuple[Bins, np.ndarray, np.ndarray]:
        return Bins.for_splits(self.features, self.thresholds, self.fills)

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.append(self.roots, len(self.values)).astype(np.int64)

    def _descend(self, X: np.ndarray, out: np.ndarray, explain: bool, n_jobs: int | None) -> np.ndarray:
        check_width(self, X)
        bins, columns, cuts = self._binned_splits

        def descend_chunk(rows: slice) -> None:
            nodes = self._starts, self.features, columns, cuts, self.lefts, self.values
            _descend(bins.apply(X[rows]), *nodes, explain, out[rows])

        parallel_map(descend_chunk, row_chunks(len(X), _CHUNK), n_jobs)
        return out


@kernel
def _descend(
    binned: np.ndarray,
    starts: np.ndarray,
    features: np.ndarray,
    columns: np.ndarray,
    cuts: np.ndarray,
    lefts: np.ndarray,
    values: np.ndarray,
    explain: bool,
    out: np.ndarray,
) -> None:
    for root in starts[:-1]:
        for row in range(len(out)):
            node = root
            while lefts[node] != node:
                child = lefts[node] + np.int64(binned[columns[node], row] > cuts[node])
                if explain:
                    out[row, features[node]] += values[child] - values[node]
                node = child
            if not explain:
                out[row, 0] += values[node]
