"""What each ingredient of the default model adds: the mean AP over the tables with that ingredient changed.

python benchmarks/ingredients.py [--folder TABLES] [--variants "no network" "effort 10"]
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd
import tables
from public_tables import folder_tables, public_tables
from records import OURS, parser, record

from rarerank import RareClassifier
from rarerank.features import amounts, contrasts, encoding, group_medians, hot_spots, ratios
from rarerank.training import default


def with_trees(**changes: float) -> Any:
    usual = default.tree_recipes
    return patch.object(default, "tree_recipes", lambda problem: [replace(usual(problem)[0], **changes)])


def without(*kinds: Callable[..., None]) -> Any:
    return patch.object(encoding, "KINDS", [kind for kind in encoding.KINDS if kind not in kinds])


def with_options(**options: Any) -> Any:
    return patch.object(tables, "build", lambda *_: RareClassifier(n_jobs=1, random_state=0, **options))


VARIANTS: dict[str, Callable[[], Any]] = {
    "the default": with_options,
    "effort 10": partial(with_options, effort=10),
    "no network": partial(with_options, ranker="trees"),
    "no random cuts": partial(with_trees, random_cuts=0.0),
    "no smoothing of leaves": partial(with_trees, smoothing=0.0),
    "log loss only": partial(with_trees, log_loss_share=1.0),
    "pair loss only": partial(with_trees, log_loss_share=0.0),
    "no contrasts of related columns": partial(without, contrasts.learn, group_medians.learn),
    "no search for ratios": partial(without, ratios.learn),
    "no search for maps or amounts": partial(without, hot_spots.learn, amounts.learn),
}


def run(variants: list[str], folder: Path | None = None) -> None:
    chosen = list(public_tables() if folder is None else folder_tables(folder))
    for variant in variants:
        with VARIANTS[variant]():
            means = pd.DataFrame([tables.measure(OURS, table, labels) for _, table, labels in chosen]).mean()
        row = {"variant": variant, "tables": "public" if folder is None else folder.resolve().name}
        record("ingredients", [row | means[["ap", "f1", "cpu_s"]].to_dict()], list(row))
        print(f"{variant}: AP {means['ap']:.4f} in {means['cpu_s']:.2f} s", flush=True)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--variants", nargs="+", choices=list(VARIANTS), default=list(VARIANTS))
    arguments.add_argument("--folder", type=Path)
    run(**vars(arguments.parse_args()))
