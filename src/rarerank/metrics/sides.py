"""The columns that an assessment reads beside the model's: the clock, entities and segments."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np
import polars as pl

from rarerank.decision.queue import PERIODS, Per
from rarerank.errors import RareRankError, listing
from rarerank.metrics.bands import level_bands, number_bands, period_bands
from rarerank.metrics.evidence import Evidence
from rarerank.model.model import Model
from rarerank.model.profile import Bands

_MILLISECONDS_A_DAY = 86_400_000


@dataclass(frozen=True)
class Questions:
    """What is asked beyond the usual figures, as for `RareClassifier.assess`. Columns are given by name."""

    by: Sequence[str] = ()
    against: Model | None = None
    top: int | None = None
    per: str | None = None
    rows: int = 0
    group: str | None = None
    time: str | None = None

    def check(self, model: Model) -> None:
        if not model.decision.decides or (self.against and not self.against.decision.decides):
            raise RareRankError("A model learnt from comparisons has no labels to check. See inspect.")
        if self.per is not None and self.top is None:
            raise RareRankError("per says how a queue is divided, so it needs top, the number of rows in each.")
        for name, count, least in (("top", self.top, 1), ("rows", self.rows, 0)):
            if count is not None and (not isinstance(count, int | np.integer) or count < least):
                raise RareRankError(f"{name} must be a whole number, {least} or more, not {count!r}.")
            if count and not model.labels.is_binary:
                raise RareRankError(f"{name} needs a model of one positive class against the rest.")

    @property
    def need_every_row(self) -> bool:
        return bool(self.by or self.against or self.top)


@dataclass(frozen=True)
class Sides:
    clock: str | None
    units: tuple[tuple[str, ...], ...]  # for each group, entity or kind of repeat, the columns that tell it
    by: tuple[Per, ...]
    per: Per | None
    caveat: str  # where `fit` knew of dependence that these rows do not show

    @classmethod
    def of(
        cls, model: Model, questions: Questions, columns: Sequence[str], find_dates: Callable[[], list[str]]
    ) -> Self:
        """By default the clock and the entities are those of the fit, where the table has them.

        `find_dates` lists the table's columns of dates. It is called only if a period needs one and the model has none.
        """
        dependence = model.dependence
        for name in (questions.time, questions.group):
            if name is not None and name not in columns:
                raise RareRankError(f"There is no column {name!r}. The columns are {listing(columns, 30)}.")
        clock = questions.time or (dependence.clock if dependence.clock in columns else None)
        wanted = [(name,) for name in (questions.group or dependence.group, *dependence.entities) if name is not None]
        units = tuple(
            key for key in dict.fromkeys([*wanted, dependence.repeat_key]) if key and set(key) <= set(columns)
        )
        clocks = [clock] if clock else [column.name for column in model.schema.columns if column.kind == "date"]
        if not clocks and any(name in PERIODS for name in {*questions.by, questions.per}.difference(columns)):
            clocks = find_dates()
        by = tuple(Per.named(name, columns, clocks) for name in questions.by)
        per = None if questions.per is None else Per.named(questions.per, columns, clocks)
        lacking = {"time": clock is None, "groups": not units}.get(splits := model.profile.splits)
        caveat = f"The model was validated by {splits}, which these rows lack, so the intervals may be too narrow."
        return cls(clock, units, by, per, caveat if lacking else "")

    @property
    def asked(self) -> list[str]:
        """The columns that segments and queues are made from."""
        return list(dict.fromkeys(per.column for per in (*self.by, self.per) if per is not None))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*filter(None, [self.clock]), *chain(*self.units), *self.asked]))

    def placed(self, evidence: Evidence, values: Mapping[str, pl.Series], positions: np.ndarray) -> Evidence:
        """With each row's time and entities."""
        units = [_units([values[name] for name in key], positions) for key in self.units]
        times = None if self.clock is None else _times(self.clock, values[self.clock], positions)
        return replace(evidence, units=np.column_stack(units) if units else None, times=times)


def is_dated(values: pl.Series) -> bool:
    return values.dtype in (pl.Date, pl.Datetime)


def bands_of(per: Per, values: pl.Series) -> Bands:
    if is_dated(values):
        return period_bands(per.name, _numbers(values), per.period)
    values = per.keys(values)
    if values.dtype.is_numeric():
        return number_bands(per.name, _numbers(values))
    levels = values.cast(pl.String).drop_nulls().unique().sort()
    codes = values.cast(pl.String).cast(pl.Enum(levels)).to_physical()
    return level_bands(per.name, _numbers(codes), levels.to_list())


def _numbers(values: pl.Series) -> np.ndarray:
    """Dates are days since 1970."""
    if is_dated(values):
        values = values.dt.epoch("ms") / _MILLISECONDS_A_DAY
    return values.cast(pl.Float64).to_numpy()


def _times(name: str, values: pl.Series, positions: np.ndarray) -> np.ndarray:
    """A row without a time counts with the row before it, or else the next."""
    values = values.fill_nan(None) if values.dtype.is_float() else values
    if not (is_dated(values) or values.dtype.is_numeric()) or values.null_count() == len(values):
        raise RareRankError(
            f"The time must be numbers or dates, and column {name!r} has none near row {positions[0] + 1}."
        )
    return _numbers(values.forward_fill().backward_fill())


def _units(key: list[pl.Series], positions: np.ndarray) -> np.ndarray:
    """Equal where the key is equal, in any part of the table. A row with a blank key is a unit of its own."""
    typed = (one.cast(pl.Float64).fill_nan(None) if one.dtype.is_float() else one.cast(pl.String) for one in key)
    frame = pl.DataFrame({str(at): column for at, column in enumerate(typed)})
    is_blank = frame.select(pl.all_horizontal(pl.all().is_null())).to_series().to_numpy()
    return np.where(is_blank, positions.astype(np.uint64), frame.hash_rows().to_numpy())
