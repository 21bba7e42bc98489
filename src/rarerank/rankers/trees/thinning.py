"""Keep the rare rows of a large table, and a weighted sample of the common rows that resemble them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarerank.pairs.logistic import fit_log_odds
from rarerank.pairs.structure import LevelPairs
from rarerank.rankers.settings import SETTINGS
from rarerank.rankers.trees.booster import TreeSettings, boost
from rarerank.rankers.trees.sampling import chance_scale
from rarerank.scorers.trees import TreeScorer

PILOT_RARE_ROWS = 2_500
PILOT_COMMON_ROWS = 10_000
_PILOT = TreeSettings.quick(24, depth=4, learning_rate=0.4, max_bins=16)


@dataclass(frozen=True, eq=False)
class Thinner:
    """A few quick trees that tell how much a common row matters."""

    pilot: TreeScorer
    intercept: float
    scale: float
    floor: float

    @classmethod
    def learn(cls, X: np.ndarray, rare: np.ndarray, share: float, rng: np.random.Generator) -> Self:
        """From a uniform sample of each kind of row, in any proportion, a rule that keeps `share` of the common."""
        pairs = LevelPairs.of(rare)
        pilot = boost(X, pairs, _PILOT, rng, n_jobs=1)
        scores = pilot.score(X)
        intercept = fit_log_odds(pairs, scores, free_slope=False)[2]
        influence = _influence(scores[~rare] + intercept)
        scale = chance_scale(influence, (1 - SETTINGS.even_thinning_share) * share * len(influence))
        return cls(pilot, intercept, scale, SETTINGS.even_thinning_share * share)

    def chances(self, X: np.ndarray) -> np.ndarray:
        return np.minimum(self.floor + self.scale * _influence(self.pilot.score(X) + self.intercept), 1.0)


def _influence(log_odds: np.ndarray) -> np.ndarray:
    """A power of the odds below one, because the pilot is rough."""
    return np.exp(0.75 * log_odds.clip(-30, 5))
