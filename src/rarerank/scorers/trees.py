"""A sum of oblivious trees: each level of a tree asks one question of every row."""

from dataclasses import dataclass, fields
from functools import cached_property
from math import comb
from typing import Self

import numpy as np

from rarerank.runtime.jit import kernel
from rarerank.runtime.records import require, require_array
from rarerank.runtime.threads import parallel_map, row_chunks
from rarerank.scorers.base import Scorer
from rarerank.scorers.bins import Bins
from rarerank.scorers.checks import check_width

MAX_DEPTH = 8
_HALF_LIMIT = float(np.finfo(np.float16).max)
_BLOCK = 4096
_CHUNK = 8192


@dataclass(frozen=True, eq=False)
class TreeScorer(Scorer):
    """A leaf's number is the answers to "feature > threshold" read as binary digits, the first level highest."""

    width: int
    features: np.ndarray  # [trees, depth]
    thresholds: np.ndarray  # [trees, depth]
    fills: np.ndarray  # [trees, depth]: what a gap counts as
    leaves: np.ndarray  # [trees, 2 ** depth]
    cover: np.ndarray  # [trees, 2 ** depth]: in proportion to the training weight in each leaf

    def __post_init__(self) -> None:
        require_array(self.features, "features", np.int32, (None, None), below=self.width)
        trees, depth = self.features.shape
        require(1 <= depth <= MAX_DEPTH, "the trees' depth is out of range")
        for name in ("thresholds", "fills"):
            require_array(getattr(self, name), name, np.float64, (trees, depth), finite=False)
            require(not np.isnan(getattr(self, name)).any(), f"{name} is not a number")
        is_compact = self.leaves.dtype == np.float16
        require_array(self.leaves, "leaves", np.float16 if is_compact else np.float64, (trees, 1 << depth))
        require_array(self.cover, "cover", np.float16 if is_compact else np.float32, (trees, 1 << depth))

    @classmethod
    def mean_of(cls, scorers: list[Self]) -> Self:
        """In half precision, which is far finer than a leaf's sampling error, and makes the file much smaller."""
        joined = {
            field.name: np.concatenate([getattr(one, field.name) for one in scorers]) for field in fields(cls)[1:]
        }
        joined["leaves"] = (joined["leaves"] / len(scorers)).clip(-_HALF_LIMIT, _HALF_LIMIT).astype(np.float16)
        joined["cover"] = (joined["cover"] / joined["cover"].sum(axis=1, keepdims=True, initial=1e-30)).astype(
            np.float16
        )
        return cls(scorers[0].width, **joined)

    @cached_property
    def values(self) -> np.ndarray:
        """The leaves in double precision."""
        return self.leaves.astype(np.float64, copy=False)

    @property
    def n_features(self) -> int:
        return self.width

    def score(self, X: np.ndarray, n_jobs: int | None = 1) -> np.ndarray:
        check_width(self, X)
        bins, columns, cuts = self._binned_splits
        scores = np.zeros(len(X))

        def score_chunk(rows: slice) -> None:
            add_scores(bins.apply(X[rows]), columns, cuts, self.values, scores[rows])

        parallel_map(score_chunk, row_chunks(len(X), _CHUNK), n_jobs)
        return scores

    def shares(self, X: np.ndarray, n_jobs: int | None = 1) -> np.ndarray:
        """Each tree's Shapley values among its levels, credited to the levels' features."""
        check_width(self, X)
        bins, columns, cuts = self._binned_splits
        credits, shares = self._credits, np.zeros((self.width, len(X)))

        def explain_chunk(rows: slice) -> None:
            binned, block = bins.apply(X[rows]), np.empty(_BLOCK, dtype=np.uint8)
            _add_shares(binned, columns, cuts, self.features, credits, block, rows.start, shares)

        parallel_map(explain_chunk, row_chunks(len(X), _CHUNK), n_jobs)
        return shares.T

    @cached_property
    def _binned_splits(self) -> tuple[Bins, np.ndarray, np.ndarray]:
        return Bins.for_splits(self.features, self.thresholds, self.fills)

    @cached_property
    def _credits(self) -> np.ndarray:
        """[trees, depth, leaves]. A set of levels is worth the mean leaf among the rows that answer them alike."""
        trees, depth = self.features.shape
        shape = (*[2] * depth, trees)
        cover = self.cover.T.astype(np.float64) + 1e-9 * self.cover.sum(axis=1, dtype=np.float64) + 1e-30
        credits = np.zeros((depth, *shape))
        sums = {0: np.stack([cover * self.values.T, cover]).reshape(2, *shape)}
        worth = {}
        for unknown in range(1 << depth):
            if unknown:
                level = unknown.bit_length() - 1
                sums[unknown] = sums[unknown ^ (1 << level)].sum(axis=1 + level, keepdims=True)
            worth[unknown] = sums[unknown][0] / sums[unknown][1]
            for level in range(depth):
                if unknown >> level & 1:
                    gain = worth[unknown ^ (1 << level)] - worth[unknown]
                    credits[level] += gain / (depth * comb(depth - 1, unknown.bit_count() - 1))
        return np.ascontiguousarray(credits.reshape(depth, 1 << depth, trees).transpose(2, 0, 1))


