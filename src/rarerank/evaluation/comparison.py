"""Which remedy for imbalance wins on this table?"""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from rarerank.data.labels import blank_labels, read_labels
from rarerank.data.pool import Pool
from rarerank.data.rows import PreparedRows, RowOptions
from rarerank.data.sources.given import labelled
from rarerank.data.sources.parts import Labelled
from rarerank.data.unlabelled import named_rule
from rarerank.decision.goals import Goal, parse_goal
from rarerank.errors import RareRankError, listing
from rarerank.evaluation.catalogue import Method, is_rare_classifier, read_methods
from rarerank.evaluation.checkpoint import Checkpoint
from rarerank.evaluation.difficulty import measure_difficulty
from rarerank.evaluation.figures import summarise
from rarerank.evaluation.results import Comparison
from rarerank.evaluation.sample import Sample, identifiers, with_history
from rarerank.evaluation.schedule import Progress, run_all
from rarerank.evaluation.splits import nest, outer_splits
from rarerank.history.request import Related, checked_related
from rarerank.history.transformer import History
from rarerank.rankers.checks import check_count
from rarerank.remedies.members import SEED_LIMIT, configured
from rarerank.runtime.blas import single_threaded_blas
from rarerank.runtime.threads import thread_count

_SMALL_TABLE = 3000  # below this many rows the folds are noisy and cheap, so they are drawn twice
_GOAL_METRICS = {Goal("f", 1.0): "f1", Goal("gmean"): "gmean"}


@dataclass(frozen=True, kw_only=True)
class CompareOptions(RowOptions):
    """As for `compare`. Mistakes are refused at once, before any table is read."""

    methods: Any = None
    base: Any = None
    goal: str = "f1"
    repeats: int | None = None
    history: History | None = None
    related: Mapping[str, Related] = field(default_factory=dict)
    n_jobs: int | None = -1
    checkpoint: str | os.PathLike[str] | None = None
    random_state: Any = 0

    def __post_init__(self) -> None:
        if parse_goal(self.goal).rule.needs_amount:
            raise RareRankError(f"compare counts rows and not money, so it does not take the goal {self.goal!r}.")
        if not isinstance(self.history, History | None) or (self.related and self.history is None):
            raise RareRankError('history must be a History, as in History(time="when"), and related tables need one.')
        if self.repeats is not None:
            check_count("repeats", self.repeats)
        thread_count(self.n_jobs)
        read_methods(self.methods, self.base, self.goal)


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
    independent: bool = False,
    words: Sequence[str] | None = None,
    history: History | None = None,
    related: Mapping[str, Related] | None = None,
    unlabelled: str | None = None,
    n_jobs: int | None = -1,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    random_state: Any = 0,
) -> Comparison:
    """Measure each method on the same splits, with its cut tuned for `goal` on inner splits of the training rows.

    `methods` is a list of names such as "smote+svm", or a dict from any name to such a name or to a scikit-learn
    classifier. `base` stands under the remedies that are named alone. Methods see 1 for the positive class.

    The table and the arguments that describe it are as for `RareClassifier` and its `fit`, and so are the splits.
    `cv` is a number of folds, drawn `repeats` times, or a splitter or a list of splits. `checkpoint` is a folder that
    keeps finished work for the next call. `progress(done, total)` is called as each method finishes a split.
    """
    options = CompareOptions(
        methods=methods,
        base=base,
        goal=goal,
        cv=cv,
        repeats=repeats,
        independent=independent,
        words=words,
        history=history,
        related=checked_related(related),
        n_jobs=n_jobs,
        checkpoint=checkpoint,
        random_state=random_state,
    )
    rule = named_rule(unlabelled, history is not None)
    table = labelled(X, y, None, groups, time, unlabelled=rule, positive=pos_label, words=words)
    return compare_labelled(table, options, progress)


