"""Column names: checked when a file is opened, and matched whatever their case and spacing."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from rarerank.data.files.settings import SETTINGS
from rarerank.errors import RareRankError, listing


def fold(text: str) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", text).casefold())


def header_names(cells: Sequence[str], file: str) -> list[str]:
    if len(cells) > SETTINGS.max_columns:
        raise RareRankError(f"{file} has {len(cells):,} columns, and the limit is {SETTINGS.max_columns:,}.")
    names = [cell if cell.strip() else f"column_{position}" for position, cell in enumerate(cells, 1)]
    if repeated := [name for name, count in Counter(name.strip() for name in names).items() if count > 1]:
        raise RareRankError(f"{file} has more than one column named {listing(repeated)}. Give each its own name.")
    # Polars would take these for patterns, and read other columns in their place.
    if patterns := [name for name in names if name == "*" or (name.startswith("^") and name.endswith("$"))]:
        raise RareRankError(f"{file} has a column named {listing(patterns)}, which reads as a pattern. Rename it.")
    return names


def find_column(name: str, columns: Sequence[str], file: str = "the table") -> str:
    """The column called `name`, or else the only one that differs from it in just case, spaces and underscores."""
    if name in columns:
        return name
    matches = [column for column in columns if fold(column) == fold(name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise RareRankError(f"The name {name!r} fits several columns of {file}: {listing(matches)}. Spell it exactly.")
    close = _closest(name, columns)
    advice = f"Closest: {listing(close)}." if close else listed_columns(columns)
    raise RareRankError(f"There is no column {name!r} in {file}. {advice}")


def listed_columns(columns: Sequence[str]) -> str:
    """A sentence that shows both ends of a long list, since the label often comes last."""
    if len(columns) == 1:
        return f"Its only column is {columns[0][:80]!r}. If it should have more, set --separator."
    if len(columns) <= 20:
        return f"Its columns are {listing(columns, 20)}."
    return f"Its columns are {listing(columns, 12)}, {listing(columns[-8:])}."


def _closest(name: str, columns: Sequence[str]) -> list[str]:
    """Names that are spelt nearly alike, or that share a word."""
    by_folded = {fold(column): column for column in columns}
    words = re.findall(r"[^\W\d_]{4,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    sharing = [folded for folded in by_folded if any(word in folded for word in words)]
    return [by_folded[one] for one in dict.fromkeys([*difflib.get_close_matches(fold(name), by_folded), *sharing])]


def find_columns(names: Sequence[str], columns: Sequence[str], file: str) -> dict[str, str]:
    """Each name's column. Two names cannot share one."""
    exact = set(names) & set(columns)
    found = {name: name if name in exact else find_column(name, columns, file) for name in names}
    if shared := [column for column, count in Counter(found.values()).items() if count > 1]:
        twins = [name for name, column in found.items() if column == shared[0]]
        raise RareRankError(f"{file} has only the column {shared[0]!r} for the columns {listing(twins)}.")
    return found
