"""Whatever a Python caller gives as a table and its labels: a frame, an array, a path, a LazyFrame or a Dask frame."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rarerank.data.files.reading import Reading
from rarerank.data.frames import as_table, column_labels, column_of, is_from, require_aligned, take_rows
from rarerank.data.inference import typed_column
from rarerank.data.labels import blank_labels, distinct_labels, label_column, read_weights, side_column
from rarerank.data.schema import Schema, frame_columns
from rarerank.data.sources import polars_frames
from rarerank.data.sources.files import TableFile, TypedFile
from rarerank.data.sources.labelled import LabelledFile, Roles
from rarerank.data.sources.parts import InMemory, Labelled, Part
from rarerank.data.sources.roles import ARGUMENTS, feature_names
from rarerank.data.unlabelled import Rule, class_of_blanks, note_blanks
from rarerank.errors import RareRankError


def is_dask(table: Any) -> bool:
    return is_from(table, "dask.dataframe", "DataFrame")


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
    n_jobs: int | None = 1,
) -> Labelled:
    """The labels and each side column are values, one a row, or the name of one of the table's columns."""
    given = {role: one for role, one in zip(ARGUMENTS, (y, weight, group, time), strict=True) if one is not None}
    words = [words] if isinstance(words, str) else [name for name in words or () if isinstance(name, str)]
    if y is None:
        raise RareRankError("Fitting requires y to be passed, but the target y is None.")
    if file := TableFile.of(table):
        roles = replace(roles_in_file(given), drop=file.drop, text=file.text, unlabelled=unlabelled, words=words)
        return LabelledFile.to_learn(file.open(), file.reading, roles, positive).labelled()
    names = {role: one if isinstance(one, str) else getattr(one, "name", None) for role, one in given.items()}
    names = {role: name for role, name in names.items() if isinstance(name, str) and name}
    if not is_dask(table) and not isinstance(table, pl.LazyFrame):
        whole, positive, left_out = with_blanks_settled(in_memory(table, given), unlabelled, positive)
        whole = whole._replace(columns=frame_columns(whole.table, text=words))
        typed_labels = column_of(as_table(table), y) if isinstance(y, str) else y
        return Labelled(InMemory(whole, n_jobs), names, positive, lambda: left_out, typed_labels=typed_labels)
    if unlabelled in ("drop", "negative"):
        raise RareRankError("With a LazyFrame or a Dask data frame, drop or fill the blank labels in the query.")
    if is_dask(table):
        from rarerank.data.sources import dask_frames

        source, typed_labels = dask_frames.source_of(table, given)
        return Labelled(source, names, positive, typed_labels=typed_labels)
    stream, typed_labels = polars_frames.source_of(table, given, words)
    return Labelled(stream, names, positive, typed_labels=typed_labels)


def roles_in_file(given: dict[str, Any]) -> Roles:
    for role, one in given.items():
        if not isinstance(one, str):
            raise RareRankError(
                f"With a file, {ARGUMENTS[role]} must name a column, and not be a {type(one).__name__}."
            )
    return Roles(*map(given.get, ARGUMENTS))


def in_memory(table: Any, given: dict[str, Any]) -> Part:
    """The table without the columns that are named for its labels, weights and groups."""
    require_aligned(X=table, **{ARGUMENTS[role]: one for role, one in given.items()})
    table, labels = as_table(table), None
    if names := {role: one for role, one in given.items() if isinstance(one, str)}:
        labels = [str(label) for label in column_labels(table)]
        kept = set(feature_names(labels, {role: [name] for role, name in names.items()}))
        given = given | {role: column_of(table, name) for role, name in names.items()}
        positions = [at for at, label in enumerate(labels) if label in kept]
        table = table.iloc[:, positions] if hasattr(table, "iloc") else table[:, positions]
    n_rows, y = table.shape[0], label_column(given["y"])
    if len(y) != n_rows:
        raise RareRankError(f"The table has {n_rows} rows, but there are {len(y)} labels.")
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
        answers = []
        for part, place in TypedFile.for_model(file.path, file.reading, schema, remembered).parts():
            answers.append(task(part, n_jobs, place.rows_before))
        return np.concatenate(answers)
    if not is_dask(table) and not isinstance(table, pl.LazyFrame):
        return task(table, n_jobs, 0)
    needed = list(schema.inputs) if schema.named else None
    if isinstance(table, pl.LazyFrame):
        return polars_frames.answers(table, lambda rows, first: task(rows, n_jobs, first), needed)
    from rarerank.data.sources import dask_frames

    schema.positions(table._meta)  # A missing column is refused now, and not when the answer is computed.
    return dask_frames.answers(table, lambda rows, first: task(rows, 1, first), needed, names)


def in_frame(table: Any, schema: Schema, remembered: Reading) -> Any:
    """A file as a frame, in which a model's columns are typed and the others are as stored. Other tables stay."""
    if not (file := TableFile.of(table)):
        return table
    typed = TypedFile.for_model(file.path, file.reading, schema, remembered, partial=True)
    return typed.whole([name for name in typed.table.columns if name not in typed.own.values()])
