"""The whole job: from a source of labelled rows to a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from rarerank.data.rows import PreparedRows, RowOptions, TrainingRows
from rarerank.data.sources.parts import Source
from rarerank.data.splits.side_columns import holds_dates
from rarerank.decision.amounts import amount_position, checked_amounts
from rarerank.decision.goals import parse_goal
from rarerank.decision.guarantee import check_confidence, require_enough
from rarerank.decision.held import HeldOut
from rarerank.decision.kinds import check_goal, fit_decision
from rarerank.errors import RareRankError, warn
from rarerank.features.constraints import read_constraints
from rarerank.model.model import Model
from rarerank.rankers.seeds import generator
from rarerank.runtime.blas import single_threaded_blas
from rarerank.runtime.threads import Threads
from rarerank.training import profiling
from rarerank.training.census import Census
from rarerank.training.heads import Trained, Trainer
from rarerank.training.learners import ranker_name
from rarerank.training.reserve import require_independent, reserve_share, score_reserved
from rarerank.training.sampling import Sampler

Progress = Callable[[str], None]


@dataclass(frozen=True, kw_only=True)
class Options(RowOptions):
    """As for `RareClassifier`."""

    ranker: Any = "auto"
    goal: str = "f1"
    confidence: float | None = None
    pos_label: Any = None
    ordinal: bool | Sequence[Any] = False
    n_jobs: int | None = -1
    random_state: Any = None
    amount: str | None = None
    monotone: Mapping[Any, int] | None = None
    effort: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.independent, bool | np.bool_):
            raise RareRankError(f"independent must be True or False, not {self.independent!r}.")
        if not isinstance(self.effort, Integral) or self.effort < 1:
            raise RareRankError(f"effort must be a whole number of at least 1, not {self.effort!r}.")
        if not isinstance(self.monotone, Mapping | None):
            raise RareRankError(f"monotone must map columns to 1 or -1, such as {{'age': 1}}, not {self.monotone!r}.")


def fit_model(source: Source, options: Options, progress: Progress = lambda stage: None) -> Model:
    goal, name, confidence = parse_goal(options.goal), ranker_name(options.ranker), options.confidence
    if confidence is not None:
        check_confidence(goal, confidence)
    whole = not isinstance(options.ranker, str) and _checked_estimator(options)
    seed = getattr(options.ranker, "random_state", None) if options.random_state is None else options.random_state
    rng, options = generator(seed), replace(options, cv=RowOptions.cv if options.cv is None else options.cv)

    progress("Counting the labels")
    census = Census.take(source, options.pos_label, options.ordinal)
    labels = census.labels
    check_goal(labels, options.goal, options.amount)
    if options.monotone and not (labels.is_binary or labels.ordinal):
        raise RareRankError("A rising or falling risk needs one positive class against the rest, or ordered labels.")
    reserve = 0.0 if confidence is None else reserve_share(census, goal, confidence)
    sampler = Sampler(census, int(rng.integers(1 << 62)), reserve, options.words, options.amount)

    progress("Reading the rows")
    # Another library's estimator may not take weights, and the user's own splits need every row.
    pool = sampler.pool(source, name != "foreign" and isinstance(options.cv, Integral), progress)
    with single_threaded_blas():
        prepared = PreparedRows.of(pool, options, [options.amount, *(options.monotone or ())], whole)
    rows = TrainingRows.split(prepared, options.cv, census.n_rows, rng)
    if confidence is not None:
        require_independent(rows)
    amounts = None if options.amount is None else _amounts(rows, options.amount)

    known: HeldOut | None = None
    with Threads(options.n_jobs) as threads:
        monotone = read_constraints(options.monotone or {}, rows.schema)
        trainer = Trainer(labels, options.ranker, monotone, options.effort, threads, progress)
        # Shrink's rules are meant to be read and another library's estimator may be slow, so those are trained once.
        if "entity" in rows.dependence.found and name not in ("shrink", "foreign"):
            from rarerank.training.entities import train_for_both

            known_rows = rows.as_known_entities(options.cv, rng)
            trained, as_known = train_for_both(trainer, rows, known_rows, rng)
            known = None if as_known is None else _held_out(as_known, known_rows, amounts)
        else:
            trained = trainer.train(rows, rng)
    heads, held = trained.heads, _held_out(trained, rows, amounts)

    progress("Choosing the cut")
    with single_threaded_blas():
        reserved = None if confidence is None else score_reserved(source, sampler, rows, heads)
        if confidence is not None and reserved is not None:
            require_enough(goal, confidence, int(np.sum(reserved.levels != (goal.kind == "fpr"))), sampler.reserve)
        decision = fit_decision(labels, held, options.goal, confidence, reserved, options.amount, known)
        profile = profiling.profile_of(rows, census.level_counts, heads, trained.witnesses, held, decision)
    return Model(rows.schema, labels, heads, decision, held, profile, name, dependence=rows.dependence, known=known)


def _checked_estimator(options: Options) -> bool:
    """Whether the ranker picks its own columns. Only such a ranker needs scikit-learn, which is slow to import."""
    from rarerank.rankers.base import Ranker
    from rarerank.training.foreign import picks_columns

    # A built-in ranker only gives scores here, so its own settings for the decision would count for nothing.
    for name in ("goal", "pos_label", "ordinal") if isinstance(options.ranker, Ranker) else ():
        own = getattr(options.ranker, name)
        if not any(np.array_equal(own, getattr(other, name)) for other in (options, type(options.ranker)())):
            warn(f"The ranker's own {name} is not used. Give {name} to RareClassifier.")
    return picks_columns(options.ranker)


def _amounts(rows: TrainingRows, name: str) -> np.ndarray:
    column = rows.X[:, [amount_position(rows.schema, name)]]
    column = column if isinstance(column, np.ndarray) else column.toarray()
    return checked_amounts(column[:, 0], name, rows.pool.rows[rows.order])


def _held_out(trained: Trained, rows: TrainingRows, amounts: np.ndarray | None) -> HeldOut:
    held = trained.held_out(rows)
    if amounts is not None:
        held = held.with_amounts(amounts[trained.validated])
    if (time := rows.relations.time) is not None:
        given = rows.pool.part.side.get("time")
        held = held.with_times(time[trained.validated], dated=given is None or holds_dates(given))
    return held
