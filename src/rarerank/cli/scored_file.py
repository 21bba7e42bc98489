"""A file that a model reads, and the pass that scores it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rarerank.data.files.formulas import has_formulas
from rarerank.data.files.names import fold
from rarerank.data.files.reading import Reading
from rarerank.data.files.table import Given, Table
from rarerank.data.sources.files import TypedFile
from rarerank.decision.queue import PERIODS, Per
from rarerank.metrics.drift import Tally, score_and_tally
from rarerank.model.model import Model
from rarerank.runtime.threads import ahead

# A part's scores, its counts for drift, and whether its lines can be copied to the output as they are.
Scored = tuple[np.ndarray, Tally, bool]


@dataclass(frozen=True)
class ModelInput:
    """It can be sent to another process."""

    model: Model
    file: TypedFile

    @classmethod
    def open(cls, model: Model, path: Given, reading: Reading) -> "ModelInput":
        return cls(model, TypedFile.for_model(path, reading, model.schema, model.reading))

    @property
    def table(self) -> Table:
        return self.file.table

    def queues(self, name: str) -> Callable[[], Iterator[pl.Series]]:
        """A function that reads each part's keys for `--per name`."""
        table, file, clock = self.table, self.file, self.model.dependence.clock
        if clock in file.own and file.columns[clock].kind == "date":
            clocks = [file.own[clock]]
        elif name in PERIODS:
            others = TypedFile.to_learn(
                table, [one for one in table.columns if one not in file.own.values()], table.reading
            )
            clocks = [one.own[n] for one in (file, others) for n in one.own if one.columns[n].kind == "date"]
        else:
            clocks = []
        is_column = name not in PERIODS and fold(name) in map(fold, table.columns)
        per = Per.named(table.find(name) if is_column else name, table.columns, clocks)
        known = [n for n, own in file.own.items() if own == per.column]
        keys = file.only(known) if known else TypedFile.to_learn(table, [per.column], table.reading)
        return lambda: (per.keys(part.to_series()) for part, _ in keys.parts())

    def scored(self, jobs: int, on_workers: bool) -> Iterator[Scored]:
        return self._on_workers() if on_workers else self._here(jobs)

    def _here(self, jobs: int) -> Iterator[Scored]:
        is_whole_file = len(self.table.members) == 1 and self.table.columns == self.table.source.columns
        # CSV is parsed whole in any case, and its other cells show whether it can be copied.
        columns = None if self.table.source.separator else list(self.file.own.values())
        parts = (
            (self.file.typed(raw, place, to_score=True), is_whole_file and place.is_verbatim and not has_formulas(raw))
            for raw, place in self.table.placed_parts(columns, set(self.file.numbers))
        )
        first_row = self.table.source.first_row
        for typed, is_verbatim in ahead(parts, jobs):
            if typed.height:
                yield *score_and_tally(self.model, typed, jobs, first_row), is_verbatim
                first_row += typed.height
            else:
                yield np.empty((0, self.model.decision.width)), Tally.empty(self.model), False

    def _on_workers(self) -> Iterator[Scored]:
        from rarerank.data.sources.workers import map_on_workers

        for parts in map_on_workers(lambda piece: list(replace(self, file=piece)._here(1)), self.file.pieces()):
            yield from ((scores, tally, False) for scores, tally, _ in parts)
