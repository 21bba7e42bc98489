"""Methods by name: a classifier such as "svm", or remedies over one, such as "smote+svm"."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from imblearn.ensemble import BalancedRandomForestClassifier, EasyEnsembleClassifier
from imblearn.pipeline import make_pipeline
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import AdaBoostClassifier, IsolationForest, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import rarerank
from rarerank import remedies
from rarerank.decision.goals import parse_goal
from rarerank.errors import RareRankError
from rarerank.evaluation.boosting import PrebinnedBoosting
from rarerank.features.transformer import TableEncoder
from rarerank.rankers.checks import check_estimator
from rarerank.training.foreign import picks_columns

DEFAULT_METHODS = ("rarerank", "gbm", "weights+gbm", "smote+gbm")


@dataclass(frozen=True)
class Method:
    """A classifier, and how `compare` treats it."""

    estimator: Any
    encode: bool = True  # it gets a `TableEncoder`'s matrix, and not the table as it is
    own_cut: bool = True  # its default cut is its `predict`, and not the tuned one

    @property
    def as_given(self) -> bool:
        """Whether it needs the user's own container and types, which rarerank's readers of tables do not."""
        model = self.estimator
        return not self.encode and (not is_rare_classifier(model) or picks_columns(model))


def is_rare_classifier(estimator: Any) -> bool:
    """The class itself lies above this module in the order of imports."""
    return hasattr(estimator, "with_goal")


def _partner(library: str, name: str, **settings: Any) -> Callable[[], Any]:
    def make() -> Any:
        if find_spec(library) is None:
            raise RareRankError(f"The method {library!r} needs its package: pip install {library}")
        return getattr(import_module(library), name)(**settings)

    return make


def _before(sampler: type) -> Callable[[Any], Any]:
    return lambda base: make_pipeline(sampler(), base)


CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "rarerank": lambda: rarerank.RareClassifier(),
    "ranksvm": lambda: rarerank.RankSVM(),
    "rankboost": lambda: rarerank.RankBoost(),
    "ranknet": lambda: rarerank.RankNet(),
    "ranktrees": lambda: rarerank.RankTrees(),
    "shrink": lambda: rarerank.Shrink(),
    "svm": lambda: LinearSVC(dual=False),
    "logistic": lambda: LogisticRegression(max_iter=1000),
    "adaboost": AdaBoostClassifier,
    "net": lambda: MLPClassifier((32,), learning_rate_init=0.01),
    "tree": lambda: DecisionTreeClassifier(min_samples_leaf=5),
    "forest": RandomForestClassifier,
    # Smaller than scikit-learn's default, to keep the default list quick. Early stopping would use resampled rows.
    "gbm": lambda: PrebinnedBoosting(
        learning_rate=0.15, max_iter=50, max_leaf_nodes=15, max_bins=63, l2_regularization=1.0, early_stopping=False
    ),
    "balancedforest": BalancedRandomForestClassifier,
    "oneclass": remedies.OneClassClassifier,
    "isolation": lambda: remedies.OneClassClassifier(IsolationForest(), learn_from="common"),
    "lightgbm": _partner("lightgbm", "LGBMClassifier", verbose=-1),
    "xgboost": _partner("xgboost", "XGBClassifier"),
    "catboost": _partner("catboost", "CatBoostClassifier", verbose=0, allow_writing_files=False, thread_count=1),
}
# Named alone, these stand on a linear SVM.
SINGLE_REMEDIES: dict[str, Callable[[Any], Any]] = {
    "weights": remedies.ClassWeighted,
    "undersample": _before(remedies.RandomUnderSampler),
    "oversample": _before(remedies.RandomOverSampler),
    "smote": _before(remedies.SMOTE),
    "msmote": _before(remedies.MSMOTE),
    "metacost": remedies.MetaCost,
    "threshold": lambda base: base,
}
# Named alone, these stand on their own default classifier.
ENSEMBLES: dict[str, Callable[[Any], Any]] = {
    "easyensemble": lambda base: EasyEnsembleClassifier(estimator=base),
    "rusboost": remedies.RUSBoost,
    "balancecascade": remedies.BalanceCascade,
    "smoteboost": remedies.SMOTEBoost,
    "smotebagging": remedies.SMOTEBagging,
    "iivotes": remedies.IIVotes,
    "selfpaced": remedies.SelfPacedEnsemble,
}
REMEDIES = SINGLE_REMEDIES | ENSEMBLES
_ALIASES = {
    "default": "rarerank",
    "rareclassifier": "rarerank",
    "classweights": "weights",
    "undersampling": "undersample",
    "oversampling": "oversample",
    "thresholdmoving": "threshold",
    "selfpacedensemble": "selfpaced",
    "mlp": "net",
}


def read_methods(methods: Any, base: Any = None, goal: str = "f1") -> dict[str, Method]:
    """From None (the default list), names, or a dict whose values are names, classifiers or `Method`s."""
    if isinstance(base, str):
        _parts(base)
    elif base is not None:
        check_estimator("base, unless it is a name,", base)
    if methods is None:
        methods = DEFAULT_METHODS
    elif isinstance(methods, str):
        methods = [name.strip() for name in methods.split(",")]
    if not isinstance(methods, Mapping):
        names = list(methods) if isinstance(methods, Iterable) else [methods]
        if not all(isinstance(name, str) for name in names):
            raise RareRankError("methods must be a list of names, or a dict from names to classifiers.")
        methods = dict(zip(names, names, strict=True))
    if not methods:
        raise RareRankError("There are no methods to compare.")
    return {str(name): _method(given, base, goal) for name, given in methods.items()}


def named_method(name: str, base: Any = None, goal: str = "f1") -> Method:
    """`base`, a classifier or its name, stands under a remedy that is named alone."""
    parts = _parts(name)
    if parts[-1] in REMEDIES and isinstance(base, str):
        return named_method(f"{name}+{base}", None, goal)
    if parts[-1] in CLASSIFIERS:
        base = CLASSIFIERS[parts.pop()]()
        # A precision out of reach would fail the fit itself, where any other method only flags nothing.
        unfit = ("precision",) if hasattr(base, "predict_proba") else ("precision", "probability")
        if getattr(base, "goal", None) and parse_goal(goal).kind not in unfit:
            base.set_params(goal=goal)
    elif base is None and parts[-1] in SINGLE_REMEDIES:
        base = CLASSIFIERS["svm"]()
    for part in reversed(parts):
        base = REMEDIES[part](base)
    return Method(base, encode=not _reads_tables(base), own_cut="threshold" not in parts)


def _parts(name: str) -> list[str]:
    parts = [_ALIASES.get(part, part) for part in re.sub(r"[\s_-]", "", name.lower()).split("+")]
    if any(part not in REMEDIES for part in parts[:-1]) or parts[-1] not in REMEDIES | CLASSIFIERS:
        raise RareRankError(
            f"Unknown method {name!r}. Name a classifier ({', '.join(CLASSIFIERS)}), a remedy ({', '.join(REMEDIES)}), "
            "or a remedy over a classifier, such as smote+svm."
        )
    return parts


def _method(given: Any, base: Any, goal: str) -> Method:
    if isinstance(given, str):
        return named_method(given, base, goal)
    if not isinstance(given, Method):
        given = Method(check_estimator("A method, unless it is a name,", given), encode=not _reads_tables(given))
    if is_rare_classifier(given.estimator) and given.estimator.history is not None:
        raise RareRankError("Give the history to compare itself, as history=, so that every method gets its columns.")
    return given


def _reads_tables(estimator: Any) -> bool:
    if isinstance(estimator, Pipeline):
        return _reads_tables(estimator.steps[0][1])
    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):  # a search over parameters
        return _reads_tables(estimator.estimator)
    return isinstance(estimator, ColumnTransformer | TableEncoder) or is_rare_classifier(estimator)
