"""Where the column names lie in a grid that a person laid out: below a title, above a row of units, or nowhere."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from rarerank.data.files.names import header_names
from rarerank.data.files.reading import Reading
from rarerank.data.files.settings import SETTINGS
from rarerank.errors import RareRankError, listing, warn

Rows = Sequence[Sequence[str]]
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?")
_WORD = re.compile(r"(?!(?:n\.?/?a\.?|nan|nat|null|none|nil|<na>|\\n|#.+|-?inf\w*)$).*(?:[^\W\d]|[%$€£\[]|---)", re.I)


def find_header(rows: Rows, file: str, reading: Reading) -> tuple[list[str], int]:
    """The column names, and the index of the first row of data. `rows` are the first of the grid."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise RareRankError(f"{file} is empty.")
    if reading.header_row == 0:
        first = min(reading.skip_rows, len(rows))
        return header_names([""] * len(next((row for row in rows[first:] if row), "")), file), first
    header = _first_full_row(rows, filled, file) if reading.header_row is None else reading.header_row - 1
    if header >= len(rows) or not filled[header]:
        raise RareRankError(f"--header-row is {header + 1}, but {file} has nothing in that row.")
    first = min(header + 1 + reading.skip_rows, len(rows))
    body = [(number, row) for number, row in enumerate(rows[first:], first + 1) if filled[number - 1]]
    columns = [[cell.strip() for cell in cells] for cells in zip_longest(*(row for _, row in body), fillvalue="")]
    if reading.header_row is None and _looks_like_data(rows[header], columns):
        raise RareRankError(
            f"{file} seems to have no header: row {header + 1} holds ({listing(rows[header], 4)}). Add --header-row 0 "
            f"to name the columns column_1, column_2 and so on, or --header-row {header + 1} if those are their names."
        )
    if words := _words_above_numbers(columns, reading.missing):
        number = body[0][0]
        raise RareRankError(
            f"Row {number} of {file} holds words above columns of numbers: {listing(words, 4)}. If they are the "
            f"columns' names, add --header-row {number}. To leave that row out, add --skip-rows {number - header - 1}."
        )
    return header_names(rows[header], file), first


def _first_full_row(rows: Rows, filled: list[int], file: str) -> int:
    """The first row that is about as full as the fullest. Titles and notes fill few cells."""
    first = next(index for index, count in enumerate(filled) if count)
    # A column of row numbers often has no name.
    named = [count + (count > 0 and not row[0].strip()) for count, row in zip(filled, rows, strict=True)]
    header = next(index for index, count in enumerate(named) if count >= SETTINGS.header_fill * max(filled))
    if header == first or 2 * sum(bool(_NUMBER.fullmatch(cell.strip())) for cell in rows[header]) >= filled[header]:
        return first
    warn(f"Took row {header + 1} of {file} as the header and left out the rows above. If wrong, use --header-row.")
    return header


def _holds_numbers(cells: Sequence[str]) -> bool:
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
    return numbers >= SETTINGS.evidence_rows and numbers > 4 * sum(bool(_WORD.match(cell)) for cell in cells)


def _looks_like_data(names: Sequence[str], columns: Rows) -> bool:
    """Whether most names are like the cells below them, and none is a word above numbers.

    >>> columns = [list("314159"), list("271828"), list("ababab")]
    >>> [_looks_like_data(names, columns) for names in (["7", "3", "a"], ["2023", "2024", "a"], ["age", "3", "a"])]
    [True, False, False]
    """
    alike, numbers = 0, []
    for name, cells in zip(map(str.strip, names), columns, strict=False):
        if _NUMBER.fullmatch(name):
            numbers.append(name)
        elif _WORD.match(name) and _holds_numbers(cells):
            return False
        else:
            alike += bool(name) and re.sub(r"\d+", "0", name) in {re.sub(r"\d+", "0", cell) for cell in cells}
    return 2 * (alike + len(numbers)) > sum(bool(name.strip()) for name in names) and not _is_series(numbers)


def _is_series(numbers: list[str]) -> bool:
    """Positions, years and wavelengths serve as names. Unlike data, they count up or run in one direction."""
    if not all(re.fullmatch(r"\d+(\.\d+)?", number) for number in numbers):
        return False
    steps = [float(after) - float(before) for before, after in pairwise(numbers)]
    return set(steps) == {1} or (len(steps) > SETTINGS.evidence_rows and (min(steps) > 0 or max(steps) < 0))


def _words_above_numbers(columns: Rows, missing: Sequence[str]) -> list[str]:
    """The words that start columns of numbers and never recur in them, unless one such column starts with a number."""
    tops = []
    for top, *rest in sorted(columns, key=lambda cells: not _NUMBER.fullmatch(cells[0])):
        if _holds_numbers(rest):
            if _NUMBER.fullmatch(top):
                return []
            tops.append("" if top in rest else top)
    words = [top for top in tops if _WORD.match(top) and top.lower() not in map(str.lower, missing)]
    is_sparse = 2 * sum(bool(cells[0]) for cells in columns) <= len(columns)
    return words if len(words) > 1 or is_sparse else []
