"""A new model against an old one, on the same rows."""

from dataclasses import dataclass

import numpy as np

from rarerank.data.labels import Labels
from rarerank.errors import RareRankError, listing
from rarerank.metrics.binary import binary_estimates
from rarerank.metrics.classes import overall_estimates
from rarerank.metrics.evidence import Evidence
from rarerank.metrics.intervals import Estimate, Figure, caution, margin
from rarerank.metrics.money import money_estimates
from rarerank.metrics.tables import TextTable
from rarerank.metrics.words import HEADINGS, bounds, positive_label, whole, worded

# The verdict rests on the first of these that the rows define. Testing several figures would find luck more often.
_DECIDING = ("net", "average_precision", "mean_absolute_error", "macro_f1")
_LOWER_IS_BETTER = ("mean_absolute_error",)
_SAME_FOR_BOTH = ("base_rate", "at_stake")
_LISTED_ROWS = 10


@dataclass(frozen=True)
class Difference:
    old: float
    new: float
    change: Figure  # new less old


@dataclass(frozen=True)
class Changes:
    """The rows that the two models decide differently, counting from 1. For two classes, "right" means flagged
    for a positive, and cleared for a negative.
    """

    now_right: list[int]
    now_wrong: list[int]
    still_wrong: list[int]  # only with more than two classes
    positives_gained: int
    positives_lost: int

    @property
    def rows(self) -> list[int]:
        return sorted(self.now_right + self.now_wrong + self.still_wrong)


@dataclass(frozen=True)
class Against:
    differences: dict[str, Difference]
    deciding: str | None  # the figure that the verdict rests on
    better: str | None  # "new" or "old", where the interval of that figure's change excludes zero
    changed: Changes

    @property
    def verdict(self) -> str:
        if self.deciding is None:
            return "These rows are all of one class, so they cannot show which model is better."
        name, one = self.deciding, self.differences[self.deciding]
        lead = f"The {self.better} model is better" if self.better else "These rows do not show which model is better"
        return (
            f"{lead}: {HEADINGS[name]} goes from {worded(name, one.old)} to {worded(name, one.new)}, a change of "
            f"{_signed(name, one.change.value)} ({bounds(name, one.change)})."
        )

    @property
    def table(self) -> TextTable:
        rows = [
            (
                HEADINGS[name],
                worded(name, one.old),
                worded(name, one.new),
                _signed(name, one.change.value),
                bounds(name, one.change).replace("%", ""),
            )
            for name, one in self.differences.items()
        ]
        return TextTable(self.verdict, ("", "Old", "New", "Change", "95% interval"), rows, (0, 4), self._changes)

    @property
    def _changes(self) -> str:
        changed, rows = self.changed, self.changed.rows
        if not rows:
            return "The two models decide every row alike."
        right, wrong = len(changed.now_right), len(changed.now_wrong)
        detail = f"{right:,} became right and {wrong:,} wrong"
        if "recall" in self.differences or "fpr" in self.differences:
            detail = (
                f"{changed.positives_gained:,} positives newly caught and {changed.positives_lost:,} newly missed, "
                f"{right - changed.positives_gained:,} false flags gone and {wrong - changed.positives_lost:,} new"
            )
        return f"The decision changed in {whole(len(rows))} rows ({listing(rows, _LISTED_ROWS)}): {detail}."


def check_comparable(new: Labels, old: Labels) -> None:
    sought = [[positive_label(labels)] if labels.is_binary else labels.classes for labels in (new, old)]
    # The labels of one file may have been typed differently at the two fits.
    spelt = [[label.lower() if isinstance(label, str) else f"{label:g}" for label in labels] for labels in sought]
    if spelt[0] != spelt[1]:
        raise RareRankError(
            f"The two models look for different labels: the new one for {listing(sought[0])}, and the old one for "
            f"{listing(sought[1])}."
        )


def against(new: Evidence, old: Evidence, labels: Labels, review_cost: float | None, positions: np.ndarray) -> Against:
    """Both hold the same rows, unmerged, and `new` holds their units, times and amounts."""
    after, before = (_estimates(one, labels, review_cost) for one in (new, old))
    differences = {
        name: _difference(new, one, other)
        for name, one in after.items()
        if name not in _SAME_FOR_BOTH and one is not None and (other := before[name]) is not None
    }
    deciding, better = next((name for name in _DECIDING if name in differences), None), None
    if deciding is not None and (change := differences[deciding].change).low * change.high > 0:
        better = "new" if (change.value > 0) != (deciding in _LOWER_IS_BETTER) else "old"
    return Against(differences, deciding, better, _changes(new, old, positions))


def _estimates(evidence: Evidence, labels: Labels, review_cost: float | None) -> dict[str, Estimate | None]:
    if not labels.is_binary:
        return overall_estimates(evidence, labels)
    return binary_estimates(evidence) | money_estimates(evidence, review_cost)


def _difference(evidence: Evidence, new: Estimate, old: Estimate) -> Difference:
    """A row pulls both figures much alike, so the change has a narrower interval than either."""
    paired = Estimate(new.value - old.value, new.pull - old.pull, (new.basis > 0) | (old.basis > 0), new.span)
    value, half = float(paired.value * new.span), margin(evidence, paired) * caution(evidence, paired.basis)
    return Difference(
        float(old.value * old.span), float(new.value * new.span), Figure(value, value - half, value + half)
    )


def _changes(new: Evidence, old: Evidence, positions: np.ndarray) -> Changes:
    changed = np.flatnonzero(new.predicted != old.predicted)
    rows, levels = positions[changed] + 1, new.levels[changed]
    right, was_right = (one.predicted[changed] == levels for one in (new, old))
    gained, lost = (int((kind & (levels == 1)).sum()) for kind in (right, was_right))
    return Changes(rows[right].tolist(), rows[was_right].tolist(), rows[~right & ~was_right].tolist(), gained, lost)


def _signed(name: str, change: float) -> str:
    return "+" * (change > 0) + worded(name, change).replace("%", " pts")
