"""Models around given scores, for testing what reads them without training anything."""

import numpy as np

from rarerank.data.labels import Labels
from rarerank.decision.binary import BinaryDecision
from rarerank.decision.classes import ClassDecision
from rarerank.decision.held import HeldOut
from rarerank.decision.ordered import OrdinalDecision


def held_out(scores, levels, weights=None, units=None, n_folds=5):
    n_rows = len(levels)
    units = np.arange(n_rows) if units is None else units
    return HeldOut(
        np.asarray(scores, dtype=np.float64).reshape(n_rows, -1),
        np.asarray(levels, dtype=np.uint8),
        np.ones(n_rows) if weights is None else weights,
        (units % n_folds).astype(np.int32),
        units.astype(np.int32),
        np.arange(n_rows),
    )


def noisy_scores(n_rows, seed=0, lead=2.0, base_rate=0.1):
    rng = np.random.default_rng(seed)
    levels = (rng.random(n_rows) < base_rate).astype(np.uint8)
    return (rng.normal(size=n_rows) + lead * levels)[:, None], levels


class Scored:
    """The parts of a model that an assessment reads."""

    def __init__(self, held, goal="f1", ordinal=False):
        self.held, n_levels = held, int(held.levels.max()) + 1
        if n_levels == 2:
            self.labels, self.decision = Labels(("fraud", "ok"), positive=0), BinaryDecision.fit(held, goal)
        else:
            self.labels = Labels(tuple("abcdefg"[:n_levels]), ordinal=ordinal)
            self.decision = OrdinalDecision.fit(held, n_levels) if ordinal else ClassDecision.fit(held)
