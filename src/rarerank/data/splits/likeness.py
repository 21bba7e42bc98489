"""Tests of whether some rows have more alike labels than chance would give them."""

import numpy as np

_MOST_JUMP = 16.0  # in squared standard errors, so that a few real steps or spikes in a quantity do not decide


def roughness(hits: np.ndarray, counts: np.ndarray) -> float:
    """How far the values' rates stand from the mean of their two neighbours', in standard errors above chance."""
    rates, rows = hits / counts, np.convolve(counts, [1, 1, 1], "valid")
    local = np.convolve(hits, [1, 1, 1], "valid") / rows
    variances = local * (1 - local) * rows / (rows - 1) * np.convolve(1 / counts, [1, 4, 1], "valid")
    jumps = np.diff(rates, 2)[variances > 0] ** 2 / variances[variances > 0]
    jumps = np.sort(jumps)[:-2]  # what one step would explain
    # By chance a jump has mean 1 and variance 2, and the overlap of neighbouring jumps doubles that variance.
    return float((np.minimum(jumps, _MOST_JUMP) - 1).sum() / np.sqrt(4 * max(len(jumps), 1)))
