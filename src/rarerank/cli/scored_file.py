"""A file that a model reads, and the pass that scores it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rarerank.cli.ranking import ScoreSpool
from rarerank.cli.reading import formats_for, hints_of
from rarerank.data.files.formulas import has_formulas
from rarerank.data.files.place import Place
from rarerank.data.files.reading import Reading
from rarerank.data.files.table import Table, open_like
from rarerank.data.formats import ColumnFormat, _is_plain_number, read_columns
from rarerank.data.inference import dialect_of, infer_formats
from rarerank.decision.queue import Per
from rarerank.metrics.drift import Tally, score_and_tally
from rarerank.model.model import Model
from rarerank.runtime.threads import ahead


@dataclass(frozen=True)
class ModelInput:
    """It can be sent to another process."""

    model: Model
    table: Table
    formats: dict[str, ColumnFormat]

    @classmethod
    def open(cls, model: Model, path: str, reading: Reading) -> "ModelInput":
        needed = [model.schema.names[column] for column in model.schema.needed] if model.schema.named else []
        table = open_like(path, reading, model.reading, needed)
        return cls(model, table, formats_for(model, table, reading))

    def typed(self, raw: pl.DataFrame, place: Place) -> pl.DataFrame:
        own = self.table.locate(self.formats)
        cells = pl.DataFrame({n: raw[own[n]] if n in own else raw[:, 0].clear(len(raw)) for n in self.formats})
        return pl.DataFrame(read_columns(cells, self.formats, place))

    def dialect(self) -> tuple[str, str]:
        return dialect_of(self.table, hints_of(self.table.reading))

    def queues(self, name: str) -> Callable[[], Iterator[pl.Series]]:
        """A function that reads each part's keys for `--per name`."""
        dates = [name for name, format in self.formats.items() if format.kind == "date"]
        hints = hints_of(self.table.reading)
        dates = dates or [n for n, f in infer_formats(self.table, None, hints).items() if f.kind == "date"]
        per = Per.named(name, self.table.columns, dates)
        formats = infer_formats(self.table, [per.column], hints)
        return lambda: (per.keys(part.to_series()) for part in self.table.typed_parts(formats))

    def score(self, spool: ScoreSpool, jobs: int, on_workers: bool, stage: Callable[[str], None]) -> tuple[Tally, bool]:
        """Fill `spool`. Return the counts for drift, and whether the file's lines can be copied as they are."""
        tally, is_verbatim = Tally.empty(self.model), len(self.table.members) == 1
        for scores, part_tally, is_part_verbatim in self._on_workers() if on_workers else self._scored(jobs):
            spool.add(scores)
            tally, is_verbatim = tally + part_tally, is_verbatim and is_part_verbatim
            stage(f"Scoring: {spool.n_rows:,} rows")
        return tally, is_verbatim and spool.n_rows > 0 and self.table.columns == self.table.source.columns

    def _scored(self, jobs: int) -> Iterator[tuple[np.ndarray, Tally, bool]]:
        own = self.table.locate(self.formats)
        numbers = {own[name] for name in own if _is_plain_number(self.formats[name])}
        # CSV is parsed whole in any case, and its other cells show whether it can be copied.
        columns = None if self.table.source.separator else list(own.values())
        parts = (
            (self.typed(raw, place), place.is_verbatim and not has_formulas(raw))
            for raw, place in self.table.placed_parts(columns, numbers)
        )
        first_row = self.table.source.first_row
        for typed, is_verbatim in ahead(parts, jobs):
            if typed.height:
                yield *score_and_tally(self.model, typed, jobs, first_row), is_verbatim
                first_row += typed.height
            else:
                yield np.empty((0, self.model.decision.width)), Tally.empty(self.model), False

    def _on_workers(self) -> Iterator[tuple[np.ndarray, Tally, bool]]:
        from rarerank.data.sources.workers import map_on_workers

        for parts in map_on_workers(lambda piece: list(replace(self, table=piece)._scored(1)), self.table.pieces()):
            yield from parts
