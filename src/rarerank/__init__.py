"""Find the rare cases in a table by ranking them above the common ones."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rarerank.classifier import RareClassifier, load
    from rarerank.data.sources.files import TableFile
    from rarerank.decision.threshold import best_threshold
    from rarerank.errors import RareRankError, RareRankWarning
    from rarerank.evaluation.comparison import compare
    from rarerank.history.request import Related
    from rarerank.history.transformer import History
    from rarerank.pairs.objective import objective
    from rarerank.rankers.boost import RankBoost
    from rarerank.rankers.net import RankNet
    from rarerank.rankers.shrink import Shrink
    from rarerank.rankers.svm import RankSVM
    from rarerank.rankers.trees.estimator import RankTrees

__all__ = [
    "History",
    "RankBoost",
    "RankNet",
    "RankSVM",
    "RankTrees",
    "RareClassifier",
    "RareRankError",
    "RareRankWarning",
    "Related",
    "Shrink",
    "TableFile",
    "best_threshold",
    "compare",
    "load",
    "objective",
]

# Imported on first use, so that the command line starts without Numba or scikit-learn.
_HOMES = {
    "History": "history.transformer",
    "RankBoost": "rankers.boost",
    "RankNet": "rankers.net",
    "RankSVM": "rankers.svm",
    "RankTrees": "rankers.trees.estimator",
    "RareClassifier": "classifier",
    "RareRankError": "errors",
    "RareRankWarning": "errors",
    "Related": "history.request",
    "Shrink": "rankers.shrink",
    "TableFile": "data.sources.files",
    "best_threshold": "decision.threshold",
    "compare": "evaluation.comparison",
    "load": "classifier",
    "objective": "pairs.objective",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"rarerank.{_HOMES[name]}"), name)
    if name == "remedies":
        return import_module("rarerank.remedies")
    if name == "__version__":
        return import_module("importlib.metadata").version("rarerank")
    raise AttributeError(f"module 'rarerank' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "remedies", "__version__"]
