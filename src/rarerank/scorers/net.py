"""A feed-forward network of rectified units, on squashed features."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from rarerank.runtime.jit import kernel
from rarerank.runtime.records import require, require_array
from rarerank.runtime.threads import parallel_map, row_chunks
from rarerank.scorers.base import Scorer
from rarerank.scorers.checks import check_width

SQUASH_LIMIT = 3.0
FAR = 1e6  # a scaled value beyond this is squashed to the limit
_CHUNK_ROWS = 248  # fits the cache, and is no power of two, at which its lines would collide
_IDLE = 1e-3  # of the busiest weight's effect on the score


@dataclass(frozen=True, eq=False)
class NetScorer(Scorer):
    """z = (x - centres) / scales, or 0 where x is missing, enters as z / sqrt(1 + (z / SQUASH_LIMIT)²).

    Each hidden layer is max(0, inputs @ weights + biases), and the score is the last of them times `output`.
    """

    centres: np.ndarray
    scales: np.ndarray
    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]
    output: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.centres, "centres", np.float64, (None,))
        require_array(self.scales, "scales", np.float64, self.centres.shape)
        require((self.scales > 0).all(), "a scale is not above zero")
        require(len(self.weights) == len(self.biases), "the layers' weights and biases differ in number")
        width = len(self.centres)
        for weights, biases in zip(self.weights, self.biases, strict=True):
            require_array(weights, "weights", np.float64, (width, None))
            width = weights.shape[1]
            require_array(biases, "biases", np.float64, (width,))
        require_array(self.output, "output", np.float64, (width,))

    @classmethod
    def mean_of(cls, nets: list[Self]) -> Self:
        """Side by side, less the first layer's idle weights. They share one scaling and one shape."""
        first = nets[0]
        if not first.weights:
            return replace(first, output=np.mean([net.output for net in nets], axis=0))
        weights = [np.hstack([net.weights[0] for net in nets])]
        for layer in range(1, len(first.weights)):
            blocks = [np.kron(own, net.weights[layer]) for own, net in zip(np.eye(len(nets)), nets, strict=True)]
            weights.append(np.vstack(blocks))
        biases = [np.hstack(layer) for layer in zip(*(net.biases for net in nets), strict=True)]
        if len(weights) > 1:
            reach = np.abs(weights[0]) * np.abs(weights[1]).sum(axis=1)
            kept = reach >= _IDLE * reach.max()
            weights[0], busy = np.where(kept, weights[0], 0), kept.any(axis=0)
            # An idle unit still passes on its constant.
            biases[1] = biases[1] + (np.maximum(biases[0], 0)[~busy, None] * weights[1][~busy]).sum(axis=0)
            weights[:2], biases[0] = [weights[0][:, busy].copy(), weights[1][busy]], biases[0][busy]
        output = np.hstack([net.output for net in nets]) / len(nets)
        return cls(first.centres, first.scales, tuple(weights), tuple(biases), output)

    def widened(self, width: int) -> Self:
        """The same score from a matrix that has more features after those that it reads."""
        extra = (0, width - self.n_features)
        weights = np.pad(self.weights[0], [extra, (0, 0)]), *self.weights[1:]
        scales = np.pad(self.scales, extra, constant_values=1)
        return replace(self, centres=np.pad(self.centres, extra), scales=scales, weights=weights)

    @property
    def n_features(self) -> int:
        return len(self.centres)

    def score(self, X: Any, n_jobs: int | None = 1) -> np.ndarray:
        return self._by_chunks(self._score, X, np.empty(len(X)), n_jobs)

    def shares(self, X: Any, n_jobs: int | None = 1) -> np.ndarray:
        """By DeepLIFT's rescale rule, from the row of centres."""
        return self._by_chunks(self._shares, X, np.empty(X.shape), n_jobs)

    @cached_property
    def _forward(self) -> list["_Product"]:
        return [_Product.of(weights.T) for weights in (*self.weights, self.output[:, None])]

    @cached_property
    def _backward(self) -> list["_Product"]:
        return [_Product.of(weights) for weights in self.weights]

    def _by_chunks(
        self, task: Callable[[np.ndarray], np.ndarray], X: np.ndarray, out: np.ndarray, n_jobs: int | None
    ) -> np.ndarray:
        """`task` takes and gives arrays whose last axis is the rows."""

        def fill(rows: slice) -> None:
            out[rows] = task(squash(X[rows], self.centres, self.scales, "F").T).T

        check_width(self, X)
        parallel_map(fill, row_chunks(len(X), _CHUNK_ROWS), n_jobs)
        return out

    def _score(self, units: np.ndarray) -> np.ndarray:
        for product, biases in zip(self._forward, self.biases, strict=False):
            units = product(units, biases, 0.0)
        return self._forward[-1](units)[0]

    def _shares(self, inputs: np.ndarray) -> np.ndarray:
        """Between the reference and a row, each unit acts as a straight line: chain the slopes of those lines."""
        slopes = []
        units, reference = inputs, np.zeros((len(inputs), 1))
        for product, biases in zip(self._forward, self.biases, strict=False):
            before, reference_before = product(units, biases), product(reference, biases)
            units, reference = np.maximum(before, 0), np.maximum(reference_before, 0)
            run = before - reference_before
            slopes.append(np.divide(units - reference, run, out=(before > 0).astype(np.float64), where=run != 0))
        effect = self.output[:, None]
        for product, slope in zip(self._backward[::-1], slopes[::-1], strict=True):
            effect = product(effect * slope)
        return effect * inputs


