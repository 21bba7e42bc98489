"""Numbers, dates and booleans as people write them. Each parser gives null for a cell it cannot read."""

import re

import polars as pl

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|\b(?:USD|EUR|GBP|CHF)\b)"
_BOOLEANS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True)
_BOOLEANS |= dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False)
_MONTH_NAME = r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
_DATE = (
    r"^(?P<day>\w{1,4}[-/., ]+\w{1,3}[-/., ]+\d{1,4})\.?"
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)


def parse_booleans(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)


def common_unit(cells: pl.Series) -> str:
    """The currency, per cent sign or unit that most cells carry."""
    for pattern in (f"({CURRENCY})", r"^[-+−(]?[\d.,' ]*\d ?([%°\p{L}][\p{L}/]{0,7}|[\p{L}/]+[23])\)?$"):
        units = cells.str.extract(pattern).drop_nulls()
        if 2 * len(units) > len(cells):
            return units.mode().sort()[0]
    return ""


def is_currency(unit: str) -> bool:
    return pl.Series([unit]).str.contains(CURRENCY).item()


def parse_numbers(cells: pl.Series, decimal: str, unit: str = "") -> pl.Series:
    """With no `decimal` mark known, a point is taken for one and a comma is not read at all."""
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


def parse_dates(cells: pl.Series, date_format: str) -> pl.Series:
    """Datetimes, in UTC where a zone is given. `date_format` is an order of day and month, or a strftime pattern."""
    if "%" in date_format:
        return cells.str.to_datetime(date_format, time_unit="us", strict=False).dt.replace_time_zone(None)
    fields = cells.str.to_lowercase().str.replace(_MONTH_NAME, "${1}").str.extract_groups(_DATE).struct.unnest()
    # 1.2.10 is a version and not a date.
    day = pl.col("day").str.replace(r"^(\d\.\d+|\d+\.\d)\.\d\d$", "").str.replace_all(r"[-/., ]+", "-")
    fields = fields.with_columns(day)
    shapes = {r"^\d{4}-\d+-\d\d?$": "%Y-%m-%d", r"^\d{4}-[a-z]+-\d\d?$": "%Y-%b-%d"}
    starts = {r"\d\d?-[a-z]+": "%d-%b", r"[a-z]+-\d\d?": "%b-%d"}
    if date_format:
        starts[r"\d\d?-\d\d?"] = "%d-%m" if date_format == DAY_FIRST else "%m-%d"
    for start, pattern in starts.items():
        shapes |= {rf"^{start}-\d{{4}}$": f"{pattern}-%Y", rf"^{start}-\d\d$": f"{pattern}-%y"}
    midnight = pl.coalesce(
        pl.when(pl.col("day").str.contains(shape)).then("day").str.to_date(pattern, strict=False)
        for shape, pattern in shapes.items()
    ).cast(pl.Datetime("us"))
    hour, minute, second, zone_hour, zone_minute = (
        pl.col(name).cast(pl.Float64, strict=False).fill_null(0)
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    valid = (hour <= 24) & (minute < 60) & (second <= 60)
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "pm"))
    zone = (60 * zone_hour + zone_minute) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    microseconds = (1e6 * (60 * (60 * hour + minute - zone) + second)).round().cast(pl.Int64)
    return fields.select(pl.when(valid).then(midnight + pl.duration(microseconds=microseconds))).to_series()
