"""Dates that order the rows, as the time of a payment does and a birth date does not."""

import numpy as np

from rarerank.data.splits.entities import Candidate
from rarerank.data.splits.likeness import Likeness, ranks, roughness
from rarerank.data.splits.sample import Sample
from rarerank.data.splits.settings import SETTINGS

_YEAR = 365.2425
_CYCLES = ((1.0, 24), (7.0, 7), (_YEAR, 12))  # the days in each, and the parts that it is cut into
_TREND_PIECES = 32
_MOST_DATES = 12
_MOST_ENTITIES = 6
_CORRELATED_ROWS = 2000


def find_clock(sample: Sample, candidates: list[Candidate]) -> int | None:
    """The date along which labels come in bursts, in the whole table or within entities, beyond any smooth effect.

    Failing that, a date that orders the rows of entities whose labels are much alike.
    """
    evidence = {}
    for column in sample.columns("date")[:_MOST_DATES]:
        known = np.isfinite(sample.X[:, column])
        days, rare = sample.X[known, column], sample.rare[known]
        if known.mean() < 1 - SETTINGS.most_missing_dates or not rare.any():
            continue
        moments, entities = ranks(days), [one.groups[known] for one in candidates[:_MOST_ENTITIES]]
        if any(_describes(moments, entity) for entity in entities):
            continue
        exposure = _cyclic_exposure(days, rare)
        trend = _trend(moments, rare, exposure)
        runs = [_runs_within(rare, trend, moments, entity) for entity in entities]
        strengths = [run.z / SETTINGS.sure for run in runs if run.exceeds(SETTINGS.weak_likeness)]
        strong = [one for one in candidates[:1] if one.is_entity and one.likeness.exceeds(SETTINGS.strong_likeness)]
        strengths += [1.0 for one in strong if not _is_constant_within(moments, one.groups[known])]
        evidence[column] = max([_bursts(moments, rare, exposure), *strengths])
    best = max(evidence, key=evidence.__getitem__, default=None)
    return best if best is not None and evidence[best] >= 1 else None


def running_columns(X: np.ndarray, columns: list[int], time: np.ndarray) -> list[int]:
    """The columns that rise or fall with the time, and with little else."""
    rows = np.arange(0, len(time), len(time) // _CORRELATED_ROWS + 1)
    block = np.column_stack([time[rows], X[rows][:, columns]]).T
    places = np.array(
        [np.searchsorted(ordered, own) for ordered, own in zip(np.sort(block), block, strict=True)], float
    )
    places -= places.mean(axis=1, keepdims=True)
    lengths = np.sqrt((places**2).sum(axis=1))
    close = np.abs((places[1:] * places[0]).sum(axis=1)) > SETTINGS.running_correlation * lengths[0] * lengths[1:]
    return np.array(columns, dtype=np.intp)[close].tolist()


def _describes(moments: np.ndarray, entity: np.ndarray) -> bool:
    """Whether the date is a fact about a recurring entity, as a birth date is, and few entities share one."""
    n_entities = len(np.unique(entity))
    return bool(
        1.5 * n_entities <= len(entity) and n_entities <= 2 * moments.max() and _is_constant_within(moments, entity)
    )


def _is_constant_within(moments: np.ndarray, entity: np.ndarray) -> bool:
    return len(np.unique(entity * (moments.max() + 1) + moments)) <= 1.02 * len(np.unique(entity))


def _cyclic_exposure(days: np.ndarray, rare: np.ndarray) -> np.ndarray:
    """Each row's risk from its hour, weekday and month alone, relative to the mean."""
    exposure = np.ones(len(days))
    for length, n_parts in _CYCLES:
        if np.ptp(days) >= 3 * length:
            parts = (days % length * (n_parts / length) + 1e-6).astype(np.intp)
            exposure *= ((np.bincount(parts, rare) + 0.5) / (np.bincount(parts, exposure) * rare.mean() + 0.5))[parts]
    return exposure


def _spans(moments: np.ndarray, exposure: np.ndarray, count: float) -> np.ndarray:
    """Each row's span, of about `count` that hold equal exposure. Rows of one moment stay together."""
    totals = np.bincount(moments, exposure)
    return ranks(np.floor((np.cumsum(totals) - totals / 2) * (count / totals.sum())))[moments]


def _bursts(moments: np.ndarray, rare: np.ndarray, exposure: np.ndarray) -> float:
    """1 or more where the rate is rough throughout, or has a few sharp spikes."""
    strongest = 0.0
    for size in SETTINGS.rare_rows_per_span:
        spans = _spans(moments, exposure, rare.sum() / size)
        if spans.max() + 1 >= SETTINGS.least_spans:
            hits, exposures = np.bincount(spans, rare), np.bincount(spans, exposure)
            rough = roughness(hits, exposures, poisson=True) / SETTINGS.clock_roughness
            strongest = max(strongest, rough, float(_n_spikes(hits, exposures) >= 2))
    return strongest


def _n_spikes(hits: np.ndarray, exposures: np.ndarray) -> int:
    """The spans with more rare rows than chance would give any, at the higher of the rates on their two sides.

    >>> hits = np.array([1, 2, 14, 1, 0, 2, 1, 1, 2, 0, 1, 12, 2, 1])
    >>> _n_spikes(hits, np.full(14, 20.0)), _n_spikes(np.repeat([1, 14], 7), np.full(14, 20.0))
    (2, 0)
    """
    reach, overall = SETTINGS.spike_reach, hits.sum() / exposures.sum()
    near_hits, near_exposures = (np.convolve(np.pad(one, 1), np.ones(reach)) for one in (hits, exposures))
    rates = near_hits / (near_exposures + 1e-9)
    expected = exposures * np.maximum(np.maximum(rates[: len(hits)], rates[reach + 1 :]), overall)
    surprise = hits * np.log(np.maximum(hits / expected, 1)) - np.maximum(hits - expected, 0)
    return int(np.count_nonzero(surprise > np.log(10 * len(hits))))


def _trend(moments: np.ndarray, rare: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    spans = _spans(moments, exposure, min(_TREND_PIECES, rare.sum() / 10))
    return exposure * (np.bincount(spans, rare) / np.bincount(spans, exposure))[spans]


def _runs_within(rare: np.ndarray, trend: np.ndarray, moments: np.ndarray, entity: np.ndarray) -> Likeness:
    """How much more alike an entity's consecutive rows are than any two of its rows."""
    residuals = rare - trend * (np.bincount(entity, rare) / (np.bincount(entity, trend) + 1e-300))[entity]
    order = np.lexsort((moments, entity))
    entity, residuals = entity[order], residuals[order]
    consecutive = np.bincount(entity[1:], residuals[1:] * residuals[:-1] * (entity[1:] == entity[:-1]))
    sizes, sums, squares = (np.bincount(entity, values) for values in (None, residuals, residuals**2))
    return Likeness.of(consecutive - (sums**2 - squares) / np.maximum(sizes, 1), residuals)
