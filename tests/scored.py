"""Models around given scores, for testing what reads them without training anything."""

from types import SimpleNamespace

import numpy as np

from rarerank.data.labels import Labels
from rarerank.data.splits.dependence import Dependence
from rarerank.decision.held import HeldOut
from rarerank.decision.kinds import fit_decision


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

    schema = SimpleNamespace(columns=(), names=[])
    profile = SimpleNamespace(leaks=(), bands=(), weak_segment=None)
    dependence = Dependence()

    def __init__(self, held, goal="f1", ordinal=False, amount=None, known=None):
        self.held, self.known, n_levels = held, known, int(held.levels.max()) + 1
        classes = Labels(tuple("abcdefg"[:n_levels]), ordinal=ordinal)
        self.labels = Labels(("fraud", "ok"), positive=0) if n_levels == 2 else classes
        self.decision = fit_decision(self.labels, held, goal, amount=amount, known=known)
