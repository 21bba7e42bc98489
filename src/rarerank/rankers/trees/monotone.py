"""Monotone constraints on an oblivious tree.

Two leaves that differ in one level's answer must be in the order that the level's column demands. A sum of such
trees is then monotone to the last bit, since rounding never reverses an order.
"""

from functools import lru_cache

import numpy as np

from rarerank.runtime.jit import kernel

_SWEEPS = 12


def make_monotone(leaves: np.ndarray, weights: np.ndarray, directions: np.ndarray) -> None:
    """Move the `leaves` into order, by about the least weighted squares. Each level has a direction: 1, -1 or 0.

    >>> leaves = np.array([0.0, 1.0, 4.0, 0.0])
    >>> make_monotone(leaves, np.array([1.0, 1.0, 3.0, 1.0]), np.array([0, 1]))
    >>> leaves
    array([0., 1., 3., 3.])
    """
    if directions.any():
        lower, upper = _ordered_leaves(tuple(directions.tolist()))
        _pool(leaves, weights, lower, upper, _SWEEPS, np.zeros(len(lower)), np.empty(len(leaves)))


@lru_cache(maxsize=1024)
def _ordered_leaves(directions: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Level by level, the pairs of leaves in which the first must not be above the second."""
    leaves, lower, upper = np.arange(1 << len(directions)), [], []
    for bit, direction in enumerate(reversed(directions)):
        if direction:
            lower.append(leaves[(leaves >> bit & 1) == (direction < 0)])
            upper.append(lower[-1] ^ (1 << bit))
    return np.concatenate(lower), np.concatenate(upper)


@kernel
def _pool(
    leaves: np.ndarray,
    weights: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    sweeps: int,
    forces: np.ndarray,
    lowered: np.ndarray,
) -> None:
    """Hildreth's method comes close. The mean of the nearest ordered leaves above and below then makes it exact."""
    for _ in range(sweeps):
        for pair in range(len(lower)):
            low, high = lower[pair], upper[pair]
            push = max((leaves[low] - leaves[high]) / (1 / weights[low] + 1 / weights[high]), -forces[pair])
            forces[pair] += push
            leaves[low] -= push / weights[low]
            leaves[high] += push / weights[high]
    for leaf in range(len(leaves)):
        lowered[leaf] = leaves[leaf]
    for pair in range(len(lower)):
        low, high = lower[pair], upper[pair]
        leaves[high], lowered[low] = max(leaves[high], leaves[low]), min(lowered[low], lowered[high])
    for leaf in range(len(leaves)):
        leaves[leaf] = (leaves[leaf] + lowered[leaf]) / 2
