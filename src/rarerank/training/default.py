"""The default model: boosted trees, blended with a network where that adds something."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import Any

import numpy as np

from rarerank.data.splits.folds import Split
from rarerank.model.head import Member
from rarerank.pairs.logistic import fit_log_odds
from rarerank.pairs.structure import LevelPairs
from rarerank.rankers.conjugate import fit_linear
from rarerank.rankers.many_classes import class_shapes, shared_network
from rarerank.rankers.net_training import NetSettings, sampled_scaling, train_networks
from rarerank.rankers.products import column_means
from rarerank.rankers.settings import SETTINGS
from rarerank.rankers.trees.booster import TreeSettings, boost
from rarerank.scorers.base import Scorer
from rarerank.scorers.linear import LinearScorer
from rarerank.scorers.net import NetScorer
from rarerank.training.blend import blend, blend_weights, mean_of
from rarerank.training.crossfit import CrossFit, Learn, Problem, RunFit, cross_fit, fit_runs, joined
from rarerank.training.stopping import cross_fit_trees


def train_default(problem: Problem, rng: np.random.Generator, trees_only: bool = False) -> CrossFit:
    """Each unit of effort trains the next kind of trees, and one more network."""
    partners = []
    if problem.encoding.leaves_columns_out and not trees_only:
        partners.append(linear := cross_fit(problem, _linear(problem), rng, "columns"))
        if not _helps(problem, linear, fit_runs(problem, _quick_trees(problem), _trial_runs(problem), rng)):
            return blend(partners, np.ones(1), problem.validated_pairs)
    usual = tree_settings(problem)
    binned, fits = problem.binned(usual.max_bins), defaultdict(list)
    for kind in islice(cycle(tree_kinds(usual)), problem.effort):
        fits[kind].append(cross_fit_trees(problem, binned, kind, rng))
    trees = [mean_of(repeats) for repeats in fits.values()]
    if not trees_only:
        problem.progress("Training a network")
        partners += _networks(problem, trees[0], rng)
    prior = np.array([1 / len(trees)] * len(trees) + [SETTINGS.partner_prior] * len(partners))
    return blend(trees + partners, prior, problem.validated_pairs)


def tree_settings(problem: Problem) -> TreeSettings:
    affordable = SETTINGS.bins_in_all // max(len(problem.encoding.encoder.sources), 1)
    is_scarce = problem.pairs.n_rare < SETTINGS.scarce_rare_rows
    settings = TreeSettings(
        max_trees=SETTINGS.most_trees,
        learning_rate=SETTINGS.first_rate,
        rate_growth=SETTINGS.rate_growth,
        smoothing=SETTINGS.smoothing,
        random_cuts=SETTINGS.scarce_random_cuts if is_scarce else SETTINGS.random_cuts,
        max_bins=int(np.clip(affordable, SETTINGS.least_bins, TreeSettings.max_bins)),
    )
    if problem.shared:
        settings = replace(
            settings, max_trees=SETTINGS.lean_trees, depth=SETTINGS.lean_depth, max_bins=SETTINGS.lean_bins
        )
        return replace(settings, learning_rate=SETTINGS.lean_rate, min_rows=SETTINGS.lean_rows)
    if problem.pairs.n_rare > SETTINGS.few_rare_rows:
        return replace(settings, random_cuts=0.0)
    settings = replace(settings, learning_rate=SETTINGS.few_rows_rate, row_share=SETTINGS.few_rows_share)
    return replace(settings, rounds_a_draw=SETTINGS.few_rows_rounds)


def tree_kinds(usual: TreeSettings) -> list[TreeSettings]:
    """The usual trees, and others that err in other ways."""
    # A small, sharp pocket shows only to a tree that sees all its columns and cuts, and enough common rows around it.
    sharp = replace(usual, split_by_weight=True, random_cuts=0.0, log_loss_share=1.0, penalty=0.3, smoothing=0.0)
    return [usual, replace(sharp, column_share=1.0, min_rows=6000, per_rare_row=8.0)]


def train_shared(problem: Problem, classes: LevelPairs, rng: np.random.Generator) -> list[list[list[NetScorer]]]:
    """[classes, learners, runs]. They read the encoder's numbers, which are the same in every class's `problem`."""
    numbers = problem.encoding.features(np.arange(0))[:, : len(problem.encoding.encoder.numbers)]
    scaling = sampled_scaling(numbers, classes, rng)
    learners = [shared_network, class_shapes] if numbers.shape[1] <= SETTINGS.most_shape_columns else [shared_network]

    def learn(job: tuple[Split, np.random.Generator]) -> list[list[NetScorer]]:
        (train, _), own_rng = job
        return [learner(numbers[train], classes.take(train), own_rng, scaling) for learner in learners]

    by_run = problem.threads.map(learn, zip(problem.runs, rng.spawn(len(problem.runs)), strict=True))
    return np.array(by_run, dtype=object).T.tolist()


def _given(networks: Sequence[NetScorer]) -> Learn:
    return lambda run, X, *_: networks[run].widened(X.shape[1])


def _networks(problem: Problem, trees: CrossFit, rng: np.random.Generator) -> list[CrossFit]:
    """Their mean, or nothing where a trial shows that they would not help."""
    if problem.shared:
        return [_merged(cross_fit(problem, _given(networks), rng)) for networks in problem.shared]
    learn, runs = _net(problem, trees, rng), range(len(problem.runs))
    on_trial = problem.pairs.n_rare > SETTINGS.trial_rare_rows and len(runs) > SETTINGS.trial_runs
    tried = fit_runs(problem, learn, _trial_runs(problem), rng) if on_trial else []
    if tried and not _helps(problem, trees, tried):
        return []
    first = joined(problem, tried + fit_runs(problem, learn, runs[len(tried) :], rng))
    return [
        mean_of([_merged(fit) for fit in (first, *(cross_fit(problem, learn, rng) for _ in range(1, problem.effort)))])
    ]


def _net(problem: Problem, trees: CrossFit, rng: np.random.Generator) -> Learn:
    held = problem.validated_pairs
    noise = fit_log_odds(held, trees.held)[0] / fit_log_odds(held, np.zeros(held.n_rows))[0]
    alpha = float(np.clip(SETTINGS.net_penalty * noise / max(1 - noise, 1e-3), *SETTINGS.net_penalties))
    n_steps = int(np.clip(max(problem.pairs.n_rare / 3, 400 * (1 - noise)), *SETTINGS.net_steps))
    settings = NetSettings(SETTINGS.hidden_units, alpha, n_steps)
    scaling = sampled_scaling(problem.encoding.features(problem.runs[-1][0]), problem.pairs, rng)

    def learn(run: int, X: Any, pairs: LevelPairs, own_rng: np.random.Generator) -> Scorer:
        return train_networks(X, pairs, settings, own_rng, scaling, problem.encoding.directions, problem.runs[run][0])

    return learn


def _trial_runs(problem: Problem) -> range:
    return range(min(SETTINGS.trial_runs, len(problem.folds.splits)))


def _helps(problem: Problem, leader: CrossFit, tried: list[RunFit]) -> bool:
    """Whether blending the first runs of another learner with the leader lowers the loss on their validation rows."""
    rows = np.concatenate([valid for _, valid in problem.runs[: len(tried)]])
    pairs, of_leader = problem.pairs.take(rows), leader.held[np.searchsorted(problem.validated, rows)]
    scores = np.array([of_leader, np.concatenate([fit.held for fit in tried])])
    shares, slopes = blend_weights(scores, np.array([1, SETTINGS.partner_prior]), pairs)
    alone, blended = (fit_log_odds(pairs, some)[0] for some in (of_leader, (scores.T * shares * slopes).sum(axis=1)))
    without_model = fit_log_odds(pairs, np.zeros(len(rows)))[0]
    return alone - blended > max(SETTINGS.worthwhile_share * without_model / problem.effort, SETTINGS.worthwhile_gain)


def _merged(fit: CrossFit) -> CrossFit:
    """The runs' networks as one, which scores several times faster."""
    networks: list[Any] = [member.scorer for member in fit.members]
    return replace(fit, members=[Member(NetScorer.mean_of(networks), 1.0)]) if networks else fit


