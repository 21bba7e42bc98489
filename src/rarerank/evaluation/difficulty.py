"""How hard a table is, by the two measures of Cruz et al. 2016."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import StandardScaler

from rarerank.data.frames import is_sparse
from rarerank.data.schema import Schema
from rarerank.remedies.neighbours import without_gaps
from rarerank.runtime.threads import row_chunks

_CELL_BUDGET = 1e9  # past this many cell comparisons, only a sample of the positives is looked up
_LEAST_SAMPLE = 200  # a standard error of 0.035 at worst
_DISTANCES_AT_ONCE = 1 << 22
_LARGEST = 1e100


@dataclass(frozen=True)
class Difficulty:
    rows: int
    columns: int
    positives: int
    imbalance_ratio: float  # the paper's: the share of rows that are positive
    overlap: float  # the share of positives whose nearest other row is negative, on the numbers as they are
    scaled_overlap: float  # the same on standardised numbers
    positives_measured: int  # fewer than `positives` where the overlaps come from a sample


def measure_difficulty(table: Any, positive: np.ndarray) -> Difficulty:
    """`positive` marks the positive rows. Two text levels lie as far apart as the median column's deviation."""
    schema = Schema.learn(table, positive)
    matrix = schema.read(table)
    if is_sparse(matrix):
        numbers, codes = without_gaps(matrix), np.empty((len(positive), 0))
    else:
        numbers = without_gaps(matrix[:, ~schema.is_text].astype(np.float64).clip(-_LARGEST, _LARGEST))
        codes = np.nan_to_num(matrix[:, schema.is_text], nan=-1)
        numbers = numbers if numbers.size else np.zeros((len(codes), 1))
    queries = np.flatnonzero(positive)
    if len(queries) > (affordable := max(_LEAST_SAMPLE, int(_CELL_BUDGET / max(matrix.size, 1)))):
        queries = np.random.default_rng(0).choice(queries, affordable, replace=False)
    scaler = StandardScaler(with_mean=False).fit(numbers)
    nearest = _nearest(numbers, codes, float(np.median(scaler.scale_)), queries)
    nearest_scaled = _nearest(scaler.transform(numbers), codes, 1.0, queries)
    overlap, scaled_overlap = (float(np.mean(positive[rows] == 0)) for rows in (nearest, nearest_scaled))
    count = int(np.count_nonzero(positive))
    return Difficulty(
        len(positive), matrix.shape[1], count, count / len(positive), overlap, scaled_overlap, len(queries)
    )


def _nearest(numbers: Any, codes: np.ndarray, apart: float, queries: np.ndarray) -> np.ndarray:
    """Each query's nearest other row; the first one on ties."""
    numbers = numbers if is_sparse(numbers) else np.ascontiguousarray(numbers)
    codes = np.ascontiguousarray(codes)
    found = []
    for chunk in row_chunks(len(queries), max(1, _DISTANCES_AT_ONCE // len(codes))):
        rows = queries[chunk]
        if is_sparse(numbers):
            squared = euclidean_distances(numbers[rows], numbers, squared=True)
        else:
            squared = cdist(numbers[rows], numbers, "sqeuclidean")  # exact, so that ties stay ties
        if codes.size:
            squared += cdist(codes[rows], codes, "hamming") * codes.shape[1] * apart**2
        squared[np.arange(len(rows)), rows] = np.inf
        found.append(squared.argmin(axis=1))
    return np.concatenate(found)
