"""Lay out the small plot of a column's effect."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from rarerank.metrics.bands import MISSING
from rarerank.model.profile import Effect

_MOST_TICKS = 4
_LABEL_CHARACTERS = 14
_AXIS_CHARACTERS = 36


class Point(NamedTuple):
    """Places are shares of the plot's width and height."""

    across: float
    up: float
    bar: float
    label: str  # empty where a label would crowd the axis
    hint: str
    joined: bool  # to its neighbours by a line


@dataclass(frozen=True)
class Shape:
    title: str
    points: list[Point]
    slanted: bool  # the labels are too long to lie side by side

    @classmethod
    def of(cls, effect: Effect, reach: float) -> Self:
        """Points are evenly spaced, whatever their values. The vertical axis runs from -`reach` to `reach`."""
        is_text, count = effect.kind == "text", len(effect.values)
        names = [value if isinstance(value, str) else _short(value) for value in effect.values]
        most_ticks = count if effect.kind in ("text", "weekday") else 2 if effect.kind == "date" else _MOST_TICKS
        ticks = np.linspace(0, count - 1 - (effect.missing is not None and most_ticks < count), most_ticks).round()
        each = [
            (name, size, share, at in ticks, not is_text)
            for at, (name, size, share) in enumerate(zip(names, effect.effects, effect.shares, strict=True))
        ]
        if effect.missing is not None:
            each.append((MISSING, effect.missing, effect.missing_share, True, False))
        places = np.arange(len(each)) + 0.5 + (np.arange(len(each)) == count) * (not is_text) * count / 12
        places /= places[-1] + 0.5
        tallest = max(share for _, _, share, _, _ in each)
        points = [
            Point(
                place,
                0.5 + size / reach / 2,
                share / tallest,
                _clipped(name) if is_tick else "",
                f"{name}: {size:+.2f}, {share:.1%} of rows",
                joined,
            )
            for place, (name, size, share, is_tick, joined) in zip(places, each, strict=True)
        ]
        view = f", by {effect.kind}" if effect.kind in ("weekday", "hour") else ""
        return cls(
            effect.column + view,
            points,
            is_text and len(each) * max(len(one.label) for one in points) > _AXIS_CHARACTERS,
        )


def common_reach(effects: tuple[Effect, ...]) -> float:
    """One scale for all plots, so that a weak effect looks weak."""
    largest = max((max(np.abs(one.effects).max(), abs(one.missing or 0)) for one in effects), default=1)
    return float(max(np.ceil(2 * largest), 1) / 2)


def _short(value: float) -> str:
    return f"{value:,.0f}" if 10_000 <= abs(value) < 1e9 else f"{value:.5g}"


def _clipped(name: str) -> str:
    return name if len(name) <= _LABEL_CHARACTERS else name[: _LABEL_CHARACTERS - 1] + "…"
