"""The whole job: from a source of labelled rows to a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from rarerank.data.labels import Labels
from rarerank.data.rows import TrainingRows
from rarerank.data.sources.parts import Source
from rarerank.decision.goals import parse_goal
from rarerank.decision.guarantee import check_confidence, require_enough
from rarerank.decision.held import HeldOut
from rarerank.decision.kinds import check_goal, fit_decision
from rarerank.errors import warn
from rarerank.features.constraints import read_constraints
from rarerank.features.encoding import FoldEncoder
from rarerank.model.head import Head
from rarerank.model.model import Model
from rarerank.model.profile import Profile
from rarerank.pairs.structure import LevelPairs
from rarerank.rankers.seeds import generator
from rarerank.runtime.blas import single_threaded_blas
from rarerank.runtime.threads import Threads
from rarerank.training import profiling
from rarerank.training.census import Census
from rarerank.training.crossfit import Problem
from rarerank.training.learners import ranker_name, train
from rarerank.training.reserve import require_independent, reserve_share, score_reserved
from rarerank.training.sampling import Sampler

Progress = Callable[[str], None]
_LEVEL_BALANCE = 0.75  # 1 would give every level the same total weight


@dataclass(frozen=True)
class Options:
    """As for `RareClassifier`."""

    ranker: Any = "auto"
    goal: str = "f1"
    confidence: float | None = None
    pos_label: Any = None
    ordinal: bool | Sequence[Any] = False
    cv: Any = 5
    n_jobs: int | None = -1
    random_state: Any = None
    independent: bool = False
    words: Sequence[str] | None = None
    amount: str | None = None
    monotone: Mapping[Any, int] | None = None
    effort: int = 1
    gap: float = 0.0  # the least time between a split's training and validation rows, in days for dates


def fit_model(source: Source, options: Options, progress: Progress = lambda stage: None) -> Model:
    goal, name, confidence = parse_goal(options.goal), ranker_name(options.ranker), options.confidence
    if confidence is not None:
        check_confidence(goal, confidence)
    whole = False
    if not isinstance(options.ranker, str):  # only then is scikit-learn imported, which takes a second
        from rarerank.training.foreign import picks_columns

        _warn_of_overruled(options)
        whole = picks_columns(options.ranker)
    seed = getattr(options.ranker, "random_state", None) if options.random_state is None else options.random_state
    rng, cv = generator(seed), Options.cv if options.cv is None else options.cv

    progress("Counting the labels")
    census = Census.take(source, options.pos_label, options.ordinal)
    labels = census.labels
    check_goal(labels, options.goal, options.amount)
    sampler = Sampler(
        census, int(rng.integers(1 << 62)), 0.0 if confidence is None else reserve_share(census, goal, confidence)
    )

    progress("Reading the rows")
    # Another library's estimator may not take weights, and the user's own splits need every row.
    pool = sampler.pool(source, name != "foreign" and isinstance(cv, Integral), progress)
    rows = TrainingRows.of(pool, cv, census.n_rows, rng, whole=whole)
    if confidence is not None:
        require_independent(rows)

    with Threads(options.n_jobs) as threads:
        heads, witnesses, held = _train_heads(rows, labels, options, rng, threads, progress)

    progress("Choosing the cut")
    with single_threaded_blas():
        reserved = None if confidence is None else score_reserved(source, sampler, rows, heads)
        if confidence is not None and reserved is not None:
            require_enough(goal, confidence, int(np.sum(reserved.levels != (goal.kind == "fpr"))), sampler.reserve)
        decision = fit_decision(labels, held, options.goal, confidence, reserved, options.amount)
    return Model(rows.schema, labels, heads, decision, held, _profile(rows, census, witnesses), name)


def _warn_of_overruled(options: Options) -> None:
    """A built-in ranker only gives scores here, so its own settings for the decision would count for nothing."""
    from rarerank.rankers.base import Ranker

    for name in ("goal", "pos_label", "ordinal") if isinstance(options.ranker, Ranker) else ():
        own = getattr(options.ranker, name)
        if not any(np.array_equal(own, getattr(other, name)) for other in (options, type(options.ranker)())):
            warn(f"The ranker's own {name} is not used. Give {name} to RareClassifier.")


def _train_heads(
    rows: TrainingRows, labels: Labels, options: Options, rng: np.random.Generator, threads: Threads, progress: Progress
) -> tuple[tuple[Head, ...], list[Head], HeldOut]:
    ranker, monotone, cache = options.ranker, read_constraints(options.monotone, rows.schema), {}
    # Penalties are measured in rare rows, so the scale of the user's weights must not matter.
    weights = rows.weights / rows.weights[rows.levels != np.bincount(rows.levels, rows.weights).argmax()].mean()
    if labels.ordinal and ranker_name(ranker) != "foreign":
        # The error is averaged over levels, so the small levels must count for more in training too.
        sizes = np.bincount(rows.levels, weights)
        weights = weights * (np.sort(sizes)[-2] / sizes[rows.levels]) ** _LEVEL_BALANCE
    one_score = labels.is_binary or labels.ordinal
    heads, witnesses, scores = [], [], []
    class_levels = labels.levels(np.arange(len(labels.classes)))
    for as_level in [np.arange(labels.n_levels)] if one_score else np.eye(labels.n_levels, dtype=np.int32):
        pairs = LevelPairs.of(as_level[rows.levels], weights)
        encoding = FoldEncoder(
            rows.schema,
            rows.used,
            rows.X,
            pairs,
            rows.folds,
            rows.units,
            monotone=monotone,
            threads=threads,
            cache=cache,
        )
        problem = Problem(rows.table, rows.X, rows.schema.is_text, encoding, pairs, rows.folds, threads, progress)
        fit = train(problem, _for_levels(ranker, labels, as_level[class_levels]), rng)
        heads.append(Head(encoding.encoder, tuple(fit.members), fit.offset))
        witnesses.append(Head(encoding.encoder, tuple(fit.witnesses), 0.0))
        scores.append(fit.held)
    return tuple(heads), witnesses, _held_out(rows, problem.validated, np.column_stack(scores))


def _for_levels(ranker: Any, labels: Labels, levels: np.ndarray) -> Any:
    if isinstance(ranker, str):
        return ranker
    from rarerank.training.foreign import in_levels

    return in_levels(ranker, labels.classes, levels)


def _held_out(rows: TrainingRows, validated: np.ndarray, scores: np.ndarray) -> HeldOut:
    folds = np.zeros(len(rows.levels), dtype=np.int32)
    for fold, (_, valid) in enumerate(rows.folds.splits):
        folds[valid] = fold
    units = (
        np.arange(len(validated)) if rows.units is None else np.unique(rows.units[validated], return_inverse=True)[1]
    )
    levels, positions = rows.levels[validated].astype(np.uint8), rows.pool.rows[rows.order[validated]]
    return HeldOut(scores, levels, rows.weights[validated], folds[validated], units.astype(np.int32), positions)


def _profile(rows: TrainingRows, census: Census, witnesses: list[Head]) -> Profile:
    importance = profiling.importance(witnesses, rows.X, rows.levels)
    coded = {codes.column for head in witnesses for codes in head.encoder.coded}
    power = profiling.power_alone(rows.schema, rows.X, LevelPairs.of(rows.levels, rows.weights), importance, coded)
    rates = profiling.gap_and_unseen_rates(rows.schema, rows.X, rows.pool.factors[rows.order])
    return Profile(census.level_counts, importance, power, *rates, rows.splits, rows.pool.part.weights is not None)
