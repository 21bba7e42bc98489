"""Labels of any type, and row weights."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np

from rarerank.data.cells import as_level, is_gap
from rarerank.data.frames import is_from, unmasked
from rarerank.data.settings import SETTINGS
from rarerank.errors import RareRankError, listing, warn
from rarerank.runtime.records import require

MAX_CLASSES = 200
REST = "(rest)"
_TRUTHS = dict.fromkeys(["1", "+1", "true", "t", "yes", "y"], True)
_TRUTHS |= dict.fromkeys(["0", "-1", "false", "f", "no", "n"], False)


class BlankLabels(RareRankError):
    def __init__(self, count: int, rows: list[int]) -> None:
        """`rows` are the first few, counting from 1."""
        self.args = self.count, self.rows = count, rows

    def __str__(self) -> str:
        return (
            f"{self.count} of the labels are blank or NaN, in rows {listing(self.rows)} (counting from 1). "
            "Fill them in, or pass unlabelled='drop' or unlabelled='negative'."
        )


class BadWeight(RareRankError):
    def __init__(self, row: int, weight: float) -> None:
        self.args = self.row, self.weight = row, weight

    def __str__(self) -> str:
        return f"The weight in row {self.row} is {self.weight}; weights must be finite and >= 0, up to 1e200."


@dataclass(frozen=True)
class Labels:
    """The classes, sorted or in their stated order.

    A row's *level* is 1 for the positive class and 0 for the rest; with no positive class, it is its class's index.
    """

    classes: tuple[bool | int | float | str, ...]
    positive: int | None = None
    ordinal: bool = False

    def __post_init__(self) -> None:
        require(2 <= len(self.classes) <= MAX_CLASSES, "the number of classes is out of range")
        require(len(set(self.classes)) == len(self.classes), "a class is listed twice")
        require(not any(map(is_gap, self.classes)), "a class is blank")
        require(self.positive is None or 0 <= self.positive < len(self.classes), "the positive class is unknown")
        require(self.positive is None or not self.ordinal, "ordered labels have a positive class")

    @property
    def is_binary(self) -> bool:
        return self.positive is not None

    @property
    def n_levels(self) -> int:
        return 2 if self.is_binary else len(self.classes)

    @cached_property
    def array(self) -> np.ndarray:
        first: Any = self.classes[0]
        if isinstance(first, datetime) and first.tzinfo is None:
            return np.array(self.classes, dtype="datetime64[us]")
        return np.array(self.classes) if isinstance(first, int | float) else np.fromiter(self.classes, object)

    @cached_property
    def answers(self) -> np.ndarray:
        """What a prediction can be. Where one of several classes is positive, a stand-in for the rest comes first."""
        if self.positive is None or len(self.classes) == 2:
            return self.array
        rest = min(self.array.min().item(), 0) - 1 if self.array.dtype.kind in "iuf" else REST
        answers = [rest, self.classes[self.positive]]
        return np.fromiter(answers, object) if rest == REST else np.array(answers)

    def levels(self, codes: np.ndarray) -> np.ndarray:
        """The levels of rows whose class indices are `codes`."""
        return (codes == self.positive if self.is_binary else codes).astype(np.int32)


def read_labels(
    y: Any, pos_label: Any = None, ordinal: bool | Sequence[Any] = False, weights: np.ndarray | None = None
) -> tuple[Labels, np.ndarray]:
    """The classes in `y`, and each row's level."""
    values, codes = distinct_labels(y)
    counts = dict(zip(values, np.bincount(codes, weights, len(values)).tolist(), strict=True))
    labels = choose_labels(counts, pos_label, stated_order(y, ordinal))
    return labels, labels.levels(class_indices(labels, values))[codes]


def class_indices(labels: Labels, values: Sequence[Any]) -> np.ndarray:
    if unknown := [value for value in values if value not in labels.classes]:
        raise RareRankError(f"The label {unknown[0]!r} is not among the classes {listing(labels.classes)}.")
    return np.array([labels.classes.index(value) for value in values], dtype=np.int32)


