"""The search for dependent rows, where the user has declared none."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rarerank.data.splits.clock import find_clock
from rarerank.data.splits.entities import Candidate, find_candidates
from rarerank.data.splits.likeness import first_of_each, ranks
from rarerank.data.splits.near_copies import Repeats, find_repeats
from rarerank.data.splits.sample import Sample
from rarerank.data.splits.settings import SETTINGS


class Findings(NamedTuple):
    clock: int | None = None
    entities: tuple[int, ...] = ()
    repeats: Repeats | None = None


def search(sample: Sample, X: np.ndarray, fine: list[int], can_order: Callable[[int], bool]) -> Findings:
    """A clock comes first: forward splits judge whatever recurs just as later rows will.

    Repeats come before entities, since the repeats of a case make the labels look alike within any fine column.
    """
    candidates = find_candidates(sample)
    if (clock := find_clock(sample, candidates)) is not None and can_order(clock):
        return Findings(clock, entities_over_time(candidates))
    repeats = find_repeats(sample, X, fine)
    if repeats is not None:
        cases = repeats.cases[sample.rows]
        if named := [one.column for one in candidates if one.is_entity and _names(one.groups, cases)]:
            return Findings(entities=tuple(named[:1]))
        # Any one fine column can serve as a name. With most columns equal, though, the rows are copies and no entity's.
        for column in repeats.key if 2 * len(repeats.key) <= len(sample.used) else ():
            if sample.schema.columns[column].kind in ("number", "text") and _names(ranks(sample.X[:, column]), cases):
                return Findings(entities=(column,))
        candidates = find_candidates(sample.take(first_of_each(cases, sample.rare)))
    return Findings(None, tuple(one.column for one in candidates if one.is_entity)[:1], repeats)


def entities_over_time(candidates: list[Candidate]) -> tuple[int, ...]:
    """A plain number could be a quantity, so it needs the same strong evidence as without a clock."""
    return tuple(
        one.column
        for one in candidates
        if one.is_entity
        or (one.is_id and one.is_many)
        or (one.is_text and one.likeness.exceeds(SETTINGS.weak_likeness))
    )


def _names(groups: np.ndarray, cases: np.ndarray) -> bool:
    """Whether a column, given as ranks, has one value for each case, give or take a few."""
    n_pairs = len(first_of_each(cases, groups))
    return bool(n_pairs <= 1.05 * min(len(np.unique(cases)), groups.max() + 1))
