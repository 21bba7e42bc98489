"""JSON Lines, with one object a line, and JSON arrays of objects."""

import json
from collections.abc import Collection, Iterator

import polars as pl

from rarerank.data.files.names import header_names
from rarerank.data.files.settings import SETTINGS
from rarerank.data.files.source import File, InMemory, Parts, Source
from rarerank.errors import RareRankError


class JsonLines(Source):
    usual_decimal = "."

    def __init__(self, file: File) -> None:
        """Opening takes a pass over the file, since any line may bring a new key or a wider type."""
        self.file = file
        union, n_rows = pl.DataFrame(), 0
        try:
            for part in self._blocks(None):
                union = pl.concat([union, part.clear()], how="diagonal_relaxed")
                n_rows += part.height
                header_names(union.columns, file.name)
        except pl.exceptions.PolarsError as error:
            raise RareRankError(
                f"A key of {file.name} holds values that fit no one column, such as lists and numbers ({error})."
            ) from error
        if not union.width:
            raise RareRankError(f"{file.name} is empty.")
        is_nested = all(pl.Struct in (dtype, getattr(dtype, "inner", None)) for dtype in union.dtypes)
        if is_nested and n_rows == 1 and file.path.suffix == ".json":  # as pandas' to_json() writes by default
            raise _not_records(file)
        self.columns, self._schema = union.columns, union.schema

    def parts(self, columns: list[str], numbers: Collection[str]) -> Parts:
        with self.file.reading(pl.exceptions.PolarsError):
            yield from self.placed(self._blocks(self._schema))

    def _blocks(self, schema: pl.Schema | None) -> Iterator[pl.DataFrame]:
        line = 1
        for block in map(self.file.decoded, self.file.blocks(SETTINGS.block_bytes)):
            block = block.replace("\r\n", "\n").replace("\r", "\n")
            if block.strip():
                yield self._parse(block, line, schema)
            line += block.count("\n")

    def _parse(self, block: str, first_line: int, schema: pl.Schema | None) -> pl.DataFrame:
        lines = pl.Series([block]).str.split("\n")[0].str.strip_chars()
        try:
            if (lines.str.starts_with("{") | (lines == "")).all():
                return pl.read_ndjson(block.encode(), schema=schema, infer_schema_length=None)
        except pl.exceptions.PolarsError:
            pass
        # Python's parser finds the faulty line, and accepts the NaN that Python programs write.
        records = [self._record(line, number) for number, line in enumerate(lines, first_line) if line]
        return _frame(records, schema)

    def _record(self, line: str, number: int) -> dict[str, object]:
        try:
            record = _loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise RareRankError(
                f"Line {number} of {self.file.name} is not a JSON object: {line[:80]!r}. "
                "JSON Lines holds one whole object on each line."
            )
        return record


class JsonArray(InMemory):
    usual_decimal = "."

    def __init__(self, file: File) -> None:
        self.file = file
        with file.reading(ValueError, RecursionError, pl.exceptions.PolarsError):
            records = _loads(file.text())
            if not (isinstance(records, list) and records and all(isinstance(one, dict) for one in records)):
                raise _not_records(file)
            self.frame = _frame(records, None)
        self.columns = header_names(self.frame.columns, file.name)


def _not_records(file: File) -> RareRankError:
    return RareRankError(
        f"{file.name} is not an array of objects, one for each row, as pandas' orient='records' gives."
    )


def _loads(text: str) -> object:
    return json.loads(text, parse_constant=lambda word: None if word == "NaN" else word)


def _frame(records: list[dict[str, object]], schema: pl.Schema | None) -> pl.DataFrame:
    return pl.read_ndjson("\n".join(map(json.dumps, records)).encode(), schema=schema, infer_schema_length=None)
