"""A labelled file as the parts that training and evaluation take."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from rarerank.data.files.place import Place
from rarerank.data.files.reading import Reading
from rarerank.data.files.table import Table
from rarerank.data.label_column import LabelColumn, find_labels, match_label
from rarerank.data.labels import Labels
from rarerank.data.settings import SETTINGS
from rarerank.data.sources.files import TypedFile
from rarerank.data.sources.parts import Labelled, Part, Source, Stream, matrix_width
from rarerank.data.unlabelled import Rule, class_of_blanks, count_of_rows, note_blanks
from rarerank.errors import RareRankError, listing

_SIDES = ("weight", "group", "time")

Read = tuple[pl.DataFrame, Place]


@dataclass(frozen=True)
class Roles:
    """What the user says that the columns are for."""

    target: str | None
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    drop: Sequence[str] = ()
    text: Sequence[str] = ()
    unlabelled: Rule = "refuse"
    words: Sequence[str] = ()

    def found_in(self, table: Table) -> Self:
        """With the table's own spelling of each name."""
        found = {"target": table.find_label(self.target)}
        found |= {role: table.find(name) for role, name in self.side.items()}
        for role, name in found.items():
            if (first := next(other for other in found if found[other] == name)) != role:
                raise RareRankError(f"Column {name!r} cannot serve as both --{first} and --{role}.")
        lists = {role: [table.find(name) for name in getattr(self, role)] for role in ("drop", "text", "words")}
        return replace(self, **found, **lists)  # type: ignore[arg-type]

    @property
    def side(self) -> dict[str, str]:
        return {role: name for role in _SIDES if (name := getattr(self, role)) is not None}

    def features(self, table: Table, *others: str | None) -> list[str]:
        """The column of times is one of them, as its hour and weekday may matter."""
        taken = {self.target, self.weight, self.group, *map(table.find, self.drop), *others}
        if not (names := [name for name in table.columns if name not in taken]):
            raise RareRankError(
                f"{table.name} has no columns left to learn from. Its columns: {listing(table.columns)}."
            )
        return names


