"""Draw the rows that matter, and weight each by the inverse of its chance so that sums stay unbiased."""

import numpy as np

from rarerank.pairs.structure import Derivatives
from rarerank.rankers.settings import SETTINGS


def draw_by_influence(derivatives: Derivatives, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """About `size` rows, with chances that follow their gradients, and the factors for their weights."""
    influence = np.abs(derivatives.gradient)
    influence += SETTINGS.even_draw_share * influence.mean() + 1e-300
    chances = np.minimum(influence * chance_scale(influence, size), 1.0)
    drawn = np.flatnonzero(rng.random(len(chances)) < chances)
    return drawn, 1 / chances[drawn]


def chance_scale(influence: np.ndarray, size: float) -> float:
    """The factor that turns influence into chances which, capped at one, add up to nearly `size`."""
    scale = size / influence.sum()
    for _ in range(4):
        certain = influence >= 1 / scale
        rest = (influence * ~certain).sum()
        if rest == 0:
            break
        scale = max(scale, (size - np.count_nonzero(certain)) / rest)
    return float(scale)
