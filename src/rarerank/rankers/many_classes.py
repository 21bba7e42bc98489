"""Quick learners for many classes of few rows each, where a network for every class would take too long."""

import numpy as np

from rarerank.pairs.structure import LevelPairs
from rarerank.rankers.network import Network
from rarerank.rankers.settings import SETTINGS
from rarerank.runtime.blas import single_threaded_blas
from rarerank.scorers.net import NetScorer, squash

Scaling = tuple[np.ndarray, np.ndarray]


def shared_network(X: np.ndarray, pairs: LevelPairs, rng: np.random.Generator, scaling: Scaling) -> list[NetScorer]:
    """For each level, its log-odds against the rest, less a constant. All share one hidden layer, learnt from all."""
    n_classes, widths = pairs.n_levels, [X.shape[1], SETTINGS.shared_units]
    network = Network(widths, rng, np.float32, (n_classes,))
    # Small classes are drawn more often than their share, since each class counts alike in macro F1.
    chances = pairs.weights / np.sqrt(pairs.level_weights[pairs.levels] + 1e-300)
    batches = rng.choice(len(X), (SETTINGS.shared_steps, SETTINGS.batch_rows), p=chances / chances.sum())
    with single_threaded_blas():
        for step, rows in enumerate(batches):
            errors = 1 / (1 + n_classes * np.exp(-network.forward(squash(X[rows], *scaling)).clip(-30, 30)))
            errors[np.arange(len(rows)), pairs.levels[rows]] -= 1
            network.backward(errors / len(rows), SETTINGS.shared_penalty / len(X))
            network.descend(SETTINGS.shared_rate * (1 - step / len(batches)))
    weights, biases, outputs = network.trained()
    return [NetScorer(*scaling, weights, biases, output) for output in outputs.T.copy()]


def class_shapes(X: np.ndarray, pairs: LevelPairs, _: np.random.Generator, scaling: Scaling) -> list[NetScorer]:
    """For each level, minus a row's distance from it along the level's own axes, as in discriminant analysis.

    A shared layer cannot follow every class's own shape. Each axis is a pair of units, one for either direction.
    """
    inputs, members = squash(X, *scaling), np.eye(pairs.n_levels)[pairs.levels].T * pairs.weights
    totals, scorers = members.sum(axis=1), []
    with single_threaded_blas():
        means = members @ inputs / (totals[:, None] + 1e-300)
        centred = (inputs - means[pairs.levels]) * np.sqrt(pairs.weights)[:, None]
        pooled = centred.T @ centred / totals.sum() + SETTINGS.least_variance * np.eye(X.shape[1])
        for level, mean in enumerate(means):
            own, prior = centred[pairs.levels == level], SETTINGS.pooled_rows * X.shape[1]
            variances, axes = np.linalg.eigh((own.T @ own + prior * pooled) / (totals[level] + prior))
            weights = np.hstack([axes, -axes]) / np.sqrt(np.tile(variances, 2))
            biases = -mean @ weights - SETTINGS.free_distance
            scorers.append(NetScorer(*scaling, (weights,), (biases,), -np.ones(len(biases))))
    return scorers
