"""Checks of parameters, tables and targets that every estimator needs."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import narwhals as nw
import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import get_tags
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from rarerank.data.frames import is_sparse
from rarerank.errors import RareRankError, listing


def checked_matrix(estimator: Any, X: Any, reset: bool, refuse_infinity: bool = False) -> Any:
    """`X` as floats. Where the estimator's tags allow gaps, they pass, and by default so do infinities."""
    accepts, name = get_tags(estimator).input_tags, type(estimator).__name__
    formats = {"dtype": [np.float64, np.float32], "accept_sparse": accepts.sparse and "csr"}
    try:
        matrix = _by_name(estimator, X, reset, ensure_all_finite=False, **formats)
    except (ValueError, TypeError):
        for label, dtype in _dtypes(X).items():
            if dtype in (nw.String, nw.Categorical, nw.Enum) or dtype.is_temporal():
                raise RareRankError(f"The column {label!r} is not numeric. Put a TableEncoder before {name}.") from None
        raise
    cells = matrix.data if is_sparse(matrix) else matrix
    with np.errstate(over="ignore", invalid="ignore"):
        if (accepts.allow_nan and not refuse_infinity) or np.isfinite(cells.sum()):
            return matrix
    if not (refused := np.isinf(cells) if accepts.allow_nan else ~np.isfinite(cells)).any():
        return matrix
    first = refused.argmax()
    row, column = np.array(matrix.tocoo().coords)[:, first] if is_sparse(matrix) else divmod(first, cells.shape[1])
    shown = repr(estimator.feature_names_in_[column]) if hasattr(estimator, "feature_names_in_") else None
    raise RareRankError(
        f"The column {shown or column_name(X, column)} holds {'NaN' if np.isnan(cells.flat[first]) else 'inf'} in row "
        f"{row + 1}, which this {name} cannot take."
    )


def _by_name(estimator: Any, X: Any, reset: bool, **formats: Any) -> Any:
    """As `validate_data`, but named columns may come in any order. Some scikit-learns do not see polars' names."""
    names = list(_dtypes(X))
    wanted = names if reset else list(getattr(estimator, "feature_names_in_", ()))
    if not (wanted and names and all(isinstance(name, str) for name in names)):
        return validate_data(estimator, X, reset=reset, **formats)
    if absent := sorted(set(wanted) - set(names)):
        raise RareRankError(f"The table lacks columns that were there at fit: {listing(absent)}.")
    in_order = X if names == wanted else nw.from_native(X).select(wanted).to_native()
    matrix = check_array(in_order, estimator=estimator, input_name="X", **formats)
    if reset:
        estimator.feature_names_in_, estimator.n_features_in_ = np.array(names, dtype=object), len(names)
    return matrix


def column_name(table: Any, index: int) -> str:
    labels = list(_dtypes(table))
    return repr(labels[index]) if labels else f"{index} (counting from 0)"


def check_estimator(name: str, value: Any) -> Any:
    if isinstance(value, type | RegressorMixin) or not (hasattr(value, "fit") and hasattr(value, "get_params")):
        raise RareRankError(f"{name} must be a scikit-learn classifier, not {value!r}.")
    return value


def checked_target(y: Any, n_rows: int) -> Any:
    """`y` as one label a row, in its own container where that may carry an order."""
    if y is None:
        raise RareRankError("Fitting requires y to be passed, but the target y is None.")
    shape = np.shape(y) if hasattr(y, "shape") else np.asarray(y).shape
    if len(shape) != 1:
        y = column_or_1d(y, warn=True)
    if shape[0] != n_rows:
        raise RareRankError(f"Inconsistent numbers of samples: the table has {n_rows} rows and {shape[0]} labels.")
    return y


def check_count(name: str, value: Any, least: int = 1, most: float = np.inf) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or not least <= int(value) <= most:
        span = f"of at least {least}" if most == np.inf else f"from {least} to {most}"
        raise RareRankError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(value)


def check_number(name: str, value: Any, zero_allowed: bool = False) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf or (value == 0 and not zero_allowed):
        raise RareRankError(f"{name} must be a number {'from' if zero_allowed else 'above'} zero, not {value!r}.")
    return float(value)


def _dtypes(table: Any) -> Mapping[Any, Any]:
    """By column name. An array has none."""
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    return frame.schema if isinstance(frame, nw.DataFrame) else {}
