"""Version 1 gave a model from listed comparisons a made-up calibration and cut. It now has scores only."""

from typing import Any

import numpy as np


def drop_invented_decision(model: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    if model["held"] is None:
        for name in ("knots", "heights", "slopes"):
            del arrays[model["decision"]["calibration"][name]]
        model["decision"] = {"record": "ScoresOnly"}
