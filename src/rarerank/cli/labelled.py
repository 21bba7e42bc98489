"""A labelled table as the parts that training and evaluation take."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import polars as pl

from rarerank.cli.options import Reading
from rarerank.cli.reading import formats_for, hints_of
from rarerank.data.files.place import Place
from rarerank.data.files.table import Table
from rarerank.data.formats import ColumnFormat
from rarerank.data.inference import infer_formats
from rarerank.data.label_column import LabelColumn, find_labels
from rarerank.data.sources.parts import Part, Source, Stream
from rarerank.errors import RareRankError, listing, warn
from rarerank.model.model import Model

_KEPT_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Roles:
    """What the user says that the columns are for."""

    target: str | None
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    drop: Sequence[str] = ()
    text: Sequence[str] = ()
    drop_unlabelled: bool = False

    def found_in(self, table: Table) -> Self:
        """With the table's own spelling of each name."""
        if self.target is None:
            raise RareRankError(
                f"Name the column of labels with --target. The columns are {listing(table.columns, 30)}."
            )
        found = {role: table.find(name) for role in _ROLES if (name := getattr(self, role)) is not None}
        for role, name in found.items():
            if (first := next(other for other in found if found[other] == name)) != role:
                raise RareRankError(f"Column {name!r} cannot serve as both --{first} and --{role}.")
        return replace(self, **found)  # type: ignore[arg-type]

    @property
    def side(self) -> list[str]:
        return [name for name in (self.weight, self.group, self.time) if name is not None]

    def features(self, table: Table, *others: str | None) -> list[str]:
        taken = {self.target, *self.side, *map(table.find, self.drop), *others}
        if not (names := [name for name in table.columns if name not in taken]):
            raise RareRankError(
                f"{table.name} has no columns left to learn from. Its columns: {listing(table.columns)}."
            )
        return names


_ROLES = ("target", "weight", "group", "time")


@dataclass(frozen=True)
class Layout:
    """How a labelled table is read. It can be sent to another process."""

    roles: Roles
    features: dict[str, ColumnFormat]
    side: dict[str, ColumnFormat]
    label: LabelColumn

    @classmethod
    def to_learn(cls, table: Table, reading: Reading, roles: Roles) -> Self:
        roles = roles.found_in(table)
        features = roles.features(table)
        formats = _formats(table, reading, roles, features)
        as_written = roles.target in {table.find(name) for name in roles.text}
        label = find_labels(
            (p[:, 0] for p in table.raw_parts([roles.target])), roles.target, reading.missing, as_written
        )[0]
        return cls(roles, {name: formats.pop(name) for name in features}, formats, label)._announced(table)

    @classmethod
    def to_evaluate(cls, table: Table, reading: Reading, roles: Roles, model: Model) -> Self:
        roles = replace(roles, target=roles.target or model.target or None).found_in(table)
        label = LabelColumn(str(roles.target), model.labels.classes, tuple(reading.missing or ()))
        features = formats_for(model, table, reading, [label.name, *roles.side])
        if label.name in table.locate(features).values():
            raise RareRankError(f"Column {label.name!r} is one that the model reads, so it cannot be the --target.")
        return cls(roles, features, _formats(table, reading, roles, []) if roles.side else {}, label)._announced(table)

    @property
    def of_labels(self) -> Self:
        """For a pass that needs none of the features."""
        return replace(self, features={})

    def _announced(self, table: Table) -> Self:
        if self.roles.drop_unlabelled and (count := _blank_labels(table, self.label)[0]):
            warn(f"Left out {_rows(count)} of {table.name} whose label is blank.")
        return self


def labelled_parts(table: Table, layout: Layout, whole: Table | None = None) -> Iterator[Part]:
    """One pass over a table, or over one piece of the `whole`."""
    roles, label = layout.roles, layout.label
    for _, typed, place in table.read(layout.side | layout.features, label):
        labelled = typed[label.name].is_not_null()
        if roles.weight is not None:
            weights = typed[roles.weight]
            _require(labelled, weights.is_finite() & (weights >= 0), place, "a weight must be a number, 0 or more")
        if roles.time is not None:
            _require(labelled, typed[roles.time].is_not_null(), place, "the time is missing")
        if not labelled.all():
            if not roles.drop_unlabelled:
                count, where = _blank_labels(whole or table, label)
                raise RareRankError(
                    f"Column {label.name!r} is blank in {_rows(count)}: {where}. "
                    "Fill them in, or add --drop-unlabelled."
                )
            typed = typed.filter(labelled)
        if typed.height:
            side = {role: typed[name].to_numpy() for role in _ROLES[1:] if (name := getattr(roles, role))}
            yield Part(typed[list(layout.features)], typed[label.name].to_numpy(), side)


def labelled_source(table: Table, layout: Layout) -> Source:
    parts, labels = (
        _KeptIfSmall(partial(labelled_parts, table, one), table.name) for one in (layout, layout.of_labels)
    )
    return Stream(parts, labels, len(layout.features))


def labelled_source_on_workers(table: Table, layout: Layout) -> Source:
    from rarerank.data.sources.workers import OnWorkers

    read, read_labels = (partial(labelled_parts, layout=one, whole=table) for one in (layout, layout.of_labels))
    return OnWorkers(pieces := table.pieces(), read, pieces, read_labels, len(layout.features))


def whole_table(table: Table, layout: Layout) -> Part:
    return Part.stacked(list(_KeptIfSmall(partial(labelled_parts, table, layout), table.name)()))


class _KeptIfSmall:
    """Reads afresh for each pass, unless the first pass found the table small."""

    def __init__(self, read: Callable[[], Iterable[Part]], name: str) -> None:
        self._read, self._name = read, name
        self._kept: list[Part] = []
        self._bytes = 0.0

    def __call__(self) -> Iterable[Part]:
        return self._kept or (self._read() if self._bytes > _KEPT_BYTES else self._first_pass())

    def _first_pass(self) -> Iterator[Part]:
        kept: list[Part] = []
        self._bytes = 0
        for part in self._read():
            self._bytes += part.table.estimated_size() + 64 * len(part.y)
            kept = [*kept, part] if self._bytes <= _KEPT_BYTES else []
            yield part
        if not self._bytes:
            raise RareRankError(f"{self._name} has no labelled rows.")
        self._kept = kept


def _formats(table: Table, reading: Reading, roles: Roles, features: list[str]) -> dict[str, ColumnFormat]:
    text = [*roles.text, *([roles.group] if roles.group else [])]
    formats = infer_formats(table, [*features, *roles.side], hints_of(reading, text))
    if roles.weight is not None and formats[roles.weight].kind != "number":
        raise RareRankError(f"--weight needs numbers, and column {roles.weight!r} does not hold them.")
    if roles.time is not None and formats[roles.time].kind not in ("number", "date"):
        raise RareRankError(
            f"--time needs numbers or dates, and column {roles.time!r} does not hold them. For dates in an unusual "
            "form, give --date-format."
        )
    return formats


def _require(labelled: pl.Series, good: pl.Series, place: Place, rule: str) -> None:
    if len(bad := (labelled & ~good.fill_null(False)).arg_true()):
        raise RareRankError(f"{place.cell(good.name, bad[0])}: {rule}.")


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


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"
