"""Features of the training rows, each from a ranker that saw neither its label nor a validation row's."""

from collections.abc import Callable
from threading import Lock

import numpy as np

from rarerank.data.splits.folds import Folds
from rarerank.features.base import Block, FeatureSet
from rarerank.features.builder import Builder
from rarerank.features.words.settings import SETTINGS
from rarerank.runtime.threads import Threads

# For each mask of known rows, [features, other rows] from a ranker that has learnt from the known ones alone.
FitAndScore = Callable[[list[np.ndarray], Threads], list[np.ndarray]]


class HeldOutScores:
    """A split's validation rows are scored from its training rows, and those from one another, part by part.

    So five folds need fifteen rankers: one without each fold, and one without each two.
    """

    def __init__(self, fit_and_score: FitAndScore, folds: Folds) -> None:
        self._fit_and_score, self._folds = fit_and_score, folds
        self._features: dict[bytes, np.ndarray] = {}  # for each set of known rows, the features of all the others
        self._lock = Lock()

    def prepare(self, trains: list[np.ndarray], threads: Threads) -> None:
        """Fit the rankers that these sets of training rows need. Fitted together, they share one pass of scoring."""
        with self._lock:
            needed = {_name(known): known for train in trains for known, _ in self._plan(train)}
            if missing := [known for name, known in needed.items() if name not in self._features]:
                self._features.update(zip(map(_name, missing), self._fit_and_score(missing, threads), strict=True))

    def features(self, train: np.ndarray) -> np.ndarray:
        """[features, rows], from the labels of the `train` rows alone."""
        self.prepare([train], Threads(1))
        out = np.empty((len(next(iter(self._features.values()))), len(self._folds.blocks)), np.float32)
        for known, scored in self._plan(train):
            out[:, scored] = self._features[_name(known)][:, scored[~known]]
        return out

    def _plan(self, train: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Pairs of masks: the rows from which a ranker learns, and the rows that it scores."""
        blocks, in_train = self._folds.blocks, np.zeros(len(self._folds.blocks), dtype=bool)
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


def add_held_out(
    builder: Builder, fit_and_score: FitAndScore, fitted: Callable[[np.ndarray], FeatureSet | None]
) -> None:
    """Add the set that `fitted` makes from the rows' out-of-fold features, if any, and hold it out in every split."""
    held_out, everyone = HeldOutScores(fit_and_score, builder.folds), np.arange(builder.pairs.n_rows)
    trains = [] if builder.pilot else [train for train, _ in builder.folds.splits]
    held_out.prepare([everyone, *trains], builder.threads or Threads(1))
    from_other_rows = held_out.features(everyone)

    def training_fill(_: Block, out: np.ndarray) -> None:
        out[:] = from_other_rows

    def hold_out(features: np.ndarray, train: np.ndarray) -> None:
        features[:, first : first + len(from_other_rows)] = held_out.features(train).T

    if (found := fitted(from_other_rows)) is not None:
        first = builder.add(found, training_fill=training_fill)
        builder.hold_outs.append(hold_out)


def _name(mask: np.ndarray) -> bytes:
    return np.packbits(mask).tobytes()
