"""Arrow's columns as Polars', including the types that Polars lacks."""

import json
from importlib.util import find_spec
from typing import Any

import polars as pl
import pyarrow as pa

_ZONES = {"+03:30": "Asia/Tehran", "+04:30": "Asia/Kabul", "+05:30": "Asia/Kolkata", "+05:45": "Asia/Kathmandu"}
_ZONES |= {"+06:30": "Asia/Yangon", "+09:30": "Australia/Darwin"}


def to_polars(batch: pa.RecordBatch | pa.Table) -> pl.DataFrame:
    """A period becomes its first moment, and an interval or a wide decimal text."""
    columns = [_plain(field, cells) for field, cells in zip(batch.schema, batch.columns, strict=True)]
    return pl.DataFrame(pa.table(columns, batch.schema.names))


def _plain(field: pa.Field, cells: Any) -> Any:
    # An extension type is known by its class once pandas is imported, and by the field's metadata until then.
    name, details = ((field.metadata or {}).get(b"ARROW:extension:" + key, b"") for key in (b"name", b"metadata"))
    if isinstance(field.type, pa.BaseExtensionType):
        name = field.type.extension_name.encode()
        details = field.type.__arrow_ext_serialize__() if isinstance(field.type, pa.ExtensionType) else b""
        cells = cells.cast(field.type.storage_type)
    if name == b"pandas.period":
        return _period_starts(cells, json.loads(details)["freq"])
    if name == b"pandas.interval" or pa.types.is_interval(cells.type):
        return pa.array([None if cell is None else _interval(cell) for cell in cells.to_pylist()], pa.string())
    if pa.types.is_decimal256(cells.type):
        return cells.cast(pa.string())
    if pa.types.is_timestamp(cells.type) and (cells.type.tz or "").startswith(("+", "-")):
        return cells.cast(pa.timestamp(cells.type.unit, _named_zone(cells.type.tz)))
    return cells


def _named_zone(offset: str) -> str:
    """Polars takes no other offsets than whole hours. Whichever zone stands in, the moments stay the same."""
    hours = -int(offset[:3])
    return _ZONES.get(offset) or (f"Etc/GMT{hours:+d}" if hours else "UTC")


def _interval(cell: Any) -> str:
    return f"{cell['left']} to {cell['right']}" if isinstance(cell, dict) else str(cell)


def _period_starts(ordinals: Any, frequency: str) -> Any:
    """Without pandas and its calendars, a period stays the count that is stored."""
    if find_spec("pandas") is None:
        return ordinals
    import pandas as pd

    periods = pd.PeriodIndex.from_ordinals(ordinals.fill_null(pd.NaT.value).to_numpy(), freq=frequency)
    return pa.array(periods.to_timestamp())
