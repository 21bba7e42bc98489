"""The label column: one typed class for all the spellings of a label."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from rarerank.data.parsing import GAPS, SHEET_ERRORS, TEXT_GAPS, parse_booleans, without_gaps
from rarerank.data.places import Place
from rarerank.errors import RareRankError, listing, warn

MAX_SPELLINGS = 2_000
_TRUTHS = {"true": True, "false": False}


@dataclass(frozen=True)
class LabelColumn:
    """To read a file against a model, give the model's classes."""

    name: str
    classes: tuple[Any, ...]
    missing: Sequence[str] = ()
    blank: Any = None  # the class that a blank label counts as

    def read(self, cells: pl.Series, place: Place) -> pl.Series:
        """Each row's class, or null for a blank label."""
        distinct = cells.unique()
        labels = []
        for index, spelling in enumerate(without_gaps(distinct, ("", *self.missing))):
            label = None if spelling is None else _match(spelling, self.classes)
            if label is None and spelling is not None and spelling.lower() not in GAPS:
                row = (cells == distinct[index]).arg_true()[0]
                raise RareRankError(f"{place.cell(cells.name, row)}: {_unknown(spelling, self.classes)}")
            labels.append(self.blank if label is None else label)
        dtype = pl.Series(self.classes, strict=False).dtype if self.classes else pl.String
        if cells.dtype not in (pl.Null, pl.Categorical, pl.Enum):
            return cells.replace_strict(distinct, pl.Series(labels, dtype=dtype), return_dtype=dtype)
        return cells.cast(pl.String).replace_strict(distinct.cast(pl.String), labels, return_dtype=dtype)


def find_labels(
    parts: Iterable[pl.Series], name: str, missing: Sequence[str] = (), as_written: bool = False
) -> tuple[LabelColumn, int]:
    """The classes in a column's raw parts, each in its commonest spelling, and the number of blank labels."""
    counts: Counter[str] = Counter()
    for part in parts:
        if part.dtype.is_nested() or part.dtype == pl.Binary:
            raise RareRankError(f"Column {name!r} holds lists or other nested values. Labels must be classes.")
        cells, sizes = part.alias("label").value_counts()
        for spelling, size in zip(without_gaps(cells, ("", *missing)).fill_null(""), sizes, strict=True):
            counts[spelling] += size
        if len(counts) > MAX_SPELLINGS:
            raise RareRankError(f"Column {name!r} has over {MAX_SPELLINGS:,} different values. Labels must be classes.")
    n_blank = counts.pop("", 0)
    classes = tuple(sorted(counts)) if as_written else _classes(counts, name)
    n_blank += sum(counts[word] for word in counts if word.lower() in GAPS and _match(word, classes) is None)
    return LabelColumn(name, classes, tuple(missing)), n_blank


def _classes(counts: Counter[str], name: str) -> tuple[Any, ...]:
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
        return tuple(sorted(set(spellings.values()).difference(gaps)))
    kinds = {type(meaning) for meaning in meanings}
    kind = float if float in kinds else int if int in kinds else bool
    return tuple(sorted(map(kind, meanings)))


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
