"""Text and numbers as people write them. Each parser gives null for a cell that it cannot read."""

import re
from collections.abc import Iterable

import polars as pl

from rarerank.data.cells import as_level
from rarerank.data.settings import SETTINGS

TEXT_GAPS = ("", "na", "n/a", "nan", "null", "?", "#n/a", "<na>", "\\n")
SHEET_ERRORS = ("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
GAPS = (*TEXT_GAPS, *SHEET_ERRORS, "none", "nil", "nat", "n.a.", "-", "--", "–", "—", ".", "...")
# Two ways of writing a number that count as its unit.
BOOLEAN, CLOCK = "true or false", "hh:mm:ss"

_CURRENCY_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|HKD|SGD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|AED|NGN|IDR"
_CURRENCY = rf"(?:[A-Z]{{0,2}}\p{{Sc}}|\b(?:{_CURRENCY_CODES})\b|\b(?:Rs|Rp|kr)\b\.?)"
UNITS = (f"({_CURRENCY})", r"^[-+−(]?[0-9.,' ]*[0-9] ?([%°\p{L}][\p{L}/]*|[\p{L}/]+[23])\)?$")
_CLOCK = r"^(?:(?P<days>-?\d+) days?,? \+?)?(?P<hours>\d+):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?$"
_GLANCE = 2000
_BOOLEANS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True)
_BOOLEANS |= dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False)


def as_text(cells: pl.Series) -> pl.Series:
    """Cells of any plain type as text, without surrounding spaces and in one Unicode form."""
    if cells.dtype.is_float():  # A column of codes turns into floats when it has a gap.
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Duration:
        return cells.dt.to_string()
    text = cells.cast(pl.String)
    if (text.str.len_bytes() != text.str.len_chars()).any():
        text = text.str.normalize("NFKC")
    return text.str.strip_chars()


def without_gaps(cells: pl.Series, markers: Iterable[str]) -> pl.Series:
    """The cells as text, with null for each marker of a missing value."""
    words = [marker.strip().lower() for marker in markers]
    # Most columns of text hold a few clean values, which is far quicker to see than to clean every cell.
    if cells.dtype == pl.String and len(cells) > _GLANCE and 2 * len(set(cells[:_GLANCE].to_list())) < _GLANCE:
        distinct = cells.unique().drop_nulls()
        cleaned = _without_gaps(distinct, words)
        return cells if cleaned.equals(distinct) else cells.replace(distinct, cleaned)
    return _without_gaps(cells, words)


def _without_gaps(cells: pl.Series, words: list[str]) -> pl.Series:
    if cells.dtype == pl.String and len(cells) <= SETTINGS.few_values:
        levels = map(as_level, cells.to_list())
        return pl.Series(
            cells.name, [level if level and level.lower() not in words else None for level in levels], pl.String
        )
    text = as_text(cells)
    is_gap = text.str.to_lowercase().is_in(words)
    return text.set(is_gap.fill_null(False), None) if is_gap.any() else text


def parse_booleans(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)


def is_currency(unit: str) -> bool:
    return pl.Series([unit]).str.contains(_CURRENCY).item()


def parse_numbers(cells: pl.Series, decimal: str, unit: str = "") -> pl.Series:
    """With no `decimal` mark known, a point is taken for one and a comma is not read at all.

    >>> parse_numbers(pl.Series(["1.234,5 €", "(2)", "3 kg"]), ",", "€").to_list()
    [1234.5, -2.0, None]
    """
    if unit == BOOLEAN:
        return parse_booleans(cells)
    if unit == CLOCK:
        days, hours, minutes, seconds = cells.str.extract_groups(_CLOCK).struct.unnest().cast(pl.Float64)
        return 60 * (60 * (24 * days.fill_null(0) + hours) + minutes) + seconds.fill_null(0)
    cell = pl.first().str.replace("−", "-", literal=True)
    if unit:
        bare = cell.str.replace(f" ?{re.escape(unit)} ?", "")
        cell = bare if is_currency(unit) else pl.when((bare != cell) | (cell == "0")).then(bare)
    cells = cells.to_frame().select(cell.str.replace(r"^\((\d.*)\)$|^(\d.*)-$", "-${1}${2}")).to_series()
    group = {".": "[, '’]", ",": "[. '’]", "": "[ '’]"}[decimal]
    grouped = rf"^[-+]?[1-9]\d{{0,2}}(?:(?:,\d\d)*(?:{group}\d{{3}})+)(?:{re.escape(decimal or '.')}\d*)?$"
    cell = pl.when(pl.first().str.contains(grouped)).then(pl.first().str.replace_all(group, "")).otherwise(pl.first())
    if decimal == ",":
        cell = cell.str.replace_many([",", "."], [".", ","])
    return cells.to_frame().select(cell.cast(pl.Float64, strict=False)).to_series()


def parse_lists(cells: pl.Series) -> pl.Series:
    """Lists of numbers as JSON, Python or NumPy print them."""
    items = cells.str.extract(r"^\[([-+\d.eE,\snaul]+)\]$").str.extract_all(r"[^\s,]+")
    return items.cast(pl.List(pl.Float64), strict=False)