def _quick_trees(problem: Problem) -> Learn:
    """Just enough to show whether trees would add anything."""
    settings = replace(TreeSettings.quick(24, depth=4, learning_rate=0.3, max_bins=16), min_rows=1000, per_rare_row=3.0)
    return lambda run, X, pairs, rng: boost(X[problem.runs[run][0]], pairs, settings, rng, n_jobs=1)


def _linear(problem: Problem) -> Learn:
    """For a sparse matrix too wide for the others, which see only its fullest columns."""

    def learn(run: int, X: Any, pairs: LevelPairs, _: np.random.Generator) -> Scorer:
        rows = X[problem.runs[run][0]]
        rows.data = np.nan_to_num(rows.data, posinf=0, neginf=0)
        # Markers and TF-IDF stay as they are. A column of larger numbers must not drown them.
        sizes = np.ones(X.shape[1])
        np.maximum.at(sizes, rows.indices[large := np.abs(rows.data) > 1], np.abs(rows.data[large]))
        means, rows.data = column_means(rows), rows.data / sizes[rows.indices]
        penalty = SETTINGS.sparse_penalty * (rows.data**2).sum() / pairs.n_rows
        weights = fit_linear(rows.dot, rows.T.dot, pairs, penalty) / sizes
        for column, direction in problem.encoding.monotone.items():
            weights[column] *= weights[column] * direction > 0
        return LinearScorer(weights, means)

    return learn
