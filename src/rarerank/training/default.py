"""The default model: boosted trees, blended with a forest and a network where those add something."""

from dataclasses import replace
from typing import Any

import numpy as np

from rarerank.model.head import Member
from rarerank.pairs.logistic import fit_log_odds
from rarerank.pairs.structure import LevelPairs
from rarerank.rankers.conjugate import fit_linear
from rarerank.rankers.forest import grow_forest
from rarerank.rankers.net_training import NetSettings, sampled_scaling, train_networks
from rarerank.rankers.trees.booster import TreeSettings
from rarerank.scorers.base import Scorer
from rarerank.scorers.linear import LinearScorer
from rarerank.training.blend import blend, blend_weights
from rarerank.training.crossfit import Binned, CrossFit, Learn, Problem, RunFit, cross_fit, fit_runs, joined
from rarerank.training.pockets import for_pockets, has_pockets
from rarerank.training.stopping import cross_fit_trees

PRIOR = {"trees": 0.5, "pockets": 0.5, "forest": 0.25, "net": 0.25, "linear": 0.3}
_BINS_IN_ALL = 40_000  # on a very wide table, scanning the bins would cost more than filling them
_FOREST_TREES = 120
_SCARCE_RARE_ROWS = 100  # with fewer, a column's best cut is mostly luck
_FEW_RARE_ROWS = 300  # with more, a forest adds nothing, and two splits can tell whether the network helps
_MANY_RARE_ROWS = 1000  # with more, short steps add nothing
_TRIAL_RUNS = 2
_HIDDEN_UNITS = (36, 10)
_PENALTY = 0.15
_WORTHWHILE = 0.004  # of the trees' loss


def tree_settings(problem: Problem) -> TreeSettings:
    """Noisy labels stop the trees early, so the first steps are short. Clean ones reach the longer steps."""
    max_bins = int(np.clip(_BINS_IN_ALL // len(problem.encoding.encoder.sources), 16, TreeSettings.max_bins))
    settings = TreeSettings(max_trees=600, learning_rate=0.08, rate_growth=5e-4, max_bins=max_bins)
    if problem.pairs.n_rare > _MANY_RARE_ROWS:
        return settings
    settings = replace(settings, learning_rate=0.04, row_share=0.6, rounds_a_draw=8)
    if problem.pairs.n_rare >= _SCARCE_RARE_ROWS:
        return settings
    return replace(settings, random_cuts=True, column_share=1.0)


def train_default(problem: Problem, rng: np.random.Generator, trees_only: bool = False) -> CrossFit:
    settings = tree_settings(problem)
    binned = problem.binned(settings.max_bins)
    fits = {"trees": cross_fit_trees(problem, binned, settings, rng)}
    if has_pockets(problem, binned, settings):
        fits["pockets"] = cross_fit_trees(problem, binned, for_pockets(settings), rng)
    if trees_only:
        return _blended(problem, fits)
    if _wants_forest(problem, binned):
        problem.progress("Growing a forest")
        fits["forest"] = _merged(cross_fit(problem, _forest(problem, binned), rng))
    problem.progress("Training a network")
    if (net := _net_if_helpful(problem, fits["trees"], rng)) is not None:
        fits["net"] = net
    if problem.encoding.leaves_columns_out:
        fits["linear"] = cross_fit(problem, _linear(problem), rng, "columns")
    return _blended(problem, fits)


def _blended(problem: Problem, fits: dict[str, CrossFit]) -> CrossFit:
    return blend(list(fits.values()), np.array([PRIOR[name] for name in fits]), problem.validated_pairs)


def _wants_forest(problem: Problem, binned: Binned) -> bool:
    return 0 < problem.pairs.n_rare <= _FEW_RARE_ROWS and all(len(columns) for _, columns in binned)


def _forest(problem: Problem, binned: Binned) -> Learn:
    n_trees = max(_FOREST_TREES // len(problem.final_runs), 1)

    def learn(run: int, X: Any, pairs: LevelPairs, rng: np.random.Generator) -> Scorer:
        return grow_forest(*binned[run], problem.runs[run][0], pairs, X.shape[1], n_trees, rng)

    return learn


def _linear(problem: Problem) -> Learn:
    """For a sparse matrix too wide for the others, which see only its fullest columns."""

    def learn(run: int, X: Any, pairs: LevelPairs, _: np.random.Generator) -> Scorer:
        rows = X[problem.runs[run][0]]
        rows.data = np.nan_to_num(rows.data, posinf=0, neginf=0)
        penalty = 0.1 * (rows.data**2).sum() / rows.shape[0]
        return LinearScorer(
            fit_linear(rows.dot, rows.T.dot, pairs, penalty), np.asarray(rows.mean(axis=0), np.float64).ravel()
        )

    return learn


def _net_if_helpful(problem: Problem, trees: CrossFit, rng: np.random.Generator) -> CrossFit | None:
    learn, runs = _net(problem, trees, rng), range(len(problem.runs))
    on_trial = _TRIAL_RUNS if problem.pairs.n_rare > _FEW_RARE_ROWS and len(runs) > _TRIAL_RUNS else 0
    tried = fit_runs(problem, learn, runs[:on_trial], rng)
    if tried and not _helps(problem, trees, tried):
        return None
    return _merged(joined(problem, tried + fit_runs(problem, learn, runs[on_trial:], rng)))


def _net(problem: Problem, trees: CrossFit, rng: np.random.Generator) -> Learn:
    held = problem.validated_pairs
    noise = fit_log_odds(held, trees.held)[0] / fit_log_odds(held, np.zeros(held.n_rows))[0]
    alpha = float(np.clip(_PENALTY * noise / max(1 - noise, 1e-3), 0.02, 3))  # noisier labels need more shrinkage
    n_steps = int(np.clip(max(problem.pairs.n_rare / 3, 400 * (1 - noise)), 100, 300))
    scaling = sampled_scaling(problem.encoding.features(problem.runs[-1][0]), problem.pairs, rng)

    def learn(run: int, X: Any, pairs: LevelPairs, own_rng: np.random.Generator) -> Scorer:
        settings = NetSettings(_HIDDEN_UNITS, alpha, n_steps)
        return train_networks(X[problem.runs[run][0]], pairs, settings, own_rng, scaling)

    return learn


def _helps(problem: Problem, trees: CrossFit, tried: list[RunFit]) -> bool:
    """Whether blending the first runs' networks with the trees lowers the loss on those runs' validation rows."""
    rows = np.concatenate([valid for _, valid in problem.runs[: len(tried)]])
    pairs, of_trees = problem.pairs.take(rows), trees.held[np.searchsorted(problem.validated, rows)]
    scores = np.array([of_trees, np.concatenate([fit.held for fit in tried])])
    shares, slopes = blend_weights(scores, np.array([PRIOR["trees"], PRIOR["net"]]), pairs)
    alone, blended = (fit_log_odds(pairs, some)[0] for some in (of_trees, (scores.T * shares * slopes).sum(axis=1)))
    return alone - blended > max(_WORTHWHILE * alone, 2.0)


def _merged(fit: CrossFit) -> CrossFit:
    """The runs' forests or networks as one, which scores several times faster."""
    scorers: list[Any] = [member.scorer for member in fit.members]
    return replace(fit, members=[Member(type(scorers[0]).mean_of(scorers), 1.0)]) if scorers else fit
