"""Two linear scores of one matrix, under a weak penalty and a strong one."""

from collections.abc import Callable

import numpy as np

from rarerank.features.words.settings import SETTINGS
from rarerank.pairs.logistic import fit_log_odds
from rarerank.pairs.structure import LevelPairs
from rarerank.rankers.conjugate import fit_linear
from rarerank.rankers.trees.sampling import chance_scale

N_SCORES = 2
Product = Callable[[np.ndarray], np.ndarray]


def fit_scores(
    products: Callable[[np.ndarray], tuple[Product, Product]], pairs: LevelPairs, penalties: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """The weights, [N_SCORES, columns], and offsets that make a score 0 where a row is no evidence either way.

    `products(rows)` multiply by those rows of the matrix, and by their transpose. The strong penalty is fitted
    first, and shows which rows are so easy that the second fit can do with a sample of them.
    """
    (weak_penalty, strong_penalty), share = penalties, SETTINGS.log_loss_share
    forward, backward = products(np.arange(pairs.n_rows))
    strong = fit_linear(forward, backward, pairs, strong_penalty, None, SETTINGS.strong_steps, log_loss_share=share)
    strong_scores = forward(strong)
    hard, factors = _hard_rows(pairs, strong_scores)
    (forward, backward), hard_pairs = products(hard), pairs.take(hard, factors)
    weak = fit_linear(forward, backward, hard_pairs, weak_penalty, strong, SETTINGS.weak_steps, log_loss_share=share)
    return np.stack([weak, strong]), np.array([_offset(hard_pairs, forward(weak)), _offset(pairs, strong_scores)])


def _hard_rows(pairs: LevelPairs, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A sample that favours the lowest level's high scores, and how many rows each of its rows stands for."""
    lowest, chances = pairs.levels == 0, np.ones(pairs.n_rows)
    if lowest.sum() > (
        size := SETTINGS.hard_rows_for_each_rare_row * max(int((~lowest).sum()), SETTINGS.fewest_counted_rare_rows)
    ):
        pulls = pairs.weights[lowest] * np.exp(np.clip(scores[lowest] - np.median(scores[lowest]), -2, 20))
        chances[lowest] = np.minimum(pulls * chance_scale(pulls, size), 1)
    kept = np.flatnonzero(np.random.default_rng(SETTINGS.seed).random(pairs.n_rows) < chances)
    return kept, 1 / chances[kept]


def _offset(pairs: LevelPairs, scores: np.ndarray) -> float:
    """What makes the scores log-odds, less the log-odds of the base rate, so that different fits share a scale."""
    return fit_log_odds(pairs, scores, free_slope=False)[2] - fit_log_odds(pairs, 0 * scores, free_slope=False)[2]
