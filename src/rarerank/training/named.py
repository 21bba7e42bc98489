"""Train one of the built-in estimators as the `ranker`."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from rarerank.data.frames import is_sparse
from rarerank.errors import RareRankError
from rarerank.pairs.structure import LevelPairs, Pairs
from rarerank.rankers.base import Ranker
from rarerank.rankers.boost import RankBoost
from rarerank.rankers.net import RankNet
from rarerank.rankers.net_training import sampled_scaling
from rarerank.rankers.shrink import Shrink
from rarerank.rankers.svm import RankSVM
from rarerank.rankers.trees.estimator import RankTrees
from rarerank.scorers.base import Scorer
from rarerank.scorers.net import NetScorer, squash
from rarerank.training.crossfit import CrossFit, Problem, cross_fit
from rarerank.training.foreign import cross_fit_foreign
from rarerank.training.stopping import cross_fit_trees

NAMED_RANKERS = {"trees": RankTrees, "svm": RankSVM, "boost": RankBoost, "net": RankNet, "shrink": Shrink}


def estimator_name(ranker: Any) -> str:
    """The name of a built-in estimator, or "foreign"."""
    if isinstance(ranker, RankBoost) and ranker.estimator is not None:
        return "foreign"
    return next((name for name, kind in NAMED_RANKERS.items() if type(ranker) is kind), "foreign")


def train_estimator(problem: Problem, ranker: Any, rng: np.random.Generator) -> CrossFit:
    ranker = NAMED_RANKERS[ranker]() if isinstance(ranker, str) else ranker
    if estimator_name(ranker) == "foreign":
        return cross_fit_foreign(problem, ranker, rng)
    if isinstance(ranker, RankTrees):
        settings = ranker.settings(problem.pairs)
        return cross_fit_trees(problem, problem.binned(settings.max_bins), settings, rng)
    return _train_alone(problem, ranker, rng)


def view_for(ranker: Ranker, columns: Any) -> str:
    """Shrink words its rules in the user's columns, and RankSVM takes a sparse matrix whole."""
    return (
        "columns" if isinstance(ranker, Shrink) or (isinstance(ranker, RankSVM) and is_sparse(columns)) else "features"
    )


def learn_once(ranker: Ranker, is_text: np.ndarray, X: Any, pairs: Pairs, rng: np.random.Generator) -> Scorer:
    """One fit on one thread, on the view that `view_for` names."""
    ranker = clone(ranker).set_params(n_jobs=1)
    if "random_state" in ranker.get_params():
        ranker.set_params(random_state=int(rng.integers(2**31 - 1)))
    if isinstance(ranker, Shrink):
        if is_sparse(X):
            raise RareRankError("Shrink does not take sparse input. Convert it with toarray().")
        return ranker.learn(X, pairs, is_text)
    if is_sparse(X) and not np.isfinite(X.data).all():
        raise RareRankError("RankSVM needs finite values, without gaps, in a sparse table. Use the default ranker.")
    if not isinstance(ranker, RankSVM) or is_sparse(X):
        return ranker.learn(X, pairs)
    # A network with no hidden layer is a linear score that scales its input and fills its gaps.
    centres, scales = sampled_scaling(X, pairs, rng)
    return NetScorer(centres, scales, (), (), ranker.learn(squash(X, centres, scales), pairs).weights)


def _train_alone(problem: Problem, ranker: Ranker, rng: np.random.Generator) -> CrossFit:
    def learn(run: int, X: Any, pairs: LevelPairs, own_rng: np.random.Generator) -> Scorer:
        rows = X[problem.runs[run][0]]
        if isinstance(ranker, Shrink) and problem.encoding.free_text:  # a hash of a text makes no rule
            rows[:, problem.encoding.free_text] = np.nan
        return learn_once(ranker, problem.is_text, rows, pairs, own_rng)

    problem.progress(f"Training {type(ranker).__name__}")
    if isinstance(ranker, Shrink):  # one set of rules can be read, and a mean of five cannot
        problem = replace(problem, one_model=True)
    return cross_fit(problem, learn, rng, view_for(ranker, problem.columns))
