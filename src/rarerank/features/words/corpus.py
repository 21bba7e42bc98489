"""The training rows' texts, ready for fitting many rankers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from rarerank.features.words.bag import Bag
from rarerank.features.words.ranker import TermWeights
from rarerank.features.words.scores import bag_features, in_parts, text_bytes
from rarerank.features.words.settings import SETTINGS
from rarerank.pairs.structure import LevelPairs
from rarerank.rankers.trees.sampling import chance_scale
from rarerank.runtime.threads import Threads


@dataclass(frozen=True, eq=False)
class Corpus:
    """The training rows' texts, and the bag of those from which rankers learn: all, unless there is too much text."""

    columns: list[pl.Series]
    bag: Bag
    sample: np.ndarray  # the rows in the bag
    factors: np.ndarray  # the number of rows for which each of them stands
    is_whole: bool

    @classmethod
    def of(cls, columns: list[pl.Series], levels: np.ndarray, weights: np.ndarray) -> Self:
        sample, factors, learnt = np.arange(len(levels)), np.ones(len(levels)), columns
        if not (is_whole := bool(text_bytes(columns).sum() <= SETTINGS.most_bytes)):
            learnt = [column.str.head(SETTINGS.longest_sampled_text) for column in columns]
            evened = weights / np.bincount(levels, weights)[levels]
            size = SETTINGS.most_bytes / text_bytes(learnt).mean()
            chances = np.minimum(evened * chance_scale(evened, size), 1) if size < len(levels) else factors
            sample = np.flatnonzero(np.random.default_rng(SETTINGS.seed + 1).random(len(levels)) < chances)
            factors, learnt = 1 / chances[sample], [column.gather(sample) for column in learnt]
        bag = Bag.of(learnt).without_rare_terms(SETTINGS.fewest_rows_in_a_fold)
        return cls(columns, bag, sample, factors, is_whole)

    def fit(self, known: np.ndarray, pairs: LevelPairs, fewest_rows: int) -> TermWeights:
        """From the rows that the mask `known` marks."""
        rows = np.flatnonzero(known[self.sample])
        return TermWeights.fit(self.bag, rows, pairs.take(self.sample[rows], self.factors[rows]), fewest_rows)

    def features(
        self, pairs: LevelPairs, fewest_rows: int, masks: list[np.ndarray], threads: Threads
    ) -> list[np.ndarray]:
        """For each mask, the features of the other rows from a ranker on the rows that it marks."""
        rankers = threads.map(lambda known: self.fit(known, pairs, fewest_rows), masks)

        def of_bag(bag: Bag, at: int, rows: slice = slice(None)) -> np.ndarray:
            return bag_features(rankers[at], bag, np.flatnonzero(~masks[at][rows]))

        if self.is_whole:
            return threads.map(lambda at: of_bag(self.bag, at), range(len(rankers)))
        in_use = np.unique(np.concatenate([ranker.keys for ranker in rankers]))

        def of_part(part: tuple[slice, list[pl.Series]]) -> list[np.ndarray]:
            bag = Bag.of(part[1]).with_only(in_use)
            return [of_bag(bag, at, part[0]) for at in range(len(rankers))]

        return [np.hstack(parts) for parts in zip(*threads.map(of_part, in_parts(self.columns)), strict=True)]
