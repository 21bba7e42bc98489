"""Which mark lies between the cells of a text table."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from rarerank.data.files.settings import SETTINGS


@dataclass(frozen=True)
class Dialect:
    separator: str
    is_padded: bool = False  # spaces follow the separator, and belong to no cell

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), SETTINGS.cell_characters))
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=self.is_padded, strict=strict)

    def first_rows(self, lines: Iterable[str], count: int) -> Iterator[tuple[list[str], int]]:
        """Each row with the number of its last line. A fault ends them, and is reported when the body is read."""
        reader = self.reader(lines)
        with suppress(csv.Error):
            yield from ((row, reader.line_num) for row in islice(reader, count))


def find_dialect(lines: Sequence[str], separator: str | None = None) -> Dialect:
    """The dialect that splits most rows evenly. In a draw, the mark that is least likely to be part of a cell wins.

    >>> find_dialect(["id,tags", "1,a|b|c", "2,d|e|f"]).separator
    ','
    >>> find_dialect(["size, cm;kind", "1,5;a", "2,5;b"]).separator
    ';'
    """
    text = "".join(lines)
    marks = [mark for mark in separator or "\t;|," if mark != " " and mark in text]
    dialects = [Dialect(mark, _has_padded_quotes(text, mark)) for mark in marks]
    evenness = {dialect: _evenness(dialect, lines) for dialect in dialects}
    if separator in (None, " ") and max(evenness.values(), default=0) < 0.5:
        # Prose has spaces too, so they count only where they split every row alike.
        spaced = {dialect: _evenness(dialect, lines) for dialect in (Dialect(" "), Dialect(" ", is_padded=True))}
        evenness |= {dialect: share for dialect, share in spaced.items() if share == 1 or separator}
    best = max(evenness, key=evenness.__getitem__, default=None)
    return best if best and (evenness[best] or separator) else Dialect(separator or ",")


def _has_padded_quotes(text: str, mark: str) -> bool:
    """Whether a space follows most separators, and a quote some of those. Inside a quoted cell it would be chance."""
    return 2 * text.count(f"{mark} ") > text.count(mark) and re.search(re.escape(mark) + ' +"', text) is not None


def _evenness(dialect: Dialect, lines: Sequence[str]) -> float:
    """The share of rows that have the commonest width above one."""
    widths = [len(row) for row, _ in dialect.first_rows(lines, SETTINGS.head_rows) if row]
    return max(Counter(width for width in widths if width > 1).values(), default=0) / max(1, len(widths))
