"""Boosting on a sample of rows that is drawn again, by gradient, every few rounds."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rarerank.pairs.logistic import mixed_loss
from rarerank.pairs.structure import Derivatives, LevelPairs, Pairs, in_rare_rows
from rarerank.rankers.binning import choose_bins
from rarerank.rankers.settings import SETTINGS
from rarerank.rankers.trees.grower import Grower
from rarerank.rankers.trees.sampling import draw_by_influence
from rarerank.runtime.threads import row_chunks
from rarerank.scorers.bins import Bins
from rarerank.scorers.trees import TreeScorer, add_scores

MAX_GROWN_RATE = 0.2


@dataclass(frozen=True)
class TreeSettings:
    max_trees: int = 1000
    depth: int = 6
    learning_rate: float = 0.1
    rate_growth: float = 0.0  # added to the learning rate each round, up to MAX_GROWN_RATE
    penalty: float = 1.0  # on squared leaf values, in rare rows
    smoothing: float = 0.0  # toward the parent's value, in rare rows
    top_weight: float = 1.0
    log_loss_share: float = 0.5
    column_share: float = 0.5
    row_share: float = 0.8
    per_rare_row: float = 4.0
    min_rows: int = 2000
    max_rows: int = 16_000
    max_bins: int = 128
    rounds_a_draw: int = 12
    split_by_weight: bool = False  # see `Grower.grow`
    random_cuts: float = 0.0  # the share of the trees in which every column offers each level one cut, by chance

    @classmethod
    def quick(cls, max_trees: int, depth: int, learning_rate: float, max_bins: int) -> Self:
        """A few trees on every row and column of a sample, whose scores are log-odds less a constant."""
        whole = cls(log_loss_share=1.0, column_share=1.0, row_share=1.0, min_rows=10**6, max_rows=10**6)
        return replace(whole, max_trees=max_trees, depth=depth, learning_rate=learning_rate, max_bins=max_bins)

    def draws(self) -> list[tuple[int, float]]:
        """The number of trees to grow on each sample, and their learning rate."""
        most = max(MAX_GROWN_RATE, self.learning_rate)
        chunks = row_chunks(self.max_trees, self.rounds_a_draw)
        return [(one.stop - one.start, min(self.learning_rate + self.rate_growth * one.start, most)) for one in chunks]


class Booster:
    """Grows trees on the `train` rows of `binned`, and keeps the scores of all its rows up to date."""

    def __init__(
        self,
        bins: Bins,
        binned: np.ndarray,
        pairs: Pairs,
        settings: TreeSettings,
        rng: np.random.Generator,
        train: np.ndarray | None = None,
        favour: np.ndarray | None = None,
        directions: np.ndarray | None = None,
    ) -> None:
        """`pairs` are among the `train` rows, and weighted so that a rare row counts about one.

        `favour` multiplies the gain of every split on each feature. `directions` are their monotone constraints.
        """
        self._favour = np.ones(len(binned)) if favour is None else favour[bins.sources]
        self.scores = np.zeros(binned.shape[1])
        self._bins, self._binned, self._pairs, self._settings, self._rng = bins, binned, pairs, settings, rng
        self._train = np.arange(binned.shape[1]) if train is None else train
        self._n_offered = len(binned) if len(binned) <= SETTINGS.most_columns else SETTINGS.screened_columns
        self._n_chosen = min(self._n_offered, max(4, round(settings.column_share * self._n_offered)))
        directions = None if directions is None else directions[bins.sources]
        at_once = self._n_offered if settings.random_cuts else self._n_chosen
        self._grower = Grower(np.diff(bins.starts) + 1, settings.depth, at_once, directions)
        self._trees: list[tuple[np.ndarray, ...]] = []
        self._can_learn = len(binned) > 0 and pairs.total > 0
        self._sample_size = self._affordable_rows()

    def advance(self, rounds: int, rate: float) -> None:
        """Draw a sample and grow `rounds` trees on it."""
        settings, rng, depth = self._settings, self._rng, self._settings.depth
        trees = (
            np.empty((rounds, depth), dtype=np.int32),
            np.empty((rounds, depth), dtype=np.uint8),
            np.empty((rounds, 1 << depth)),
            np.empty((rounds, 1 << depth), dtype=np.float32),
        )
        if self._can_learn:
            pairs, scores = self._draw()
            offered = self._offered_columns(pairs, scores)
            chosen = offered[np.sort(rng.random((rounds, len(offered))).argsort()[:, : self._n_chosen])]
            for index, tree in enumerate(zip(*trees, strict=True)):
                _, gradient, curvature = self._derivatives(pairs, scores)
                is_random = int((index + 1) * settings.random_cuts) > int(index * settings.random_cuts)
                columns = offered if is_random else chosen[index]
                self._grower.grow(
                    gradient,
                    curvature,
                    columns,
                    self._favour[columns],
                    settings.penalty,
                    rate,
                    tree,
                    scores,
                    settings.split_by_weight,
                    rng.random((depth, len(columns))) if is_random else None,
                    settings.smoothing,
                )
            add_scores(self._binned, *trees[:3], self.scores)
        self._trees.append(tuple(array[: rounds if self._can_learn else 0] for array in trees))

    def _offered_columns(self, pairs: Pairs, scores: np.ndarray) -> np.ndarray:
        if self._n_offered == len(self._binned):
            return np.arange(len(self._binned), dtype=np.uint32)
        merits = self._favour * self._grower.merits(*self._derivatives(pairs, scores)[1:], self._settings.penalty)
        return np.sort(np.argsort(-merits, kind="stable")[: self._n_offered]).astype(np.uint32)

    def _derivatives(self, pairs: Pairs, scores: np.ndarray) -> Derivatives:
        return mixed_loss(pairs, scores, self._settings.top_weight, self._settings.log_loss_share)

    def scorer(self, width: int, draws: int | None = None) -> TreeScorer:
        """The trees of the first `draws` calls to `advance`, on a matrix of `width` features."""
        columns, cuts, leaves, cover = map(np.concatenate, zip(*self._trees[:draws], strict=True))
        return TreeScorer(width, *self._bins.splits(columns, cuts), leaves, cover)

    def _affordable_rows(self) -> int:
        pairs, settings = self._pairs, self._settings
        if not isinstance(pairs, LevelPairs):
            return pairs.n_rows
        wanted = np.clip(settings.per_rare_row * pairs.n_rare, settings.min_rows, settings.max_rows)
        return int(min(wanted, np.ceil(settings.row_share * pairs.n_rows)))

    def _draw(self) -> tuple[Pairs, np.ndarray]:
        pairs, rows, scores = self._pairs, self._train, self.scores[self._train]
        if isinstance(pairs, LevelPairs) and self._sample_size < pairs.n_rows:
            drawn, factors = draw_by_influence(self._derivatives(pairs, scores), self._sample_size, self._rng)
            pairs, rows, scores = pairs.take(drawn, factors), rows[drawn], scores[drawn]
        self._grower.use_rows(
            self._binned, rows, pairs.weights if isinstance(pairs, LevelPairs) else np.ones(len(rows))
        )
        return pairs, scores


def boost(
    X: np.ndarray, pairs: Pairs, settings: TreeSettings, rng: np.random.Generator, n_jobs: int | None
) -> TreeScorer:
    bins = choose_bins(X, pairs, settings.max_bins, rng)
    booster = Booster(bins, bins.apply(X, n_jobs), in_rare_rows(pairs), settings, rng)
    for rounds, rate in settings.draws():
        booster.advance(rounds, rate)
    return booster.scorer(X.shape[1])
