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
    if problem.effort != 1:
        raise RareRankError("effort works with the rankers 'auto' and 'trees'. Give any other its own settings.")
    if problem.encoding.monotone and ranker_name(ranker) != "trees":
        raise RareRankError(
            "This ranker cannot keep monotone constraints. Use the ranker 'auto' or 'trees', or RankTrees."
        )
    from rarerank.training.named import train_estimator

    return train_estimator(problem, ranker, rng)
