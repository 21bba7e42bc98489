"""A linear ranker on a bag of terms.

Each term is scaled by its log odds ratio, as in Wang and Manning's "Baselines and bigrams" (2012), so that the
penalty holds back least the terms that tell the classes apart.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarerank.features.words.bag import GRAM, WORD, Bag
from rarerank.features.words.settings import SETTINGS
from rarerank.pairs.logistic import fit_log_odds
from rarerank.pairs.structure import LevelPairs
from rarerank.rankers.conjugate import fit_linear
from rarerank.rankers.trees.sampling import chance_scale
from rarerank.runtime.records import require, require_array

N_SCORES = 2


@dataclass(frozen=True, eq=False)
class TermWeights:
    """Two linear scores, under the weak penalty and the strong. Each is 0 for a text that is no evidence either way."""

    keys: np.ndarray  # the terms' hashes, ascending
    weights: np.ndarray  # [N_SCORES, terms]
    offsets: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.keys, "keys", np.uint32, (None,))
        require((self.keys[1:] > self.keys[:-1]).all(), "the terms are out of order")
        require_array(self.weights, "weights", np.float32, (N_SCORES, len(self.keys)))
        require_array(self.offsets, "offsets", np.float64, (N_SCORES,))

    @classmethod
    def fit(cls, bag: Bag, rows: np.ndarray, pairs: LevelPairs, fewest_rows: int) -> Self:
        """Nothing is learnt from the bag's other rows, not even how common a term is. `pairs` are those of `rows`."""
        n_rows_of_term = bag.counts(rows)
        terms = np.flatnonzero(n_rows_of_term >= fewest_rows)
        if not (len(terms) and pairs.total):
            return cls(np.zeros(0, np.uint32), np.zeros((N_SCORES, 0), np.float32), np.zeros(N_SCORES))
        matrix = _ScaledBag(bag, terms, _scales(bag, rows, pairs, terms, n_rows_of_term[terms]))
        strong = matrix.solve(rows, pairs, SETTINGS.strong_penalty, None, SETTINGS.strong_steps)
        strong_scores = matrix.scores(strong, rows)
        hard, factors = _hard_rows(pairs, strong_scores)
        hard_pairs = pairs.take(hard, factors)
        weak = matrix.solve(rows[hard], hard_pairs, SETTINGS.weak_penalty, strong, SETTINGS.weak_steps)
        offsets = [_offset(hard_pairs, matrix.scores(weak, rows[hard])), _offset(pairs, strong_scores)]

        weights = (np.stack([weak, strong]) * matrix.scales).astype(np.float32)
        # Every word stays, since drift is measured by the words that the model does not know.
        effects = np.abs(weights[0]) * np.sqrt(n_rows_of_term[terms]) + 1e6 * (bag.kinds[terms] == WORD)
        kept = np.argpartition(-effects, min(SETTINGS.most_terms, len(terms) - 1))[: SETTINGS.most_terms]
        kept = kept[np.argsort(bag.keys[terms[kept]])]
        return cls(bag.keys[terms[kept]], np.ascontiguousarray(weights[:, kept]), np.array(offsets))

    def spread_over(self, bag: Bag) -> np.ndarray:
        """[N_SCORES, the bag's terms]."""
        places = bag.find(self.keys)
        weights = np.zeros((N_SCORES, len(bag.keys)), np.float32)
        weights[:, places[places >= 0]] = self.weights[:, places >= 0]
        return weights


@dataclass(frozen=True, eq=False)
class _ScaledBag:
    """Some of a bag's terms, each multiplied by its scale."""

    bag: Bag
    terms: np.ndarray
    scales: np.ndarray

    def scores(self, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        spread = np.zeros(len(self.bag.keys), np.float32)
        spread[self.terms] = weights.astype(np.float32) * self.scales
        return self.bag.scores(spread, rows).sum(axis=0, dtype=np.float64)

    def solve(
        self, rows: np.ndarray, pairs: LevelPairs, penalty: float, start: np.ndarray | None, steps: int
    ) -> np.ndarray:
        return fit_linear(
            lambda weights: self.scores(weights, rows),
            lambda gradient: self.bag.sums(gradient, rows).take(self.terms) * self.scales,
            pairs,
            penalty,
            start,
            steps,
            log_loss_share=SETTINGS.log_loss_share,
        )


def _scales(bag: Bag, rows: np.ndarray, pairs: LevelPairs, terms: np.ndarray, n_rows: np.ndarray) -> np.ndarray:
    """The log odds ratio times the root of the inverse document frequency, at about 1 for an average appearance."""
    targets, above = pairs.levels / (pairs.n_levels - 1), pairs.levels > 0
    hits = bag.counts(rows[above], (pairs.weights * targets)[above])[terms]
    totals = bag.counts(rows, pairs.weights)[terms] if np.ptp(pairs.weights) else n_rows * np.float32(pairs.weights[0])
    high, low = hits + 1, np.maximum(totals - hits, 0) + 1
    odds_ratios = np.abs(np.log(high / low * (low.sum() / high.sum())))
    rarities = 1 + np.log(np.maximum(pairs.weights.sum() / totals, 1))
    kinds = bag.kinds[terms]
    scales = (odds_ratios + SETTINGS.least_scale) * np.sqrt(rarities) * np.take(SETTINGS.kind_scales, kinds)
    appearances = totals * np.where(kinds == GRAM, 0.1, 1)  # A word has about ten n-grams.
    return (scales / np.sqrt(np.average(scales**2, weights=appearances))).astype(np.float32)


def _hard_rows(pairs: LevelPairs, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A sample that favours the lowest level's high scores, and how many rows each of its rows stands for."""
    lowest, chances = pairs.levels == 0, np.ones(pairs.n_rows)
    if lowest.sum() > (size := SETTINGS.hard_rows_for_each_rare_row * max(np.count_nonzero(~lowest), 100)):
        pulls = pairs.weights[lowest] * np.exp(np.clip(scores[lowest] - np.median(scores[lowest]), -2, 20))
        chances[lowest] = np.minimum(pulls * chance_scale(pulls, size), 1)
    kept = np.flatnonzero(np.random.default_rng(SETTINGS.seed).random(pairs.n_rows) < chances)
    return kept, 1 / chances[kept]


def _offset(pairs: LevelPairs, scores: np.ndarray) -> float:
    """What makes the scores log-odds, less the log-odds of the base rate, so that different fits share a scale."""
    return fit_log_odds(pairs, scores, free_slope=False)[2] - fit_log_odds(pairs, 0 * scores, free_slope=False)[2]
