"""Where a bad cell lies, and what its owner can do about it."""

from dataclasses import dataclass
from typing import Protocol

from rarerank.errors import RareRankError


class Place(Protocol):
    """Where some consecutive rows lie in their table."""

    def cell(self, column: str, index: int) -> str: ...


@dataclass(frozen=True)
class FramePlace:
    first_row: int = 0

    def cell(self, column: str, index: int) -> str:
        return f"Column {column!r}, row {self.first_row + index + 1} (counting from 1)"


def refusal(place: Place, column: str, index: int, value: str, complaint: str, option: str) -> RareRankError:
    """`option` is the reading option that may settle the matter in a file."""
    value = value[:80]
    if isinstance(place, FramePlace):
        fixes = "Correct it, convert the column yourself, or fit with the column as a categorical if it is text"
    else:
        give = f"give {option}, " if option else ""
        fixes = f"Correct it, add --missing {value!r} if it marks a gap, {give}or fit with --text {column!r}"
    return RareRankError(f"{place.cell(column, index)}: {value!r} {complaint}. {fixes}.")
