"""Read a column's cells as the kind that its format names, or say which cell cannot be."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from rarerank.data.files.place import Place
from rarerank.data.old_parsing import DAY_FIRST, MONTH_FIRST, parse_booleans, parse_dates, parse_numbers
from rarerank.errors import RareRankError
from rarerank.runtime.records import require

TEXT_GAPS = ("", "na", "n/a", "nan", "null", "?", "#n/a", "<na>", "\\n")
SHEET_ERRORS = ("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
GAPS = (*TEXT_GAPS, *SHEET_ERRORS, "none", "nil", "nat", "n.a.", "-", "--", "–", "—", ".", "...")


@dataclass(frozen=True)
class ColumnFormat:
    """How a column is read. A column of the kind "empty" had no values in training, and reads as gaps."""

    kind: str
    decimal: str = ""
    unit: str = ""
    date_format: str = ""
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()  # those of TEXT_GAPS that are levels of this column

    def __post_init__(self) -> None:
        object.__setattr__(self, "missing", tuple(self.missing))  # JSON gives a list
        object.__setattr__(self, "not_missing", tuple(self.not_missing))
        words = (self.unit, self.date_format, *self.missing)
        require(all(isinstance(word, str) for word in words), "a column's format is not text")
        require(self.kind in ("number", "date", "boolean", "text", "empty"), "a column's kind is unknown")
        require(self.decimal in ("", ".", ","), "a column's decimal mark is unknown")
        require(not self.date_format or is_date_format(self.date_format), "a column's date format is unknown")


def is_date_format(text: str) -> bool:
    if "%" not in text:
        return text in (DAY_FIRST, MONTH_FIRST)
    try:
        parse_dates(pl.Series(["1"]), text)
    except pl.exceptions.PolarsError:
        return False
    return True


def as_text(cells: pl.Series) -> pl.Series:
    """Cells of any plain type as text, without surrounding spaces and in one Unicode form."""
    if cells.dtype.is_nested() or cells.dtype == pl.Binary:
        raise RareRankError(f"Column {cells.name!r} holds {cells.dtype}, not plain values. Leave it out with --drop.")
    if cells.dtype.is_float():  # a column of codes turns into floats when it has a gap
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Duration:
        return cells.dt.to_string()
    text = cells.cast(pl.String)
    if text.str.contains(r"[^\x00-\x7f]").any():
        text = text.str.normalize("NFKC")
    return text.str.strip_chars()


def without_gaps(cells: pl.Series, markers: Sequence[str]) -> pl.Series:
    """The cells as text, with null for each marker of a missing value."""
    text = as_text(cells)
    is_gap = text.str.to_lowercase().is_in([marker.strip().lower() for marker in markers])
    return text.set(is_gap.fill_null(False), None) if is_gap.any() else text


def stored_kind(dtype: pl.DataType) -> str | None:
    """The kind that a type settles, whatever the values."""
    if dtype.is_numeric() or dtype in (pl.Duration, pl.Time):
        return "number"
    return "date" if dtype.is_temporal() else "boolean" if dtype == pl.Boolean else None


def read_columns(part: pl.DataFrame, formats: Mapping[str, ColumnFormat], place: Place) -> dict[str, pl.Series]:
    """Columns of plain numbers, the bulk of most tables, are cast together; the others are read one by one."""
    plain = [name for name, dtype in part.schema.items() if dtype == pl.String and _is_plain_number(formats[name])]
    cast = part[plain].cast(pl.Float64, strict=False).fill_nan(None) if plain else pl.DataFrame()
    done = {numbers.name: numbers for numbers in cast if numbers.null_count() == part[numbers.name].null_count()}
    return {name: done[name] if name in done else _read(part[name], formats[name], place) for name in formats}


def _is_plain_number(format: ColumnFormat) -> bool:
    return format.kind == "number" and format.decimal != "," and not format.unit and not format.missing


def _read(cells: pl.Series, format: ColumnFormat, place: Place) -> pl.Series:
    if format.kind == "empty":
        return pl.Series(dtype=pl.Float64).clear(len(cells))
    if format.kind == "text":
        return without_gaps(cells, gap_words(format))
    is_stored = stored_kind(cells.dtype) == format.kind or (cells.dtype == pl.Boolean and format.kind == "number")
    values = _read_stored(cells, format) if is_stored else _read_spelt(cells, format, place)
    if not format.missing or (markers := gap_values(format)).is_empty():
        return values
    values = values.cast(pl.Float64) if values.dtype == pl.Int64 else values
    return values.replace(markers.cast(values.dtype).unique(), None)


def gap_words(format: ColumnFormat) -> tuple[str, ...]:
    """For a text column, in lower case."""
    words = {*set(TEXT_GAPS).difference(format.not_missing), *(word.strip().lower() for word in format.missing)}
    return tuple(sorted(words)) if format.kind == "text" else ()


def gap_values(format: ColumnFormat) -> pl.Series:
    """A marker such as -999 or 1900-01-01 stands for its value, however a file spells or stores it."""
    if not format.missing or format.kind not in ("number", "date"):
        return pl.Series(dtype=pl.Float64)
    return _parse(pl.Series(format.missing).str.strip_chars(), format).drop_nulls()


def _parse(text: pl.Series, format: ColumnFormat) -> pl.Series:
    if format.kind == "number":
        return parse_numbers(text, format.decimal, format.unit)
    return parse_booleans(text) if format.kind == "boolean" else parse_dates(text, format.date_format)


def _read_spelt(cells: pl.Series, format: ColumnFormat, place: Place) -> pl.Series:
    text = without_gaps(cells, (*GAPS, *format.missing))
    values = _parse(text, format)
    if values.null_count() > text.null_count():
        index = (values.is_null() & text.is_not_null()).arg_true()[0]
        raise RareRankError(f"{place.cell(cells.name, index)}: {_complaint(cells.name, text[index][:80], format)}")
    return values


def _read_stored(cells: pl.Series, format: ColumnFormat) -> pl.Series:
    if format.kind == "date":
        if getattr(cells.dtype, "time_zone", None):
            cells = cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return cells.cast(pl.Datetime("us"))
    if format.kind == "boolean":
        return cells
    if cells.dtype.is_temporal():
        return cells.cast(pl.Duration("us")).dt.total_microseconds() / 1e6
    if cells.dtype not in (pl.Float32, pl.Float64, pl.Int64):
        cells = cells.cast(pl.Float64)
    return cells.fill_nan(None) if cells.dtype.is_float() and cells.is_nan().any() else cells


def _complaint(column: str, value: str, format: ColumnFormat) -> str:
    if format.kind == "date" and re.fullmatch(r"\d{5}([.,]\d+)?", value):  # spreadsheets differ in their day zero
        return f"{value!r} looks like a spreadsheet's serial day. Format the column as dates, and save the file again."
    expected = {"number": "a number", "date": "a date", "boolean": "true or false"}[format.kind]
    if format.unit:
        expected += f" in {format.unit}"
    fixes = ["Correct it", f"add --missing {value!r} if it marks a gap"]
    if format.kind == "date":
        fixes.append("give --date-format")
    elif format.kind == "number" and value[-1].isdigit() and ("," in value or "." in value):
        fixes.append("give --decimal")
    return f"{value!r} is not {expected}. {', '.join(fixes)}, or fit with --text {column!r} if the column is text."
