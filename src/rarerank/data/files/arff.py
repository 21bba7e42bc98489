"""ARFF, and KEEL, which adds ranges, lists of inputs and outputs, and <null>.

SciPy's reader takes neither strings nor sparse rows, and no other ships a wheel.
"""

import re

import polars as pl

from rarerank.data.files.names import header_names
from rarerank.data.files.source import File, InMemory
from rarerank.errors import RareRankError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*["]"""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|,)\s*({_QUOTED}|[^,]*)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class Arff(InMemory):
    usual_decimal = "."

    def __init__(self, file: File) -> None:
        self.file = file
        numbered = enumerate(map(str.strip, re.split(r"\r\n?|\n", file.text())), 1)
        lines = ((number, line) for number, line in numbered if line and not line.startswith("%"))
        attributes = []
        for _, line in lines:
            if line.lower().startswith("@data"):
                break
            if attribute := _ATTRIBUTE.match(line):
                attributes.append((_value(attribute[1]) or "", attribute[2]))
        if not attributes:
            raise RareRankError(f"{file.name} declares no @attribute, so it is not ARFF.")
        self.columns = header_names([name for name, _ in attributes], file.name)
        self.declared_text = frozenset(name for name, kind in attributes if kind.startswith("{"))
        # A sparse row leaves out zeros, and the first value of a nominal attribute.
        zeros = [_CELL.findall(kind.strip("{}"))[0] if kind.startswith("{") else "0" for _, kind in attributes]
        rows = [[_value(cell) for cell in self._cells(line, number, zeros)] for number, line in lines]
        self.frame = pl.DataFrame(rows, dict.fromkeys(self.columns, pl.String), orient="row")

    def _cells(self, line: str, number: int, zeros: list[str]) -> list[str]:
        if line.startswith("{"):
            given = dict(re.findall(rf"(\d+)\s+({_QUOTED}|[^,}}]*)", line))
            cells = [given.pop(str(index), zero) for index, zero in enumerate(zeros)] + list(given)
        else:
            cells = _CELL.findall(line)
        if len(cells) != len(zeros):
            raise RareRankError(f"Line {number} of {self.file.name} has {len(cells)} values, not {len(zeros)}.")
        return cells


def _value(cell: str) -> str | None:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] in "'\"":
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])
    return None if cell in ("", "?", "<null>") else cell
