"""A model's records to JSON and arrays, and back. Only the types that the fields declare are ever built."""

import dataclasses
from functools import cache
from importlib import import_module
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from rarerank.errors import RareRankError
from rarerank.features.base import FeatureSet
from rarerank.runtime.records import require
from rarerank.scorers.base import Scorer

# A scorer's module is imported only when a file needs it.
_SCORER_HOMES = {
    "ForestScorer": "forest",
    "LinearScorer": "linear",
    "NetScorer": "net",
    "RuleScorer": "rules",
    "StumpScorer": "stumps",
    "TreeScorer": "trees",
}


@cache
def _field_types(record: Any) -> dict[str, Any]:
    hints = get_type_hints(record)
    return {field.name: hints[field.name] for field in dataclasses.fields(record)}


def flatten(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """`value` as JSON. Each array is added to `arrays` and replaced by its name there."""
    if isinstance(value, Scorer) and type(value).__name__ not in _SCORER_HOMES:
        raise RareRankError(
            "This model holds another library's estimator, which a model file cannot store without running code "
            "when it is loaded. Fit with a built-in ranker such as ranker='auto', or keep the whole RareClassifier "
            "with joblib or skops."
        )
    if isinstance(value, np.ndarray):
        arrays[name := str(len(arrays))] = np.ascontiguousarray(value)
        return name
    if dataclasses.is_dataclass(value):
        given = [field.name for field in dataclasses.fields(value) if not _is_unset(getattr(value, field.name), field)]
        fields = {name: flatten(getattr(value, name), arrays) for name in given}
        return {"record": type(value).__name__, **fields}
    if isinstance(value, tuple):
        return [flatten(item, arrays) for item in value]
    if not isinstance(value, str | int | float | np.number | np.bool_ | NoneType):
        raise RareRankError(f"A model file cannot hold the label {value!r}. Use text, numbers or booleans.")
    return value.item() if isinstance(value, np.generic) else value


def _is_unset(value: Any, field: dataclasses.Field[Any]) -> bool:
    """Empty defaults are left out of the file, since a table can have thousands of columns."""
    return type(value) is type(field.default) and not isinstance(value, np.ndarray) and not value and not field.default


def rebuild(stored: Any, expected: Any, arrays: dict[str, np.ndarray]) -> Any:
    """The value of type `expected` that `flatten` turned into `stored`. An absent field takes its default."""
    choices = get_args(expected) if isinstance(expected, UnionType) else (expected,)
    if type(stored) in choices and not isinstance(stored, dict | list):
        return stored
    if float in choices and type(stored) is int:
        return float(stored)
    if np.ndarray in choices:
        require(isinstance(stored, str) and stored in arrays, "an array is missing")
        return arrays.pop(stored)
    if get_origin(expected) is tuple:
        require(isinstance(stored, list), "a list is missing")
        return tuple(rebuild(item, get_args(expected)[0], arrays) for item in stored)
    require(isinstance(stored, dict), f"{type(stored).__name__} stands where it does not belong")
    record = _record_type(str(stored.get("record")), choices)
    names = [name for name in _field_types(record) if name in stored]
    require(set(stored) == {"record", *names}, f"{record.__name__} has the wrong fields")
    return record(**{name: rebuild(stored[name], _field_types(record)[name], arrays) for name in names})


def _record_type(name: str, choices: tuple[Any, ...]) -> Any:
    if choices == (Scorer,) and name in _SCORER_HOMES:
        return getattr(import_module(f"rarerank.scorers.{_SCORER_HOMES[name]}"), name)
    if choices == (FeatureSet,):
        choices = tuple(FeatureSet.__subclasses__())
    found = [choice for choice in choices if dataclasses.is_dataclass(choice) and choice.__name__ == name]  # type: ignore[union-attr]
    require(found, f"a {name!r} stands where it does not belong")
    return found[0]