def add_scores(
    binned: np.ndarray, columns: np.ndarray, cuts: np.ndarray, leaves: np.ndarray, scores: np.ndarray
) -> None:
    """Add the trees to `scores`. Level d of tree t asks whether `binned[columns[t, d]] > cuts[t, d]`."""
    _add_scores(binned, columns, cuts, leaves, np.empty((4, _BLOCK), dtype=np.uint8), scores)


@kernel
def _find_leaves(
    binned: np.ndarray, first: int, count: int, columns: np.ndarray, cuts: np.ndarray, tree: int, leaf: np.ndarray
) -> None:
    """Two levels a pass. On a tree of odd depth, the first pass asks one question twice and keeps one answer."""
    depth = columns.shape[1]
    kept, mask = np.uint8(0), np.uint8(1 if depth % 2 else 3)
    for level in range(1 - depth % 2, depth, 2):
        before = max(level - 1, 0)
        high, low = binned[columns[tree, before], first:], binned[columns[tree, level], first:]
        high_cut, low_cut = cuts[tree, before], cuts[tree, level]
        for row in range(count):
            answers = np.uint8(2 * np.uint8(high[row] > high_cut) + np.uint8(low[row] > low_cut))
            leaf[row] = np.uint8((leaf[row] & kept) << 2) | (answers & mask)
        kept, mask = np.uint8(255), np.uint8(3)


@kernel
def _add_scores(
    binned: np.ndarray, columns: np.ndarray, cuts: np.ndarray, leaves: np.ndarray, found: np.ndarray, scores: np.ndarray
) -> None:
    whole = len(leaves) - len(leaves) % 4
    for first in range(0, len(scores), found.shape[1]):
        count = min(found.shape[1], len(scores) - first)
        out = scores[first:]
        for tree in range(len(leaves)):
            _find_leaves(binned, first, count, columns, cuts, tree, found[tree % 4])
            if tree >= whole:
                for row in range(count):
                    out[row] += leaves[tree, found[tree % 4, row]]
            elif tree % 4 == 3:  # four trees share one load and store
                a, b, c, d = leaves[tree - 3], leaves[tree - 2], leaves[tree - 1], leaves[tree]
                for row in range(count):
                    out[row] += (a[found[0, row]] + b[found[1, row]]) + (c[found[2, row]] + d[found[3, row]])


@kernel
def _add_shares(
    binned: np.ndarray,
    columns: np.ndarray,
    cuts: np.ndarray,
    features: np.ndarray,
    credits: np.ndarray,
    leaf: np.ndarray,
    offset: int,
    shares: np.ndarray,
) -> None:
    for first in range(0, binned.shape[1], len(leaf)):
        count = min(len(leaf), binned.shape[1] - first)
        for tree in range(len(features)):
            _find_leaves(binned, first, count, columns, cuts, tree, leaf)
            for level in range(features.shape[1]):
                out, credit = shares[features[tree, level], offset + first :], credits[tree, level]
                for row in range(count):
                    out[row] += credit[leaf[row]]
