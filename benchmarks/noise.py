"""Check that `compare` leaks nothing: on fresh tables of pure noise, no method's mean ROC AUC differs from 0.5.

python benchmarks/noise.py [--methods rarerank gbm]

The tables are independent, so an ordinary t-test applies. Exits with 1 if a method differs, allowing for their number.
"""

import sys

import numpy as np
import pandas as pd
from records import markdown, parser
from scipy.stats import ttest_1samp

from rarerank import compare
from rarerank.evaluation.catalogue import CLASSIFIERS, REMEDIES
from rarerank.evaluation.statistics import LEVEL

METHODS = [*(name for name in CLASSIFIERS if name not in ("lightgbm", "xgboost", "catboost")), *REMEDIES]
TABLES, ROWS = 30, 400


def areas_on_noise(methods: list[str], seed: int) -> dict[str, float]:
    """The table holds numbers, missing values, text and a row number, and is sorted by its label."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(ROWS, 4)), columns=list("abcd")).assign(
        partly_missing=np.where(rng.random(ROWS) < 0.2, np.nan, rng.exponential(size=ROWS)),
        code=np.char.add("c", rng.integers(20, size=ROWS).astype(str)),
        row_id=np.arange(ROWS),
    )
    result = compare(table, np.arange(ROWS) < ROWS // 10, methods, base="svm", cv=2, repeats=1, random_state=seed)
    return {name: method.estimates["roc_auc"].mean for name, method in result.methods.items()}


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--methods", nargs="+", default=METHODS)
    chosen = arguments.parse_args().methods
    areas = pd.DataFrame([areas_on_noise(chosen, seed) for seed in range(TABLES)])
    p_values = ttest_1samp(areas, 0.5, nan_policy="omit").pvalue
    print(markdown(["Method", "Mean ROC AUC", "p"], zip(areas.columns, areas.mean(), p_values, strict=True)))
    sys.exit(int(np.nanmin(p_values) < LEVEL / len(chosen)))