@dataclass(frozen=True)
class LabelledFile:
    file: TypedFile  # the features, the side columns and the extra ones
    features: list[str]
    roles: Roles
    label: LabelColumn
    positive: Any = None  # the class to find, where the user or the rule for blanks has chosen one
    extra: Sequence[str] | None = None
    kept: Sequence[Read] = ()

    @classmethod
    def to_learn(cls, table: Table, reading: Reading, roles: Roles, positive: Any = None, keep: bool = True) -> Self:
        """`positive` is a label in any spelling. With `keep`, a table that is small enough stays in memory."""
        roles = roles.found_in(table)
        features, target = roles.features(table), str(roles.target)
        file = _with_sides(table, reading, roles, features)
        stored_bytes = sum(member.source.file.path.stat().st_size for member in table.members)
        kept = _if_small(file.parts([target])) if keep and stored_bytes <= SETTINGS.kept_bytes else []
        cells = (part[target] for part, _ in kept or table.placed_parts([target]))
        label, n_blank = find_labels(cells, target, reading.missing, as_written=target in roles.text)
        if not label.classes:
            raise RareRankError(f"{table.name} has {'no labelled rows' if n_blank else 'a header but no rows'}.")
        positive = None if positive is None else match_label(str(positive), label.classes)
        if n_blank and roles.unlabelled == "negative":
            blank, positive = class_of_blanks(label.classes, positive)
            label = replace(label, classes=tuple(sorted({*label.classes, blank})), blank=blank)
        note_blanks(roles.unlabelled, n_blank)
        kept = [_with_classes(read, label) for read in kept]
        return cls(file, features, roles, label, positive, kept=kept)

    @classmethod
    def to_evaluate(
        cls, file: TypedFile, reading: Reading, roles: Roles, labels: Labels, extra: Sequence[str] = ()
    ) -> Self:
        """`file` holds a model's columns.

        Each part's side also holds "row", the rows' positions in the table, and "column:NAME" for each of `extra`.
        """
        table, features = file.table, list(file.columns)
        roles = roles.found_in(table)
        if (target := str(roles.target)) in file.own.values():
            raise RareRankError(f"Column {target!r} is one that the model reads, so it cannot be the --target.")
        label = LabelColumn(target, labels.classes, reading.missing)
        if roles.unlabelled != "refuse" and (n_blank := _blank_labels(table, label)[0]):
            note_blanks(roles.unlabelled, n_blank)
        if roles.unlabelled == "negative":
            positive = None if labels.positive is None else labels.classes[labels.positive]
            label = replace(label, blank=class_of_blanks(labels.classes, positive)[0])
        others = _with_sides(table, reading, roles, [table.find(name) for name in extra])
        return cls(file.beside(others), features, roles, label, extra=extra)

    def parts(self) -> Iterator[Part]:
        """One pass."""
        return self._parts(self._read())

    def whole(self) -> Part:
        if not (parts := list(self.parts())):
            raise RareRankError(f"{self.file.table.name} has no labelled rows.")
        return Part.stacked(parts)

    def labelled(self, on_workers: bool = False) -> Labelled:
        roles, unlabelled = self.roles, self._unlabelled if self.roles.unlabelled == "drop" else tuple
        names = roles.side | {"y": self.label.name}
        return Labelled(self._source(on_workers), names, self.positive, unlabelled, self.file.table.reading)

    def _source(self, on_workers: bool) -> Source:
        width = matrix_width({name: self.file.columns[name] for name in self.features})
        labels = replace(self, file=self.file.only(list(self.roles.side.values())), features=[])
        if not on_workers:
            return Stream(self.parts, labels.parts, width)
        from rarerank.data.sources.workers import OnWorkers

        pieces = self.file.table.pieces()
        return OnWorkers(pieces, self._piece, pieces, labels._piece, width)

    def _piece(self, piece: Table) -> Iterator[Part]:
        return self._parts(self._read(piece))

    def _read(self, piece: Table | None = None) -> Iterable[Read]:
        """The typed parts, with each row's class as their last column."""
        file = self.file if piece is None else replace(self.file, table=piece)
        return self.kept or (_with_classes(read, self.label) for read in file.parts([self.label.name]))

    def _parts(self, read: Iterable[Read]) -> Iterator[Part]:
        columns, first_row = {name: self.file.columns[name] for name in self.features}, 0
        for typed, place in read:
            y = typed.get_column(self.label.name)
            rows = np.arange(first_row, first_row := first_row + len(y))
            counted = self._counted(y)
            self._check_sides(typed, counted, place)
            if y.has_nulls():
                typed, y, rows = typed.filter(counted), y.filter(counted), rows[counted.to_numpy()]
            side: dict[str, Any] = {role: typed[name].to_numpy() for role, name in self.roles.side.items()}
            if self.extra is not None:
                side |= {"row": rows} | {f"column:{name}": typed[self.file.table.find(name)] for name in self.extra}
            if len(y):  # NumPy would turn whole-number labels into floats to hold a blank.
                yield Part(
                    typed[self.features], np.fromiter(y, object) if y.has_nulls() else y.to_numpy(), side, columns
                )

    def _counted(self, y: pl.Series) -> pl.Series:
        if self.roles.unlabelled == "keep" or not y.has_nulls():
            return pl.repeat(True, len(y), eager=True)
        if self.roles.unlabelled == "refuse":
            count, where = _blank_labels(self.file.table, self.label)
            fixes = "Fill them in, add --drop-unlabelled, or add --blank-is-negative"
            if len(self.label.classes) == 1:
                fixes = "If only the positives are marked, add --blank-is-negative"
            raise RareRankError(f"Column {self.label.name!r} is blank in {count_of_rows(count)}: {where}. {fixes}.")
        return y.is_not_null()

    def _check_sides(self, typed: pl.DataFrame, counted: pl.Series, place: Place) -> None:
        def require(name: str, good: pl.Series, rule: str) -> None:
            if len(bad := (counted & ~good.fill_null(False)).arg_true()):
                raise RareRankError(f"{place.cell(name, bad[0])}: {rule}.")

        if (name := self.roles.weight) is not None:
            weights = typed[name].cast(pl.Float64)
            require(name, weights.is_finite() & (weights >= 0), "a weight must be a number, 0 or more")
        if (name := self.roles.time) is not None:
            times = typed[name]
            require(
                name, (times.fill_nan(None) if times.dtype.is_float() else times).is_not_null(), "the time is missing"
            )

    def _unlabelled(self) -> Iterator[pl.DataFrame]:
        return (typed.filter(typed[self.label.name].is_null())[self.features] for typed, _ in self._read())


def _with_sides(table: Table, reading: Reading, roles: Roles, names: list[str]) -> TypedFile:
    names = list(dict.fromkeys([*names, *roles.side.values()]))
    file = TypedFile.to_learn(table, names, reading, {*roles.text, *roles.words, roles.group or ""})
    if roles.weight is not None and file.columns[roles.weight].kind != "number":
        raise RareRankError(f"--weight needs numbers, and column {roles.weight!r} does not hold them.")
    if roles.time is not None and file.columns[roles.time].kind not in ("number", "date"):
        raise RareRankError(
            f"--time needs numbers or dates, and column {roles.time!r} does not hold them. For dates in an unusual "
            "form, give --date-format."
        )
    return file


def _with_classes(read: Read, label: LabelColumn) -> Read:
    typed, place = read
    return typed.replace_column(typed.width - 1, label.read(typed[label.name], place).alias(label.name)), place


def _if_small(read: Iterable[Read]) -> list[Read]:
    kept, size = [], 0.0
    for typed, place in read:
        if (
            size := size + typed.estimated_size() + 16 * typed.height * typed.dtypes.count(pl.String())
        ) > SETTINGS.kept_bytes:
            return []
        kept.append((typed, place))
    return kept


def _blank_labels(table: Table, label: LabelColumn) -> tuple[int, str]:
    """How many labels are blank, and where the first few are."""
    count, file = 0, ""
    first: list[int] = []
    for part, place in table.placed_parts([label.name]):
        rows = label.read(part[label.name], place).is_null().arg_true()
        count += len(rows)
        file = file or (place.file if len(rows) else "")
        if place.file == file and len(first) < 10:
            first += place.rows.gather(rows.head(10)).to_list()
    return count, f"row{'s' * (len(first) > 1)} {listing(first)} of {file}"
