"""What the first values of a column show about its kind and its spelling."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from rarerank.data import dates
from rarerank.data.parsing import BOOLEAN, CLOCK, UNITS, parse_lists, parse_numbers
from rarerank.data.settings import SETTINGS
from rarerank.errors import listing, warn
from rarerank.runtime.forks import polars_works

_CODE = r"^(?:[A-Za-z]+-?[0-9][-0-9A-Za-z_.]*|[0-9]+[A-Z])$"  # V57.1, C536379, 85123A
_NUMBERED_NAME = r"^(?:[A-Za-z]+_?|[A-Za-z]{4,}[- ])[0-9]+$"  # c12 or Area 12, but not USD 12
_ADDRESS = r"^(?:[12]?[0-9]?[0-9]\.){3}[12]?[0-9]?[0-9]$"  # 192.168.100.101
_DECIMAL = r"^[^0-9A-Za-z]{0,3}[0-9]+(?:[ ,.'][0-9]{3})*[.,][0-9]+[^0-9]{0,9}$"  # '12.5, ~12.5 or 12.5K
_PLAIN = r"^[-+]?(?:(?:0|[1-9][0-9]{0,14})(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"
_EITHER_MARK = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"  # 1.234
_ONE_NUMBER = r"^[^0-9]{0,8}[0-9][-+0-9.,:'’ eE]*(?:days?[-+0-9:., ]*|[^0-9]{0,9}[23]?\)?)$|^[-+]?(?i:inf)"
_BOOLEAN = r"^(?i:true|false)$"


@dataclass(frozen=True)
class Contest:
    """Two ways to read the same values."""

    unread: np.ndarray  # for each value, whether even the better way cannot read it
    winner: str = ""  # the way that reads more cells
    disputed: str | None = None  # in a draw, a value that they read differently


@dataclass(frozen=True)
class Sample:
    """A column's distinct values, as text and without gaps, and how many cells hold each."""

    values: pl.Series
    counts: np.ndarray
    plain: Contest | None = None  # that of the decimal marks, where the values are known to be plain numbers

    @cached_property
    def n_cells(self) -> int:
        return int(self.counts.sum())

    def share(self, pattern: str) -> float:
        """That of the cells which match."""
        if len(self.values) <= SETTINGS.few_values or not polars_works():
            return self._share(np.array([re.search(pattern, value) is not None for value in self.values], bool))
        return self._share(self.values.str.contains(pattern).to_numpy())

    def _share(self, chosen: np.ndarray) -> float:
        return float(self.counts[chosen].sum()) / max(1, self.n_cells)

    def commonest(self, found: pl.Series, least_share: float = 0.0) -> str:
        """From something `found` in each value or null, what most cells have. Empty if too few have any."""
        if self._share(found.is_not_null().to_numpy()) <= least_share:
            return ""
        totals = pl.DataFrame({"found": found, "cells": self.counts}).drop_nulls().group_by("found").sum()
        return min(totals.rows(), key=lambda total: (-total[1], total[0]))[0]

    @cached_property
    def unit(self) -> str:
        """The currency, per cent sign or unit that most cells carry. The end of a masked code such as 017xx is none."""
        if self.plain or self.share(r"^[-+0-9.,]+$") >= 0.5:
            return ""
        if self.share(_BOOLEAN) == 1:
            return BOOLEAN
        if self.share(r"[0-9]:[0-9][0-9]") > 0.5:
            return CLOCK
        unit = next(filter(None, (self.commonest(self.values.str.extract(pattern), 0.5) for pattern in UNITS)), "")
        is_mask = unit.lower().startswith("xx") or (unit.lower() == "x" and self.share(r"^[0-9]{3,}.$") > 0.9)
        return "" if is_mask else unit

    @cached_property
    def decimals(self) -> Contest:
        return self.plain or self._contest((".", ","), lambda mark: parse_numbers(self.values, mark, self.unit))

    @cached_property
    def orders(self) -> Contest:
        ways = (dates.DAY_FIRST, dates.MONTH_FIRST) if dates.order_marks(self.values).count() else ("",)
        return self._contest(ways, lambda order: dates.parse_dates(self.values, order).moments)

    def _contest(self, ways: tuple[str, ...], parse: Callable[[str], pl.Series]) -> Contest:
        readings = [parse(way) for way in ways]
        unread = [reading.is_null().to_numpy() for reading in readings]
        if (first := self._share(unread[0])) != (last := self._share(unread[-1])):
            return Contest(unread[last < first], ways[last < first])
        disputed = self.values.filter(readings[0].ne_missing(readings[-1]))
        return Contest(unread[0], disputed=disputed[0] if len(disputed) else None)

    @cached_property
    def has_digits(self) -> bool:
        """Most categories have none, and need no further look."""
        return bool(self.plain) or self.share(r"[0-9]|^(?i:true|false|[-+]?inf)$") >= 0.5

    @cached_property
    def is_digits(self) -> bool:
        shows_point = self.plain and (self.plain.winner or self.plain.disputed)
        return not shows_point and self.has_digits and self.share(r"^-?[0-9]+$") == 1

    @cached_property
    def is_number(self) -> bool:
        return bool(self.plain) or (
            self._could_be_numbers
            and self._is_mostly(self.decimals.unread)
            and not (self._holds_codes or self._holds_few_levels)
        )

    @property
    def _holds_few_levels(self) -> bool:
        """A few recurring values such as 2, 5 and 'some' lose nothing as categories, so the word is no stray."""
        is_few = len(self.values) <= min(SETTINGS.harmless_levels, self.n_cells / SETTINGS.harmless_levels)
        return is_few and bool(self.decimals.unread.any()) and self.share(r"^[^.,]*$") == 1

    @property
    def strays_among_digits(self) -> list[str]:
        """The values that are no numbers, if all the others are plain digits."""
        unread = self.decimals.unread
        is_so = unread.any() and self.values.filter(~unread).str.contains(r"^-?[0-9]+$").all()
        return self.values.filter(unread).to_list() if is_so else []

    @cached_property
    def is_date(self) -> bool:
        return self._could_be_dates and self._is_mostly(self.orders.unread)

    @cached_property
    def list_length(self) -> int:
        """Zero unless the values are lists of numbers."""
        is_list = not self.plain and self.values[0].startswith("[") and self.share(r"^\[[^\]]*\]$") == 1
        return common_length(parse_lists(self.values)) if is_list else 0

    @property
    def is_only_text(self) -> bool:
        """Whether a glance rules out numbers, dates and lists."""
        could_be_more = self._could_be_numbers or self._could_be_dates or self._looks_like_dates
        return not could_be_more and self.share(r"^\[.*\]$") < 1

    @cached_property
    def _looks_like_dates(self) -> bool:
        return self.has_digits and self.share(dates.LOOKS_LIKE_DATE) > 0.5

    @cached_property
    def _could_be_numbers(self) -> bool:
        return self.has_digits and self.share(f"{_ONE_NUMBER}|{_BOOLEAN}") >= 0.5 and self.share(_NUMBERED_NAME) < 1

    @cached_property
    def _could_be_dates(self) -> bool:
        return not self.plain and self.has_digits and self.share(dates.COULD_BE_DATE) > 0.5

    @cached_property
    def _holds_codes(self) -> bool:
        """As numbers, codes would lose their zeros."""
        padded = self.share(r"^0[0-9]+[A-Za-z]*$")
        if (padded > max(1 / self.n_cells, SETTINGS.padded_codes) or padded >= 0.5) and not self.decimals.winner:
            return True
        if self.share(_ADDRESS) == 1:
            return True
        is_code = self.values.filter(self.decimals.unread).str.contains(_CODE)
        return is_code.sum() >= 3 and 2 * is_code.sum() > len(is_code)

    def fits(self, pattern: str) -> bool:
        """Whether the values are dates of this strptime pattern."""
        return "%" in pattern and self._is_mostly(dates.parse_dates(self.values, pattern).moments.is_null().to_numpy())

    def _is_mostly(self, unread: np.ndarray) -> bool:
        """Whether the `unread` values are strays to report, rather than levels such as '5 or more'."""
        is_lone = self.counts[unread].sum() == 1 < self.n_cells - 1
        return bool(is_lone or self._share(unread) <= SETTINGS.stray_cells or unread.mean() <= SETTINGS.stray_values)

    def warn_if_mixed(self, name: str) -> None:
        """For a column read as text, where many values would lose their order."""
        if self._could_be_dates or self._looks_like_dates:
            kind, unread, look, fix = "dates", self.orders.unread, dates.LOOKS_LIKE_DATE, ", or give --date-format"
        elif len(self.values) > SETTINGS.harmless_levels and self._could_be_numbers and not self._holds_codes:
            kind, unread, look, fix = "numbers", self.decimals.unread, _DECIMAL, ""
        else:
            return
        because = f"but is read as text because of values such as {listing(self.values.filter(unread), 3)}"
        if 0 < self._share(unread) <= 0.5 and np.sum(~unread) > SETTINGS.harmless_levels:
            warn(f"Column {name!r} holds mostly {kind}, {because}.")
        elif unread.any() and self.share(look) > 0.5:
            warn(f"Column {name!r} looks like {kind}, {because}. Convert it{fix}.")


