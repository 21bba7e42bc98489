"""Divide rows into a few named segments, by a number, a level or a time."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rarerank.errors import RareRankError
from rarerank.metrics.settings import SETTINGS
from rarerank.model.profile import Bands

MISSING, OTHERS = "(missing)", "(others)"
_DIGITS = np.array([1, 2, 3, 4, 6, 9])
_ROUNDING_SLACK = 0.0125  # the share of rows that may change band for the sake of a round edge
_MINUTES_A_DAY = 1440
_PERIOD_UNITS = {"hour": "h", "day": "D", "week": "D", "month": "M", "quarter": "M", "year": "Y"}


def number_bands(column: str, values: np.ndarray, count: int = SETTINGS.number_bands) -> Bands:
    """About `count` bands of equal size between round numbers, or a segment for each value where there are few.

    >>> number_bands("age", np.append(np.arange(18.0, 90.0), np.nan), 3).names
    ('under 42', '42 to under 66', '66 or more', '(missing)')
    """
    present = values[np.isfinite(values)]
    sample = np.sort(present[:: len(present) // 100_000 + 1])
    distinct = np.unique(sample)
    if len(distinct) <= SETTINGS.most_values and len(distinct := np.unique(present)) <= SETTINGS.most_values:
        edges, names = distinct[1:], [number_in_words(value) for value in distinct]
    else:
        edges = round_edges(sample, np.arange(1, count) / count)
        edges = edges if len(edges) else distinct[1:2]
        words = [number_in_words(edge) for edge in edges]
        names = [f"under {words[0]}", *(f"{a} to under {b}" for a, b in pairwise(words)), f"{words[-1]} or more"]
    return _bands(column, names, np.searchsorted(edges, values, "right"), np.isnan(values) | (not len(present)))


def round_edges(ascending: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Near each quantile, the roundest number that parts the values about there. None lies below them all.

    Where one value fills a quantile, as zero often does, the edge goes just above it.
    """
    above_least = np.searchsorted(ascending, ascending[0], "right")
    places = np.maximum((shares * len(ascending)).astype(int), above_least)
    exact = ascending[places[places < len(ascending)], None]
    sizes = np.floor(np.log10(np.abs(exact).clip(1e-200))) + 1
    up, down = 10.0 ** (_DIGITS - sizes).clip(0), 10.0 ** (sizes - _DIGITS).clip(0)  # each exact, unlike 0.1
    tries = np.hstack([np.round(exact * up / down) * down / up, exact])
    reached = np.searchsorted(ascending, tries)
    is_near = (np.abs(reached - reached[:, -1:]) <= len(ascending) * _ROUNDING_SLACK) & (reached > 0)
    return np.unique(tries[np.arange(len(tries)), is_near.argmax(axis=1)])


def number_in_words(value: float) -> str:
    return f"{value:,.15g}" if abs(value) >= 10_000 else f"{value:.7g}"


def level_bands(column: str, codes: np.ndarray, levels: Sequence[str], most: int = SETTINGS.most_levels) -> Bands:
    """The commonest levels first. `codes` are positions in `levels`, NaN where missing and negative where unknown."""
    known = codes >= 0
    counts = np.bincount(codes[known].astype(np.intp), minlength=len(levels))
    kept = np.argsort(-counts, kind="stable")[:most]
    place = np.full(len(levels) + 1, len(kept))
    place[kept] = np.arange(len(kept))
    names = [*(levels[code] for code in kept), OTHERS]
    return _bands(column, names, place[np.where(known, codes, -1).astype(np.intp)], np.isnan(codes))


def period_bands(column: str, days: np.ndarray, period: str | None = None) -> Bands:
    """Calendar periods of days since 1970. By default, the shortest kind of which there are few.

    >>> period_bands("paid", np.array([19723.5, 19729.9, 19730.0]), "week").names
    ('week of 2024-01-01', 'week of 2024-01-08')
    """
    missing = np.isnan(days)
    hours, position = np.unique(np.round(np.nan_to_num(days) * _MINUTES_A_DAY) // 60, return_inverse=True)
    present = np.bincount(position, ~missing) > 0
    has_hours = (hours[present] % 24).any()
    for kind in [period] if period else list(_PERIOD_UNITS)[not has_hours :]:
        starts = _period_starts(hours.astype(np.int64).astype("datetime64[h]"), kind)
        distinct = np.unique(starts[present])
        if len(distinct) <= SETTINGS.most_default_periods:
            break
    if len(distinct) > SETTINGS.most_periods:
        raise RareRankError(f"Column {column!r} spans over {SETTINGS.most_periods:,} {kind}s. Ask for a longer period.")
    names = [_period_name(start, kind) for start in distinct]
    return _bands(column, names, np.searchsorted(distinct, starts)[position], missing)


def _period_starts(hours: np.ndarray, period: str) -> np.ndarray:
    starts = hours.astype(f"datetime64[{_PERIOD_UNITS[period]}]")
    steps = starts.astype(np.int64)
    return starts - {"week": (steps + 3) % 7, "quarter": steps % 3}.get(period, 0)  # 1970 began on a Thursday


def _period_name(start: np.datetime64, period: str) -> str:
    text = str(start)
    if period == "quarter":
        return f"{text[:-3]} Q{int(text[-2:]) // 3 + 1}"
    return {"hour": f"{text.replace('T', ' ')}:00", "week": f"week of {text}"}.get(period, text)


def without_small(bands: Bands, least_rows: int) -> Bands:
    """For bands that a model file keeps: a segment of a few rows would show their labels."""
    small = np.bincount(bands.codes, minlength=len(bands.names)) < least_rows
    small |= np.array(bands.names) == OTHERS
    codes = np.where(small[bands.codes], len(bands.names), bands.codes)
    return _bands(bands.column, [*bands.names, OTHERS], codes, np.zeros(len(codes), bool))


def _bands(column: str, names: list[str], codes: np.ndarray, missing: np.ndarray) -> Bands:
    """Without the segments that no row is in."""
    codes, names = np.where(missing, len(names), codes), [*names, MISSING]
    used = np.bincount(codes, minlength=len(names)) > 0
    kept = tuple(name for name, is_used in zip(names, used, strict=True) if is_used)
    return Bands(column, kept, (np.cumsum(used) - 1)[codes].astype(np.uint16))
