"""Decide from a table's first rows how each column is read. Files and frames go the same way."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rarerank.data import dates
from rarerank.data.cells import array_as_days, as_level, is_gap
from rarerank.data.column import Column
from rarerank.data.files.reading import Reading
from rarerank.data.free_text import is_plain_category, text_reading
from rarerank.data.head import Head, RawTable
from rarerank.data.parsing import BOOLEAN, CLOCK, GAPS, TEXT_GAPS, is_currency, parse_numbers, without_gaps
from rarerank.data.places import FramePlace
from rarerank.data.sample import Contest, Sample, common_length, counted, plain_samples
from rarerank.data.series import as_series, distinct, is_categorical
from rarerank.data.settings import SETTINGS
from rarerank.errors import RareRankError, listing, warn

LONG_NUMBER = 10**15  # From here on, a float may round a whole number.


def infer_columns(
    table: RawTable, names: Sequence[str], reading: Reading | None = None, text: Collection[str] = ()
) -> dict[str, Column]:
    """Each column's kind and spelling, without its levels. Those named in `text` are categories."""
    settled = {name: Column(name, "text") for name in names if name in text}
    return _Inference(table, names, settled, reading or Reading()).columns()


def match_columns(table: RawTable, stored: Mapping[str, Column], reading: Reading | None = None) -> dict[str, Column]:
    """The columns of training, by this table's name for each, in this table's spelling where that shows itself."""
    return _Inference(table, list(stored), stored, reading or Reading()).columns()


def typed_column(cells: Any, name: str = "") -> pl.Series:
    """One column of any library as numbers, dates, booleans or strings, whichever it holds, with null for a gap."""
    cells = cells if hasattr(cells, "iloc") or isinstance(cells, pl.Series) else as_series(cells)
    column = infer_columns(RawTable.in_memory({name: cells}), [name])[name]
    return column.typed(cells, FramePlace()).alias(name)


def as_strings(cells: Any, name: str = "") -> pl.Series:
    """One column of any library as text, in which 7, 7.0 and '7' are alike, with null for a gap."""
    return Column(name, "text").typed(cells, FramePlace()).alias(name)


