"""Columns that name who or what a row is about: customers, patients, machines."""

from typing import NamedTuple

import numpy as np

from rarerank.data.identifiers import holds_whole_numbers, named_like_id
from rarerank.data.splits.likeness import Likeness, likeness, ranks
from rarerank.data.splits.sample import Sample
from rarerank.data.splits.settings import SETTINGS

_GLANCE = 200  # rows that rule out most columns


class Candidate(NamedTuple):
    """A column of many recurring codes."""

    column: int
    groups: np.ndarray  # the rank of each sampled row's code
    likeness: Likeness
    is_id: bool  # by its name
    is_text: bool
    is_many: bool  # it has more values than rows for each, so new rows may well bring new ones

    @property
    def is_entity(self) -> bool:
        """Whether the figures for known values would be far from those for new ones."""
        least = SETTINGS.weak_likeness if self.is_id else SETTINGS.strong_likeness
        return (self.is_id or self.is_many) and self.likeness.exceeds(least)


def is_serial(values: np.ndarray) -> bool:
    """Whether an entity's column only names it. A fraction that happens to name one is a measurement too."""
    return not (values % 1 > 0).any()


def find_candidates(sample: Sample) -> list[Candidate]:
    """The text and whole-number columns with many recurring values, those with the most alike labels first."""
    numbers = np.array(sample.columns("number"), dtype=np.intp)
    head = sample.X[:: len(sample.X) // _GLANCE + 1][:, numbers]
    whole = numbers[holds_whole_numbers(head)].tolist()
    candidates = []
    for column in sorted(whole + sample.columns("text")):
        values, is_text = sample.X[:, column], bool(sample.schema.is_text[column])
        if not np.fmax.reduce(values) >= np.fmin.reduce(values) + SETTINGS.least_entities - 1:
            continue
        groups, present = ranks(values), np.count_nonzero(~np.isnan(values))
        n_values = groups.max() + 1 - (len(values) - present)
        if SETTINGS.least_entities <= n_values < present:
            is_id = named_like_id(sample.schema.names[column])
            is_many = n_values**2 >= present and (is_text or is_id or n_values >= SETTINGS.least_numbered_entities)
            # Where most rows belong to large values, as with job titles, new rows seldom bring a new one either.
            is_many &= np.median(np.bincount(groups)[groups]) <= max(SETTINGS.least_entities, present**0.5 / 2)
            alike = likeness(sample.residuals, groups, ordered=not (is_text or is_id))
            candidates.append(Candidate(column, groups, alike, is_id, is_text, bool(is_many)))
    return sorted(candidates, key=lambda candidate: -candidate.likeness.correlation)
