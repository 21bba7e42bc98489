"""The one preparation of rows: a matrix in a canonical order, what relates its rows, and its inner splits."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from rarerank.data.frames import is_sparse, take_rows
from rarerank.data.hashes import row_hashes
from rarerank.data.pool import Pool, read_pool, warn_of_serial_days
from rarerank.data.schema import Schema
from rarerank.data.splits.clock import running_columns
from rarerank.data.splits.copies import are_many, find_copies
from rarerank.data.splits.dependence import Dependence, Relations
from rarerank.data.splits.entities import find_candidates
from rarerank.data.splits.folds import Folds, can_run_forward
from rarerank.data.splits.given import given_splits, require_whole_groups, warn_of_parted_copies
from rarerank.data.splits.handfuls import forget_handfuls
from rarerank.data.splits.likeness import first_of_each, ranks
from rarerank.data.splits.neighbours import fine_columns
from rarerank.data.splits.sample import Sample
from rarerank.data.splits.search import entities_over_time, search
from rarerank.data.splits.side_columns import read_groups, read_time
from rarerank.data.splits.synthetic import find_synthetic
from rarerank.data.splits.units import join_units
from rarerank.errors import RareRankError


@dataclass(frozen=True)
class RowOptions:
    """As for `RareClassifier`."""

    cv: Any = 5
    independent: bool = False
    words: Sequence[str] | None = None
    gap: float = 0.0  # the least time between a split's training and validation rows, in days for dates
    group_name: str | None = None  # of the side column, where it is known
    time_name: str | None = None


@dataclass(frozen=True, eq=False)
class PreparedRows:
    pool: Pool
    order: np.ndarray  # the pool's row behind each of these; synthetic rows are left out
    schema: Schema
    used: np.ndarray  # the columns worth learning from
    X: Any
    relations: Relations = field(default_factory=Relations)
    dependence: Dependence = field(default_factory=Dependence)
    repeats: np.ndarray | None = None  # shared by the copies of a row and the repeats of a case
    running: tuple[int, ...] = ()  # the clock, and any column that only follows it
    entities: tuple[int, ...] = ()
    whole: bool = False  # the ranker picks its own columns, so the schema must keep them all

    @classmethod
    def of(cls, pool: Pool, options: RowOptions, quantities: Collection[Any] = (), whole: bool = False) -> Self:
        """Rows are sorted by their contents, so that the order of the table cannot change the model.

        The columns named in `quantities` are never taken for identifiers or entities. With `whole`, the schema keeps
        the identifiers, for a ranker that picks its own columns.
        """
        schema, X, used = read_pool(pool, options.words, quantities, whole)
        if not len(used):
            raise RareRankError("Every column is constant or empty, so there is nothing to learn from.")
        warn_of_serial_days(schema, X, used)
        side, n_rows = pool.part.side, len(pool.rows)
        groups = read_groups(side["group"], n_rows) if "group" in side else None
        time = read_time(side["time"], n_rows) if "time" in side else None
        rows = cls(pool, np.arange(n_rows), schema, used, X, Relations(groups, time, options.gap), whole=whole)
        hashes, drawn = row_hashes(X, used), isinstance(options.cv, Integral)
        if drawn:
            tie_breakers = [key for key in (time, groups, rows.weights, pool.levels) if key is not None]
            rows = rows._take(_canonical_order(hashes, tie_breakers))
        searched = drawn and groups is None and time is None and not (options.independent or is_sparse(X))
        if searched:
            rows = rows._without_synthetic()
        hashes = hashes[rows.order]
        if not options.independent and (copies := find_copies(rows.X, rows.levels, hashes, used)) is not None:
            rows = replace(rows, repeats=copies)
            rows = rows._with_finding("copies") if are_many(copies, rows.levels) else rows
        if not is_sparse(X) and (searched or time is not None):
            free = np.array([at for at in used if schema.names[at] not in quantities and at not in quantities], np.intp)
            distinct = first_of_each(hashes + rows.levels.astype(np.uint64))
            sample = Sample.draw(schema, free, rows.X, rows.rare, pool.factors[rows.order], distinct)
            rows = (
                rows._searched(sample)
                if searched
                else replace(rows, entities=entities_over_time(find_candidates(sample)))
            )
        return rows._completed(options, quantities)

    @property
    def levels(self) -> np.ndarray:
        return self.pool.levels[self.order]

    @property
    def rare(self) -> np.ndarray:
        return self.levels != np.bincount(self.levels).argmax()

    @property
    def weights(self) -> np.ndarray:
        """The user's, times the pool's factors."""
        given = self.pool.part.weights
        return (self.pool.factors if given is None else self.pool.factors * given)[self.order]

    @property
    def units(self) -> np.ndarray | None:
        return self.relations.units

    def table(self) -> Any:
        return self.schema.select(take_rows(self.pool.part.table, self.order))

    def _take(self, rows: np.ndarray) -> Self:
        X = self.X
        X = X.T.take(rows, axis=1).T if isinstance(X, np.ndarray) and X.flags.f_contiguous else X[rows]
        return replace(self, order=self.order[rows], X=X, relations=self.relations.take(rows))

    def _with_finding(self, kind: str, **details: Any) -> Self:
        return replace(self, dependence=replace(self.dependence, found=(*self.dependence.found, kind), **details))

    def _of_kind(self, *kinds: str) -> list[int]:
        return [column for column in self.used.tolist() if self.schema.columns[column].kind in kinds]

    def _without_synthetic(self) -> Self:
        synthetic = find_synthetic(self.X, self._of_kind("number"), self.levels)
        if not len(synthetic):
            return self
        real = self._take(np.delete(np.arange(len(self.order)), synthetic))
        return real._with_finding("synthetic", n_synthetic=round(self.pool.factors[self.order[synthetic]].sum()))

    def _searched(self, sample: Sample) -> Self:
        def time_in(column: int) -> np.ndarray:
            """A row without a date counts as the earliest, and so is only trained on."""
            days = self.X[:, column].astype(np.float64)
            return np.where(np.isfinite(days), days, days[np.isfinite(days)].min())

        def can_order(column: int) -> bool:
            return can_run_forward(self.levels, time_in(column), self.repeats)

        found = search(sample, self.X, fine_columns(self.X, self._of_kind("number")), can_order)
        rows, names = replace(self, entities=found.entities), self.schema.names
        if found.clock is not None:
            rows = replace(rows, relations=self.relations._replace(time=time_in(found.clock)))
            return rows._with_finding("clock", clock=names[found.clock])
        if found.repeats is not None:
            rows = replace(rows, repeats=join_units(found.repeats.cases, self.repeats))
            rows = rows._with_finding("repeats", repeat_key=tuple(names[at] for at in found.repeats.key))
        if found.entities:
            groups = ranks(self.X[:, found.entities[0]])
            rows = replace(rows, relations=self.relations._replace(units=groups))._with_finding("entity")
        return rows

    def _completed(self, options: RowOptions, quantities: Collection[Any]) -> Self:
        """With repeats joined to the groups, the running columns found, and all that is known of their names."""
        time, names, running = self.relations.time, self.schema.names, []
        clock = self.dependence.clock or options.time_name
        if time is not None and not is_sparse(self.X):
            running = running_columns(self.X, self._of_kind("number", "date"), time)
            clock = clock or next((names[at] for at in running if np.array_equal(self.X[:, at], time)), None)
            running = [at for at in running if names[at] not in quantities and at not in quantities]
        entities = tuple(at for at in self.entities if at not in running)
        named = {"clock": clock, "group": options.group_name, "entities": tuple(names[at] for at in entities)}
        return replace(
            self,
            relations=self.relations._replace(units=_by_first_row(join_units(self.units, self.repeats))),
            repeats=_by_first_row(self.repeats),
            dependence=replace(self.dependence, **named),  # type: ignore[arg-type]
            running=tuple(running) if len(running) < len(self.used) else (),
            entities=entities,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingRows(PreparedRows):
    """Prepared rows with their inner splits, and without the categories that only a handful of them hold."""

    folds: Folds
    splits: str  # what governs the inner splits
    guarded: tuple[int, ...]  # the columns that lost categories
    texts: Mapping[int, Any]  # the strings of each free-text column

    @classmethod
    def split(cls, rows: PreparedRows, cv: Any, n_table_rows: int, rng: np.random.Generator) -> Self:
        levels, (units, time, _), side = rows.levels, rows.relations, rows.pool.part.side
        groups = read_groups(side["group"], len(rows.pool.rows))[rows.order] if "group" in side else None
        if not isinstance(cv, Integral):
            cv = given_splits(cv, rows.pool, n_table_rows, groups, time)
        folds = rows.relations.folds(levels, cv, rng)
        if isinstance(cv, list) and groups is not None:
            require_whole_groups(folds, groups)
        if isinstance(cv, list) and units is not None:
            warn_of_parted_copies(folds, units, levels)
        by_entity = "entity" in rows.dependence.found
        causes = {"given": isinstance(cv, list), "time": time is not None, "groups": by_entity or groups is not None}
        splits = next((name for name, holds in causes.items() if holds), "random" if units is None else "copies")
        schema, guarded = forget_handfuls(
            rows.schema, rows.X, rows.used, rows.rare, rows.repeats if by_entity else units
        )
        texts = {at: strings.gather(rows.order) for at, strings in schema.texts(rows.pool.part.table).items()}
        return cls(
            **vars(_without_counters(replace(rows, schema=schema))),
            folds=folds,
            splits=splits,
            guarded=tuple(guarded),
            texts=texts,
        )

    def as_known_entities(self, cv: int, rng: np.random.Generator) -> Self:
        """The same rows, split so that an entity lies on both sides."""
        relations = Relations(self.repeats)
        return replace(self, relations=relations, folds=relations.folds(self.levels, cv, rng))


def _without_counters(rows: PreparedRows) -> PreparedRows:
    """A running number gives no feature, as a running date does with its hour, so new rows need not hold it."""
    counters = [at for at in rows.running if rows.schema.columns[at].kind == "number"]
    if not counters or not rows.schema.named or rows.whole:
        return rows
    X = rows.X.copy(order="K")
    X[:, counters] = 0
    return replace(rows, schema=rows.schema.without(counters, "constant"), X=X, used=np.setdiff1d(rows.used, counters))


def _canonical_order(hashes: np.ndarray, tie_breakers: list[np.ndarray]) -> np.ndarray:
    """The tie breakers, the last first, order only equal rows: their scale or spelling moves nothing."""
    order = np.argsort(hashes)
    return np.lexsort([*tie_breakers, hashes]) if (np.diff(hashes[order]) == 0).any() else order


def _by_first_row(units: np.ndarray | None) -> np.ndarray | None:
    """Each unit numbered by its first row, so that the groups' names cannot change the model."""
    if units is None:
        return None
    _, first_rows, units = np.unique(units, return_index=True, return_inverse=True)
    return first_rows[units]
