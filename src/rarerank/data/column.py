"""A column as learnt at fit: its kind, its spelling and its levels. It reads cells from any file or frame."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import cached_property
from math import nan
from typing import Any, Self

import numpy as np
import polars as pl

from rarerank.data import dates
from rarerank.data.cells import (
    array_as_days,
    as_days,
    as_level,
    as_moment,
    as_number,
    is_gap,
    is_number,
    level_key,
    meaning,
)
from rarerank.data.free_text import text_hashes
from rarerank.data.parsing import BOOLEAN, GAPS, TEXT_GAPS, parse_lists, parse_numbers, without_gaps
from rarerank.data.places import FramePlace, Place, refusal
from rarerank.data.series import Distinct, as_array, as_series, distinct, enum_codes, is_text
from rarerank.errors import RareRankError
from rarerank.runtime.forks import require_polars
from rarerank.runtime.records import require

UNSEEN = -1.0  # the code of a level that was not in the training table
UNREAD_KINDS = ("identifier", "constant")  # A new table need not have such a column, and may hold anything in it.


@dataclass(frozen=True)
class Column:
    name: str
    kind: str  # "number", "date", "text" for categories, "words" for free text, or one of UNREAD_KINDS
    levels: tuple[str, ...] = ()  # every spelling seen; those that differ only in case share the first one's code
    cased: bool = False  # unless this is set
    words: bool = False  # whether a column of categories is read as free text too
    gap_words: tuple[str, ...] = ()  # in lower case: what marks a missing value, besides the usual words
    gap_values: tuple[float, ...] = ()  # the numbers among those, such as -999, and the dates as days
    decimal: str = ""  # the decimal mark, if the training table showed one
    unit: str = ""
    origin: int = 0  # This is subtracted from whole numbers too long for a float, which keeps their differences.
    date_format: str = ""  # a strptime pattern, or the order of day and month
    date_mark: str = ""  # The order holds for dates with this mark between day and month.
    zone: str = "utc"  # "none" and "local" refuse each other's times, and "utc" takes both
    length: int = 0  # of each cell, in a column of lists of numbers
    element: int | None = None  # A schema has a column for each place in such lists.

    def __post_init__(self) -> None:
        require(self.kind in ("number", "date", "text", "words", *UNREAD_KINDS), "a column's kind is unknown")
        require(self.decimal in ("", ".", ",") and self.zone in ("none", "local", "utc"), "a spelling is unknown")
        require(dates.is_date_format(self.date_format) and abs(self.origin) < 2**63, "a spelling is unknown")
        require(self.element is None or 0 <= self.element < self.length, "an element lies outside its list")

    @classmethod
    def of_numbers(cls, name: str) -> Self:
        """As `Column(name, "number")` and ten times quicker, for a sparse matrix with a column for each word."""
        column = object.__new__(cls)
        vars(column).update(name=name, kind="number")
        return column

    @property
    def source(self) -> str:
        """The name of the table's column."""
        return self.name if self.element is None else self.name.removesuffix(f"[{self.element}]")

    @property
    def is_plain(self) -> bool:
        """Whether its cells are numbers that any reader parses."""
        return self.kind == "number" and not (
            self.decimal == "," or self.unit or self.origin or self.length or self.gap_words
        )

    def elements(self) -> list[Self]:
        return [replace(self, name=f"{self.name}[{at}]", element=at) for at in range(self.length)] or [self]

    # Whole columns

    def read(self, cells: Any, first_row: int = 0) -> np.ndarray:
        """Any library's cells as numbers: dates as days since 1970, levels as codes, and missing values as NaN."""
        if self.kind == "text":
            return self._read_levels(cells)
        array = as_array(cells)
        if array is None or not self._takes_as_stored(array):
            typed = self.typed(cells, FramePlace(first_row))
            if self.kind == "words":
                return text_hashes(typed)
            if self.kind == "number":
                typed = typed.cast(pl.Int128) - pl.Series([self.origin], dtype=pl.Int128) if self.origin else typed
                typed = typed if self.length else typed.cast(pl.Float64)
            array = typed.to_numpy()
        array = array_as_days(array) if self.kind == "date" else array
        return np.where(np.isin(array, self.gap_values), np.nan, array) if self.gap_values else array

    def _read_levels(self, cells: Any) -> np.ndarray:
        if isinstance(cells, pl.Series) and cells.dtype == pl.String and len(cells) > len(self.levels):
            require_polars()
            known = cells.cast(self._enum, strict=False)  # Finding the distinct values would take twice as long.
            if known.null_count() == cells.null_count():
                return np.array([*self._codes_as_spelt.values(), nan])[enum_codes(known)]
        values, codes = self.distinct(cells)
        return np.array([self.code(value) for value in values], dtype=np.float64)[codes]

    def _takes_as_stored(self, array: np.ndarray) -> bool:
        if array.dtype.kind == "M":
            return self.kind == "date" and self.zone != "local"
        return self.kind == "number" and not (self.origin or self.length)

    def distinct(self, cells: Any) -> Distinct:
        try:
            return distinct(cells)
        except TypeError:
            raise self.nested() from None

    def nested(self) -> RareRankError:
        return RareRankError(f"Column {self.source!r} holds lists or other nested values. Flatten it or drop it.")

    def typed(self, cells: Any, place: Place) -> pl.Series:
        """Any library's cells as polars numbers, dates or strings, with null where missing. Bad cells are refused."""
        series = as_series(cells)
        if self.kind in UNREAD_KINDS:
            return pl.Series(dtype=pl.Float64).clear(len(series))
        if self.length:
            return self._lists(series, place)
        if series.dtype.is_nested() or series.dtype == pl.Binary:
            raise self.nested()
        if self.levels and not is_text(series):  # A stored 1.5 finds the level '1.50'.
            stored, codes = self.distinct(series)
            return pl.Series([self.level(value) for value in stored], dtype=pl.String).gather(codes)
        if self.kind in ("text", "words"):
            return without_gaps(series, self.text_gaps)
        values = self._numbers(series, place) if self.kind == "number" else self._dates(series, place)
        if not self.gap_values or self.unit == BOOLEAN:
            return values
        numbers = array_as_days(values.to_numpy()) if self.kind == "date" else values.to_numpy()
        return values.clone().scatter(np.flatnonzero(np.isin(numbers, self.gap_values)), None)

    def _numbers(self, cells: pl.Series, place: Place) -> pl.Series:
        if cells.dtype in (pl.Duration, pl.Time):
            return cells.cast(pl.Duration("us")).dt.total_microseconds() / 1e6
        if self.origin:
            return self._long_numbers(cells, place)
        if cells.dtype == pl.Boolean or (cells.dtype.is_integer() and cells.dtype != pl.Int128):
            return cells
        if cells.dtype.is_numeric():
            return cells.cast(pl.Float64).fill_nan(None)
        if self.is_plain and cells.dtype == pl.String:
            numbers = cells.cast(pl.Float64, strict=False)
            if numbers.null_count() == cells.null_count():
                return numbers.fill_nan(None)
        text = self.spelt(cells)
        numbers = parse_numbers(text, self.decimal, self.unit)
        expected = self.unit if self.unit == BOOLEAN else f"a number in {self.unit}" if self.unit else "a number"
        self._refuse(numbers.is_null(), text, place, f"is not {expected}", "--decimal")
        return numbers

    def _long_numbers(self, cells: pl.Series, place: Place) -> pl.Series:
        text = self.spelt(cells)
        numbers = (cells if cells.dtype.is_numeric() else text.str.strip_suffix(".0")).cast(pl.Int64, strict=False)
        self._refuse(numbers.is_null(), text, place, "is not a whole number with all its digits, as in training")
        return numbers

    def _dates(self, cells: pl.Series, place: Place) -> pl.Series:
        if cells.dtype in (pl.Date, pl.Datetime):
            zone = getattr(cells.dtype, "time_zone", None)
            if zone is None and self.zone == "local":
                self._refuse_zones(cells.is_not_null(), place)
            if zone not in (None, "UTC") and self.zone == "none":
                self._refuse_zones(cells.is_not_null(), place)
            moments = cells.cast(pl.Datetime("us"))
        else:
            moments = self._spelt_dates(self.spelt(cells), place)
        # Typed cells may be read again, so they must show that they had a zone.
        return moments.dt.replace_time_zone("UTC") if self.zone == "local" else moments

    def _spelt_dates(self, text: pl.Series, place: Place) -> pl.Series:
        moments, offsets = dates.parse_dates(text, self.date_format)
        if moments.null_count() > text.null_count():
            if re.fullmatch(r"\d{5}([.,]\d+)?", text.filter(moments.is_null()).drop_nulls()[0]):
                # Spreadsheets differ in their day zero.
                self._refuse(moments.is_null(), text, place, "looks like a spreadsheet's serial day, and not a date")
            self._refuse(moments.is_null(), text, place, "is not a date", "--date-format")
        if "%" not in self.date_format:
            doubtful = dates.in_either_century(text, moments)
            self._refuse(doubtful, text, place, "could lie in either century", "--date-format %d/%m/%y or the like")
        if self.date_mark and (odd := dates.order_marks(text) != self.date_mark).any():
            doubtful = dates.in_either_order(text.set(~odd.fill_null(False), None))
            doubt = "is written unlike the other dates, and could start with the day or the month"
            self._refuse(doubtful, text, place, doubt, "--date-format")
        if self.zone != "utc":
            self._refuse_zones(offsets != 0 if self.zone == "none" else offsets.is_null() & text.is_not_null(), place)
        return moments

    def _lists(self, cells: pl.Series, place: Place) -> pl.Series:
        text = None if cells.dtype.is_nested() else self.spelt(cells)
        try:
            lists = cells.cast(pl.List(pl.Float64)) if text is None else parse_lists(text)
        except pl.exceptions.PolarsError:
            raise self.nested() from None
        present = (lists if text is None else text).is_not_null()
        if len(bad := (present & lists.list.len().ne_missing(self.length)).arg_true()):
            raise RareRankError(f"{place.cell(self.source, bad[0])}: this is not a list of {self.length} numbers.")
        return lists.list.to_array(self.length)

    def spelt(self, cells: pl.Series) -> pl.Series:
        """The cells of numbers or dates as text, with null where missing."""
        return without_gaps(cells, (*GAPS, *self.gap_words))

    def _refuse(self, bad: pl.Series, text: pl.Series, place: Place, complaint: str, option: str = "") -> None:
        if len(rows := (bad & text.is_not_null()).arg_true()):
            raise refusal(place, self.source, rows[0], text[rows[0]], complaint, option)

    def _refuse_zones(self, bad: pl.Series, place: Place) -> None:
        if len(rows := bad.arg_true()):
            now, before = ("no", "one") if self.zone == "local" else ("a", "none")
            raise RareRankError(
                f"{place.cell(self.source, rows[0])}: the time has {now} time zone, and those in training had {before}."
                " Its hour could mean two things, so give all the times with their zone, or all without."
            )

    # Single cells

    def convert(self, value: Any) -> float:
        """As `read`, and far quicker for a few cells. A cell that needs a parser or a refusal raises a ValueError."""
        if self.kind == "text":
            return self.code(value)
        if self.kind == "words" or self.length:
            raise ValueError
        if type(value) is float and self.kind == "number" and not self.origin:
            number = value
        elif is_gap(value):
            return nan
        elif self.kind == "date":
            number = self._days(value)
        elif is_number(value):
            number = as_number(int(value) - self.origin if self.origin else value)
        else:
            raise ValueError
        return nan if number in self.gap_values else number

    def _days(self, value: Any) -> float:
        is_iso = isinstance(value, str) and "%" not in self.date_format and re.match(r"\d{4}-\d\d-\d\d", value)
        if not is_iso and not isinstance(value, date):
            raise ValueError
        moment = as_moment(value)
        if moment.tzinfo is None if self.zone == "local" else self.zone == "none" and moment.tzinfo is not None:
            raise ValueError
        return as_days(moment)

    # Levels

    @cached_property
    def text_gaps(self) -> frozenset[str]:
        """In lower case. A model of 0.1.0 may have one of the usual words, such as NA, among its levels."""
        return frozenset(word for word in (*TEXT_GAPS, *self.gap_words) if word not in self._folded_levels)

    @cached_property
    def _folded_levels(self) -> frozenset[str]:
        return frozenset(map(level_key, self.levels))

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {self._key(level): code for code, level in reversed(list(enumerate(self.levels)))}

    @cached_property
    def _codes_as_spelt(self) -> dict[str, int]:
        return {level: self._codes[self._key(level)] for level in self.levels}

    @cached_property
    def _enum(self) -> pl.Enum:
        return pl.Enum(list(self._codes_as_spelt))

    @cached_property
    def _levels_by_meaning(self) -> dict[tuple[str, float] | None, str]:
        """Without those that two levels share, as '07' and '007' do."""
        levels = [self.levels[code] for code in self._codes.values()]
        meanings = list(map(meaning, levels))
        counts = Counter(meanings)
        return {meant: level for meant, level in zip(meanings, levels, strict=True) if meant and counts[meant] == 1}

    @cached_property
    def unpadded(self) -> dict[str, str]:
        """The level behind each code whose leading zeros a spreadsheet has dropped, where only one fits."""
        codes = [level for level in self.levels if level.isdigit()]
        counts = Counter(shortened := [level.lstrip("0") or "0" for level in codes])
        return {
            short: code for short, code in zip(shortened, codes, strict=True) if short != code and counts[short] == 1
        }

    def _key(self, level: str) -> str:
        return as_level(level) or "" if self.cased else level_key(level)

    def level(self, value: Any) -> str | None:
        """A cell as text. A reader may have typed what was text at fit, so 7 finds '007', and a date its ISO form."""
        level = as_level(value)
        if level is None or self._key(level) in self._codes:
            return level
        if level.lower() in self.text_gaps:
            return None
        if isinstance(value, bytes):  # 0.1.0 kept Python's spelling of them.
            return str(value) if str(value) in self._codes_as_spelt else level
        is_long = isinstance(value, int | Decimal) and not -(2**53) <= value <= 2**53
        if isinstance(value, str) or is_long:
            return self.unpadded.get(level, level)
        return self._levels_by_meaning.get(meaning(value), level)

    def code(self, value: Any) -> float:
        if (code := self._codes_as_spelt.get(value)) is not None:
            return code
        return nan if (level := self.level(value)) is None else self._codes.get(self._key(level), UNSEEN)
