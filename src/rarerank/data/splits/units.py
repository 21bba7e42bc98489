"""Rows that must stay on one side of a split: a group, with the copies of its rows."""

import numpy as np


def join_units(groups: np.ndarray | None, copies: np.ndarray | None) -> np.ndarray | None:
    """Groups that share a copied row are merged, unless that would chain much of the table into one."""
    if groups is None or copies is None:
        return copies if groups is None else groups
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array(
        (np.ones(len(groups)), (groups, groups.max() + 1 + copies)), shape=(groups.max() + copies.max() + 2,) * 2
    )
    joined = connected_components(links, directed=False)[1][groups]
    return joined if np.bincount(joined).max() <= max(len(groups) // 10, np.bincount(groups).max()) else groups
