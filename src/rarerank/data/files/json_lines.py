"""JSON Lines: one object a line."""

import json
from collections.abc import Iterator

import polars as pl

from rarerank.data.files.names import header_names
from rarerank.data.files.source import File, Source, text_blocks
from rarerank.errors import RareRankError

BLOCK_CHARACTERS = 4 * 2**20


class JsonLines(Source):
    usual_decimal = "."

    def __init__(self, file: File) -> None:
        """Opening takes a pass over the file, since any line may bring a new key or a wider type."""
        self.file = file
        union = pl.DataFrame()
        try:
            for part in self._blocks(None):
                union = pl.concat([union, part.clear()], how="diagonal_relaxed")
                header_names(union.columns, file.name)
        except pl.exceptions.PolarsError as error:
            raise RareRankError(
                f"A key of {file.name} holds values that fit no one column, such as lists and numbers ({error})."
            ) from error
        if not union.width:
            raise RareRankError(f"{file.name} is empty.")
        self.columns, self._schema = union.columns, union.schema

    def parts(self, columns: list[str]) -> Iterator[pl.DataFrame]:
        with self.file.reading(pl.exceptions.PolarsError):
            yield from (part[columns] for part in self._blocks(self._schema))

    def _blocks(self, schema: pl.Schema | None) -> Iterator[pl.DataFrame]:
        line = 1
        with self.file.text() as stream:
            for block in text_blocks(stream, BLOCK_CHARACTERS):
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
        return pl.read_ndjson("\n".join(map(json.dumps, records)).encode(), schema=schema, infer_schema_length=None)

    def _record(self, line: str, number: int) -> dict[str, object]:
        try:
            record = json.loads(line, parse_constant=lambda word: None if word == "NaN" else word)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise RareRankError(
                f"Line {number} of {self.file.name} is not a JSON object: {line[:80]!r}. "
                "JSON Lines holds one whole object on each line."
            )
        return record
