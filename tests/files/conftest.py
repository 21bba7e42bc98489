import polars as pl
import pytest

from rarerank.data.files.table import open_table
from rarerank.data.inference import Hints, infer_formats, match_formats


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read_column(saved):
    """The typed values of one column of cells; with `trained_on`, as read by a model of those other cells."""

    def table(cells, separator):
        rows = [f'{index}{separator}"{cell}"' for index, cell in enumerate(cells)]
        return open_table(saved("\n".join([f"n{separator}x", *rows])))

    def read(cells, trained_on=None, separator=",", **hints):
        formats = infer_formats(table(trained_on or cells, separator), hints=Hints(**hints))
        new = table(cells, separator)
        if trained_on:
            formats = match_formats(new, formats)
        return pl.concat(new.typed_parts(formats))["x"].to_list()

    return read
