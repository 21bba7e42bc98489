"""Version 1's encoder had a field for each kind of feature, and version 2's has a list of sets."""

from typing import Any

import numpy as np


def encoder_from_v1(encoder: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    numbers = {"record": "Numbers", "columns": encoder.pop("numbers")}
    lookups = {"record": "Lookups", "coded": encoder.pop("coded"), "lookups": encoder.pop("lookups")}
    contrasts = {"record": "Contrasts", "contrasts": encoder.pop("contrasts")}
    encoder["sets"] = [numbers, *encoder.pop("cycles")]
    encoder["sets"] += [lookups] * bool(lookups["lookups"]) + [contrasts] * bool(contrasts["contrasts"])
