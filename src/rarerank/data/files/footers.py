"""The rows of a grid that are not data: empty ones, and the totals and notes at its foot."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from rarerank.data.files.names import fold
from rarerank.data.files.place import Place
from rarerank.data.files.settings import SETTINGS
from rarerank.data.files.source import Parts
from rarerank.errors import RareRankError

Read = Callable[[], Parts]
_TOTALS = {"total", "totals", "grandtotal", "sum"}


def footer_advice(n_rows: int) -> str:
    return f"If the table ends above it, add --skip-footer {n_rows}."


def data_rows(parts: Parts, read: Read) -> Parts:
    """The parts without their empty rows. A footer is refused before its part is given out.

    `read` gives the parts afresh and with every column, to check what looks like a sum.
    """
    for placed in parts:
        part, place = _without_empty_rows(*placed)
        if place.is_last:
            _refuse_footer(part, place, read)
        yield part, place


def _without_empty_rows(part: pl.DataFrame, place: Place) -> tuple[pl.DataFrame, Place]:
    filled = is_filled(part.to_series())
    for cells in part:
        filled |= is_filled(cells)
        if filled.all():
            return part, place
    return part.filter(filled), replace(place, filled=filled, is_verbatim=False)


def is_filled(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().fill_null("") != "" if cells.dtype == pl.String else cells.is_not_null()


def _refuse_footer(part: pl.DataFrame, place: Place, read: Read) -> None:
    end = part.height
    while 0 < end > part.height - SETTINGS.footer_rows and _is_note(part[:end]):
        end -= 1
    what = "a note" if end < part.height else ""
    for last in range(end, max(0, end - SETTINGS.summary_rows), -1):
        if _is_total(part[:last], place, read):
            end, what = last - 1, "totals"
    if what:
        start = next(iter(_last_cells(part[: end + 1]).values()))
        raise RareRankError(
            f"Row {place.rows[end]} of {place.file} starts with {str(start)[:60]!r} and looks like {what}. "
            + footer_advice(part.height - end)
        )


def _last_cells(part: pl.DataFrame) -> dict[str, object]:
    return {name: cell for name, cell in part.row(-1, named=True).items() if cell is not None and str(cell).strip()}


def _is_note(part: pl.DataFrame) -> bool:
    """Whether the last row holds only a phrase, in the first column, and unlike the cells at the top of it."""
    cells, first = _last_cells(part), part.to_series()
    if part.width < 2 or part.height <= SETTINGS.evidence_rows or list(cells) != [first.name]:
        return False
    if len(_last_cells(part.head(1))) == 1:  # rows of one cell are usual here
        return False
    phrase = re.compile(r"[^\W\d]:|^[*#©]|[^\W\d] +\S|\S +[^\W\d]{3}")
    above = [str(cell) for cell in first.head(SETTINGS.evidence_rows)]
    is_unlike = not any(map(phrase.search, above)) or (":" in str(first[-1]) and part.width > 2)
    return phrase.search(str(first[-1])) is not None and is_unlike


def _is_total(part: pl.DataFrame, place: Place, read: Read) -> bool:
    """Whether the last row is called a total, or at least half of its numbers are the sums of their columns."""
    cells = _last_cells(part)
    name, word = next(iter(cells.items()))
    if fold(str(word)).rstrip(":") in _TOTALS and (part[name] == word).sum() == 1:
        return True
    names = [name for name, cell in cells.items() if re.fullmatch(r"\W*\d[\d.,' ]*\W*", str(cell))]
    if not names or part.height <= SETTINGS.evidence_rows:
        return False
    return any(_holds_sums(part[names[: SETTINGS.summed_columns]], place, read, decimal) for decimal in ".,")


def _holds_sums(part: pl.DataFrame, place: Place, read: Read, decimal: str) -> bool:
    near = _as_numbers(part.tail(SETTINGS.head_rows), decimal)
    last = near[-1]
    # Sums stand out from the rows near them. Only then is it worth adding up the whole table.
    if 2 * np.sum(np.abs(last) > np.abs(near[:-1]).max(axis=0)) < part.width:
        return False
    earlier = (one[part.columns] for one, at in read() if at.rows_before < place.rows_before)
    sums, addends = np.zeros((2, part.width))
    for one in chain(earlier if place.rows_before else [], [part[:-1]]):
        values = _as_numbers(one, decimal)
        sums, addends = sums + values.sum(axis=0), addends + np.count_nonzero(values, axis=0)
    matches = np.isclose(sums, last, rtol=SETTINGS.sum_tolerance, atol=0) & (addends >= SETTINGS.evidence_rows)
    return bool(2 * matches.sum() >= part.width)


def _as_numbers(part: pl.DataFrame, decimal: str) -> np.ndarray:
    """Without currency signs and marks between thousands, and with 0 for whatever is no number."""
    digits = pl.col(pl.String).str.replace_all(rf"[^-\deE{decimal}]", "").str.replace(",", ".", literal=True)
    values = part.with_columns(digits).cast(pl.Float64, strict=False).to_numpy()
    return np.nan_to_num(values, posinf=0, neginf=0)
