"""The other libraries' models, each with its default settings, on one thread, and behind the encoding that it needs."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from catboost import CatBoostClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from lightgbm import LGBMClassifier
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV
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


# Each takes a table from `for_peers`, and returns an unfitted model.
PEERS: dict[str, Callable[[pd.DataFrame], Any]] = {
    "CatBoost": catboost,
    "CatBoost, tuned cut": lambda table: TunedThresholdClassifierCV(catboost(table), scoring="f1"),
    "LightGBM": lambda _: lightgbm(),
    "LightGBM, tuned cut": lambda _: TunedThresholdClassifierCV(lightgbm(), scoring="f1"),
    "SMOTE and LightGBM": lambda _: encoded(SMOTE(random_state=0), lightgbm()),
    "XGBoost": lambda _: XGBClassifier(enable_categorical=True, n_jobs=1),
    "Logistic regression": lambda _: encoded(LogisticRegression(max_iter=300)),
}
