"""From scikit-learn's `random_state` to NumPy's generator."""

from numbers import Integral
from typing import Any

import numpy as np

from rarerank.errors import RareRankError

_SEEDS = 2**31 - 1


def generator(random_state: Any) -> np.random.Generator:
    """Takes what scikit-learn's `check_random_state` takes, without the second that importing it costs."""
    if isinstance(random_state, np.random.Generator):
        return random_state.spawn(1)[0]
    if random_state is None or random_state is np.random:
        return np.random.default_rng(np.random.randint(_SEEDS))
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32:
        random_state = np.random.RandomState(int(random_state))
    if not isinstance(random_state, np.random.RandomState):
        wanted = "None, a whole number from 0 to 2**32 - 1, or one of NumPy's generators"
        raise RareRankError(f"random_state must be {wanted}, not {random_state!r}.")
    return np.random.default_rng(random_state.randint(_SEEDS))
