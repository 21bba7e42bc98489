"""Which remedy for imbalance wins on this table?"""

import os
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from rarerank.data.frames import as_table, is_from
from rarerank.data.labels import read_labels
from rarerank.data.schema import Schema
from rarerank.data.splits.folds import read_groups, read_time
from rarerank.decision.goals import Goal, parse_goal
from rarerank.errors import RareRankError, listing
from rarerank.evaluation.catalogue import Method, read_methods
from rarerank.evaluation.checkpoint import Checkpoint
from rarerank.evaluation.difficulty import measure_difficulty
from rarerank.evaluation.figures import held_out_rows, summarise
from rarerank.evaluation.results import Comparison
from rarerank.evaluation.schedule import Progress, run_all
from rarerank.evaluation.splits import Sample, find_units, nest, outer_splits
from rarerank.rankers.checks import check_count, checked_target
from rarerank.remedies.members import SEED_LIMIT, configured
from rarerank.runtime.threads import thread_count

_SMALL_TABLE = 3000  # below this many rows the folds are noisy and cheap, so they are drawn twice
_GOAL_METRICS = {Goal("f", 1.0): "f1", Goal("gmean"): "gmean"}


def compare(
    X: Any,
    y: Any,
    methods: Any = None,
    *,
    base: Any = None,
    goal: str = "f1",
    pos_label: Any = None,
    cv: Any = 5,
    repeats: int | None = None,
    groups: Any = None,
    time: Any = None,
    n_jobs: int | None = -1,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    random_state: Any = 0,
) -> Comparison:
    """Measure each method on the same splits, with its cut tuned for `goal` on inner splits of the training rows.

    `methods` is a list of names such as "smote+svm", or a dict from any name to such a name or to a scikit-learn
    classifier. `base` stands under the remedies that are named alone. Methods see 1 for the positive class.

    `cv` is a number of folds, drawn `repeats` times, or a splitter or a list of splits. Each of `groups`, and copies
    of a row, stay on one side; with `time`, every split tests on later rows. `checkpoint` is a folder that keeps
    finished work for the next call. `progress(done, total)` is called as each method finishes a split.
    """
    wanted = parse_goal(goal)
    wanted.require_amount(None)
    thread_count(n_jobs)
    seed = check_random_state(random_state).randint(SEED_LIMIT)
    chosen = {name: _prepared(method, seed) for name, method in read_methods(methods, base, goal).items()}
    table = as_table(X)
    n_rows = table.shape[0]
    if repeats not in (None, 1) and (time is not None or not isinstance(cv, Integral)):
        raise RareRankError("Only folds that are drawn at random can be repeated: not those in time, or given as cv.")
    repeats = (2 if n_rows < _SMALL_TABLE else 1) if repeats is None else check_count("repeats", repeats)
    labels, levels = read_labels(checked_target(y, n_rows), pos_label)
    if labels.positive is None:
        raise RareRankError(
            f"There are {len(labels.classes)} labels ({listing(labels.classes)}): name the positive one."
        )
    schema = Schema.learn(table, levels)
    sample = Sample(
        _with_text_fixed(table, schema),
        levels,
        None if groups is None else read_groups(groups, n_rows),
        None if time is None else read_time(time, n_rows),
    )

    rng = np.random.default_rng(seed)
    units = find_units(schema.read(table), levels, sample.groups)
    outer, ordered = outer_splits(sample, units, cv, repeats, rng)
    if ordered and sample.time is None:  # a splitter that follows row order governs the inner splits too
        sample = replace(sample, time=np.arange(n_rows, dtype=np.float64))
    splits = nest(outer, sample, units, rng)

    store = None if checkpoint is None else Checkpoint(checkpoint, (sample, splits, wanted))
    trials, failures = run_all(chosen, sample, splits, wanted, n_jobs, store, progress)
    if not trials:
        raise RareRankError("Every method failed. " + " ".join(f"{name}: {why}" for name, why in failures.items()))

    test_ratio = float(np.mean([len(split.test) / len(split.train) for split in splits]))
    results = {name: summarise(finished, splits, levels, test_ratio) for name, finished in trials.items()}
    metric = _GOAL_METRICS.get(wanted, "average_precision")
    rows, _ = held_out_rows(splits)
    return Comparison(
        methods=dict(sorted(results.items(), key=lambda item: -item[1].estimates[metric].mean)),
        failures=failures,
        positive_label=labels.classes[labels.positive],
        goal=goal,
        metric=metric,
        difficulty=measure_difficulty(sample.table, levels),
        n_splits=len(splits),
        test_ratio=test_ratio,
        rows=rows,
        positive=levels[rows] == 1,
    )


def _prepared(method: Method, seed: int) -> Method:
    """Seeded where it was not, and on one thread, since the splits already fill the cores."""
    estimator = configured(method.estimator, n_jobs=1, pos_label=1)
    settings = estimator.get_params()
    unseeded = [path for path, value in settings.items() if path.endswith("random_state") and value is None]
    return replace(method, estimator=estimator.set_params(**dict.fromkeys(unseeded, seed)))


def _with_text_fixed(table: Any, schema: Schema) -> Any:
    """A column of codes such as 250 and V57 stays text in a split that happens to hold only the numbers."""
    if not is_from(table, "pandas", "DataFrame"):
        return table
    return table.astype(dict.fromkeys(table.columns[schema.is_text], "category"))
