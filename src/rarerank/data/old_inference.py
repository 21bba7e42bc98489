"""Decide from a sample how each column is read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from rarerank.data.files.table import Table
from rarerank.data.formats import GAPS, TEXT_GAPS, ColumnFormat, as_text, is_date_format, stored_kind, without_gaps
from rarerank.data.old_parsing import DAY_FIRST, MONTH_FIRST, is_currency, parse_dates
from rarerank.data.old_sample import Contest, Sample
from rarerank.errors import RareRankError

SAMPLE_VALUES = 10_000
ENOUGH_VALUES = 50


@dataclass(frozen=True)
class Hints:
    """What the user says about the columns: --text, --missing, --decimal and --date-format."""

    text: Sequence[str] = ()
    missing: Sequence[str] = ()
    decimal: str | None = None
    date_format: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise RareRankError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.date_format and not is_date_format(self.date_format):
            raise RareRankError(
                f"--date-format must be {DAY_FIRST}, {MONTH_FIRST} or a pattern like %Y%m%d, not {self.date_format!r}."
            )


def infer_formats(
    table: Table, columns: Sequence[str] | None = None, hints: Hints | None = None
) -> dict[str, ColumnFormat]:
    """The formats of a table to learn from, under the table's own column names."""
    hints = hints or Hints()
    names = table.columns if columns is None else [table.find(name) for name in columns]
    text = {table.find(name) for name in hints.text}
    known = {name: ColumnFormat("text") if name in text else None for name in names}
    inference = _Inference(table, known, hints)
    formats = inference.formats()
    for name, format in formats.items():
        if format.kind == "text" and name not in text and name not in table.source.declared_text:
            inference.samples[name].warn_if_mixed(name)
    return formats


def match_formats(
    table: Table, stored: Mapping[str, ColumnFormat], hints: Hints | None = None
) -> dict[str, ColumnFormat]:
    """The formats of a table to score: the kinds of training, in this table's spelling."""
    own = table.locate(stored)
    found = _Inference(table, {own[name]: stored[name] for name in own}, hints or Hints()).formats()
    return {name: found[own[name]] if name in own else stored[name] for name in stored}


def dialect_of(table: Table, hints: Hints) -> tuple[str, str]:
    """The separator and the decimal mark for CSV that is to look like `table`."""
    if table.source.separator is None:
        return ",", "."
    columns = next(table.raw_parts()).head(1000)
    samples = [Sample(without_gaps(cells, GAPS).drop_nulls()) for cells in columns if cells.dtype == pl.String]
    marks = [sample.decimals.winner for sample in samples if len(sample.values) and sample.is_number]
    return table.source.separator, hints.decimal or ("," if marks.count(",") > marks.count(".") else ".")


