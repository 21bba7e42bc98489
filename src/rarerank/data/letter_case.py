"""Whether a text column's letter case means something, as in the genotypes AA, Aa and aa, or is careless typing."""

import numpy as np


def case_tells_classes_apart(spellings: np.ndarray, folded: np.ndarray, classes: np.ndarray) -> bool:
    """A likelihood-ratio test, at about 1 in 10,000, of each row's own spelling against its spelling without case.

    All three are a code for each row.
    """
    n_classes = int(classes.max()) + 1

    def likelihood(groups: np.ndarray) -> float:
        joint, alone = (np.unique(keys, return_counts=True)[1] for keys in (groups * n_classes + classes, groups))
        return float((joint * np.log(joint)).sum() - (alone * np.log(alone)).sum())

    freedom = (len(np.unique(spellings)) - len(np.unique(folded))) * (n_classes - 1)
    return bool(2 * (likelihood(spellings) - likelihood(folded)) > 1.4 * freedom + 4 * np.sqrt(2 * freedom) + 8)
