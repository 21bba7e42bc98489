"""Word features of the training rows, each from a ranker that saw neither its label nor a validation row's."""

from dataclasses import dataclass
from threading import Lock
from typing import Self

import numpy as np
import polars as pl

from rarerank.data.splits.folds import Folds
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

    def features(self, rankers: list[TermWeights], wanted: list[np.ndarray], threads: Threads) -> list[np.ndarray]:
        """Each ranker's features of the rows that its mask in `wanted` marks."""

        def of_bag(bag: Bag, at: int, rows: slice = slice(None)) -> np.ndarray:
            return bag_features(rankers[at], bag, np.flatnonzero(wanted[at][rows]))

        if self.is_whole:
            return threads.map(lambda at: of_bag(self.bag, at), range(len(rankers)))
        in_use = np.unique(np.concatenate([ranker.keys for ranker in rankers]))

        def of_part(part: tuple[slice, list[pl.Series]]) -> list[np.ndarray]:
            bag = Bag.of(part[1]).with_only(in_use)
            return [of_bag(bag, at, part[0]) for at in range(len(rankers))]

        return [np.hstack(parts) for parts in zip(*threads.map(of_part, in_parts(self.columns)), strict=True)]


class HeldOutWords:
    """A split's validation rows are scored from its training rows, and those from one another, part by part.

    So five folds need fifteen rankers: one without each fold, and one without each two.
    """

    def __init__(self, corpus: Corpus, pairs: LevelPairs, folds: Folds, fewest_rows: int) -> None:
        self._corpus, self._pairs, self._folds, self._fewest_rows = corpus, pairs, folds, fewest_rows
        self._features: dict[bytes, np.ndarray] = {}  # for each set of known rows, the features of all the others
        self._lock = Lock()

    def prepare(self, trains: list[np.ndarray], threads: Threads) -> None:
        """Fit the rankers that these sets of training rows need. Fitted together, they share one pass of scoring."""
        with self._lock:
            needed = {_name(known): known for train in trains for known, _ in self._plan(train)}
            if missing := [known for name, known in needed.items() if name not in self._features]:
                rankers = threads.map(lambda known: self._corpus.fit(known, self._pairs, self._fewest_rows), missing)
                features = self._corpus.features(rankers, [~known for known in missing], threads)
                self._features.update(zip(map(_name, missing), features, strict=True))

    def features(self, train: np.ndarray) -> np.ndarray:
        """[features, rows], from the labels of the `train` rows alone."""
        self.prepare([train], Threads(1))
        out = np.empty((len(next(iter(self._features.values()))), self._pairs.n_rows), np.float32)
        for known, scored in self._plan(train):
            out[:, scored] = self._features[_name(known)][:, scored[~known]]
        return out

    def _plan(self, train: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Pairs of masks: the rows from which a ranker learns, and the rows that it scores."""
        blocks, in_train = self._folds.blocks, np.zeros(self._pairs.n_rows, dtype=bool)
        in_train[train] = True
        if self._folds.ordered:
            known_blocks = self._folds.known_blocks
            ends = np.unique(np.round(np.array([0, *SETTINGS.checkpoints]) * len(known_blocks)))
            parts = np.searchsorted(ends, known_blocks, side="right")[blocks] - 1
            plan = [(in_train & (blocks < end), in_train & (parts == part)) for part, end in enumerate(ends)]
        else:
            parts = blocks % SETTINGS.parts
            plan = [(in_train & (parts != part), in_train & (parts == part)) for part in range(SETTINGS.parts)]
        return [(known, scored) for known, scored in [*plan, (in_train, ~in_train)] if scored.any()]


def _name(mask: np.ndarray) -> bytes:
    return np.packbits(mask).tobytes()
