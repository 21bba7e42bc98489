"""What each ingredient of the default model adds: the suite's means with that ingredient changed.

python benchmarks/ingredients.py YARDSTICK_DIR DATA_DIR/suite
"""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd
import yardsticks

from rarerank.decision import binary
from rarerank.features import encoding
from rarerank.training import default


def with_loss(**changes: float) -> Any:
    usual = default.tree_settings
    return patch.object(default, "tree_settings", lambda problem: replace(usual(problem), **changes))


def without(chooser: str) -> Any:
    return patch.object(encoding, chooser, lambda *_: [])


def variants() -> dict[str, list[Any]]:
    no_net = patch.object(default, "_net_if_helpful", lambda *_: None)
    no_forest = patch.object(default, "_wants_forest", lambda *_: False)
    no_pockets = patch.object(default, "has_pockets", lambda *_: False)
    return {
        "the default": [],
        "no network": [no_net],
        "no forest": [no_forest],
        "no trees for pockets": [no_pockets],
        "no random cuts": [patch.object(default, "_SCARCE_RARE_ROWS", 0)],
        "no contrasts of columns": [without("choose_contrasts"), without("choose_norms")],
        "no pairs of text columns": [without("choose_combinations")],
        "cut on the labels, not on expected counts": [patch.object(binary, "_SMOOTHED_GOALS", ())],
        "trees alone": [no_net, no_forest, no_pockets],
        "trees alone, log loss only": [no_net, no_forest, no_pockets, with_loss(log_loss_share=1.0)],
        "trees alone, rank-weighted pairs only": [no_net, no_forest, no_pockets, with_loss(log_loss_share=0.0)],
        "trees alone, plain pairs only": [no_net, no_forest, no_pockets, with_loss(log_loss_share=0.0, top_weight=0.0)],
    }


def main() -> None:
    parser = yardsticks.parser(__doc__)
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    yardstick, means = yardsticks.load(args.yardstick, "yardstick"), {}
    for name, patches in variants().items():
        with ExitStack() as stack:
            for change in patches:
                stack.enter_context(change)
            scores = [yardstick.score("rarerank:RareClassifier", path) for path in yardsticks.tables(args.data)]
        means[name] = pd.DataFrame(scores)[["ap", "f1", "auc", "brier"]].mean()
    print(yardsticks.markdown(pd.DataFrame(means).T, 4))


if __name__ == "__main__":
    main()
