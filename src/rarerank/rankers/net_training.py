"""Train networks on batches of pairs."""

from dataclasses import dataclass

import numpy as np

from rarerank.pairs.batches import Batches, pair_weight_by_row
from rarerank.pairs.logistic import logistic
from rarerank.pairs.structure import Pairs
from rarerank.pairs.ties import tie_gradient
from rarerank.rankers.network import Network
from rarerank.rankers.settings import SETTINGS
from rarerank.runtime.blas import single_threaded_blas
from rarerank.scorers.net import NetScorer, squash

_SCALING_SIZE = 2000  # rows of each level, or listed pairs, in the sample that sets the scales
_SQUASH_ONCE_CELLS, _SQUASH_ONCE_ROWS = 500_000, 5000  # a larger matrix is squashed batch by batch
_EXACT_CELLS = 5000  # beyond this, single precision saves time; within it, weights equal repeats to many digits
_SILENCE = 1e30  # the scale of a column that was constant: no later value of it moves the score


@dataclass(frozen=True)
class NetSettings:
    """As for `RankNet`."""

    hidden: tuple[int, ...]
    alpha: float
    n_steps: int
    n_networks: int = 1
    learning_rate: float = 0.03
    tie_weight: float = 0.0


def train_networks(
    X: np.ndarray,
    pairs: Pairs,
    settings: NetSettings,
    rng: np.random.Generator,
    scaling: tuple[np.ndarray, np.ndarray] | None = None,
    directions: np.ndarray | None = None,
    train: np.ndarray | None = None,
) -> NetScorer:
    """Networks that are given the same `scaling`, from `sampled_scaling`, can be merged into one.

    `directions` are the features' monotone constraints. With `train`, the pairs are among those rows of `X`.
    """
    batches = Batches(pairs, SETTINGS.batch_rows)
    penalty = settings.alpha / batches.evidence
    dtype = np.float32 if X.size > _EXACT_CELLS else np.float64
    networks = [Network([X.shape[1], *settings.hidden], rng, dtype) for _ in range(settings.n_networks)]
    if directions is not None and directions.any():
        for network in networks:
            network.constrain(directions)
    centres, scales = scaling or sampled_scaling(X if train is None else X[train], pairs, rng)
    is_short = len(X) <= _SQUASH_ONCE_ROWS or X.size <= _SQUASH_ONCE_CELLS
    squashed = squash(X, centres, scales).astype(dtype) if is_short else None
    with single_threaded_blas():
        for step, (rows, batch) in enumerate(batches.draws(settings.n_steps, rng)):
            rows = rows if train is None else train[rows]
            inputs = squash(X[rows], centres, scales) if squashed is None else squashed.take(rows, 0)
            for network in networks:
                scores = network.forward(inputs)
                gradient = logistic(batch, scores).gradient
                if settings.tie_weight:
                    gradient += settings.tie_weight * tie_gradient(batch, scores)
                network.backward(gradient / pairs.total, penalty)
                network.descend(settings.learning_rate * (1 - step / settings.n_steps))
    scorers = [NetScorer(centres, scales, *network.trained()) for network in networks]
    return scorers[0] if len(scorers) == 1 else NetScorer.mean_of(scorers)


def sampled_scaling(X: np.ndarray, pairs: Pairs, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The centres and scales of a sample in which the classes count alike."""
    rows, sample = Batches(pairs, _SCALING_SIZE).draw(rng)
    return _robust_scaling(X[rows], pair_weight_by_row(sample))


def _robust_scaling(X: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median, and half the span from its 10% to its 90% quantile, or of its range if that is zero."""
    X = np.where(np.isfinite(X), X, np.nan).astype(np.float64)
    order = np.argsort(X, axis=0)
    X = np.take_along_axis(X, order, axis=0)
    running = np.cumsum(weights[order] * ~np.isnan(X), axis=0)
    # Just under each share, so that rounding cannot decide a quantile that falls exactly between two rows.
    places = [np.argmax(running >= (share - 1e-9) * running[-1], axis=0) for share in (2e-9, 0.1, 0.5, 0.9, 1)]
    least, low, median, high, most = np.nan_to_num(np.take_along_axis(X, np.array(places), axis=0))
    scales = np.where(high > low, high / 2 - low / 2, most / 2 - least / 2)
    return median, np.where(scales > 0, scales, _SILENCE)
