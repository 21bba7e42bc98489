"""What some values of a column show about its kind and its spelling."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from rarerank.data.old_parsing import DAY_FIRST, MONTH_FIRST, common_unit, parse_dates, parse_numbers
from rarerank.errors import listing, warn

_MOST_LEVELS = 20  # so few numbers lose little as levels
_CODE = r"^(?:[A-Za-z]+-?\d[\w.-]*|\d+[A-Z])$"  # V57.1, C536379, 85123A


@dataclass(frozen=True)
class Contest:
    """Two ways to read the same values."""

    read: pl.Series  # which values the better way reads
    winner: str = ""  # the way that reads more of them
    disputed: str | None = None  # in a draw, a value that they read differently

    @staticmethod
    def between(ways: tuple[str, str], values: pl.Series, parse: Callable[[str], pl.Series]) -> "Contest":
        first, second = map(parse, ways)
        if first.count() != second.count():
            best, way = (first, ways[0]) if first.count() > second.count() else (second, ways[1])
            return Contest(best.is_not_null(), way)
        disputed = values.filter(first.ne_missing(second))
        return Contest(first.is_not_null(), disputed=disputed[0] if len(disputed) else None)


@dataclass(frozen=True)
class Sample:
    """Some values of a column, as text and without gaps."""

    values: pl.Series

    @cached_property
    def is_plain(self) -> bool:
        return not self.values.cast(pl.Float64, strict=False).has_nulls()

    @cached_property
    def unit(self) -> str:
        return "" if self.is_plain else common_unit(self.values)

    @cached_property
    def decimals(self) -> Contest:
        if self.is_plain and not self.values.str.contains(r"^[-+]?[1-9]\d{0,2}\.\d{3}$|^[^.]*$").all():
            return Contest(self.values.is_not_null(), ".")
        if self.is_plain and not self.values.str.contains(".", literal=True).any():
            return Contest(self.values.is_not_null())
        return Contest.between((".", ","), self.values, lambda mark: parse_numbers(self.values, mark, self.unit))

    @cached_property
    def orders(self) -> Contest:
        return Contest.between((DAY_FIRST, MONTH_FIRST), self.values, lambda order: parse_dates(self.values, order))

    @cached_property
    def is_number(self) -> bool:
        return not self.holds_codes and self.is_mostly(self.decimals.read)

    @cached_property
    def holds_codes(self) -> bool:
        """As numbers, codes would lose zeros or digits. An odd 07 among many numbers is only a way to type 7."""
        padded, count = int(self.values.str.contains(r"^0\d+$").sum()), len(self.values)
        is_padded = padded > max(1, count / 100) or 2 * padded >= count
        if (is_padded or self.values.str.contains(r"^\d{16,}$").any()) and not self.decimals.winner:
            return True
        strays = self.values.filter(~self.decimals.read).unique()
        is_code = strays.str.contains(_CODE)
        return is_code.sum() >= 3 and 2 * is_code.sum() > len(strays)

    @cached_property
    def could_be_dates(self) -> bool:
        return self.values.str.contains(r"\d[-/., ]+\w+[-/., ]+\d|^\w+\.? \d+,? \d").any()

    def doubtful_century(self, order: str) -> str | None:
        """A date whose two-digit year would be read as 2050 or later, as dates of birth often would."""
        short = self.values.filter(~self.values.str.contains(r"^\d{4}|[-/., ]\d{4}\b"))
        late = short.filter(parse_dates(short, order).dt.year() >= 2050)
        return late[0] if len(late) else None

    def warn_if_mixed(self, name: str) -> None:
        """For a column read as text, where many values would lose their order."""
        if self.holds_codes:
            return
        kind, contest = ("dates", self.orders) if self.could_be_dates else ("numbers", self.decimals)
        good, bad = self.values.filter(contest.read), self.values.filter(~contest.read)
        if len(good) >= len(bad) and good.n_unique() > _MOST_LEVELS:
            others = listing(bad.unique(maintain_order=True), 3)
            warn(f"Column {name!r} holds mostly {kind}, but is read as text because of values such as {others}.")

    def is_mostly(self, read: pl.Series) -> bool:
        """Whether the values not `read` are strays to report, rather than levels such as '5 or more'."""
        good, bad = self.values.filter(read), self.values.filter(~read)
        return len(good) >= 19 * len(bad) or len(bad) == 1 < len(good) or good.n_unique() >= 8 * bad.n_unique()
