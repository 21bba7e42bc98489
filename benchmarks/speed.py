"""CPU seconds to fit a synthetic table of a million rows, and to score 400,000 new ones, on one thread.

python benchmarks/speed.py
python benchmarks/speed.py --models RankTrees "LightGBM, undersampled"
"""

from collections.abc import Callable
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from peers import catboost, lightgbm
from records import parser, record
from simulated import large_table
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import rarerank

ROWS, TEST_ROWS, WARM_UP_ROWS = 1_000_000, 400_000, 130_000
FEWER_ROWS = {"RankBoost": 100_000, "AdaBoostClassifier": 100_000}  # AdaBoost takes minutes on a million
# LightGBM's defaults diverge on so rare a class, so the boosters get a smaller step, more trees and a penalty.
BOOSTING = {"n_estimators": 300, "learning_rate": 0.05, "min_child_weight": 1, "reg_lambda": 1}
OUR_MODELS = ("RareClassifier", "RankTrees", "RankSVM", "RankNet", "RankBoost")
PEER_MODELS: dict[str, Callable[[], Any]] = {
    "LightGBM, undersampled": lambda: make_pipeline(
        RandomUnderSampler(sampling_strategy=0.1, random_state=0), lightgbm(**BOOSTING)
    ),
    "LightGBM": lambda: lightgbm(**BOOSTING),
    "XGBoost": lambda: XGBClassifier(n_jobs=1, **BOOSTING),
    "CatBoost": lambda: catboost(pd.DataFrame(), n_estimators=300),
    "LogisticRegression": LogisticRegression,
    "LinearSVC": LinearSVC,
    "MLPClassifier": lambda: MLPClassifier(max_iter=20, random_state=0),
    "AdaBoostClassifier": AdaBoostClassifier,
}


def build(model: str) -> Any:
    if model in PEER_MODELS:
        return PEER_MODELS[model]()
    estimator = getattr(rarerank, model)()
    wanted = {"n_jobs": 1, "random_state": 0}
    return estimator.set_params(**{name: wanted[name] for name in wanted.keys() & estimator.get_params()})


def scores(estimator: Any, X: np.ndarray) -> np.ndarray:
    if hasattr(estimator, "decision_function"):
        return estimator.decision_function(X)
    return estimator.predict_proba(X)[:, 1]


def run(models: list[str]) -> None:
    (X, y), (new_X, new_y) = large_table(ROWS, seed=0), large_table(TEST_ROWS, seed=1)
    for model in models:
        n_rows = FEWER_ROWS.get(model, ROWS)
        with threadpool_limits(1):
            if model in OUR_MODELS:  # so that compiling is not timed
                scores(build(model).fit(X[:WARM_UP_ROWS], y[:WARM_UP_ROWS]), X[:WARM_UP_ROWS])
            start = process_time()
            estimator = build(model).fit(X[:n_rows], y[:n_rows])
            fitted = process_time()
            risk = scores(estimator, new_X)
            times = {"fit_s": fitted - start, "score_s": process_time() - fitted}
        row = {"model": model, "rows": n_rows, "ap": average_precision_score(new_y, risk), **times}
        record("speed", [row], ["model"])
        print(row, flush=True)


if __name__ == "__main__":
    arguments, names = parser(__doc__), [*OUR_MODELS, *PEER_MODELS]
    arguments.add_argument("--models", nargs="+", choices=names, default=names)
    run(arguments.parse_args().models)
