"""Dates as programs write them. A cell is cut into its day, time and zone, and polars' strptime reads each."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl

from rarerank.data.cells import SECONDS_A_DAY

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"

_ISO = {10: "%Y-%m-%d", 16: "%Y-%m-%d %H:%M", 19: "%Y-%m-%d %H:%M:%S"}  # These are quick, and chosen by length.
# Hours ahead of UTC for the zones that e-mail (RFC 2822) and European programs write by name.
_ZONES = dict.fromkeys(["z", "utc", "gmt"], "+00") | {"bst": "+01", "cet": "+01", "cest": "+02", "eet": "+02"}
_ZONES |= {"eest": "+03", "edt": "-04", "est": "-05", "cdt": "-05", "cst": "-06", "mdt": "-06", "mst": "-07"}
_ZONES |= {"pdt": "-07", "pst": "-08"}
_PARTS = (
    r"^['\[#]?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?P<day>.+?)(?:(?:[- t:,_]+|,? at )"
    r"(?P<time>(?:\d\d?:\d\d[\d:.,]*|\d\d\.\d\d\.\d\d[\d.]*|\d{6})(?: ?[ap]m)?|\d\d? ?[ap]m)"
    rf" ?(?P<zone>{'|'.join(_ZONES)})? ?(?:(?P<offset>[-+]\d\d[\d:]*)(?: [a-z]+| ?[(\[][^)\]]+[)\]])?)?"
    r"(?P<year> \d{4})?)?['\]#]?$"
)
# In a day, each run of marks has become a hyphen. %B reads short and long names, and %y must come before %Y.
_DAYS = ("%Y-%m-%d", "%Y-%B-%d", "%d-%B-%y", "%d-%B-%Y", "%B-%d-%y", "%B-%d-%Y", "%d%B%y", "%d%B%Y", "%Y%m%d")
_ORDERED_DAYS = {DAY_FIRST: ("%d-%m-%y", "%d-%m-%Y"), MONTH_FIRST: ("%m-%d-%y", "%m-%d-%Y"), "": ()}
# A month or a week gets "-1", its first day.
_PERIODS = ("%Y-%m-%d", "%m-%Y-%d", "%B-%Y-%d", "%B%Y-%d", "%Y-%B-%d", "%Ym%m-%d", "%G-w%V-%u", "%Gw%V-%u")
_TIMES = ("%H:%M", "%H:%M:%S%.f", "%I:%M%p", "%I:%M:%S%.f%p", "%H.%M.%S%.f", "%I.%M.%S%.f%p", "%H%M%S")
_QUARTERS = {"q1": "-1", "q2": "-4", "q3": "-7", "q4": "-10"}
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_YEAR = r"(?:19|20)\d\d"
# A quick test that spares most text the parser, and a test of what a reader would take for a date.
COULD_BE_DATE = (
    r"^['\[#]?(?:[A-Za-z]+,? )?(?:[0-9]{1,4}[-/. ]+[0-9]{1,2}[-/. ]+[0-9]"
    rf"|[0-9]{{0,4}}[-/. a-z]{{0,4}}(?i:{_MONTH})[A-Za-z]*[-/., ]*[0-9])"
    rf"|^{_YEAR}(?:[-/QqWwMm年년]| Q|_[01][0-9]_)|^(?:[0-9]{{1,2}}[-/]|[01][0-9]\.|Q[1-4][-/ ]){_YEAR}$"
    r"|^[0-9]{8}[Tt_ ][0-9]"
)
LOOKS_LIKE_DATE = (
    r"^(?:[^ ]+ (?:[AP]M )?)?"
    rf"(?:[0-9]{{1,2}}[-/._ ]+(?:de )?[^-/._ ]+[-/.,_ ]+(?:de )?{_YEAR}|{_YEAR}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}})"
    rf"(?:[^0-9].{{0,30}})?$|^(?i:{_MONTH}[-/. ']*[0-9]{{1,2}}(?: [0-9:']+)?|[0-9]{{1,2}}.{_MONTH})$"
    r"|^(?:0[1-9]|1[0-2])/[0-9][0-9]$|^[1-4]Q[0-9][0-9]$|^/Date\("
)


class Dates(NamedTuple):
    moments: pl.Series  # in UTC where the cell has a zone, and null where it cannot be read
    offsets: pl.Series  # the zone's seconds ahead of UTC, and null where the cell has none


def parse_dates(cells: pl.Series, date_format: str) -> Dates:
    """`date_format` is a strptime pattern, or else the order of day and month where both are numbers.

    >>> cells = pl.Series(["10DEC2023:13:45:00", "Sun, 10 Dec 2023 14:45 +0100", "10/12/23 1:45 PM", "2023-12"])
    >>> parse_dates(cells, DAY_FIRST).moments.dt.to_string("%F %R").to_list()
    ['2023-12-10 13:45', '2023-12-10 13:45', '2023-12-10 13:45', '2023-12-01 00:00']
    """
    no_offsets = pl.Series(dtype=pl.Int64).clear(len(cells))
    if "%" in date_format:
        moments = _strptime(cells, date_format)
        is_zoned = getattr(moments.dtype, "time_zone", None)
        return Dates(moments.dt.replace_time_zone(None), no_offsets.fill_null(0) if is_zoned else no_offsets)
    first = cells.drop_nulls().first() or ""
    if isinstance(first, str) and first[:4].isdigit() and (pattern := _ISO.get(len(first))):
        moments = _strptime(cells, pattern.replace(" ", "T") if "T" in first else pattern)
        if moments.null_count() == cells.null_count() and (cells.str.len_bytes() == len(first)).all():
            return Dates(moments, no_offsets)
    day, time, zone, offset, year = cells.str.to_lowercase().str.extract_groups(_PARTS).struct.unnest()
    offset = offset.fill_null(zone.replace(_ZONES))
    days = _days(day + year.fill_null(""), date_format)
    time = (
        time.fill_null("0:00").str.replace_many([" ", ","], ["", "."]).str.replace(r"^(\d\d?)([ap]m)$", "${1}:00${2}")
    )
    next_day = (time.str.starts_with("24:").cast(pl.Int64) * SECONDS_A_DAY * 10**6).cast(pl.Duration("us"))
    clock = _since_midnight(time.str.replace("^24:", "00:"), _TIMES) + next_day
    shift = _since_midnight("0:00" + offset.fill_null("+00"), ["%H:%M%#z"])
    offsets = (-shift.dt.total_seconds()).zip_with(offset.is_not_null(), no_offsets)
    return Dates(days + clock + shift, offsets)


def is_date_format(text: str) -> bool:
    if "%" not in text:
        return text in _ORDERED_DAYS
    try:
        parse_dates(pl.Series(["1"]), text)
    except pl.exceptions.PolarsError:
        return False
    return True


def order_marks(cells: pl.Series) -> pl.Series:
    """The mark between day and month, where both are numbers and lead the date."""
    return cells.str.extract(r"^['\[#]?\d\d?([-/. ]) ?\d\d?[-/. ]")


def in_either_order(cells: pl.Series) -> pl.Series:
    day_first, month_first = (parse_dates(cells, order).moments for order in (DAY_FIRST, MONTH_FIRST))
    return (day_first != month_first).fill_null(False)


def may_start_with_year(cells: pl.Series) -> bool:
    """Whether dates such as 23/06/28 end in what runs like the days of a month, and start with what varies far less."""
    first, last = cells.str.extract_groups(r"^(\d\d)[-/.]\d\d[-/.](\d\d)(?:\D|$)").struct.unnest().drop_nulls()
    return len(last) > 0 and "28" <= str(last.max()) <= "31" and last.n_unique() > 2 * first.n_unique()


def in_either_century(cells: pl.Series, moments: pl.Series) -> pl.Series:
    """Where a year of two digits was read as 2050 or later, as one in a date of birth often would be."""
    late = (moments.dt.year() >= 2050).fill_null(False)
    return late & ~cells.str.contains(r"(?:^|[^-+:.\d]|\d[-.]|\p{L}-)[2-9]\d{3}") if late.any() else late


def _days(cells: pl.Series, order: str) -> pl.Series:
    def first_fit(day: pl.Expr, patterns: Sequence[str], fits: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
        readings = (day.str.to_datetime(pattern, time_unit="us", strict=False) for pattern in patterns)
        return pl.coalesce(pl.when(fits(moment.dt.year())).then(moment) for moment in readings)

    day = pl.first().str.replace(r"^(\d\.\d+|\d+\.\d)\.\d\d$", "")  # 1.2.10 is a version and not a date.
    day = day.str.replace(r"(\d)(?:st|nd|rd|th)\b", "${1}").str.replace(r"sept\b", "sep")
    day = day.str.replace_many(_QUARTERS).str.replace_all(r"[-/.,_ 年月日년월일]+", "-").str.strip_chars("-")
    distinct = cells.unique()
    plain, day = distinct.to_frame().select(pl.when(day.str.contains(r"\d{4}|\D\d\d$")).then(day)), pl.first()
    # %Y would take the 10 of 10-12-23 for a year, but 0001-01-01 is how some programs write "never".
    days = first_fit(day, _DAYS + _ORDERED_DAYS[order], lambda year: (year >= 1000) | day.str.starts_with("000"))
    periods = first_fit(day + "-1", _PERIODS, lambda year: year.is_between(1900, 2099))
    moments = plain.select(pl.coalesce(days, periods)).to_series()
    return cells.replace_strict(distinct, moments, return_dtype=moments.dtype) if len(cells) else moments


def _since_midnight(times: pl.Series, patterns: Sequence[str]) -> pl.Series:
    """Each cell as read by the first pattern that fits it."""
    cells, moments = "1970-01-01 " + times, pl.Series(dtype=pl.Int64).clear(len(times))
    for pattern in patterns:
        if moments.has_nulls():
            moments = moments.fill_null(_strptime(cells, "%F " + pattern).cast(pl.Int64))
    return moments.cast(pl.Duration("us"))


def _strptime(cells: pl.Series, pattern: str) -> pl.Series:
    return cells.str.to_datetime(pattern, time_unit="us", strict=False)
