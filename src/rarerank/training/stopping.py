"""Grow every split's trees in step, and stop them together on the pooled out-of-fold loss."""

import numpy as np

from rarerank.model.head import Member
from rarerank.pairs.logistic import fit_log_odds
from rarerank.rankers.settings import SETTINGS
from rarerank.rankers.trees.booster import Booster, TreeSettings
from rarerank.scorers.trees import TreeScorer
from rarerank.training.crossfit import Binned, CrossFit, Problem


def cross_fit_trees(problem: Problem, binned: Binned, settings: TreeSettings, rng: np.random.Generator) -> CrossFit:
    boosters, draws = start_boosters(problem, binned, settings, rng), settings.draws()
    trees, travelled = np.cumsum([(rounds, rounds * rate) for rounds, rate in draws], axis=0).T

    def step(run: int, draw: int) -> tuple[float, np.ndarray]:
        return advance(problem, run, boosters[run], *draws[draw])

    pairs = problem.validated_pairs
    least = fit_log_odds(pairs, np.zeros(pairs.n_rows))[0]
    negligible, solved, best = SETTINGS.negligible_gain * least, SETTINGS.solved_loss * least, min(3, len(draws) - 1)
    overshoot = SETTINGS.overshoot if len(problem.final_runs) > 1 else SETTINGS.lone_overshoot
    overshoot = SETTINGS.forward_overshoot if problem.folds.ordered else overshoot
    patience = np.clip(SETTINGS.patience_rows / max(problem.pairs.n_rare, 1), *SETTINGS.patience)
    for draw, results in enumerate(problem.threads.in_step(step, len(boosters), len(draws))):
        problem.progress(f"Growing trees: {trees[draw]:.0f}")
        intercepts, scores = zip(*results, strict=True)
        pooled = problem.pooled(list(scores))
        if (loss := fit_log_odds(pairs, pooled)[0]) < least - negligible:
            least, best = loss, max(best, draw)
        if travelled[draw] <= (1 if least < solved else overshoot) * travelled[best]:
            kept, held, offsets = draw + 1, pooled, intercepts
        elif trees[draw] - trees[best] >= patience:
            break
    runs = problem.final_runs[: SETTINGS.solved_runs if least < solved else None]
    scorers = [boosters[run].scorer(len(problem.encoding.encoder.sources), kept) for run in runs]
    offset = float(np.mean([offsets[run] for run in runs]))
    return CrossFit(held, [Member(TreeScorer.mean_of(scorers), 1.0)], offset, [Member(scorers[0], 1.0)])


def start_boosters(problem: Problem, binned: Binned, settings: TreeSettings, rng: np.random.Generator) -> list[Booster]:
    """One for each of the first runs, as many as `binned` has."""
    by_feature = problem.encoding.favour, problem.encoding.directions
    runs = zip(binned, problem.runs, rng.spawn(len(binned)), strict=False)
    return [
        Booster(*bins, problem.pairs.take(train), settings, own, train, *by_feature) for bins, (train, _), own in runs
    ]


def advance(problem: Problem, run: int, booster: Booster, rounds: int, rate: float) -> tuple[float, np.ndarray]:
    """Grow more trees. Returns the run's intercept, and its validation rows' scores with it."""
    booster.advance(rounds, rate)
    intercept = problem.intercept(booster.scores[problem.anchor_rows])
    return intercept, booster.scores[problem.runs[run][1]] + intercept
