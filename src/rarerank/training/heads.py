"""Train a model's heads on prepared rows: one score, or one for each of several classes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from rarerank.data.labels import Labels
from rarerank.data.rows import TrainingRows
from rarerank.decision.held import HeldOut
from rarerank.errors import RareRankError
from rarerank.features.encoding import FoldEncoder
from rarerank.model.head import Head
from rarerank.pairs.structure import LevelPairs
from rarerank.rankers.settings import SETTINGS
from rarerank.runtime.threads import Threads
from rarerank.training.crossfit import Problem
from rarerank.training.default import train_shared
from rarerank.training.learners import ranker_name, train

MOST_EFFORT = 100


class Trained(NamedTuple):
    heads: tuple[Head, ...]
    witnesses: list[Head]  # the first split's models alone, which are cheaper to explain
    validated: np.ndarray  # the rows that have out-of-fold scores
    scores: np.ndarray  # [validated rows, heads]

    def held_out(self, rows: TrainingRows) -> HeldOut:
        validated, folds = self.validated, rows.folds.validating_splits
        units = np.unique(validated if rows.units is None else rows.units[validated], return_inverse=True)[1]
        levels, weights = rows.levels[validated].astype(np.uint8), rows.weights[validated]
        positions = rows.pool.rows[rows.order[validated]]
        return HeldOut(self.scores, levels, weights, folds[validated], units.astype(np.int32), positions)


@dataclass(frozen=True, eq=False)
class Trainer:
    labels: Labels
    ranker: Any
    monotone: dict[int, int]
    effort: int
    threads: Threads
    progress: Callable[[str], None]

    def __post_init__(self) -> None:
        if not isinstance(self.effort, Integral) or not 1 <= self.effort <= MOST_EFFORT:
            raise RareRankError(f"effort must be a whole number from 1 to {MOST_EFFORT}, not {self.effort!r}.")

    def train(self, rows: TrainingRows, rng: np.random.Generator) -> Trained:
        labels, levels, weights = self.labels, rows.levels, self._weights(rows)
        traits = {name: getattr(rows, name) for name in ("units", "texts", "running", "entities", "guarded")}
        traits |= {"monotone": self.monotone, "threads": self.threads, "cache": {}}
        heads, witnesses, scores, shared = [], [], [], None
        class_levels, one_score = labels.levels(np.arange(len(labels.classes))), labels.is_binary or labels.ordinal
        are_many = not one_score and labels.n_levels > SETTINGS.many_classes * self.effort
        for at, as_level in enumerate(
            [np.arange(labels.n_levels)] if one_score else np.eye(labels.n_levels, dtype=int)
        ):
            pairs = LevelPairs.of(as_level[levels], weights)
            encoding = FoldEncoder(rows.schema, rows.used, rows.X, pairs, rows.folds, searches=not are_many, **traits)
            problem = Problem(
                rows.table, rows.X, rows.schema.is_text, encoding, pairs, rows.folds, self.threads, self.progress
            )
            if are_many and self.ranker == "auto" and 2 * len(encoding.encoder.numbers) >= len(rows.used):
                shared = shared or train_shared(problem, LevelPairs(levels, weights, labels.n_levels), rng)
            problem = replace(problem, effort=self.effort, shared=shared[at] if shared else ())
            fit = train(problem, self._ranker_for(as_level[class_levels]), rng)
            heads.append(Head(encoding.encoder, tuple(fit.members), fit.offset))
            witnesses.append(Head(encoding.encoder, tuple(fit.witnesses), 0.0))
            scores.append(fit.held)
        return Trained(tuple(heads), witnesses, problem.validated, np.column_stack(scores))

    def _weights(self, rows: TrainingRows) -> np.ndarray:
        levels, weights = rows.levels, rows.weights
        # Penalties are measured in rare rows, so the scale of the user's weights must not matter.
        weights = weights / weights[levels != np.bincount(levels, weights).argmax()].mean()
        if self.labels.ordinal and ranker_name(self.ranker) != "foreign":
            # The error is averaged over levels, so the small levels must count for more in training too.
            sizes = np.bincount(levels, weights)
            weights = weights * (np.sort(sizes)[-2] / sizes[levels]) ** SETTINGS.level_balance
        return weights

    def _ranker_for(self, class_levels: np.ndarray) -> Any:
        if isinstance(self.ranker, str):
            return self.ranker
        from rarerank.training.foreign import in_levels  # imports scikit-learn, which takes a second

        return in_levels(self.ranker, self.labels.classes, class_levels)
