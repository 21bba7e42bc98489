"""The other libraries' models, each with its default settings, on one thread, and behind the encoding that it needs."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from lightgbm import LGBMClassifier
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve
from sklearn.model_selection import StratifiedKFold, TunedThresholdClassifierCV, cross_val_predict
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier


def for_peers(table: pd.DataFrame) -> pd.DataFrame:
    """Text becomes categories, with one for the missing cells, and the names lose their punctuation."""
    text = table.select_dtypes(exclude=["number", "bool"])
    categories = {name: cells.astype("string").fillna("").astype("category") for name, cells in text.items()}
    return table.assign(**categories).set_axis([f"x{at}" for at in range(table.shape[1])], axis=1)


def catboost(table: pd.DataFrame, **settings: Any) -> CatBoostClassifier:
    text = tuple(table.select_dtypes("category")) or None  # a list could not be cloned
    return CatBoostClassifier(cat_features=text, thread_count=1, verbose=0, allow_writing_files=False, **settings)


def lightgbm(**settings: Any) -> LGBMClassifier:
    return LGBMClassifier(n_jobs=1, verbose=-1, **settings)


def encoded(*steps: Any) -> Any:
    """The steps, after imputation, scaling and one-hot encoding."""
    one_hot = OneHotEncoder(max_categories=30, handle_unknown="infrequent_if_exist")
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    text = ("text", one_hot, make_column_selector(dtype_include="category"))
    return make_pipeline(ColumnTransformer([text], remainder=numbers, sparse_threshold=0), *steps)


class TunedCut:
    """Cuts where F1 peaks on three folds. scikit-learn's own tuner would cost a quick model many times its fits."""

    def __init__(self, model: Any) -> None:
        self.model, self.predict_proba = model, model.predict_proba

    def fit(self, X: pd.DataFrame, y: pd.Series) -> Self:
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        risk = cross_val_predict(self.model, X, y, cv=folds, method="predict_proba")[:, 1]
        precision, recall, cuts = precision_recall_curve(y, risk)
        self.cut = cuts[np.argmax((precision * recall / np.maximum(precision + recall, 1e-12))[:-1])]
        self.model.fit(X, y)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.predict_proba(X)[:, 1] >= self.cut


# Each takes a table from `for_peers`, and returns an unfitted model.
PEERS: dict[str, Callable[[pd.DataFrame], Any]] = {
    "CatBoost": catboost,
    "CatBoost, tuned cut": lambda table: TunedThresholdClassifierCV(catboost(table), scoring="f1"),
    "LightGBM": lambda _: lightgbm(),
    "LightGBM, tuned cut": lambda _: TunedCut(lightgbm()),
    "SMOTE and LightGBM": lambda _: encoded(SMOTE(random_state=0), lightgbm()),
    "XGBoost": lambda _: XGBClassifier(enable_categorical=True, n_jobs=1),
    "Logistic regression": lambda _: encoded(LogisticRegression(max_iter=300)),
}
