"""Table in; scores, probabilities, decisions and reasons out."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rarerank.data.files.reading import Reading
from rarerank.data.labels import Labels
from rarerank.data.schema import Schema
from rarerank.data.splits.dependence import Dependence
from rarerank.decision.held import HeldOut
from rarerank.decision.kinds import AnyDecision
from rarerank.history.plan import Plan
from rarerank.model.agreement import Agreement
from rarerank.model.head import Head
from rarerank.model.profile import Profile
from rarerank.model.scoring import explain_table, score_table
from rarerank.runtime.records import require


@dataclass(frozen=True, eq=False)
class Model:
    schema: Schema
    labels: Labels
    heads: tuple[Head, ...]  # one, or with several unordered classes one for each
    decision: AnyDecision
    held: HeldOut | None  # None for a model learnt from listed comparisons, which has no labels
    profile: Profile
    ranker: str
    target: str = ""  # the label column's name, where known
    agreement: Agreement | None = None  # stands in for `held` in a model learnt from listed comparisons
    reading: Reading = field(default_factory=Reading)  # how the training file was read
    dependence: Dependence = field(default_factory=Dependence)
    known: HeldOut | None = None  # where `held` scores its rows as new entities, these are scored as known ones
    history: Plan | None = None  # which columns are added to a log; never its rows or entities

    def __post_init__(self) -> None:
        width, n_levels, decision = len(self.schema.columns), self.labels.n_levels, self.decision
        require(decision.suits(self.labels) and len(self.heads) == decision.n_heads, "the decision is of another task")
        for held in (self.held, self.known, decision.reserved):
            suits = held is None or (held.scores.shape[1] == decision.width and held.levels.max() < n_levels)
            require(suits, "the held-out rows do not suit the labels")
        require(self.held is None or np.ptp(self.held.levels), "the held-out rows are all of one class")
        require(len(self.profile.importance) == width, "a column is missing")
        for bands in filter(None, (*self.profile.bands, self.profile.weak_segment)):
            require(self.held is not None and len(bands.codes) == len(self.held.levels), "a segment lacks its rows")
        require(len(self.profile.level_counts) == n_levels, "a class lacks its count")
        for head in self.heads:
            require(head.encoder.n_columns == width, "a head reads the wrong number of columns")
            require(all(encoder.suits(self.schema) for encoder in head.encoders), "a lookup does not suit its columns")

    def scores(
        self, table: Any, n_jobs: int | None = -1, first_row: int = 0, watch: Callable[[Any], None] | None = None
    ) -> np.ndarray:
        """What `decision` takes. `first_row` numbers the rows in messages, and `watch` sees each part's matrix."""
        return score_table(self.schema, self.heads, table, n_jobs, first_row, self.decision.amount, watch)

    def with_goal(self, goal: str) -> Self:
        return replace(self, decision=self.decision.with_goal(goal, self.held, self.known))

    @cached_property
    def baselines(self) -> np.ndarray:
        """For each head, the score of a row whose shares are all zero."""
        return np.array([head.baseline for head in self.heads])

    def explain(self, table: Any, n_jobs: int | None = -1, first_row: int = 0) -> np.ndarray:
        """[rows, columns], summing to each row's score less the baseline's.

        The score is the positive class's log-odds, or for ordered labels the raw score, or for several classes the
        raw score of the predicted class.
        """
        return explain_table(self.schema, self.heads, self.decision, table, n_jobs, first_row)
