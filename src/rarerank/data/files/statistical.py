"""The files of SAS, Stata and SPSS."""

import io

import polars as pl

from rarerank.data.files.names import header_names
from rarerank.data.files.source import File, InMemory
from rarerank.runtime.extras import require_extra


class Statistical(InMemory):
    def __init__(self, file: File, kind: str) -> None:
        """`kind` is the format's name in pyreadstat."""
        require_extra("stats", f"Reading {file.name}", "pyreadstat")
        import pyreadstat

        self.file = file
        encoding = None if file.encoding == "utf-8" else file.encoding  # most of these files name their own
        with file.binary() as stream, file.reading(pyreadstat.ReadstatError, UnicodeError):
            read = getattr(pyreadstat, f"read_{kind}")
            self.frame, about = read(io.BytesIO(stream.read()), encoding=encoding, output_format="polars")
        for name, labels in about.variable_value_labels.items():
            # Where only some values have labels, such as 99 for "refused", the column is still one of numbers.
            if set(values := self.frame[name].drop_nulls().unique()) <= set(labels):
                words = self.frame[name].replace_strict(values, [labels[value] for value in values], default=None)
                self.frame = self.frame.with_columns(words.cast(pl.String))
        self.columns = header_names(self.frame.columns, file.name)
        self.declared_text = frozenset(self.columns)
