"""Bring the records of an earlier format version up to the current one.

A field that a later version adds needs no upgrade if its default means what its absence did. Any other change needs
a function here, which gets one stored record as a dict, and the file's arrays by name, and changes them in place.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rarerank.model.upgrades import columns, decisions, features

Upgrade = Callable[[dict[str, Any], dict[str, np.ndarray]], None]

# For each version, what turns its records into the next version's, by the record's stored name.
_UPGRADES: dict[int, list[tuple[str, Upgrade]]] = {
    1: [
        ("Encoder", features.encoder_from_v1),
        ("Model", columns.merge_formats),
        ("Model", decisions.drop_invented_decision),
    ],
}


def upgrade(records: Any, arrays: dict[str, np.ndarray], version: int) -> None:
    for step in sorted(step for step in _UPGRADES if step >= version):
        for name, change in _UPGRADES[step]:
            _apply(change, name, records, arrays)


def _apply(change: Upgrade, name: str, stored: Any, arrays: dict[str, np.ndarray]) -> None:
    for item in stored.values() if isinstance(stored, dict) else stored:
        if isinstance(item, dict | list):
            _apply(change, name, item, arrays)
    if isinstance(stored, dict) and stored.get("record") == name:
        change(stored, arrays)
