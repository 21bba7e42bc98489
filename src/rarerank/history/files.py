"""A file with the history's columns beside its own."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rarerank.data.files.source import Parts
from rarerank.data.files.table import Table
from rarerank.data.sources.parts import CHANGED
from rarerank.errors import RareRankError
from rarerank.history.spool import Answers
from rarerank.history.widener import Widener


@dataclass(frozen=True, kw_only=True)
class WidenedTable(Table):
    """It stands wherever an open file does, so a command that scores files needs to know nothing of history."""

    inner: Table
    widener: Widener
    answers: Answers
    shown: bool = True  # whether the added columns are among those that a command writes out again

    @classmethod
    def of(cls, table: Table, widener: Widener, answers: Answers) -> "WidenedTable":
        # A file that was written with its reasons has these columns already. They are computed afresh.
        columns = [name for name in table.columns if name not in widener.plan.names] + widener.plan.names
        return cls(table.name, columns, table.members, table.reading, inner=table, widener=widener, answers=answers)

    def placed_parts(self, columns: Sequence[str] | None = None, numbers: Collection[str] = ()) -> Parts:
        columns, plan, first_row = list(columns or self.columns), self.widener.plan, 0
        own = [name for name in columns if name not in plan.names]
        if own == columns:
            yield from self.inner.placed_parts(columns, numbers)
            return
        keys = {key: self.inner.find(key) for key in (plan.log.time, *(join.key for join in plan.joins))}
        read = list(dict.fromkeys([*own, *keys.values()]))
        for part, place in self.inner.placed_parts(read, set(numbers).intersection(own).difference(keys.values())):
            if (values := self.answers.rows(first_row, part.height)).shape[1] != part.height:
                raise RareRankError(CHANGED)
            first_row += part.height
            added = self.widener.added(part.select(**{key: part[name] for key, name in keys.items()}), values)
            yield part.with_columns(**added)[columns], place

    def whole_parts(self) -> Parts:
        return super().whole_parts() if self.shown else self.inner.whole_parts()

    def pieces(self) -> list[Table]:
        return [self]
