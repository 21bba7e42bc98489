"""Whole numbers that name things, such as postcodes or shop numbers, and so deserve the features of text."""

import numpy as np

from rarerank.features.encoder import Codes

_GLANCE = 200  # rows that rule out most columns
_LEAST_VALUES = 12  # trees set fewer apart by themselves
_MOST_JUMP = 16.0  # in squared standard errors, so that a few real steps or spikes in a quantity do not decide
_SURE = 4.0  # standard errors


def find_codes(X: np.ndarray, columns: np.ndarray, rows: np.ndarray, rare: np.ndarray) -> tuple[Codes, ...]:
    """The columns whose share of rare `rows` jumps from value to value far beyond chance."""
    head = X[:: len(X) // _GLANCE + 1][:, columns]
    found = []
    for column in columns[((head == np.round(head)) | np.isnan(head)).all(axis=0)].tolist():
        sample = X[:, column][rows]
        present = np.isfinite(sample)
        values, counts = np.unique(sample[present], return_counts=True)
        if _LEAST_VALUES <= len(values) <= counts.sum() / 2:
            hits = np.bincount(np.searchsorted(values, sample[present & rare[rows]]), minlength=len(values))
            if _roughness(hits, counts) > _SURE:
                found.append(Codes(column, np.unique(X[np.isfinite(X[:, column]), column]).astype(np.float64)))
    return tuple(found)


def _roughness(hits: np.ndarray, counts: np.ndarray) -> float:
    """How far the values' rates stand from the mean of their two neighbours', in standard errors above chance."""
    rates, rows = hits / counts, np.convolve(counts, [1, 1, 1], "valid")
    local = np.convolve(hits, [1, 1, 1], "valid") / rows
    variances = local * (1 - local) * rows / (rows - 1) * np.convolve(1 / counts, [1, 4, 1], "valid")
    jumps = np.diff(rates, 2)[variances > 0] ** 2 / variances[variances > 0]
    jumps = np.sort(jumps)[:-2]  # what one step would explain
    # By chance a jump has mean 1 and variance 2, and the overlap of neighbouring jumps doubles that variance.
    return float((np.minimum(jumps, _MOST_JUMP) - 1).sum() / np.sqrt(4 * max(len(jumps), 1)))