def distinct_labels(y: Any, first_row: int = 0) -> tuple[list[Any], np.ndarray]:
    """The distinct labels as Python values, and each row's index into them. Blank labels are refused."""
    column = label_column(y)
    if column.dtype.kind in "biu" and column.size and int(column.max()) - int(column.min()) == 1:
        return [column.min().item(), column.max().item()], (column != column.min()).view(np.uint8)
    if column.dtype.kind in "biuf":
        distinct, codes = np.unique(column, return_inverse=True)
        values = distinct.tolist()
    else:
        index: dict[Any, int] = {}
        codes = np.fromiter((index.setdefault(value, len(index)) for value in column.tolist()), np.int64, len(column))
        values = [_plain(value) for value in index]
    if blank := [code for code, value in enumerate(values) if is_gap(value)]:
        rows = np.flatnonzero(np.isin(codes, blank)) + first_row + 1
        raise BlankLabels(len(rows), rows[:10].tolist())
    return values, codes


def blank_labels(y: np.ndarray) -> np.ndarray:
    return np.fromiter(map(is_gap, y.tolist()), bool, len(y)) if y.dtype.kind in "OU" else y != y


def choose_labels(counts: dict[Any, float], pos_label: Any = None, ordinal: bool | Sequence[Any] = False) -> Labels:
    """Decide the task from each label's count: one class against the rest, ordered levels, or several classes."""
    _check_classes(list(counts))
    if ordinal is not False:
        if pos_label is not None:
            raise RareRankError("Ordered labels have no positive label: choose one or the other.")
        return Labels(_in_order(list(counts), ordinal), ordinal=True)
    classes = tuple(sorted(counts, key=lambda label: label.value if isinstance(label, Enum) else label))
    if pos_label is not None:
        if _plain(pos_label) not in classes:
            recoded = " VotingClassifier and the like recode labels as 0 and 1: inside one, name the code."
            raise RareRankError(
                f"The positive label {pos_label!r} is not among the labels {listing(classes)}."
                + recoded * (classes == (0, 1))
            )
        return Labels(classes, classes.index(_plain(pos_label)))
    if len(classes) == 2:
        return Labels(classes, classes.index(_positive_of_two(classes, counts)))
    return Labels(classes)


def _positive_of_two(classes: tuple[Any, ...], counts: dict[Any, float]) -> Any:
    rarer, other = classes[::-1] if counts[classes[1]] <= counts[classes[0]] else classes
    if counts[other] > SETTINGS.even_classes * counts[rarer]:
        return rarer
    if (truthful := truthful_class(classes)) is not None:
        return truthful
    warn(
        f"Neither {rarer!r} nor {other!r} is rare. Took {rarer!r} as the class to find: name another with pos_label "
        "in Python, or --positive on the command line."
    )
    return rarer


def truthful_class(classes: Sequence[Any]) -> Any:
    """The one that says yes, of a pair such as 0 and 1 or 'No' and 'Yes'. None for any other classes."""
    truths = [_TRUTHS.get((as_level(label) or "").lower()) for label in classes]
    return classes[truths.index(True)] if len(truths) == 2 and set(truths) == {True, False} else None


