"""A linear ranker on a bag of terms.

Each term is scaled by its naive Bayes log odds ratio, so that the penalty holds back least the terms that tell the
classes apart.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarerank.features.words.bag import GRAM, WORD, Bag
from rarerank.features.words.linear import N_SCORES, Product, fit_scores
from rarerank.features.words.settings import SETTINGS
from rarerank.pairs.structure import LevelPairs
from rarerank.runtime.records import require, require_array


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
        scales = _scales(bag, rows, pairs, terms, n_rows_of_term[terms])
        weights, offsets = fit_scores(lambda some: _products(bag, rows[some], terms, scales), pairs, SETTINGS.penalties)
        weights = (weights * scales).astype(np.float32)
        effects, is_word = np.abs(weights[0]) * np.sqrt(n_rows_of_term[terms]), bag.kinds[terms] == WORD
        # Weak words stay too, since drift is measured by the words that the model does not know.
        words = _greatest(effects, is_word, SETTINGS.most_terms)
        n_others = min(
            SETTINGS.terms_for_each_rare_row * max(pairs.n_rare, SETTINGS.fewest_counted_rare_rows), SETTINGS.most_terms
        )
        kept = np.append(words, _greatest(effects, ~is_word, n_others))
        kept = kept[np.argsort(bag.keys[terms[kept]])]
        return cls(bag.keys[terms[kept]], np.ascontiguousarray(weights[:, kept]), offsets)

    def spread_over(self, bag: Bag) -> np.ndarray:
        """[N_SCORES, the bag's terms]."""
        places = bag.find(self.keys)
        weights = np.zeros((N_SCORES, len(bag.keys)), np.float32)
        weights[:, places[places >= 0]] = self.weights[:, places >= 0]
        return weights


def _greatest(values: np.ndarray, among: np.ndarray, most: int) -> np.ndarray:
    places = np.flatnonzero(among)
    return places if len(places) <= most else places[np.argpartition(-values[places], most)[:most]]


def _products(bag: Bag, rows: np.ndarray, terms: np.ndarray, scales: np.ndarray) -> tuple[Product, Product]:
    """With some of the bag's rows and terms, each term multiplied by its scale."""
    spread = np.zeros(len(bag.keys), np.float32)

    def forward(weights: np.ndarray) -> np.ndarray:
        spread[terms] = weights.astype(np.float32) * scales
        return bag.scores(spread, rows).sum(axis=0, dtype=np.float64)

    return forward, lambda gradient: bag.sums(gradient, rows).take(terms) * scales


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
