"""Assess a model on new labelled rows, part by part."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rarerank.data.frames import as_table, column_names, column_of
from rarerank.data.inference import typed_column
from rarerank.data.labels import class_indices, distinct_labels
from rarerank.errors import RareRankError, warn
from rarerank.metrics.against import against, check_comparable
from rarerank.metrics.assessing import Accumulator, evidence_of
from rarerank.metrics.capacity import queue_of
from rarerank.metrics.drift import Tally, find_drift, score_and_tally
from rarerank.metrics.evidence import Evidence
from rarerank.metrics.mistakes import MistakeFinder
from rarerank.metrics.money import review_cost
from rarerank.metrics.notes import column_warnings
from rarerank.metrics.results import Assessment
from rarerank.metrics.segments import breakdown, periods_of
from rarerank.metrics.settings import SETTINGS
from rarerank.metrics.sides import Questions, Sides, bands_of, is_dated
from rarerank.model.model import Model


class _Scorer:
    """Scores the parts of a table, and notices drift and training rows."""

    def __init__(self, model: Model, n_jobs: int | None) -> None:
        self._model, self._n_jobs, self._fingerprint = model, n_jobs, model.profile.fingerprint
        self.tally = Tally.empty(model)
        self._sums: Any = 0

    def scores(self, table: Any) -> np.ndarray:
        scores, tally = score_and_tally(self._model, table, self._n_jobs, self.tally.n_rows, self._watch)
        self.tally += tally
        return scores

    def _watch(self, X: Any) -> None:
        if self._fingerprint is not None:
            self._sums = self._sums + self._fingerprint.tally(X)

    @property
    def trained_share(self) -> float:
        return 0.0 if self._fingerprint is None else self._fingerprint.trained_share(self._sums, self.tally.n_rows)


class Review:
    """Memory is bounded unless segments, a queue or an old model are asked for, which keep a few numbers a row."""

    def __init__(self, model: Model, questions: Questions, sides: Sides, n_jobs: int | None = -1) -> None:
        questions.check(model)
        self._model, self._questions, self.sides = model, questions, sides
        self._scorer, self._old_scorer = (
            _Scorer(model, n_jobs),
            questions.against and _Scorer(questions.against, n_jobs),
        )
        if questions.against is not None:
            check_comparable(model.labels, questions.against.labels)
        self._accumulator = Accumulator(model, None if questions.need_every_row else SETTINGS.exact_rows)
        self._mistakes = MistakeFinder(model, questions.rows) if questions.rows else None
        self._kept: list[pl.DataFrame] = []  # each row's position and priority, and whether it has a weight
        self._old_scores: list[np.ndarray] = []
        self._asked: list[pl.DataFrame] = []
        self._dated = False

    @property
    def n_rows(self) -> int:
        return self._scorer.tally.n_rows

    def add(
        self, table: Any, y: Any, weights: Any, sides: Mapping[str, pl.Series], positions: np.ndarray | None = None
    ) -> None:
        """`sides` holds `self.sides.columns`, typed. `positions` are the rows' in the whole table."""
        model, first_row = self._model, self.n_rows
        scores, (values, codes) = self._scorer.scores(table), distinct_labels(y)
        levels = model.labels.levels(class_indices(model.labels, values))[codes]
        positions = first_row + np.arange(len(scores)) if positions is None else positions
        evidence = evidence_of(model, scores, levels, weights)
        if self._mistakes is not None:
            self._mistakes.add(table, scores, evidence, positions)
        self._accumulator.add_evidence(self.sides.placed(evidence, sides, positions))
        self._dated = self.sides.clock is not None and is_dated(sides[self.sides.clock])
        if self._questions.need_every_row:
            kept = {"position": positions, "counts": evidence.weights > 0}
            if self._questions.top:
                kept["priority"] = model.decision.priority(scores)
            self._kept.append(pl.DataFrame(kept))
            if self.sides.asked:
                self._asked.append(
                    pl.DataFrame({name: sides[name] for name in self.sides.asked}).filter(kept["counts"])
                )

    def add_old(self, table: Any) -> None:
        """The same rows in the same order, as the old model reads them."""
        assert self._old_scorer is not None
        self._old_scores.append(self._old_scorer.scores(table))

    def assessment(self) -> Assessment:
        model, found = self._model, self._accumulator.assessment()
        answers = self._answers(found.evidence) if self._questions.need_every_row else {}
        if self._mistakes is not None:
            answers["mistakes"] = self._mistakes.found()
        notes = [*column_warnings(model), self.sides.caveat]
        if self._old_scorer and self._old_scorer.trained_share:
            notes.append("The old model trained on some or all of these rows, which flatters it.")
        return replace(
            found,
            trained_share=self._scorer.trained_share,
            notes=list(filter(None, notes)),
            drift=find_drift(model, self._scorer.tally),
            periods=periods_of(found.evidence, self._dated, model.labels),
            **answers,
        )

    def _answers(self, evidence: Evidence) -> dict[str, Any]:
        model, questions, per = self._model, self._questions, self.sides.per
        kept, asked = pl.concat(self._kept), pl.concat(self._asked or [pl.DataFrame()], how="vertical_relaxed")
        counts = kept["counts"].to_numpy()
        answers: dict[str, Any] = {
            "segments": [breakdown(evidence, bands_of(by, asked[by.column]), model.labels) for by in self.sides.by]
        }
        if questions.top:
            name, keys = (None, None) if per is None else (per.name, per.keys(asked[per.column]))
            answers["queue"] = queue_of(
                model.decision, evidence, kept["priority"].to_numpy()[counts], questions.top, name, keys
            )
        if questions.against:
            scores, positions = np.concatenate(self._old_scores)[counts], kept["position"].to_numpy()[counts]
            old = Evidence.decided(questions.against.decision, scores, evidence.levels, evidence.weights)
            old = replace(old, stakes=evidence.stakes)
            answers["against"] = against(evidence, old, model.labels, review_cost(model.decision), positions)
        return answers


