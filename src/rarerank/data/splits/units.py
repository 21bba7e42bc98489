"""Rows that must stay on one side of a split: a group, with the copies of its rows."""

import numpy as np


def join_units(groups: np.ndarray | None, copies: np.ndarray | None) -> np.ndarray | None:
    """Groups that share a copied row are merged, unless that would chain much of the table into one."""
    if groups is None or copies is None:
        return copies if groups is None else groups
    joined = components(groups, groups.max() + 1 + copies, groups.max() + copies.max() + 2)[groups]
    return joined if np.bincount(joined).max() <= max(len(groups) // 10, np.bincount(groups).max()) else groups


def components(starts: np.ndarray, ends: np.ndarray, n_nodes: int) -> np.ndarray:
    """A number for each node, shared by those that the links connect."""
    from scipy.sparse import coo_array  # slow to import, and most tables never need it
    from scipy.sparse.csgraph import connected_components

    return connected_components(coo_array((np.ones(len(starts)), (starts, ends)), (n_nodes, n_nodes)), directed=False)[
        1
    ]