class _Inference:
    def __init__(self, table: Table, known: Mapping[str, ColumnFormat | None], hints: Hints) -> None:
        self.table, self.known, self.hints = table, known, hints
        self.kinds = {name: format.kind for name, format in known.items() if format}
        self.samples = {name: Sample(pl.Series(dtype=pl.String)) for name in known}
        self.has_words: set[str] = set()  # such as 'None', a gap among numbers but a level on its own
        self.has_stored_numbers: set[str] = set()

    def formats(self) -> dict[str, ColumnFormat]:
        self._sample()
        for name in self.known:
            self.kinds[name] = self._kind(name)
        decimal = self._agreed("number", lambda sample: sample.decimals)
        order = self._agreed("date", lambda sample: sample.orders)
        return {name: self._format(name, decimal, order) for name in self.known}

    def _missing(self, name: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*getattr(self.known[name], "missing", ()), *self.hints.missing]))

    def _sample(self) -> None:
        """Read on for as long as a column has too few values, or dates that could be in either order."""
        undecided = [name for name in self.known if self.kinds.get(name) in (None, "number", "date")]
        rows = 0
        for part in self.table.raw_parts(undecided):
            rows += part.height
            undecided = [name for name in undecided if not self._take(part[name])]
            if not undecided and rows >= 2 * SAMPLE_VALUES:
                return
        if not rows and None in self.known.values():
            raise RareRankError(f"{self.table.name} has a header but no rows.")

    def _take(self, cells: pl.Series) -> bool:
        """Add to a column's sample, and say whether it is enough."""
        name = cells.name
        if kind := stored_kind(cells.dtype):
            self.kinds.setdefault(name, kind)
            self.has_stored_numbers.add(name)
            return True
        if cells.null_count() == len(cells):
            return False
        cells = cells.drop_nulls()
        cells = as_text(cells.gather_every(len(cells) // SAMPLE_VALUES + 1))
        values = without_gaps(cells, (*GAPS, *self._missing(name))).drop_nulls()
        if values.is_empty() and without_gaps(cells, (*TEXT_GAPS, *self._missing(name))).count():
            self.has_words.add(name)
        values = pl.concat([values.alias(""), self.samples[name].values]).head(2 * SAMPLE_VALUES)
        self.samples[name] = sample = Sample(values)
        if len(values) < ENOUGH_VALUES:
            return False
        return self._kind(name) != "date" or bool(self.hints.date_format) or sample.orders.disputed is None

    def _kind(self, name: str) -> str:
        sample = self.samples[name]
        if name in self.kinds:
            return self.kinds[name]
        if sample.values.is_empty():
            return "text" if name in self.has_words else "empty"
        if self._fits_pattern(sample):
            return "date"
        if name not in self.table.source.declared_text and sample.is_number:
            return "number"
        if sample.values.str.to_lowercase().is_in(["true", "false"]).all():
            return "boolean"
        return "date" if sample.could_be_dates and sample.is_mostly(sample.orders.read) else "text"

    def _fits_pattern(self, sample: Sample) -> bool:
        pattern = self.hints.date_format or ""
        return "%" in pattern and len(sample.values) > 0 and sample.is_mostly(_reads(sample, pattern))

    def _agreed(self, kind: str, contest: Callable[[Sample], Contest]) -> str:
        """The spelling that the table's columns of this kind show, unless they disagree."""
        shown = {contest(sample).winner for name, sample in self.samples.items() if self.kinds[name] == kind} - {""}
        return shown.pop() if len(shown) == 1 else ""

    def _format(self, name: str, table_decimal: str, table_order: str) -> ColumnFormat:
        sample, kind = self.samples[name], self.kinds[name]
        format = replace(self.known[name] or ColumnFormat(kind), missing=self._missing(name))
        if kind == "number":
            return replace(format, decimal=self._decimal(name, format, table_decimal), unit=self._unit(name))
        if kind != "date":
            return format
        hint = self.hints.date_format or ""
        for pattern in (hint, format.date_format):
            if "%" in pattern and sample.is_mostly(_reads(sample, pattern)):
                return replace(format, date_format=pattern)
        told, stored = ("" if "%" in way else way for way in (hint, format.date_format))
        order = told or sample.orders.winner or table_order or stored
        if not order and sample.orders.disputed:
            fix = f"--date-format {DAY_FIRST} or --date-format {MONTH_FIRST}"
            raise self._ambiguous(name, sample.orders.disputed, "could start with the day or the month", fix)
        if (doubtful := sample.doubtful_century(order)) is not None:
            fix = "years of four digits. For the later century, a --date-format such as %d/%m/%y will do"
            raise self._ambiguous(name, doubtful, "could lie in either century", fix)
        return replace(format, date_format=order)

    def _decimal(self, name: str, stored: ColumnFormat, table_decimal: str) -> str:
        contest = self.samples[name].decimals
        if mark := self.hints.decimal or contest.winner or table_decimal:
            return mark
        # The file's format vouches for 1.234 but not for 1,234.
        usual = self.table.source.usual_decimal if "," not in (contest.disputed or "") else ""
        marks = {usual, stored.decimal} - {""}
        if contest.disputed and len(marks) != 1:
            doubt = "could have a decimal mark or a thousands separator"
            raise self._ambiguous(name, contest.disputed, doubt, "--decimal . or --decimal ,")
        if contest.disputed:
            return marks.pop()
        return stored.decimal if len(marks) == 1 else ""

    def _unit(self, name: str) -> str:
        """A currency sign may come and go; any other change of unit changes what the numbers mean."""
        sample, stored = self.samples[name], self.known[name]
        if stored is None or stored.unit == sample.unit:
            return sample.unit
        if not (stored.unit and sample.unit) and is_currency(stored.unit + sample.unit):
            return stored.unit + sample.unit
        if stored.unit and name in self.has_stored_numbers:
            raise RareRankError(
                f"Column {name!r} was written in {stored.unit} in training, but {self.table.name} holds bare numbers. "
                "Write it the same way in both."
            )
        return stored.unit

    def _ambiguous(self, name: str, value: str, doubt: str, fix: str) -> RareRankError:
        found = ((place, (as_text(part[name]) == value).arg_true()) for part, place in self.table.placed_parts([name]))
        cell = next(place.cell(name, rows[0]) for place, rows in found if len(rows))
        return RareRankError(f"{cell}: {value!r} {doubt}. Say which with {fix}")


def _reads(sample: Sample, pattern: str) -> pl.Series:
    return parse_dates(sample.values, pattern).is_not_null()