def is_plainly_category(cells: Any) -> bool:
    """Whether `infer_columns` would find a frame's column to be categories, where that is quick to tell."""
    head = getattr(cells, "iloc", cells)[: SETTINGS.sample_rows]
    try:
        values, codes = distinct(head)
    except TypeError:
        return False
    is_spelt = is_categorical(cells) or all(isinstance(value, str) or is_gap(value) for value in values)
    if not is_spelt or len(values) > max(SETTINGS.few_values, len(head) // 4):
        return False
    counts: Counter[str] = Counter()
    for value, count in zip(values, np.bincount(codes[codes >= 0], minlength=len(values)).tolist(), strict=True):
        if count and (level := as_level(value)) and level.lower() not in TEXT_GAPS:
            counts[level] += count
    if not counts or not is_plain_category(np.array(list(counts.values())), len("".join(counts).encode())):
        return False
    if is_categorical(cells):
        return True
    words = {level: count for level, count in counts.items() if level.lower() not in GAPS}
    sample = Sample(pl.Series(list(words), dtype=pl.String), np.array(list(words.values())))
    return (sample.n_cells >= SETTINGS.enough_values or len(head) == len(cells)) and sample.is_only_text


def common_decimal(part: pl.DataFrame) -> str:
    """The decimal mark that most of these columns show."""
    columns = {cells.name: cells for cells in part if cells.dtype == pl.String}
    plain = plain_samples(columns)
    samples = [plain.get(name) or counted(without_gaps(cells, GAPS)) for name, cells in columns.items()]
    marks = [sample.decimals.winner for sample in samples if len(sample.values) and sample.is_number]
    return "," if marks.count(",") > marks.count(".") else "."


class _Inference:
    def __init__(self, table: RawTable, names: Sequence[str], known: Mapping[str, Column], reading: Reading) -> None:
        if reading.decimal not in (None, ".", ","):
            raise RareRankError(f"--decimal must be '.' or ',', not {reading.decimal!r}.")
        if not dates.is_date_format(reading.date_format or ""):
            raise RareRankError(
                f"--date-format must be {dates.DAY_FIRST}, {dates.MONTH_FIRST} or a pattern like %Y%m%d, "
                f"not {reading.date_format!r}."
            )
        self.table, self.reading = table, reading
        self.known = {name: self._with_markers(known.get(name) or Column(name, "number")) for name in names}
        self.unknown = dict.fromkeys(name for name in names if name not in known)  # Their kind is yet to be found.
        spelt = {name: one for name, one in self.known.items() if one.kind in ("number", "date") and not one.length}
        self.head = Head(table, spelt, self.unknown, bool(reading.date_format))
        self.samples = self.head.samples

    def _with_markers(self, column: Column) -> Column:
        markers = [word.strip().lower() for word in self.reading.missing]
        return replace(column, gap_words=tuple(sorted({*column.gap_words, *markers}))) if markers else column

    def columns(self) -> dict[str, Column]:
        # Decimals stored as text show that nothing has typed this table, so its digits need not be codes.
        is_typed = not any(sample.plain and not sample.is_digits for sample in self.samples.values())
        columns = self.known | {name: self._with_kind(self.known[name], is_typed) for name in self.unknown}
        spelt = {name: sample for name, sample in self.samples.items() if len(sample.values)}
        decimal = _agreed(spelt[name].decimals for name in spelt if columns[name].kind == "number")
        order = _agreed(spelt[name].orders for name in spelt if columns[name].kind == "date")
        for name, column in columns.items():
            if column.kind == "number" and not column.length:
                column = self._number_spelling(name, column, decimal) if name in spelt else self._bare(name, column)
            elif column.kind == "date" and name in spelt:
                column = self._date_spelling(name, column, order)
            columns[name] = self._with_gap_values(column)
        return columns

    # Kinds

    def _with_kind(self, column: Column, is_typed: bool) -> Column:
        name = column.name
        if name in self.head.stored:
            return self._of_stored_type(column, self.head.stored[name])
        sample = self.samples[name]
        if sample.values.is_empty():
            return replace(column, kind="text") if self._levels(column).count() else column
        if sample.fits(self.reading.date_format or "") or sample.is_date:
            return replace(column, kind="date")
        if sample.list_length:
            return replace(column, length=sample.list_length)
        if is_typed and self.head.is_stored_digits(name):
            return replace(column, kind="text")
        if is_typed and name in self.table.stored_text and sample.is_number and (strays := sample.strays_among_digits):
            warn(
                f"Column {name!r} is read as text, though it holds only whole numbers apart from {listing(strays, 3)}."
            )
            return replace(column, kind="text")
        if sample.is_number:
            is_long = not sample.plain and sample.is_digits
            return (
                _with_origin(column, sample.values.cast(pl.Int128, strict=False), sample.n_cells) if is_long else column
            )
        sample.warn_if_mixed(name)
        return self._as_text(column) if len(sample.values) >= SETTINGS.harmless_levels else replace(column, kind="text")

    def _of_stored_type(self, column: Column, cells: pl.Series) -> Column:
        dtype = cells.dtype
        if is_categorical(cells):
            return self._as_text(column)
        if dtype in (pl.Date, pl.Datetime):
            zone = getattr(dtype, "time_zone", None)
            return replace(column, kind="date", zone={None: "none", "UTC": "utc"}.get(zone, "local"))
        if dtype in (pl.List, pl.Array) and dtype.inner.is_numeric():  # type: ignore[attr-defined]
            column = replace(column, length=common_length(cells.cast(pl.List(pl.Float64))))
        if (dtype.is_nested() or dtype == pl.Binary) and not column.length:
            raise column.nested()
        if dtype.is_integer() or getattr(dtype, "scale", None) == 0:  # Databases export keys as such decimals.
            return _with_origin(column, cells.drop_nulls(), cells.count())
        return replace(column, unit=BOOLEAN) if dtype == pl.Boolean else column

    def _levels(self, column: Column) -> pl.Series:
        """These keep words such as 'None', which is a gap only among numbers."""
        return without_gaps(self.head.first[column.name], column.text_gaps)

    def _as_text(self, column: Column) -> Column:
        way = text_reading(self._levels(column))
        return replace(column, kind="words" if way == "words" else "text", words=way == "both")

    # Spellings

    def _bare(self, name: str, column: Column) -> Column:
        """A spreadsheet stores 12% as 0.12, so a file's bare numbers cannot be trusted to be in the same unit."""
        unit = column.unit
        if self.table.file and name in self.head.stored and unit not in ("", BOOLEAN, CLOCK) and not is_currency(unit):
            raise RareRankError(
                f"Column {name!r} was written in {unit} in training, but {self.table.file} holds bare numbers. "
                "Write it the same way in both."
            )
        return column

    def _number_spelling(self, name: str, column: Column, table_decimal: str) -> Column:
        sample, unit = self.samples[name], column.unit
        found = sample.unit
        # A currency sign may come and go, but any other change of unit changes what the numbers mean.
        if name in self.unknown or (not unit and found and (found in (BOOLEAN, CLOCK) or is_currency(found))):
            unit = found
        elif unit in (BOOLEAN, CLOCK) and sample.plain:
            unit = ""
        decimal = self.reading.decimal or sample.decimals.winner or table_decimal or self._likely_decimal(name, column)
        is_same = (decimal, unit) == (column.decimal, column.unit)
        return column if is_same else replace(column, decimal=decimal, unit=unit)

    def _likely_decimal(self, name: str, column: Column) -> str:
        """Where no value of the table settles it."""
        disputed = self.samples[name].decimals.disputed or ""
        # The file's format vouches for 1.234 but not for 1,234. A frame's strings follow the model's spelling.
        vouches = "," not in disputed and (self.table.file or not column.decimal)
        marks = {self.table.usual_decimal if vouches else "", column.decimal} - {""}
        if disputed and len(marks) != 1:
            doubt = "could have a decimal mark or a thousands separator"
            raise self._ambiguous(name, disputed, doubt, "--decimal . or --decimal ,")
        return marks.pop() if disputed else column.decimal if len(marks) == 1 else ""

    def _date_spelling(self, name: str, column: Column, table_order: str) -> Column:
        sample, told = self.samples[name], self.reading.date_format or ""
        date_format, mark = next((way for way in (told, column.date_format) if sample.fits(way)), ""), ""
        if not date_format:
            told, stored = ("" if "%" in way else way for way in (told, column.date_format))
            if not (told or stored) and dates.may_start_with_year(sample.values):
                fix = f"--date-format {dates.DAY_FIRST}, {dates.MONTH_FIRST} or a pattern such as %y/%m/%d"
                raise self._ambiguous(name, sample.values[0], "could start with the year", fix)
            date_format = told or sample.orders.winner or table_order or stored
            if not date_format and sample.orders.disputed:
                fix = f"--date-format {dates.DAY_FIRST} or --date-format {dates.MONTH_FIRST}"
                raise self._ambiguous(name, sample.orders.disputed, "could start with the day or the month", fix)
            is_told = told or (stored == date_format and stored and not column.date_mark)  # now, or at fit
            mark = "" if is_told else sample.commonest(dates.order_marks(sample.values))
        column = replace(column, date_format=date_format, date_mark=mark)
        if name not in self.unknown:
            return column
        offsets = dates.parse_dates(sample.values, date_format).offsets
        return replace(column, zone="local" if (offsets != 0).any() else "utc" if offsets.count() else "none")

    def _with_gap_values(self, column: Column) -> Column:
        """A marker such as -999 or 1900-01-01 stands for its value, however a later table spells or stores it."""
        if not self.reading.missing or column.kind not in ("number", "date") or column.unit == BOOLEAN:
            return column
        markers = pl.Series(self.reading.missing).str.strip_chars()
        if column.kind == "number":
            values = parse_numbers(markers, column.decimal, column.unit).to_numpy()
        else:
            values = array_as_days(dates.parse_dates(markers, column.date_format).moments.to_numpy())
        return replace(column, gap_values=tuple(sorted({*column.gap_values, *values[~np.isnan(values)].tolist()})))

    def _ambiguous(self, name: str, value: str, doubt: str, options: str) -> RareRankError:
        fix = f"Say which with {options}" if self.table.file else "Convert the column from text first."
        return RareRankError(f"{self.table.first_cell(name, value)}: {value!r} {doubt}. {fix}")


def _agreed(contests: Iterable[Contest]) -> str:
    """The spelling that a table's columns of one kind show, unless they disagree."""
    shown = {contest.winner for contest in contests} - {""}
    return shown.pop() if len(shown) == 1 else ""


def _is_quantity(whole: pl.Series) -> bool:
    """Codes are about equally long. Amounts vary in size or are seldom long, and floats keep them apart."""
    sizes = whole.unique().cast(pl.Float64).abs().to_numpy()
    low, middle, high = np.percentile(sizes, [25, 50, 75])
    long = sizes[sizes >= LONG_NUMBER]
    return len(np.unique(long)) == len(long) and bool(middle < LONG_NUMBER / 10 or high > SETTINGS.code_spread * low)


def _with_origin(column: Column, whole: pl.Series, n_cells: int) -> Column:
    """Whole numbers too long for a float are counted from an origin if they lie close together, and else are codes.

    Times in nanoseconds lie within a tenth of their size and seldom recur, where card numbers recur or lie far apart.
    """
    low, high = (int(end or 0) for end in (whole.min(), whole.max()))  # type: ignore[arg-type]
    size, span = max(-low, high), high - low
    if size < LONG_NUMBER and not whole.has_nulls():
        return column
    if _is_quantity(whole):
        return column
    is_close = span < 2**32 or (span < size / 10 and 2 * whole.n_unique() > n_cells)
    return (
        replace(column, origin=low)
        if is_close and size < 2**63 and not whole.has_nulls()
        else replace(column, kind="text")
    )