def stated_order(y: Any, ordinal: bool | Sequence[Any]) -> bool | Sequence[Any]:
    """The order of the levels, where `ordinal` or an ordered pandas or polars type gives one."""
    if not isinstance(ordinal, bool | np.bool_):
        if isinstance(ordinal, str | set) or not hasattr(ordinal, "__iter__"):
            raise RareRankError(f"ordinal must be True, False or the labels from low to high, not {ordinal!r}.")
        return list(ordinal)
    dtype = getattr(y, "dtype", None)
    if ordinal and (getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum"):
        return list(dtype.categories)  # type: ignore[union-attr]
    return bool(ordinal)


def read_weights(given: Any, n_rows: int, levels: np.ndarray | None = None) -> np.ndarray | None:
    """float64 weights. With `levels`, at least two levels must keep some weight."""
    if given is None:
        return None
    weights = as_floats(given, "weights").astype(np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise RareRankError(f"Expected {n_rows} weights, one a row, but got shape {weights.shape}.")
    if (bad := np.flatnonzero(~((weights >= 0) & (weights <= 1e200)))).size:  # their sums must stay finite
        raise BadWeight(int(bad[0]) + 1, float(weights[bad[0]]))
    if not weights.any():
        raise RareRankError("Every weight is zero.")
    if levels is not None and np.count_nonzero(np.bincount(levels, weights)) < 2:
        raise RareRankError("Only one class has a weight above zero; at least two classes are needed.")
    return weights


def as_floats(given: Any, what: str) -> np.ndarray:
    try:
        array = np.asarray(unmasked(given))
        return array if array.dtype.kind == "f" else array.astype(np.float64)
    except (ValueError, TypeError) as error:
        raise RareRankError(f"The {what} must be numbers, without gaps ({error}).") from None


def label_column(y: Any) -> np.ndarray:
    if y is None:
        raise RareRankError("Fitting requires y to be passed, but the target y is None.")
    if isinstance(y, str) or is_from(y, "polars", "LazyFrame", "Expr"):
        raise RareRankError(
            "Give a column's values, one a row. Only RareClassifier takes its name, or a query with a LazyFrame."
        )
    # NumPy would fill the nulls of a chunked Arrow dictionary with one of its values.
    column = np.asarray(y.combine_chunks() if hasattr(y, "combine_chunks") else unmasked(y))
    if column.dtype.kind == "U" and isinstance(y, list | tuple):  # NumPy would spell NaN as the text 'nan'
        column = np.array(y, dtype=object)
    if column.dtype.kind == "c":
        raise RareRankError("Complex data not supported.")
    if column.dtype == "datetime64[ns]":  # whose Python values would be whole numbers
        column = column.astype("datetime64[us]")
    if column.ndim == 2 and column.shape[1] == 1:
        return column[:, 0]
    if column.ndim != 1:
        raise RareRankError(f"The labels must be one column, but they have shape {column.shape}.")
    return column


def side_column(given: Any, name: str, n_rows: int) -> np.ndarray | None:
    """Labels, groups or times, if given, checked against the table's length."""
    if given is None:
        return None
    if not isinstance(given, str):
        require_column(name, np.asarray(given).shape, n_rows)
    return label_column(given)


def require_column(name: str, shape: tuple[int, ...], n_rows: int) -> None:
    if shape not in ((n_rows,), (n_rows, 1)):
        raise RareRankError(f"The table has {n_rows} rows, but {name} has shape {shape}.")


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _check_classes(values: list[Any]) -> None:
    if len(values) < 2:
        found = f"only one class, {values[0]!r}" if values else "no rows"
        raise RareRankError(f"The labels hold {found}; at least two classes are needed.")
    if len({str if isinstance(value, str) else isinstance(value, int | float) for value in values}) > 1:
        raise RareRankError(f"The labels mix text and numbers: {listing(values)}.")
    fractions = [value for value in values if isinstance(value, float) and not value.is_integer()]
    if np.isinf(fractions).any() or (fractions and len(values) > 2 and (np.mod(fractions, 0.5) != 0).any()):
        raise RareRankError(f"Unknown label type: continuous values such as {fractions[0]}. Labels must be classes.")
    if len(values) > MAX_CLASSES:
        raise RareRankError(f"The labels hold {len(values):,} classes, and the limit is {MAX_CLASSES}.")
    folded = Counter(value.strip().casefold() for value in values if isinstance(value, str))
    if twins := [value for value in values if isinstance(value, str) and folded[value.strip().casefold()] > 1]:
        raise RareRankError(f"The labels {listing(twins)} differ only in case or spaces. Give each class one spelling.")


def _in_order(values: list[Any], ordinal: bool | Sequence[Any]) -> tuple[Any, ...]:
    if isinstance(ordinal, bool):
        if isinstance(values[0], str):
            raise RareRankError(
                f"The order of the text labels {listing(sorted(values))} is not known. List them from low to high: "
                "ordinal=[...] in Python, --levels on the command line."
            )
        return tuple(sorted(values))
    order = [_plain(level) for level in ordinal]
    if unlisted := [value for value in values if value not in order]:
        raise RareRankError(f"The label {unlisted[0]!r} is not among the ordered levels {listing(order)}.")
    return tuple(sorted(values, key=order.index))