def squash(X: np.ndarray, centres: np.ndarray, scales: np.ndarray, order: Literal["C", "F"] = "C") -> np.ndarray:
    """The network's inputs: close to the scaled values in the bulk, and bounded in the tails."""
    with np.errstate(over="ignore"):
        inputs = np.subtract(X, centres, order=order)
        inputs /= scales
    _squash(inputs.ravel(order))
    return inputs


class _Product(NamedTuple):
    """Multiplies by a matrix, skipping its zeros.

    Not by BLAS, whose last bits depend on a row's place in the table: equal rows must get equal scores.
    """

    starts: np.ndarray  # each output's entries in the other two, a multiple of four
    inputs: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray) -> Self:
        """From [outputs, inputs]."""
        padded = np.pad(matrix, [(0, 0), (0, 3)])
        kept = padded != 0
        kept[:, -3:] = np.arange(3) < -kept.sum(axis=1, keepdims=True) % 4
        inputs = np.minimum(np.nonzero(kept)[1], matrix.shape[1] - 1)
        return cls(np.append(0, np.cumsum(kept.sum(axis=1))), inputs, padded[kept])

    def __call__(self, units: np.ndarray, biases: np.ndarray | None = None, floor: float = -np.inf) -> np.ndarray:
        out = np.empty((len(self.starts) - 1, units.shape[1]))
        _multiply(
            *self, np.ascontiguousarray(units), np.zeros(len(out)) if biases is None else biases.copy(), floor, out
        )
        return out


@kernel
def _squash(values: np.ndarray) -> None:
    """z appears once in the size, so that not even rounding can make a higher value come out lower."""
    for at in range(len(values)):
        z = values[at]
        z = max(-FAR, min(z, FAR)) if z == z else 0.0
        values[at] = (1.0 if z > 0 else -1.0) / np.sqrt(1 / (z * z) + SQUASH_LIMIT**-2)


@kernel
def _multiply(
    starts: np.ndarray,
    inputs: np.ndarray,
    weights: np.ndarray,
    units: np.ndarray,
    biases: np.ndarray,
    floor: float,
    out: np.ndarray,
) -> None:
    for to in range(len(out)):
        sums = out[to]
        for row in range(len(sums)):
            sums[row] = biases[to]
        for at in range(starts[to], starts[to + 1], 4):  # four at once, to store a quarter as often
            a, b, c, d = units[inputs[at]], units[inputs[at + 1]], units[inputs[at + 2]], units[inputs[at + 3]]
            of_a, of_b, of_c, of_d = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
            for row in range(len(sums)):
                sums[row] += (of_a * a[row] + of_b * b[row]) + (of_c * c[row] + of_d * d[row])
        for row in range(len(sums)):
            sums[row] = max(sums[row], floor)
