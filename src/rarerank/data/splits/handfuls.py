"""Categories held by a handful of rows."""

import numpy as np

HANDFUL = 4


def earn_their_place(values: np.ndarray, rare: np.ndarray, units: np.ndarray | None) -> bool:
    return True