def assess_table(
    model: Model,
    table: Any,
    y: Any,
    weights: Any = None,
    n_jobs: int | None = -1,
    *,
    groups: Any = None,
    time: Any = None,
    by: Any = None,
    against: Model | None = None,
    top: int | None = None,
    per: Any = None,
    rows: int = 0,
    old_table: Any = None,
    raw: Any = None,
) -> Assessment:
    """`groups`, `time`, `by` and `per` each name a column or give its values. `by` may also list several names.

    For models with a history, `table` and `old_table` are as each model reads them, and `raw` is the log itself.
    """
    table = as_table(table)
    raw = table if raw is None else as_table(raw)
    is_array = isinstance(raw, np.ndarray)  # whose columns go by the model's names for them
    columns = model.schema.sources[: raw.shape[1]] if is_array else list(column_names(raw) or [])
    n_rows, given = table.shape[0], dict[str, pl.Series]()

    def typed(name: str) -> pl.Series:
        if name in given:
            return given[name]
        return typed_column(raw[:, columns.index(name)] if is_array else column_of(raw, name), name)

    def named(values: Any, role: str) -> str | None:
        if values is None or isinstance(values, str):
            return values
        name = str(getattr(values, "name", None) or {"by": "segment", "per": "value"}.get(role, role))
        name = f"{name} (given)" if name in given else name
        given[name] = typed_column(values, name)
        if len(given[name]) != n_rows:
            raise RareRankError(f"The table has {n_rows:,} rows, but {role} has {len(given[name]):,}.")
        return name

    lists_names = isinstance(by, list | tuple) and len(by) != n_rows and all(isinstance(name, str) for name in by)
    names: Any = by if lists_names else [] if by is None else [named(by, "by")]
    questions = Questions(names, against, top, named(per, "per"), rows, named(groups, "groups"), named(time, "time"))
    sides = Sides.of(model, questions, [*columns, *given], lambda: [name for name in columns if is_dated(typed(name))])
    review = Review(model, questions, sides, n_jobs)
    review.add(table, y, weights, {name: typed(name) for name in sides.columns})
    if against is not None:
        review.add_old(table if old_table is None else old_table)
    assessment = review.assessment()
    for sentence in filter(None, [assessment.overlap, *assessment.drift]):
        warn(sentence)
    return assessment
