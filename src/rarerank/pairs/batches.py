"""Small random problems whose losses estimate the loss over all pairs without bias."""

from collections.abc import Iterator

import numpy as np

from rarerank.pairs.structure import LevelPairs, ListedPairs, Pairs
from rarerank.runtime.threads import row_chunks

_AT_ONCE = 100


class Batches:
    """Draws of up to `size` rows of each level, or of `size` listed pairs, in proportion to their weights.

    A level with no more rows than that is always taken whole.
    """

    def __init__(self, pairs: Pairs, size: int) -> None:
        self.pairs, self.size = pairs, size
        if isinstance(pairs, ListedPairs):
            groups = [np.flatnonzero(pairs.weights)]
        else:
            counted = pairs.weights > 0
            groups = [np.flatnonzero((pairs.levels == level) & counted) for level in range(pairs.n_levels)]
        self._groups = [(members, np.cumsum(pairs.weights[members])) for members in groups if len(members)]
        self._is_even = pairs.weights.min() == pairs.weights.max()

    @property
    def evidence(self) -> float:
        """How many independent comparisons the pairs are worth: about the size of the rare class.

        Weights count as repeats, but a group is worth no fewer rows than it has.
        """
        sizes = np.array([max(len(members), running[-1]) for members, running in self._groups])
        if isinstance(self.pairs, ListedPairs):
            return float(min(sizes[0], self.pairs.n_rows))
        return float(sizes[1:] @ np.cumsum(sizes)[:-1] / sizes.sum())

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, Pairs]:
        """Some rows, and the pairs among them with the same total weight as the whole."""
        return next(self.draws(1, rng))

    def draws(self, count: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, Pairs]]:
        """As many as `count`, which are far quicker to make together."""
        for some in row_chunks(count, _AT_ONCE):
            drawn = [self._draw_from(*group, some.stop - some.start, rng) for group in self._groups]
            batches, weights = (np.hstack(part) for part in zip(*drawn, strict=True))
            if isinstance(self.pairs, LevelPairs):
                pairs = LevelPairs(self.pairs.levels[batches[0]], weights, self.pairs.n_levels)
                yield from ((members, pairs) for members in batches)
                continue
            for members in batches:
                ends = [self.pairs.winners[members], self.pairs.losers[members]]
                rows, places = np.unique(ends, return_inverse=True)
                winners, losers = places.reshape(2, -1)
                yield rows, ListedPairs(winners, losers, weights, len(rows))

    def _draw_from(
        self, members: np.ndarray, running: np.ndarray, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """[count, drawn members], and the weights that each such draw has."""
        if len(members) <= self.size:
            return np.tile(members, (count, 1)), self.pairs.weights[members]
        marks = (np.arange(self.size) + rng.random((count, self.size))) / self.size  # one in each of equal strata
        if self._is_even:
            places = np.minimum((marks * len(members)).astype(np.intp), len(members) - 1)
        else:
            places = np.searchsorted(running[:-1], marks * running[-1])
        return members[places], np.full(self.size, running[-1] / self.size)


def pair_weight_by_row(pairs: Pairs) -> np.ndarray:
    """The summed weight of the pairs that each row is in. With two classes, both classes get the same total."""
    if isinstance(pairs, ListedPairs):
        return pairs.per_row(pairs.weights, pairs.weights)
    return pairs.weights * (pairs.level_weights.sum() - pairs.level_weights)[pairs.levels]
