"""Column names: checked when a file is opened, and matched whatever their case and spacing."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from rarerank.errors import RareRankError, listing

MAX_COLUMNS = 20_000


def fold(text: str) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", text).casefold())


def header_names(cells: Sequence[str], file: str) -> list[str]:
    if len(cells) > MAX_COLUMNS:
        raise RareRankError(f"{file} has {len(cells):,} columns, and the limit is {MAX_COLUMNS:,}.")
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
    by_folded = {fold(column): column for column in columns}
    close = [by_folded[folded] for folded in difflib.get_close_matches(fold(name), by_folded)]
    advice = f"Closest: {listing(close)}." if close else f"Its columns are {listing(columns, 20)}."
    raise RareRankError(f"There is no column {name!r} in {file}. {advice}")


def find_columns(names: Sequence[str], columns: Sequence[str], file: str) -> dict[str, str]:
    """Each name's column. Two names cannot share one."""
    exact = set(names) & set(columns)
    found = {name: name if name in exact else find_column(name, columns, file) for name in names}
    if shared := [column for column, count in Counter(found.values()).items() if count > 1]:
        twins = [name for name, column in found.items() if column == shared[0]]
        raise RareRankError(f"{file} has only the column {shared[0]!r} for the columns {listing(twins)}.")
    return found
