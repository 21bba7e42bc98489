"""Where entities recur with no clock, one model for the entities that training met and one for newcomers."""

from dataclasses import replace

import numpy as np

from rarerank.data.rows import TrainingRows
from rarerank.data.schema import UNSEEN
from rarerank.data.splits.entities import is_serial
from rarerank.data.splits.likeness import first_of_each, ranks
from rarerank.model.head import Head, Newcomers
from rarerank.pairs.logistic import fit_log_odds
from rarerank.pairs.structure import LevelPairs
from rarerank.training.heads import Trained, Trainer

_LEAST_SLOPE = 1e-3  # even useless scores keep their order


def train_for_both(
    trainer: Trainer, rows: TrainingRows, known_rows: TrainingRows, rng: np.random.Generator
) -> tuple[Trained, Trained | None]:
    """The heads that serve both, with out-of-fold scores for new entities and for known ones.

    A single model would trust an entity's other traits as it trusts its name, and be sure of newcomers for no reason.
    """
    column = rows.entities[0]
    values = rows.X[:, column]
    only_names = is_serial(values) and column not in rows.texts
    used = rows.used[rows.used != column] if only_names and len(rows.used) > 1 else rows.used
    unnamed = replace(rows, used=used, entities=())
    new = _as_log_odds(trainer.train(unnamed, rng), rows)
    known = trainer.train(known_rows, rng)
    named = np.isfinite(values) & ~(rows.schema.is_text[column] & (values == UNSEEN))
    met = (named & _in_several_folds(ranks(values), known_rows))[known.validated]
    if len(np.unique(rows.levels[known.validated[met]])) < 2 or not np.array_equal(new.validated, known.validated):
        return new, None
    scaled = _as_log_odds(known._replace(validated=known.validated[met], scores=known.scores[met]), rows)
    scores = new.scores.copy()  # a row whose entity no other fold holds is a newcomer here too
    scores[met] = scaled.scores
    names = np.unique(values[named]).astype(np.float64)
    heads = tuple(
        replace(head, newcomers=Newcomers(column, names, other))
        for head, other in zip(scaled.heads, new.heads, strict=True)
    )
    return new._replace(heads=heads, witnesses=known.witnesses), known._replace(scores=scores)


def _in_several_folds(entity: np.ndarray, rows: TrainingRows) -> np.ndarray:
    """Whether each row's entity was among the training rows of the split that scored it."""
    return np.bincount(entity[first_of_each(entity, rows.folds.validating_splits)])[entity] > 1


def _as_log_odds(trained: Trained, rows: TrainingRows) -> Trained:
    """The two models' scores must be on one scale, since one calibration and one cut serve both."""
    levels, weights = rows.levels[trained.validated], rows.weights[trained.validated]
    heads: list[Head] = []
    scores = trained.scores.copy()
    for at, head in enumerate(trained.heads):
        pairs = LevelPairs.of(levels if len(trained.heads) == 1 else levels == at, weights)
        slope = max(fit_log_odds(pairs, scores[:, at].copy())[1], _LEAST_SLOPE) if pairs.total else 1.0
        intercept = fit_log_odds(pairs, slope * scores[:, at], free_slope=False)[2] if pairs.total else 0.0
        scores[:, at] = slope * scores[:, at] + intercept
        members = tuple(replace(member, weight=slope * member.weight) for member in head.members)
        heads.append(replace(head, members=members, offset=slope * head.offset + intercept))
    return trained._replace(heads=tuple(heads), scores=scores)
