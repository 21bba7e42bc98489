"""Whether the rare rows lie in small, sharp pockets, as where rules or rings of fraud cause them."""

import numpy as np

from rarerank.pairs.logistic import fit_log_odds
from rarerank.rankers.settings import SETTINGS
from rarerank.rankers.trees.booster import Booster, TreeSettings
from rarerank.training.crossfit import Binned, Problem
from rarerank.training.stopping import advance, start_boosters


def has_pockets(problem: Problem, binned: Binned, usual: TreeSettings, sharp: TreeSettings) -> bool:
    """Whether a few sharp trees clearly beat as many usual ones, on the first splits' validation rows."""
    is_few = problem.pairs.n_rare <= SETTINGS.few_rare_rows  # otherwise one split is evidence enough
    n_runs = min(SETTINGS.trial_runs if is_few else 1, len(problem.folds.splits))
    pairs = problem.pairs.take(np.concatenate([valid for _, valid in problem.runs[:n_runs]]))
    if problem.pairs.n_rare < SETTINGS.scarce_rare_rows or problem.shared or not pairs.total:
        return False
    draws, rounds, rate = SETTINGS.pocket_race

    def held_out(job: tuple[int, Booster]) -> np.ndarray:
        for _ in range(draws - 1):
            job[1].advance(rounds, rate)
        return advance(problem, *job, rounds, rate)[1]

    rng = np.random.default_rng(0)
    jobs = [job for kind in (usual, sharp) for job in enumerate(start_boosters(problem, binned[:n_runs], kind, rng))]
    held = problem.threads.map(held_out, jobs)
    loss, own_loss = (fit_log_odds(pairs, np.concatenate(scores))[0] for scores in (held[:n_runs], held[n_runs:]))
    return loss - own_loss > max(SETTINGS.pocket_gain, SETTINGS.pocket_share * loss)
