"""One cell's value, whatever library it came from."""

import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from math import nan
from numbers import Real
from typing import Any

import numpy as np

SECONDS_A_DAY = 86_400


def is_gap(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or type(value).__name__ in ("NAType", "NaTType") or value != value


def is_number(value: Any) -> bool:
    return isinstance(value, Real | Decimal | np.bool_ | timedelta | time)


def as_number(value: Any) -> float:
    """Durations and times of day count in seconds."""
    if is_gap(value):
        return nan
    if isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, time):
        return value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
    return float(value)


def as_moment(value: Any) -> datetime:
    """From a date, a time stamp or ISO text."""
    if isinstance(value, date) and not isinstance(value, datetime):
        return datetime.combine(value, time())
    return value if isinstance(value, datetime) else datetime.fromisoformat(str(value))


def as_days(moment: datetime) -> float:
    """Days since 1970 began. A moment without a zone counts as UTC."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() / SECONDS_A_DAY


def array_as_days(moments: np.ndarray) -> np.ndarray:
    return (moments.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s") / SECONDS_A_DAY


def as_level(value: Any) -> str | None:
    """The code 7 is the same level whether it arrives as 7, 7.0 or '7'."""
    if type(value) is str and value.isascii():
        return value.strip() or None
    if is_gap(value):
        return None
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    text = value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
    return unicodedata.normalize("NFKC", text).strip().encode(errors="replace").decode()


def level_key(level: str) -> str:
    """Equal for spellings that differ only in case or in Unicode form."""
    return unicodedata.normalize("NFKC", level).casefold()


def meaning(value: Any) -> tuple[str, float] | None:
    """The number or the date that a value is or spells, if any. True and false count as 1 and 0."""
    if isinstance(value, str):
        value = {"true": 1, "false": 0}.get(value.lower(), value)
    if isinstance(value, str) or is_number(value):
        with suppress(ValueError, OverflowError):
            return "number", as_number(value)
    with suppress(ValueError, OverflowError):
        return "date", as_days(as_moment(value))
    return None
