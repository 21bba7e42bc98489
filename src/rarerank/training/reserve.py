"""Rows held back from all training, on which a guarantee rests."""

from dataclasses import replace

import numpy as np

from rarerank.data.hashes import row_hashes
from rarerank.data.pool import bad_cells_in_place
from rarerank.data.rows import TrainingRows
from rarerank.data.sources.parts import CHANGED, Part, Source
from rarerank.data.splits.likeness import first_of_each
from rarerank.data.splits.settings import SETTINGS
from rarerank.decision.goals import Goal
from rarerank.decision.guarantee import require_enough, rows_needed
from rarerank.decision.held import HeldOut
from rarerank.errors import RareRankError
from rarerank.model.head import Head
from rarerank.model.scoring import score_table
from rarerank.training.census import Census
from rarerank.training.sampling import Sampler
from rarerank.training.settings import SAMPLING

_WITNESSES = 500
_INDEPENDENT = "A confidence rests on rows that are independent and count alike, so it cannot be given"


def reserve_share(census: Census, goal: Goal, confidence: float) -> float:
    if not census.labels.is_binary:
        raise RareRankError("A confidence needs one positive class against the rest.")
    share = min(SAMPLING.usual_reserve, SAMPLING.most_reserved_rows / census.n_rows)
    available, needed = int(census.level_counts[int(goal.kind != "fpr")]), rows_needed(goal, confidence)
    if goal.kind != "precision":  # whose bound needs a share that the labels have not influenced
        share = float(np.clip((needed + 2 * needed**0.5) / available, share, SAMPLING.most_reserve))
    require_enough(
        goal, confidence, int(np.ceil(available * share)), SAMPLING.most_reserve if goal.kind != "precision" else share
    )
    return share


def require_independent(rows: TrainingRows) -> None:
    part = rows.pool.part
    if part.weights is not None and np.ptp(part.weights):
        raise RareRankError(f"{_INDEPENDENT} with row weights.")
    found = replace(rows.dependence, found=tuple(kind for kind in rows.dependence.found if kind != "copies"))
    if found.findings:
        raise RareRankError(
            f"{_INDEPENDENT} here: {found.findings}. If the rows are independent draws, and new ones will be too, say "
            "so with independent=True or --independent."
        )
    if "group" in part.side or "time" in part.side or rows.folds.ordered:
        raise RareRankError(f"{_INDEPENDENT} for rows that come in groups or in time order.")
    for level in (1, 0) if rows.units is not None else ():
        sizes = np.unique(np.asarray(rows.units)[rows.levels == level], return_counts=True)[1]
        if np.mean(sizes >= SAMPLING.recurring_rows) <= SAMPLING.few_records:
            sizes = sizes[sizes < SAMPLING.recurring_rows]
        if (copied := 1 - len(sizes) / sizes.sum()) > SETTINGS.tolerated_copies:
            kind = "positives" if level else "negatives"
            raise RareRankError(f"{_INDEPENDENT} here: {copied:.0%} of the {kind} are copies. Remove the copies.")


def score_reserved(source: Source, sampler: Sampler, training: TrainingRows, heads: tuple[Head, ...]) -> HeldOut:
    """Rows are held back by position, so some training rows are scored too, to see that they have not moved.

    Where the table holds copies, a copy of a training row is no new row, and copies of a new row count once.
    """
    schema, pool, used, has_copies = training.schema, training.pool, training.used, training.units is not None
    sample = np.arange(0, len(pool.rows), len(pool.rows) // _WITNESSES + 1)
    witnesses = pool.rows[sample]

    def score(first_row: int, part: Part) -> tuple[np.ndarray, ...]:
        levels, positions = sampler.census.levels(part), first_row + np.arange(len(part.y))
        reserved = sampler.reserved_rows(first_row, len(levels)) & (levels >= 0)
        rows = np.flatnonzero(reserved | np.isin(positions, witnesses))
        table = part.take(rows).table
        with bad_cells_in_place(schema, table, positions[rows]):
            scores = score_table(schema, heads, table, n_jobs=1, first_row=0, amount=sampler.amount)
        hashes = row_hashes(schema.read(table), used) if has_copies and len(rows) else np.zeros(0, np.uint64)
        return scores, levels[rows].astype(np.uint8), positions[rows], hashes

    scores, levels, rows, hashes = map(np.concatenate, zip(*source.map(score), strict=True))
    known, expected = (
        np.isin(rows, witnesses),
        score_table(schema, heads, pool.part.take(sample).table, 1, 0, sampler.amount),
    )
    if known.sum() != len(sample) or not np.allclose(scores[known], expected, atol=1e-4, equal_nan=True):
        raise RareRankError(CHANGED)
    new = ~known
    if training.units is not None:
        trained = row_hashes(training.X, used) + training.levels.astype(np.uint64)  # a copy has the same label too
        new &= _new_rows(hashes + levels, trained, training.units)
    scores, levels, rows = scores[new], levels[new], rows[new]
    return HeldOut(
        scores, levels, np.ones(len(rows)), np.zeros(len(rows), np.int32), np.arange(len(rows), dtype=np.int32), rows
    )


def _new_rows(hashes: np.ndarray, trained: np.ndarray, units: np.ndarray) -> np.ndarray:
    """A record that recurs in training, or lies in several units, is a pattern that new rows will show too."""
    records, n_rows = np.unique(trained, return_counts=True)
    n_units = np.unique(trained[first_of_each(trained, units)], return_counts=True)[1]
    is_first = np.zeros(len(hashes), dtype=bool)
    is_first[first_of_each(hashes)] = True
    return (is_first & ~np.isin(hashes, records)) | np.isin(
        hashes, records[(n_units > 1) | (n_rows >= SAMPLING.recurring_rows)]
    )
