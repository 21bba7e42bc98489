"""The default model: boosted trees, blended with a network where that adds something."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import Any, TypeVar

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
from rarerank.training.pockets import has_pockets
from rarerank.training.recipes import network_recipes, tree_recipes
from rarerank.training.stopping import cross_fit_trees

Recipe = TypeVar("Recipe")


def train_default(problem: Problem, rng: np.random.Generator, trees_only: bool = False) -> CrossFit:
    """Each unit of effort trains the next kind of trees, and the next kind of network."""
    partners = []
    if problem.encoding.leaves_columns_out and not trees_only:
        partners.append(linear := cross_fit(problem, _linear(problem), rng, "columns"))
        if not _helps(problem, linear, fit_runs(problem, _quick_trees(problem), _trial_runs(problem), rng)):
            return blend(partners, np.ones(1), problem.validated_pairs)
    recipes = tree_recipes(problem)
    binned = problem.binned(recipes[0].max_bins)
    wants_two = problem.effort == 1 and len(recipes) > 1 and has_pockets(problem, binned, *recipes[:2])
    trees = [
        mean_of([cross_fit_trees(problem, binned, settings, rng) for _ in range(repeats)])
        for settings, repeats in _turns(recipes, problem.effort + wants_two)
    ]
    if not trees_only:
        problem.progress("Training a network")
        partners += _networks(problem, trees[0], rng)
    # The kinds of trees share one prior. The partners differ more, so together they get a little more than one's.
    partner_prior = SETTINGS.partner_prior / np.sqrt(max(len(partners), 1))
    prior = np.array([1 / len(trees)] * len(trees) + [partner_prior] * len(partners))
    return blend(trees + partners, prior, problem.validated_pairs)


def _turns(recipes: list[Recipe], effort: int) -> Iterable[tuple[Recipe, int]]:
    """How often each recipe comes up, where they take turns.

    >>> list(_turns(["a", "b", "c"], 2)), list(_turns(["a", "b", "c"], 4))
    ([('a', 1), ('b', 1)], [('a', 2), ('b', 1), ('c', 1)])
    """
    return Counter(islice(cycle(recipes), effort)).items()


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
    """One for each kind, or none where a trial shows that they would not help."""
    if problem.shared:
        return [_merged(cross_fit(problem, _given(networks), rng)) for networks in problem.shared]
    recipes, runs = network_recipes(problem, trees), range(len(problem.runs))
    scaling = sampled_scaling(problem.encoding.features(problem.runs[-1][0]), problem.pairs, rng)

    def learner(settings: NetSettings) -> Learn:
        options = scaling, problem.encoding.directions
        return lambda run, X, pairs, own: train_networks(X, pairs, settings, own, *options, problem.runs[run][0])

    if problem.effort > 1:
        return [
            mean_of([_merged(cross_fit(problem, learner(settings), rng)) for _ in range(repeats)])
            for settings, repeats in _turns(recipes, problem.effort)
        ]
    on_trial = problem.pairs.n_rare > SETTINGS.trial_rare_rows and len(runs) > SETTINGS.trial_runs
    trial = _trial_runs(problem) if on_trial else range(0)
    tried = fit_runs(problem, learner(recipes[0]), trial, rng)
    if tried and not _helps(problem, trees, tried):
        return []
    before, after = (
        fit_runs(problem, learner(recipes[0]), some, rng) for some in (runs[: trial.start], runs[trial.stop :])
    )
    return [_merged(joined(problem, before + tried + after))]


def _trial_runs(problem: Problem) -> range:
    """Under a clock the last splits, since the first train on too few rows to show what a learner can do."""
    splits = range(len(problem.folds.splits))
    return splits[-SETTINGS.trial_runs :] if problem.folds.ordered else splits[: SETTINGS.trial_runs]


def _helps(problem: Problem, leader: CrossFit, tried: list[RunFit]) -> bool:
    """Whether blending the trial runs of another learner with the leader lowers the loss on their validation rows."""
    rows = np.concatenate([problem.runs[run][1] for run in _trial_runs(problem)])
    pairs, of_leader = problem.pairs.take(rows), leader.held[np.searchsorted(problem.validated, rows)]
    scores = np.array([of_leader, np.concatenate([fit.held for fit in tried])])
    shares, slopes = blend_weights(scores, np.array([1, SETTINGS.partner_prior]), pairs)
    alone, blended = (fit_log_odds(pairs, some)[0] for some in (of_leader, (scores.T * shares * slopes).sum(axis=1)))
    without_model = fit_log_odds(pairs, np.zeros(len(rows)))[0]
    return alone - blended > max(SETTINGS.worthwhile_share * without_model, SETTINGS.worthwhile_gain)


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
        sizes = np.ones(X.shape[1])
        excess = np.abs(rows.data) / SETTINGS.largest_sparse_value
        np.maximum.at(sizes, rows.indices[excess > 1], excess[excess > 1])
        means, rows.data = column_means(rows), rows.data / sizes[rows.indices]
        penalty = SETTINGS.sparse_penalty * (rows.data**2).sum() / pairs.n_rows
        weights = fit_linear(rows.dot, rows.T.dot, pairs, penalty, log_loss_share=0.5) / sizes
        for column, direction in problem.encoding.monotone.items():
            weights[column] *= weights[column] * direction > 0
        return LinearScorer(weights, means)

    return learn
