"""How good a model is, in figures with intervals and in words. Free of scikit-learn."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rarerank.metrics.assessing import assess as assess
    from rarerank.metrics.notes import column_warnings as column_warnings
    from rarerank.metrics.notes import effects_of as effects_of
    from rarerank.metrics.results import Assessment as Assessment
    from rarerank.metrics.review import assess_table as assess_table

# Imported on first use, as a prediction needs only `drift`.
_HOMES = {
    "Assessment": "results",
    "assess": "assessing",
    "assess_table": "review",
    "column_warnings": "notes",
    "effects_of": "notes",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
