"""Whole numbers that name things, such as postcodes or shop numbers, and so deserve the features of text."""

import numpy as np

from rarerank.data.identifiers import holds_whole_numbers
from rarerank.data.splits.likeness import roughness
from rarerank.features.settings import SETTINGS

_GLANCE = 200  # rows that rule out most columns


def find_codes(X: np.ndarray, columns: np.ndarray, rows: np.ndarray, rare: np.ndarray) -> list[int]:
    """The columns whose share of rare `rows` jumps from value to value far beyond chance."""
    head = X[:: len(X) // _GLANCE + 1][:, columns]
    found = []
    for column in columns[holds_whole_numbers(head)].tolist():
        sample = X[:, column][rows]
        present = np.isfinite(sample)
        values, counts = np.unique(sample[present], return_counts=True)
        if SETTINGS.least_code_values <= len(values) <= counts.sum() / 2:
            hits = np.bincount(np.searchsorted(values, sample[present & rare[rows]]), minlength=len(values))
            if roughness(hits, counts) > SETTINGS.code_evidence:
                found.append(column)
    return found
