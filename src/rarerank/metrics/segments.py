"""The figures of each segment or period."""

from dataclasses import dataclass

import numpy as np

from rarerank.data.labels import Labels
from rarerank.metrics.bands import number_bands, period_bands
from rarerank.metrics.binary import binary_estimates
from rarerank.metrics.classes import overall_estimates
from rarerank.metrics.evidence import Evidence
from rarerank.metrics.intervals import Figure, share_intervals
from rarerank.metrics.tables import TextTable
from rarerank.metrics.words import HEADINGS, whole, with_bounds
from rarerank.model.profile import Bands

_BINARY = ("base_rate", "recall", "precision", "fpr", "flag_rate", "average_precision")
_NUMBERED_PERIODS = 10


@dataclass(frozen=True)
class Segment:
    name: str
    rows: float  # the sum of weights
    figures: dict[str, Figure | None]


@dataclass(frozen=True)
class Breakdown:
    """For two classes, "calibration" is the positives found over those expected: above 1, probabilities are too low."""

    column: str
    segments: list[Segment]

    def table(self, title: str = "", hidden: tuple[str, ...] = ("flag_rate", "average_precision")) -> TextTable:
        names = [name for name in self.segments[0].figures if name not in hidden]
        rows = [
            (one.name, whole(one.rows), *(with_bounds(name, one.figures[name]) for name in names))
            for one in self.segments
        ]
        headings = ("", "Rows", *(HEADINGS[name] for name in names))
        return TextTable(title or f"By {self.column}", headings, rows, (0, *range(2, len(headings))))


def breakdown(evidence: Evidence, bands: Bands, labels: Labels, least_rows: int = 1) -> Breakdown:
    order = np.argsort(bands.codes, kind="stable")
    members = np.split(order, np.cumsum(np.bincount(bands.codes, minlength=len(bands.names)))[:-1])
    each = (
        (name, evidence.take(rows)) for name, rows in zip(bands.names, members, strict=True) if len(rows) >= least_rows
    )
    return Breakdown(
        bands.column, [Segment(name, float(own.weights.sum()), _figures(own, labels)) for name, own in each]
    )


def periods_of(evidence: Evidence, dated: bool, labels: Labels, least_rows: int = 1) -> Breakdown | None:
    if evidence.times is None:
        return None
    times = evidence.times
    bands = period_bands("period", times) if dated else number_bands("period", times, _NUMBERED_PERIODS)
    periods = breakdown(evidence, bands, labels, least_rows)
    return periods if len(periods.segments) > 1 else None


def _figures(evidence: Evidence, labels: Labels) -> dict[str, Figure | None]:
    if not labels.is_binary:
        return share_intervals(evidence, overall_estimates(evidence, labels))
    estimates = binary_estimates(evidence)
    figures = share_intervals(evidence, {name: estimates[name] for name in _BINARY})
    expected, found = float(np.average(evidence.probability, weights=evidence.weights)), figures["base_rate"]
    return figures | {"calibration": found.scaled(1 / expected) if found and expected > 1e-12 else None}
