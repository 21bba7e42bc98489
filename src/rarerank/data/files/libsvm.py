"""LIBSVM, also called SVMlight: a label, and then index:value for each value that is not zero."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl
from sklearn.datasets import load_svmlight_file

from rarerank.data.files.names import header_names
from rarerank.data.files.settings import SETTINGS
from rarerank.data.files.source import File, Parts, Source
from rarerank.runtime.threads import row_chunks


class Libsvm(Source):
    """The columns are label, qid if there is one, and feature_N for each index N that occurs."""

    usual_decimal = "."

    def __init__(self, file: File, expected: Sequence[str] = ()) -> None:
        """A feature that is `expected` and never occurs is a column of zeros."""
        self.file = file
        with file.binary() as stream, file.reading(ValueError, OverflowError):
            matrix, labels, queries = load_svmlight_file(stream, zero_based=True, query_id=True)
        wanted = [int(match[1]) for name in expected if (match := re.fullmatch(r"feature_(\d+)", name))]
        indices = np.union1d(matrix.indices, wanted).astype(np.int64)
        self._features = header_names([f"feature_{index}" for index in indices], file.name)
        positions = np.searchsorted(indices, matrix.indices)
        self._matrix = type(matrix)((matrix.data, positions, matrix.indptr), (len(labels), len(indices)))
        self._leading = pl.DataFrame({"label": labels} | ({"qid": queries} if len(queries) == len(labels) else {}))
        self.columns = [*self._leading.columns, *self._features]

    def parts(self, columns: list[str], numbers: Collection[str]) -> Parts:
        chunks = row_chunks(self._leading.height, SETTINGS.part_bytes // (8 * len(self.columns)))
        return self.placed(
            self._leading[rows].hstack(pl.DataFrame(self._matrix[rows].toarray(), self._features, orient="row"))
            for rows in chunks
        )