def counted(cells: pl.Series) -> Sample:
    """The distinct values of any cells, in the order in which they first come."""
    cells = cells.drop_nulls().cast(pl.String).alias("")
    return Sample(cells.unique(maintain_order=True), cells.unique_counts().to_numpy().astype(np.int64))


def plain_samples(columns: Mapping[str, pl.Series]) -> dict[str, Sample]:
    """Those of these equally long string columns that hold only plain numbers. Their values may repeat.

    They are the bulk of most tables, so all the columns are searched at once, end to end.
    """
    columns = {name: cells for name, cells in columns.items() if len(cells) and (cells[0] or "0")[0] in "+-.0123456789"}
    if not columns:
        return {}
    cells = pl.concat(columns.values(), rechunk=True)

    def count(found: pl.Series) -> list[int]:
        return found.fill_null(False).to_numpy().reshape(len(columns), -1).sum(axis=1).tolist()

    present, plain = count(cells.is_not_null()), count(cells.str.contains(_PLAIN))
    points, doubtful = count(cells.str.contains(".", literal=True)), count(cells.str.contains(_EITHER_MARK))
    samples = {}
    for at, (name, values) in enumerate(columns.items()):
        if present[at] and plain[at] == present[at]:
            values = values.drop_nulls() if values.has_nulls() else values
            disputed = next(value for value in values if "." in value) if 0 < points[at] == doubtful[at] else None
            contest = Contest(np.zeros(len(values), bool), "." if points[at] > doubtful[at] else "", disputed)
            samples[name] = Sample(values, np.ones(len(values), np.int8), contest)
    return samples


def common_length(lists: pl.Series) -> int:
    """Zero unless nearly all the lists are equally long, as embeddings are."""
    counts = np.bincount(lists.list.len().drop_nulls().to_numpy(), minlength=1)
    return int(counts.argmax()) if counts.max() >= SETTINGS.even_lists * counts.sum() else 0
