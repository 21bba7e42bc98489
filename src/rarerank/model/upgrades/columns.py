"""Version 1 kept the spellings of a file's columns beside the schema. Each column now carries its own."""

from typing import Any

import numpy as np

_BOOLEAN = "true or false"


def merge_formats(model: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    for column, format in zip(model["schema"]["columns"], model.pop("formats", ()), strict=False):
        if column["kind"] == "identifier":
            continue
        column["decimal"], column["date_format"] = format["decimal"], format["date_format"]
        column["unit"] = _BOOLEAN if format["kind"] == "boolean" else format["unit"]
        column["gap_words"] = sorted({word.strip().lower() for word in format["missing"]})
        if format["kind"] == "empty":
            column["kind"] = "constant"
