"""What the first values of a column show about its kind and its spelling."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from rarerank.data import dates
from rarerank.data.parsing import common_unit, parse_lists, parse_numbers
from rarerank.data.settings import SETTINGS
from rarerank.errors import listing, warn

_CODE = r"^(?:[A-Za-z]+-?\d[\w.-]*|\d+[A-Z])$"  # V57.1, C536379, 85123A
_PLAIN = r"^[-+]?(?:(?:0|[1-9]\d{0,14})(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?$"
_EITHER_MARK = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"  # 1.234
_LONGEST_NUMBER = 60


@dataclass(frozen=True)
class Contest:
    """Two ways to read the same values."""

    unread: pl.Series  # the values that even the better way cannot read
    winner: str = ""  # the way that reads more of them
    disputed: str | None = None  # in a draw, a value that they read differently

    @staticmethod
    def between(ways: tuple[str, str], values: pl.Series, parse: Callable[[str], pl.Series]) -> "Contest":
        first, second = map(parse, ways)
        if first.count() != second.count():
            best, way = (first, ways[0]) if first.count() > second.count() else (second, ways[1])
            return Contest(values.filter(best.is_null()), way)
        disputed = values.filter(first.ne_missing(second))
        return Contest(values.filter(first.is_null()), disputed=disputed[0] if len(disputed) else None)


@dataclass(frozen=True)
class Sample:
    """Some values of a column, as text and without gaps."""

    values: pl.Series
    plain: Contest | None = None  # that of the decimal marks, where the values are known to be plain numbers

    @cached_property
    def unit(self) -> str:
        return "" if self.plain else common_unit(self.values)

    @cached_property
    def decimals(self) -> Contest:
        values = self.values
        return self.plain or Contest.between((".", ","), values, lambda mark: parse_numbers(values, mark, self.unit))

    @cached_property
    def orders(self) -> Contest:
        ways, values = (dates.DAY_FIRST, dates.MONTH_FIRST), self.values
        return Contest.between(ways, values, lambda order: dates.parse_dates(values, order).moments)

    @cached_property
    def is_digits(self) -> bool:
        return not (self.plain and (self.plain.winner or self.plain.disputed)) and self._all(r"^-?\d+$")

    @cached_property
    def is_number(self) -> bool:
        if self.plain:
            return True
        could_be = self.values.str.contains(r"\d") & (self.values.str.len_bytes() <= _LONGEST_NUMBER)
        if 2 * could_be.sum() < len(self.values) and not self._all(r"(?i)^(true|false)$"):
            return False
        return self.is_mostly(self.decimals.unread) and not self._holds_codes

    @cached_property
    def is_date(self) -> bool:
        return not self.plain and dates.could_be_dates(self.values) and self.is_mostly(self.orders.unread)

    @cached_property
    def list_length(self) -> int:
        """Zero unless the values are lists of numbers."""
        is_list = not self.plain and self._all(r"^\[(?s:.*)\]$")
        return common_length(parse_lists(self.values)) if is_list else 0

    @cached_property
    def _holds_codes(self) -> bool:
        """As numbers, codes would lose their zeros."""
        padded, count = int(self.values.str.contains(r"^0\d+[A-Za-z]*$").sum()), len(self.values)
        if (padded > max(1, count * SETTINGS.padded_codes) or 2 * padded >= count) and not self.decimals.winner:
            return True
        strays = self.decimals.unread.unique()
        is_code = strays.str.contains(_CODE)
        return is_code.sum() >= 3 and 2 * is_code.sum() > len(strays)

    def fits(self, pattern: str) -> bool:
        """Whether the values are dates of this strptime pattern."""
        return "%" in pattern and self.is_mostly(
            self.values.filter(dates.parse_dates(self.values, pattern).moments.is_null())
        )

    def is_mostly(self, unread: pl.Series) -> bool:
        """Whether the `unread` values are strays to report, rather than levels such as '5 or more'."""
        if len(unread) <= SETTINGS.stray_cells * len(self.values) or 1 == len(unread) < len(self.values) - 1:
            return True
        return unread.n_unique() <= SETTINGS.stray_values * self.values.n_unique()

    def warn_if_mixed(self, name: str) -> None:
        """For a column read as text, where many values would lose their order."""
        values = self.values
        if dates.could_be_dates(values):
            kind, unread = "dates", self.orders.unread
        elif 2 * values.str.contains(r"^\W*\d").sum() >= len(values) > 0 and not self._holds_codes:
            kind, unread = "numbers", self.decimals.unread
        else:
            return
        others = listing(unread.unique(maintain_order=True), 3)
        if 0 < 2 * len(unread) <= len(values) and values.n_unique() - unread.n_unique() > SETTINGS.harmless_levels:
            warn(f"Column {name!r} holds mostly {kind}, but is read as text because of values such as {others}.")
        elif kind == "dates" and dates.look_like_dates(values):
            warn(
                f"Column {name!r} looks like dates, but is read as text because of values such as {others}. "
                "Convert it to dates, or give its pattern with --date-format."
            )

    def _all(self, pattern: str) -> bool:
        return len(self.values) > 0 and bool(self.values.str.contains(pattern).all())


def plain_samples(columns: Mapping[str, pl.Series]) -> dict[str, Sample]:
    """Those of these equally long string columns that hold only plain numbers.

    They are the bulk of most tables, so all the columns are searched at once, end to end.
    """
    if not columns:
        return {}
    cells = pl.concat(columns.values(), rechunk=True)

    def count(found: pl.Series) -> list[int]:
        return found.fill_null(False).to_numpy().reshape(len(columns), -1).sum(axis=1).tolist()

    present, plain = count(cells.is_not_null()), count(cells.str.contains(_PLAIN))
    points, doubtful = count(cells.str.contains(".", literal=True)), count(cells.str.contains(_EITHER_MARK))
    samples, nothing = {}, cells.clear()
    for at, (name, values) in enumerate(columns.items()):
        if present[at] and plain[at] == present[at]:
            values = values.drop_nulls() if values.has_nulls() else values
            disputed = next(value for value in values if "." in value) if 0 < points[at] == doubtful[at] else None
            samples[name] = Sample(values, Contest(nothing, "." if points[at] > doubtful[at] else "", disputed))
    return samples


def common_length(lists: pl.Series) -> int:
    """Zero unless nearly all the lists are equally long, as embeddings are."""
    lengths = lists.list.len().drop_nulls()
    length = int(lengths.mode().max() or 0)  # type: ignore[arg-type]
    return length if (lengths == length).sum() >= SETTINGS.even_lists * len(lengths) else 0
