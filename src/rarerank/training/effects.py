"""The shape of a column's effect on the score: its partial dependence."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rarerank.data.column import Column
from rarerank.model.profile import Effect

_POINTS = 12
_MOST_LEVELS = 8
_LEAST_ROWS = 10  # behind a level, or beyond the end of an axis, so that a plot shows no single row
_TAIL = 0.002
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


class _View(NamedTuple):
    kind: str
    labels: list[float | str]
    cells: np.ndarray  # [points] or [points, background rows]: what the column is set to
    nearest: np.ndarray  # for each value present, its point, or -1 for none


def effect_of(
    column: Column,
    position: int,
    values: np.ndarray,
    factors: np.ndarray,
    background: np.ndarray,
    score: Callable[[np.ndarray], np.ndarray],
) -> Effect | None:
    """`values` are the column's in the training rows, and `factors` how many rows of the table each stands for."""
    present = np.isfinite(values)
    if present.sum() < 3 * _LEAST_ROWS:
        return None

    def mean_scores(cells: np.ndarray) -> np.ndarray:
        rows = np.asfortranarray(np.tile(background, (len(cells), 1)), np.float64)
        rows[:, position] = np.broadcast_to(cells.reshape(len(cells), -1), (len(cells), len(background))).ravel()
        return score(rows).reshape(len(cells), -1).mean(axis=1)

    own = values[present].astype(np.float64)
    if column.kind == "date":
        views = _date_views(own, np.nan_to_num(background[:, position], nan=own[0]))
    else:
        views = [_level_view(column, own) if column.kind == "text" else _number_view(own)]
    drawn = [(view, mean_scores(view.cells)) for view in views if len(view.labels)]
    if not drawn:
        return None
    view, means = max(drawn, key=lambda pair: np.ptp(pair[1]))
    shares = np.bincount(view.nearest + 1, factors[present], len(means) + 1)[1:] / factors.sum()
    missing_share = float(factors[np.isnan(values)].sum() / factors.sum())
    missing = float(mean_scores(np.array([np.nan]))[0]) if missing_share else 0.0
    centre = float((shares @ means + missing_share * missing) / (shares.sum() + missing_share))
    missing_effect = missing - centre if missing_share else None
    return Effect(column.name, view.kind, tuple(view.labels), means - centre, shares, missing_effect, missing_share)


def _level_view(column: Column, codes: np.ndarray) -> _View:
    counts = np.bincount(codes[codes >= 0].astype(np.intp), minlength=1)
    kept = np.argsort(-counts, kind="stable")[: min(_MOST_LEVELS, np.count_nonzero(counts >= _LEAST_ROWS))]
    place = np.full(len(counts) + 1, -1)
    place[kept] = np.arange(len(kept))
    return _View("text", [column.levels[code] for code in kept], kept.astype(np.float64), place[codes.astype(np.intp)])


def _number_view(values: np.ndarray) -> _View:
    """Round numbers at even steps, or at even ratios where that spreads the rows better."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= _POINTS:
        grids = [distinct[counts >= _LEAST_ROWS]]
    else:
        tail = max(_TAIL, _LEAST_ROWS / len(values))
        low, high = np.quantile(values, [tail, 1 - tail], method="nearest")
        unit = np.quantile(np.abs(values[values != 0]), 0.1)
        ratios = unit * np.sinh(np.linspace(np.arcsinh(low / unit), np.arcsinh(high / unit), _POINTS))
        whole = bool((distinct == np.round(distinct)).all())
        grids = [_rounded(grid, whole) for grid in (np.linspace(low, high, _POINTS), ratios)]
    views = [_View("number", grid.tolist(), grid, _nearest(grid, values)) for grid in grids]
    crowding = [np.bincount(view.nearest).max() for view in views]
    return views[-1] if crowding[-1] < 0.6 * crowding[0] else views[0]


def _rounded(grid: np.ndarray, whole: bool) -> np.ndarray:
    steps = np.minimum(np.gradient(grid), grid if grid[0] > 0 else np.inf)  # positive values stay positive
    if not steps.all():
        return np.unique(grid)
    digits = np.ceil(-np.log10(steps / 2)).clip(max=0 if whole else 300)
    return np.unique([round(float(point), int(own)) + 0.0 for point, own in zip(grid, digits, strict=True)])


def _date_views(days: np.ndarray, background: np.ndarray) -> list[_View]:
    """A date acts through its trend, its weekday or its hour. Each view changes one and keeps the others."""

    def weekday(days: np.ndarray) -> np.ndarray:
        return (np.floor(days) + 3) % 7  # 1970 began on a Thursday

    first, last = np.quantile(days, [0.02, 0.98])
    grid = np.unique(np.floor(np.linspace(first, last, _POINTS)))
    dates: list[float | str] = [str(day) for day in grid.astype(np.int64).astype("datetime64[D]")]
    trend = background + 7 * np.round((grid[:, None] - background) / 7)
    week = background - weekday(background) + np.arange(7)[:, None]
    views = [
        _View("date", dates, trend, _nearest(grid, days)),
        _View("weekday", list(_WEEKDAYS), week, weekday(days).astype(np.intp)),
    ]
    if (days % 1).any():
        hours = np.arange(1.0, 24, 2)
        cells = np.floor(background) + hours[:, None] / 24
        views.append(_View("hour", hours.tolist(), cells, _nearest(hours, days % 1 * 24)))
    return views


def _nearest(grid: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.searchsorted(grid[1:] / 2 + grid[:-1] / 2, values)
