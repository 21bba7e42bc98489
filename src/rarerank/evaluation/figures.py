"""From a method's trials to its figures."""

import numpy as np

from rarerank.decision.sweep import Sweep
from rarerank.evaluation.results import MethodResult
from rarerank.evaluation.splits import NestedSplit
from rarerank.evaluation.trials import Trial


def cut_figures(levels: np.ndarray, flagged: np.ndarray) -> dict[str, float]:
    sweep = Sweep.of(levels, flagged.astype(np.float64))
    curves = {
        "f1": sweep.f_beta(),
        "gmean": np.sqrt(sweep.recall * (1 - sweep.fpr)),
        "precision": sweep.precision,
        "recall": sweep.recall,
        "flag_rate": sweep.flag_rate,
    }
    return {name: float(curve[sweep.entry(0.5)]) for name, curve in curves.items()}


def summarise(
    trials: list[Trial], splits: list[NestedSplit], levels: np.ndarray, first: np.ndarray, test_ratio: float
) -> MethodResult:
    """`first` says where each tested row first stands among the splits' test rows, laid end to end."""
    return MethodResult.of(
        [_trial_figures(trial, levels[split.test]) for trial, split in zip(trials, splits, strict=True)],
        test_ratio,
        scores=np.concatenate([trial.calibrated for trial in trials])[first],
        probabilities=np.concatenate([_probabilities(trial) for trial in trials])[first],
        flagged=np.concatenate([trial.flagged for trial in trials])[first],
        has_probabilities=bool(trials[0].probabilities.size),
        notes=list(dict.fromkeys(note for trial in trials for note in trial.notes)),
    )


def _probabilities(trial: Trial) -> np.ndarray:
    return trial.probabilities if trial.probabilities.size else trial.calibrated


def _trial_figures(trial: Trial, levels: np.ndarray) -> dict[str, float]:
    sweep, by_default = Sweep.of(levels, trial.scores), cut_figures(levels, trial.flagged_by_default)
    return cut_figures(levels, trial.flagged) | {
        "f1_default": by_default["f1"],
        "gmean_default": by_default["gmean"],
        "average_precision": sweep.average_precision,
        "roc_auc": sweep.roc_auc,
        "brier": float(np.mean((_probabilities(trial) - levels) ** 2)),
        "brier_calibrated": float(np.mean((trial.calibrated - levels) ** 2)),
        "seconds": trial.seconds,
    }
