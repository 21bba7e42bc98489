"""What each choice of `ranker` trains. The default needs no scikit-learn, which takes a second to import."""

from typing import Any

import numpy as np

from rarerank.errors import RareRankError
from rarerank.training.crossfit import CrossFit, Problem
from rarerank.training.default import train_default

NAMES = ("auto", "trees", "svm", "boost", "net", "shrink")


def ranker_name(ranker: Any) -> str:
    """The name of a built-in ranker, or "foreign"."""
    if isinstance(ranker, str) and ranker in NAMES:
        return ranker
    if isinstance(ranker, str | type) or not hasattr(ranker, "fit"):
        raise RareRankError(f"ranker must be one of {', '.join(NAMES)}, or a scikit-learn classifier, not {ranker!r}.")
    from rarerank.training.named import estimator_name

    return estimator_name(ranker)


def train(problem: Problem, ranker: Any, rng: np.random.Generator) -> CrossFit:
    if ranker in ("auto", "trees"):
        return train_default(problem, rng, trees_only=ranker == "trees")
    from rarerank.training.named import train_estimator

    return train_estimator(problem, ranker, rng)


def __getattr__(name: str) -> Any:  # until training/comparisons.py imports these from training/named.py
    if name not in ("NAMED_RANKERS", "learn_once"):
        raise AttributeError(name)
    from rarerank.training import named

    return getattr(named, name)
