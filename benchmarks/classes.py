"""Several classes and ordered labels, by five-fold cross-validation, beside class-weighted LightGBM and CatBoost.

python benchmarks/classes.py DATA_DIR    # holds multiclass/ and ordinal/, with the label in `target`
"""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from records import parser, record
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold

import rarerank

MODELS = ("rarerank", "lightgbm", "catboost")


def predictions(model: str, X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame, ordinal: bool) -> Any:
    if model == "rarerank":
        return rarerank.RareClassifier(ordinal=ordinal, n_jobs=1, random_state=0).fit(X, y).predict(new)
    if model == "lightgbm":
        from lightgbm import LGBMClassifier

        return LGBMClassifier(class_weight="balanced", n_jobs=1, verbose=-1).fit(X, y).predict(new)
    from catboost import CatBoostClassifier

    text = list(X.select_dtypes("category"))
    X, new = (table.assign(**{name: table[name].astype(object).fillna("") for name in text}) for table in (X, new))
    options = {"auto_class_weights": "Balanced", "thread_count": 1, "verbose": 0, "allow_writing_files": False}
    # Its target statistics take minutes a fit on a table of many classes, and these columns have few levels.
    return CatBoostClassifier(cat_features=text, one_hot_max_size=32, **options).fit(X, y).predict(new).ravel()


def measure(model: str, path: Path, ordinal: bool) -> float:
    """Of the pooled held-out predictions: macro F1, or for ordered labels the absolute error averaged over classes."""
    X = pd.read_csv(path)
    y = X.pop("target").to_numpy()
    X.columns = [f"x{position}" for position in range(X.shape[1])]
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    predicted = np.empty_like(y)
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        predicted[test] = predictions(model, X.iloc[train], y[train], X.iloc[test], ordinal)
    if ordinal:
        return float(pd.Series(np.abs(predicted - y)).groupby(y).mean().mean())
    return float(f1_score(y, predicted, average="macro"))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    args = options.parse_args()
    for folder, figure in (("ordinal", "absolute error averaged over classes"), ("multiclass", "macro F1")):
        for path, model in product(sorted((args.data / folder).glob("*.csv")), args.models):
            value = measure(model, path, folder == "ordinal")
            record(
                "classes", [{"model": model, "table": path.stem, "figure": figure, "value": value}], ["model", "table"]
            )
            print(f"{model}, {path.stem}: {figure} {value:.3f}", flush=True)


if __name__ == "__main__":
    main()