def compare_labelled(table: Labelled, options: CompareOptions, progress: Progress | None = None) -> Comparison:
    goal, seed = parse_goal(options.goal), check_random_state(options.random_state).randint(SEED_LIMIT)
    methods = read_methods(options.methods, options.base, options.goal)
    methods = {name: _prepared(method, seed) for name, method in methods.items()}
    rows, positive_label = _prepared_rows(table, options, _quantities(methods.values()))
    sample = Sample.of(rows, keep_given=any(method.as_given for method in methods.values()))

    rng = np.random.default_rng(seed)
    outer, ordered = outer_splits(rows, options.cv, _repeats(options, rows), rng)
    if ordered and sample.relations.time is None:  # a splitter that follows row order governs the inner splits too
        sample = replace(sample, relations=sample.relations._replace(time=rows.order.astype(np.float64)))
    splits = nest(outer, sample.levels, sample.relations, rng)

    store = None if options.checkpoint is None else Checkpoint(options.checkpoint, (sample, splits, goal))
    trials, failures = run_all(methods, sample, splits, goal, options.n_jobs, store, progress)
    if not trials:
        raise RareRankError("Every method failed. " + " ".join(f"{name}: {why}" for name, why in failures.items()))

    test_ratio = float(np.mean([len(split.test) / len(split.train) for split in splits]))
    tested = np.concatenate([split.test for split in splits])
    positions, first = np.unique(rows.pool.rows[rows.order[tested]], return_index=True)
    results = {name: summarise(own, splits, sample.levels, first, test_ratio) for name, own in trials.items()}
    metric, as_in_table = _GOAL_METRICS.get(goal, "average_precision"), sample.take(np.argsort(rows.order))
    return Comparison(
        methods=dict(sorted(results.items(), key=lambda item: -item[1].estimates[metric].mean)),
        failures=failures,
        positive_label=positive_label,
        goal=options.goal,
        metric=metric,
        difficulty=measure_difficulty(as_in_table.table, as_in_table.levels),
        n_splits=len(splits),
        test_ratio=test_ratio,
        rows=positions,
        positive=sample.levels[tested[first]] == 1,
        dependence=rows.dependence,
        identifiers=identifiers(rows),
    )


def _prepared_rows(table: Labelled, options: CompareOptions, quantities: list[Any]) -> tuple[PreparedRows, Any]:
    """The rows that have a label, and the positive label."""
    part, names = table.whole(), table.names
    known = np.arange(len(part.y)) if options.history is None else np.flatnonzero(~blank_labels(part.y))
    labels, levels = read_labels(part.y[known], table.positive)
    if labels.positive is None:
        raise RareRankError(
            f"There are {len(labels.classes)} labels ({listing(labels.classes)}): name the positive one."
        )
    options = replace(options, group_name=names.get("group"), time_name=names.get("time"))
    if options.history is not None:
        with_blanks = np.full(len(part.y), np.nan)
        with_blanks[known] = levels
        part, gap = with_history(part, with_blanks, options.history, options.related)
        part, options = part.take(known), replace(options, gap=gap, time_name=options.history.time)
    with single_threaded_blas():
        rows = PreparedRows.of(Pool(part, levels, np.ones(len(known)), known), options, quantities, whole=True)
    return rows, labels.classes[labels.positive]


def _repeats(options: CompareOptions, rows: PreparedRows) -> int:
    if isinstance(options.cv, Integral) and rows.relations.time is None:
        return options.repeats or (2 if len(rows.order) < _SMALL_TABLE else 1)
    if options.repeats not in (None, 1):
        found = f" {rows.dependence.sentence}" if "clock" in rows.dependence.found else ""
        raise RareRankError(
            f"Only folds that are drawn at random can be repeated: not those in time, or given as cv.{found}"
        )
    return 1


def _prepared(method: Method, seed: int) -> Method:
    """Seeded where it was not, and on one thread, since the splits already fill the cores."""
    estimator = configured(method.estimator, n_jobs=1, pos_label=1)
    settings = estimator.get_params()
    unseeded = [path for path, value in settings.items() if path.endswith("random_state") and value is None]
    return replace(method, estimator=estimator.set_params(**dict.fromkeys(unseeded, seed)))


def _quantities(methods: Collection[Method]) -> list[Any]:
    """The columns that a RareClassifier names as amounts or constrains, and that are therefore no identifiers."""
    ours = [method.estimator for method in methods if is_rare_classifier(method.estimator)]
    return [name for model in ours for name in (model.amount, *(model.monotone or ()))]
