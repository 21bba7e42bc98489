"""Whatever a Python caller gives as a table and its labels: a frame, an array, a path, a LazyFrame or a Dask frame."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rarerank.data.files.names import find_column
from rarerank.data.files.reading import Reading
from rarerank.data.frames import as_table, column_labels, column_of, require_aligned, take_rows
from rarerank.data.inference import typed_column
from rarerank.data.label_column import LabelColumn
from rarerank.data.labels import Labels, blank_labels, distinct_labels, label_column, read_weights, side_column
from rarerank.data.places import FramePlace
from rarerank.data.schema import Schema, frame_columns
from rarerank.data.sources.files import TableFile, TypedFile
from rarerank.data.sources.labelled import LabelledFile, Roles
from rarerank.data.sources.lazy import is_lazy, lazy_answers, lazy_source
from rarerank.data.sources.parts import InMemory, Labelled, Part
from rarerank.data.sources.polars_frames import require_order
from rarerank.data.sources.roles import ARGUMENTS, feature_names
from rarerank.data.unlabelled import Rule, class_of_blanks, note_blanks
from rarerank.errors import RareRankError, listing


def labelled(
    table: Any,
    y: Any,
    weight: Any = None,
    group: Any = None,
    time: Any = None,
    *,
    unlabelled: Rule = "refuse",
    positive: Any = None,
    words: Sequence[Any] | None = None,
    keys: Sequence[str] = (),
    n_jobs: int | None = 1,
) -> Labelled:
    """The labels and each side column are values, one a row, or the name of one of the table's columns.

    `keys` are categories, read as they are written, so that 007 never becomes 7.
    """
    given = {role: one for role, one in zip(ARGUMENTS, (y, weight, group, time), strict=True) if one is not None}
    words = [words] if isinstance(words, str) else [name for name in words or () if isinstance(name, str)]
    if y is None:
        raise RareRankError("Fitting requires y to be passed, but the target y is None.")
    if file := TableFile.of(table):
        roles = replace(
            roles_in_file(given), drop=file.drop, text=[*file.text, *keys], unlabelled=unlabelled, words=words
        )
        return LabelledFile.to_learn(file.open(), file.reading, roles, positive).labelled()
    own = {role: one if isinstance(one, str) else getattr(one, "name", None) for role, one in given.items()}
    names = {role: name for role, name in own.items() if isinstance(name, str) and name}
    if not is_lazy(table):
        whole, positive, left_out = with_blanks_settled(in_memory(table, given), unlabelled, positive)
        whole = whole._replace(columns=frame_columns(whole.table, text=[*words, *keys]))
        typed_labels = column_of(as_table(table), y) if isinstance(y, str) else y
        return Labelled(InMemory(whole, n_jobs), names, positive, lambda: left_out, typed_labels=typed_labels)
    if unlabelled in ("drop", "negative"):
        raise RareRankError("With a LazyFrame or a Dask data frame, drop or fill the blank labels in the query.")
    source, typed_labels = lazy_source(table, y, weight, group, time, text=[*words, *keys])
    return Labelled(source, names, positive, typed_labels=typed_labels)


def roles_in_file(given: dict[str, Any]) -> Roles:
    for role, one in given.items():
        if not isinstance(one, str):
            raise RareRankError(
                f"With a file, {ARGUMENTS[role]} must name a column, and not be a {type(one).__name__}."
            )
    return Roles(given["y"], given.get("weight"), given.get("group"), given.get("time"))


def in_memory(table: Any, given: dict[str, Any]) -> Part:
    """The table without the columns that are named for its labels, weights and groups."""
    require_aligned(X=table, **{ARGUMENTS[role]: one for role, one in given.items()})
    table = as_table(table)
    if names := {role: one for role, one in given.items() if isinstance(one, str)}:
        labels = [str(label) for label in column_labels(table)]
        kept = set(feature_names(labels, {role: [name] for role, name in names.items()}))
        given = given | {role: column_of(table, name) for role, name in names.items()}
        positions = [at for at, label in enumerate(labels) if label in kept]
        table = table.iloc[:, positions] if hasattr(table, "iloc") else table[:, positions]
    n_rows, y = table.shape[0], label_column(given["y"])
    if len(y) != n_rows:
        raise RareRankError(f"Inconsistent numbers of samples: the table has {n_rows} rows and {len(y)} labels.")
    group, time = (side_column(given.get(role), ARGUMENTS[role], n_rows) for role in ("group", "time"))
    if time is not None and time.dtype.kind in "OU":
        time = typed_column(time, "time").to_numpy()
    return Part.of(table, y, weight=read_weights(given.get("weight"), n_rows), group=group, time=time)


def with_blanks_settled(whole: Part, rule: Rule, positive: Any) -> tuple[Part, Any, list[Any]]:
    """The rows to use, the positive class, and the table of the rows left out."""
    if rule in ("refuse", "keep") or not (blank := blank_labels(whole.y)).any() or blank.all():
        return whole, positive, []
    note_blanks(rule, int(blank.sum()))
    if rule == "drop":
        return whole.take(np.flatnonzero(~blank)), positive, [take_rows(whole.table, np.flatnonzero(blank))]
    negative, positive = class_of_blanks(sorted(distinct_labels(whole.y[~blank])[0]), positive)
    y = whole.y.astype(object if isinstance(negative, str) else whole.y.dtype)
    y[blank] = negative
    return whole._replace(y=y), positive, []


def by_parts(
    table: Any,
    task: Callable[[Any, int | None, int], np.ndarray],
    schema: Schema,
    remembered: Reading,
    n_jobs: int | None,
    names: Iterable[Any],
) -> Any:
    """`task(rows, n_jobs, first_row)` over any table. For a Dask frame it is lazy, with columns of these `names`."""
    if file := TableFile.of(table):
        parts = TypedFile.for_model(file.path, file.reading, schema, remembered).parts()
        return np.concatenate([task(part, n_jobs, place.rows_before) for part, place in parts])
    return lazy_answers(table, task, schema, n_jobs, names) if is_lazy(table) else task(table, n_jobs, 0)


def unlabelled_table(table: Any) -> Part:
    """Every row and column, in memory."""
    if file := TableFile.of(table):
        opened = file.open()
        names = Roles(None, drop=file.drop).features(opened)
        typed = TypedFile.to_learn(opened, names, file.reading, set(map(opened.find, file.text)))
        return Part(typed.whole(), None, columns=typed.columns)
    require_order(table, "the positions of the winners and losers")
    return Part(table := as_table(table), None, columns=frame_columns(table))


def values_of(table: Any, given: Any, argument: str) -> Any:
    """The values that an argument holds, or those of the frame's column that it names."""
    if not isinstance(given, str):
        return given
    if (cells := column_of(table, given)) is None:
        raise RareRankError(f"{argument} names {given!r}, but the columns are {listing(column_labels(table), 30)}.")
    return cells


def labelled_frame(table: Any, y: Any, schema: Schema, labels: Labels, remembered: Reading) -> tuple[Any, Any]:
    """New rows and their labels, which a file may spell otherwise than the model does."""
    require_aligned(X=table, y=y)
    if not isinstance(y, str):
        return in_frame(table, schema, remembered), y
    file = TableFile.of(table)
    table = as_table(in_frame(table, schema, remembered) if file else table)
    if y in schema.inputs:
        raise RareRankError(f"Column {y!r} is one that the model reads, so it cannot hold the labels.")
    if file is None:
        return table, values_of(table, y, "y")
    name = find_column(y, table.columns, str(file.path))
    read = LabelColumn(name, labels.classes, file.reading.missing).read(table[name], FramePlace())
    return table, read.to_list() if read.has_nulls() else read


def in_frame(table: Any, schema: Schema, remembered: Reading) -> Any:
    """A file as a frame, in which a model's columns are typed and the others are as stored. Other tables stay."""
    if not (file := TableFile.of(table)):
        require_order(table)
        return table
    typed = TypedFile.for_model(file.path, file.reading, schema, remembered, partial=True)
    return typed.whole([name for name in typed.table.columns if name not in typed.own.values()])
