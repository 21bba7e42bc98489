"""The label column: one typed class for all the spellings of a label."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from rarerank.data.files.place import Place
from rarerank.data.formats import GAPS, SHEET_ERRORS, TEXT_GAPS, without_gaps
from rarerank.data.parsing import parse_booleans
from rarerank.errors import RareRankError, listing, warn

if TYPE_CHECKING:
    from rarerank.data.files.table import Table

MAX_SPELLINGS = 2_000
_TRUTHS = {"true": True, "false": False}


@dataclass(frozen=True)
class LabelColumn:
    """To read a file against a model, give the model's classes."""

    name: str
    classes: tuple[Any, ...]
    missing: Sequence[str] = ()

    def read(self, cells: pl.Series, place: Place) -> pl.Series:
        """Each row's class, or null for a blank label."""
        distinct = cells.unique()
        labels = []
        for index, spelling in enumerate(without_gaps(distinct, ("", *self.missing))):
            label = None if spelling is None else _match(spelling, self.classes)
            if label is None and spelling is not None and spelling.lower() not in GAPS:
                row = (cells == distinct[index]).arg_true()[0]
                raise RareRankError(f"{place.cell(cells.name, row)}: {_unknown(spelling, self.classes)}")
            labels.append(label)
        dtype = pl.Series(self.classes, strict=False).dtype if self.classes else pl.String
        if cells.dtype not in (pl.Null, pl.Categorical, pl.Enum):
            return cells.replace_strict(distinct, pl.Series(labels, dtype=dtype), return_dtype=dtype)
        return cells.cast(pl.String).replace_strict(distinct.cast(pl.String), labels, return_dtype=dtype)


def find_labels(table: "Table", name: str, missing: Sequence[str] = (), as_written: bool = False) -> LabelColumn:
    """The classes in a column, from a pass over it. A text class takes its commonest spelling."""
    name = table.find(name)
    counts: Counter[str] = Counter()
    for part in table.raw_parts([name]):
        cells, sizes = part[name].alias("label").value_counts()
        for spelling, size in zip(without_gaps(cells.alias(name), ("", *missing)), sizes, strict=True):
            if spelling is not None:
                counts[spelling] += size
        if len(counts) > MAX_SPELLINGS:
            raise RareRankError(f"Column {name!r} has over {MAX_SPELLINGS:,} different values. Labels must be classes.")
    if as_written:
        return LabelColumn(name, tuple(sorted(counts)), tuple(missing))
    spellings: dict[Any, str] = {}
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
        spellings.setdefault(_meaning(spelling), spelling)
    meanings = [meaning for meaning, spelling in spellings.items() if spelling.lower() not in GAPS]
    are_words = any(isinstance(meaning, str) or re.fullmatch(r"0\d+", spellings[meaning]) for meaning in meanings)
    # None and - are gaps among numbers, but classes among words.
    gaps = [word for word in spellings.values() if word.lower() in ((*TEXT_GAPS, *SHEET_ERRORS) if are_words else GAPS)]
    if gaps and (are_words or len(meanings) < 2):
        warn(f"Took {listing(gaps)} in column {name!r} for a blank label. If it is a class, add --text {name!r}.")
    if are_words:
        return LabelColumn(name, tuple(sorted(set(spellings.values()).difference(gaps))), tuple(missing))
    kinds = {type(meaning) for meaning in meanings}
    kind = float if float in kinds else int if int in kinds else bool
    return LabelColumn(name, tuple(sorted(map(kind, meanings))), tuple(missing))


def match_label(text: str, classes: Sequence[Any]) -> Any:
    """The class that a typed word such as 1, 1.0, true or Yes stands for."""
    label = _match(text, classes)
    if label is None:
        raise RareRankError(_unknown(text, classes))
    return label


def _unknown(text: str, classes: Sequence[Any]) -> str:
    return f"The label {text!r} is not among the classes {listing(classes)}."


def _match(text: str, classes: Sequence[Any]) -> Any:
    if text in classes:
        return text
    by_meaning = {_meaning(str(label)): label for label in classes}
    if (meaning := _meaning(text)) in by_meaning:
        return by_meaning[meaning]
    # Yes, true and 1 stand for each other only where the classes are such a pair.
    *truths, truth = parse_booleans(pl.Series([*map(str, classes), text.strip()]))
    return (
        classes[truths.index(truth)] if truth is not None and len(classes) == 2 == len(set(truths) - {None}) else None
    )


def _meaning(text: str) -> Any:
    """What is left of a label without its case, spacing and closing full stop."""
    word = "".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
    if re.fullmatch(r"[-+]?\d{1,18}", word):
        return int(word)
    if re.fullmatch(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?", word) and math.isfinite(number := float(word.replace(",", "."))):
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    return _TRUTHS.get(word, word)
