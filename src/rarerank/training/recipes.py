"""The settings of the default model's learners, from the number of rare rows and the noise in the labels.

The first of each list is the usual one. The others err in other ways, and more effort trains them in turn.
"""

from dataclasses import replace

import numpy as np

from rarerank.pairs.logistic import fit_log_odds
from rarerank.rankers.net_training import NetSettings
from rarerank.rankers.settings import SETTINGS
from rarerank.rankers.trees.booster import TreeSettings
from rarerank.training.crossfit import CrossFit, Problem


def tree_recipes(problem: Problem) -> list[TreeSettings]:
    n_features = max(len(problem.encoding.encoder.sources), 1)
    affordable = SETTINGS.bins_in_all // n_features
    usual = TreeSettings(
        max_trees=SETTINGS.most_trees,
        learning_rate=SETTINGS.first_rate,
        rate_growth=SETTINGS.rate_growth,
        smoothing=SETTINGS.smoothing,
        column_share=TreeSettings.column_share * min(1.0, (SETTINGS.narrow_features / n_features) ** 0.5),
        max_bins=int(np.clip(affordable, SETTINGS.least_bins, TreeSettings.max_bins)),
    )
    if problem.shared:
        lean = replace(usual, max_trees=SETTINGS.lean_trees, depth=SETTINGS.lean_depth, max_bins=SETTINGS.lean_bins)
        return [replace(lean, learning_rate=SETTINGS.lean_rate, min_rows=SETTINGS.lean_rows)]
    if problem.pairs.n_rare <= SETTINGS.few_rare_rows:
        usual = replace(usual, learning_rate=SETTINGS.few_rows_rate, row_share=SETTINGS.few_rows_share)
        usual = replace(usual, rounds_a_draw=SETTINGS.few_rows_rounds, random_cuts=SETTINGS.random_cuts)
    # Small trees need longer steps, and have no small leaves to smooth.
    shallow = replace(usual, depth=3, learning_rate=1.5 * usual.learning_rate, random_cuts=7 / 8, smoothing=0.0)
    # Large trees need more rows, and fewer columns each keep them unlike one another.
    deep = replace(usual, depth=8, smoothing=2.0, column_share=0.3, per_rare_row=8.0, max_rows=32_000, random_cuts=0.25)
    # A small, sharp pocket shows only to a tree that sees all its columns and cuts, and enough common rows around it.
    sharp = replace(usual, split_by_weight=True, random_cuts=0.0, log_loss_share=1.0, penalty=0.3, smoothing=0.0)
    pockets = replace(sharp, column_share=1.0, min_rows=6000, per_rare_row=8.0)
    is_scarce = problem.pairs.n_rare < SETTINGS.scarce_rare_rows
    return [shallow, pockets, usual, deep] if is_scarce else [usual, pockets, shallow, deep]


def network_recipes(problem: Problem, trees: CrossFit) -> list[NetSettings]:
    held = problem.validated_pairs
    noise = fit_log_odds(held, trees.held)[0] / fit_log_odds(held, np.zeros(held.n_rows))[0]
    alpha = float(np.clip(SETTINGS.net_penalty * noise / max(1 - noise, 1e-3), *SETTINGS.net_penalties))
    least_steps, most_steps = SETTINGS.net_steps
    n_steps = int(np.clip(max(problem.pairs.n_rare / 3, 400 * (1 - noise)), least_steps, most_steps))
    linear, wide = (
        NetSettings((), 3 * alpha, least_steps),
        NetSettings((96,), alpha / 3, most_steps, learning_rate=0.02),
    )
    return [NetSettings(SETTINGS.hidden_units, alpha, n_steps), linear, wide]
