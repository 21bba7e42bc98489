"""Search for a segment that the model serves far worse than the rest.

Any sound model catches fewer positives where they are rarer, so a low recall is not enough. The model must also rank
the segment's own rows far worse than it ranks the others.
"""

from collections.abc import Iterable, Iterator
from statistics import NormalDist

import numpy as np

from rarerank.data.column import Column
from rarerank.metrics.bands import number_in_words, round_edges
from rarerank.metrics.binary import counts_of, roc_auc
from rarerank.metrics.evidence import Evidence
from rarerank.metrics.intervals import NORMAL_REACH, effective_count, reach, variance
from rarerank.metrics.settings import SETTINGS
from rarerank.metrics.words import percent
from rarerank.model.profile import Bands

_CUTS = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
_MOST_LEVELS = 12
_FINALISTS = 3
_LEAST_BURSTS = 5  # positives from one or two orders or days say nothing of a segment


def find_weak_segment(
    evidence: Evidence, columns: Iterable[tuple[Column, np.ndarray]], places: np.ndarray
) -> Bands | None:
    """`columns` come with their values, among which the evidence's rows lie at `places`."""
    positives, negatives = (np.flatnonzero(evidence.levels == level) for level in (1, 0))
    if min(len(positives), len(negatives)) < 2 * SETTINGS.least_segment_positives:
        return None
    rows = np.concatenate([own[:: len(own) // SETTINGS.searched_rows + 1] for own in (positives, negatives)])
    rows = rows[np.argsort(evidence.probability[rows], kind="stable")]
    sample, tried, suspects = evidence.take(rows), 0, []
    for column, values in columns:
        names, members = _segments(column, sampled := values[places[rows]], sampled)
        tried += len(names)
        for at, lead in _quick_leads(sample, members):
            suspects.append((lead, column, values, at))
    least_lead = NormalDist().inv_cdf(1 - SETTINGS.weak_false_alarms / max(tried, 1))  # Bonferroni's bound
    for _, column, values, at in sorted(suspects, key=lambda suspect: -suspect[0])[:_FINALISTS]:
        names, members = _segments(column, values[places[rows]], values[places])
        if _lead(sample, members[at][rows]) > least_lead:
            return Bands(column.name, (names[at], "the other rows"), (~members[at]).astype(np.uint16))
    return None


def _segments(column: Column, sample: np.ndarray, cells: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The names of the candidates that the `sample` suggests, and for each which `cells` are in it."""
    if column.kind == "text":
        codes, counts = np.unique(sample[sample >= 0], return_counts=True)
        codes = codes[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
        names, members = [repr(column.levels[int(code)]) for code in codes], cells == codes[:, None]
    else:
        present = np.sort(sample[np.isfinite(sample)])
        edges = round_edges(present, _CUTS) if len(present) else present
        words = list(map(number_in_words, edges))
        names = [*(f"under {word}" for word in words), *(f"{word} or more" for word in words)]
        members = np.vstack([cells < edges[:, None], cells >= edges[:, None]])
    if np.isnan(sample).any():
        return [*names, "missing"], np.vstack([members, np.isnan(cells)])
    return names, members


def _quick_leads(sample: Evidence, members: np.ndarray) -> Iterator[tuple[int, float]]:
    """The candidates that look badly served, each with about how many standard errors its ROC AUC lags.

    The sample is in ascending order of probability. Weights and ties are left to the exact test.
    """
    positive = sample.levels == 1
    own, caught = members[:, positive], sample.predicted[positive] == 1
    inside, hits = own.sum(axis=1), (own & caught).sum(axis=1)
    outside = len(caught) - inside
    has_enough = np.minimum(inside, outside) >= SETTINGS.least_segment_positives
    misses_more = hits * outside < SETTINGS.weak_recall_ratio * (caught.sum() - hits) * inside
    negatives_in = (members & ~positive).sum(axis=1)
    negatives_out = np.count_nonzero(~positive) - negatives_in
    has_enough &= np.minimum(negatives_in, negatives_out) >= SETTINGS.least_segment_positives
    is_at_risk = inside * negatives_out >= SETTINGS.weak_least_odds * outside * negatives_in
    passed = np.cumsum(~positive)[positive]
    for at in np.flatnonzero(has_enough & misses_more & is_at_risk):
        below = np.cumsum(members[at] & ~positive)[positive]
        within, beyond = below[own[at]] / negatives_in[at], (passed - below)[~own[at]] / negatives_out[at]
        if (gap := beyond.mean() - within.mean()) >= SETTINGS.weak_auc_gap:
            yield int(at), gap / np.sqrt(within.var() / len(within) + beyond.var() / len(beyond) + 1e-9)


def _lead(sample: Evidence, inside: np.ndarray) -> float:
    """By how many standard errors the segment's ROC AUC lags the rest's, beyond half of the gap that matters."""
    if effective_count(sample, inside & (sample.levels == 1)) < _LEAST_BURSTS:
        return 0.0
    pull, gap = np.zeros(len(sample)), 0.0
    for rows, sign in ((inside, -1), (~inside, 1)):
        part = sample.take(rows)
        area = roc_auc(part)
        pull[rows], gap = sign * area.pull, gap + sign * area.value
    error = np.sqrt(variance(sample, pull)) * reach(sample, inside & (sample.levels == 1)) / NORMAL_REACH
    return (gap - SETTINGS.weak_auc_gap / 2) / max(error, 1e-9)


def weak_segment_note(evidence: Evidence, segment: Bands) -> str:
    parts = [evidence.take(segment.codes == code) for code in (0, 1)]
    areas = [part.by_probability[0].roc_auc for part in parts]
    recalls = [percent(counts.caught / (counts.caught + counts.missed)) for counts in map(counts_of, parts)]
    return (
        f"The model serves rows where {segment.column!r} is {segment.names[0]} far worse than the rest: it catches "
        f"{recalls[0]} of their positives against {recalls[1]}, and its ROC AUC is {areas[0]:.2f} against "
        f"{areas[1]:.2f}."
    )
