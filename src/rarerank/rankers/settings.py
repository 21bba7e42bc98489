"""The tuned numbers of the rankers and the default model, each with its reason."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LearnerSettings:
    # --- The default model's trees. `TreeSettings` has the values that do not depend on the table.
    most_trees: int = 600
    # Noisy labels stop the trees early, so the first steps are short. Clean ones go on to the longer steps.
    first_rate: float = 0.08
    rate_growth: float = 5e-4
    # With up to this many rare rows, shorter steps, fresher and smaller samples, and random cuts rank better.
    few_rare_rows: int = 1000
    few_rows_rate: float = 0.04
    few_rows_share: float = 0.6
    few_rows_rounds: int = 8
    # In rare rows. A deep tree's small leaves are pulled to their parents', and so keep what its first splits found.
    smoothing: float = 6.0
    # Trees with random cuts make the sum smooth, and the others keep it sharp where it should be.
    random_cuts: float = 0.5
    # With fewer rare rows than this, a column's best cut is mostly luck, and so is a rule of many columns.
    scarce_rare_rows: int = 100
    # On a very wide table, scanning more bins than this would cost more than filling them.
    bins_in_all: int = 40_000
    least_bins: int = 16
    # Beyond this many features most have a near twin, so those that a tree is offered grow only with their root.
    narrow_features: int = 50

    # --- Stopping
    # The mean of several models keeps improving after each alone has begun to overfit, so it runs on this much further.
    overshoot: float = 1.5
    # A model on all the rows has more to learn than those of the splits.
    lone_overshoot: float = 1.2
    # Splits in order of time train on only about half of the rows, so the model on all of them goes much further.
    forward_overshoot: float = 2.0
    # A fall of this share of the loss with no model is not worth more trees.
    negligible_gain: float = 7e-4
    # Where only this share of the loss is left, running on, or a mean of more runs, would only slow the scoring.
    solved_loss: float = 0.03
    solved_runs: int = 2
    # Trees of patience times rare rows: small tables are noisy, and cheap to wait for.
    patience_rows: int = 50_000
    patience: tuple[int, int] = (24, 120)

    # --- The default model's network
    # Wider networks, and other scalings of their inputs, add nothing to the blend.
    hidden_units: tuple[int, ...] = (36, 10)
    # Times the odds of noise in the labels, as the trees' loss shows it: noisier labels need more shrinkage.
    net_penalty: float = 0.15
    net_penalties: tuple[float, float] = (0.02, 3.0)
    # Cleaner labels and more rare rows pay for more steps.
    net_steps: tuple[int, int] = (100, 300)
    # With more rare rows than this, a trial on a few splits can tell whether a learner helps.
    trial_rare_rows: int = 300
    trial_runs: int = 2
    # It helps if the loss falls by this share of that with no model, and by more log likelihood than chance gives.
    worthwhile_share: float = 0.004
    worthwhile_gain: float = 2.0
    # Sharp trees race the usual ones for so many draws of so many rounds, at this rate: just enough to find a pocket.
    pocket_race: tuple[int, int, float] = (4, 8, 0.15)
    # They join on a lead, in log likelihood and as a share of the loss, that smooth tables do not give.
    pocket_gain: float = 7.0
    pocket_share: float = 0.01
    # Of a row's mean squared length: unit-length TF-IDF then gets about what cross-validation picks for it.
    sparse_penalty: float = 0.1
    # Markers, counts and TF-IDF stay as they are. A column of larger numbers is scaled down, so as not to drown them.
    largest_sparse_value: float = 10.0

    # --- Several classes
    # With more classes than this for each unit of effort, the heads share one network. It learns from every class's
    # rows, and so does better than a network for each, in a fraction of the time.
    many_classes: int = 30
    shared_units: int = 72
    shared_steps: int = 600
    shared_rate: float = 0.08
    # Divided by the number of rows.
    shared_penalty: float = 1.5
    # A class's own covariance is pulled to the pooled one by this many rows for each column.
    pooled_rows: float = 0.25
    least_variance: float = 1e-3
    # In standard deviations. Distance counts from here on, which follows a parabola better than counting from zero.
    free_distance: float = 0.5
    # The shapes' size grows with the square of the number of columns.
    most_shape_columns: int = 32
    # Beside those, more or larger trees add little but time and megabytes.
    lean_trees: int = 48
    lean_depth: int = 4
    lean_rate: float = 0.2
    lean_bins: int = 64
    lean_rows: int = 400
    # Ordered levels are weighted by their size to minus this power. 1 would give each level the same total weight.
    level_balance: float = 0.75

    # --- The blend
    # Trees are the best single learner on most tables, so before any evidence the others count this much beside them.
    partner_prior: float = 0.5
    # Toward the prior's proportions, in units of log likelihood, so that a few rare rows cannot move them far.
    blend_pull: float = 10.0
    # Per standard deviation, so that scores which look useless still have a scale.
    least_slope: float = 0.1
    # A learner with a smaller share is not worth its scoring time, nor is one whose scores hardly vary.
    least_share: float = 0.05
    least_spread: float = 0.01

    # --- Rows and bins
    # Among more columns than this, each sample's trees see only those that split it best. The rest are nearly all
    # noise, and scanning them at every level would take most of the time.
    most_columns: int = 1000
    screened_columns: int = 250
    # Rows of each class that place the bin edges: more would hardly move them.
    binning_rows: int = 4096
    # Fewer missing values than this teach nothing, and count as the median.
    least_missing: int = 8
    # Of a draw's chances is spread evenly, so that rows which look settled are still checked.
    even_draw_share: float = 0.1
    # Of a thinned table ignores the pilot, which bounds the weights where the pilot is wrong.
    even_thinning_share: float = 0.2
    # `RankTrees` thins a table to this many common rows, in all and for each rare row: more add time and no accuracy.
    least_kept_rows: int = 50_000
    kept_per_rare_row: int = 10

    # --- RankNet
    # Rows of each level, or listed pairs, in one step.
    batch_rows: int = 256
    # Below about this many rare rows a network owes much to its first weights, so several are averaged.
    little_evidence: int = 300
    few_networks: int = 3


SETTINGS = LearnerSettings()
