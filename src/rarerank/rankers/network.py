"""A network under training: its forward and backward passes, and Adam's update."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rarerank.runtime.jit import kernel

L1_SHARE = 1.0  # of the penalty, on the first layer: it lets a unit ignore the columns that are noise


class Network:
    """Rectified hidden layers and a linear output. The layers' arrays are views of the one vector `parameters`."""

    def __init__(
        self, widths: Sequence[int], rng: np.random.Generator, dtype: type = np.float64, outputs: tuple[int, ...] = ()
    ) -> None:
        """`widths` counts the inputs and then each hidden layer's units. `outputs` is the shape of a row's score."""
        self._shapes = [*pairwise(widths), (widths[-1], *outputs), *((width,) for width in widths[1:])]
        size = sum(int(np.prod(shape)) for shape in self._shapes)
        state: np.ndarray = np.zeros((4, size), dtype)
        self.parameters, self.gradient, self._mean, self._square = state
        self.weights, self.output, self.biases = self._views(self.parameters)
        self._gradients = self._views(self.gradient)
        self._n_weights = size - sum(widths[1:])  # the biases come last, and bear no penalty
        for weights in (*self.weights, self.output):
            weights[...] = rng.normal(0, 0.5 / np.sqrt(len(weights)), weights.shape)
        if self.weights:
            # Each first unit starts as a bend in one column, a shape that random directions often fail to find.
            first, n_units = self.weights[0], widths[1]
            first *= 0.3
            first[np.resize(rng.permutation(widths[0]), n_units), np.arange(n_units)] = rng.choice([-1, 1], n_units)
            self.biases[0][:] = rng.normal(0, 0.5, n_units)
        self._steps = 0
        self._signs: np.ndarray | None = None
        self._layers: list[np.ndarray] = []

    def forward(self, inputs: np.ndarray) -> np.ndarray:
        self._layers = [inputs.astype(self.parameters.dtype, copy=False)]
        for weights, biases in zip(self.weights, self.biases, strict=True):
            self._layers.append(self._layers[-1] @ weights)
            _rectify(self._layers[-1], biases)
        return (self._layers[-1] @ self.output).astype(np.float64)

    def backward(self, score_gradient: np.ndarray, penalty: float) -> None:
        """Fill `gradient` for the last forward pass, adding `penalty` times that of the weights' size."""
        of_weights, of_output, of_biases = self._gradients
        score_gradient = score_gradient.astype(self.parameters.dtype)
        of_output[:] = self._layers[-1].T @ score_gradient
        of_units = np.dot(score_gradient.reshape(len(score_gradient), -1), self.output.reshape(len(self.output), -1).T)
        for layer in reversed(range(len(self.weights))):
            _pass_active(self._layers[layer + 1], of_units, of_biases[layer])
            np.matmul(self._layers[layer].T, of_units, out=of_weights[layer])
            if layer:
                of_units = of_units @ self.weights[layer].T
        self.gradient[: self._n_weights] += penalty * self.parameters[: self._n_weights]
        if self.weights:
            of_weights[0] += L1_SHARE * penalty * np.sign(self.weights[0])

    def constrain(self, directions: np.ndarray) -> None:
        """From now on, the score never falls with an input whose direction is 1, and never rises with one of -1.

        Half of the hidden units may only rise with those inputs, and half only fall, so that the score can bend
        either way. A weight between two units must keep the product of their directions as its sign.
        """
        self._signs = np.zeros_like(self.parameters)
        of_weights, of_output, _ = self._views(self._signs)
        for signs in of_weights:
            of_units = np.resize([1, -1], signs.shape[1])
            signs[:], directions = np.outer(directions, of_units), of_units
        of_output[:] = directions
        np.copysign(self.parameters, self._signs, out=self.parameters, where=self._signs != 0)

    def descend(self, rate: float) -> None:
        self._steps += 1
        _adam(self.parameters, self.gradient, self._mean, self._square, rate, float(self._steps))
        if self._signs is not None:
            self.parameters *= self.parameters * self._signs >= 0

    def trained(self) -> tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...], np.ndarray]:
        """Copies of the weights, the biases and the output, in double precision."""
        weights, output, biases = self._views(self.parameters.astype(np.float64))
        return tuple(weights), tuple(biases), output

    def _views(self, vector: np.ndarray) -> tuple[list[np.ndarray], np.ndarray, list[np.ndarray]]:
        ends = np.cumsum([np.prod(shape) for shape in self._shapes])
        views = [part.reshape(shape) for part, shape in zip(np.split(vector, ends[:-1]), self._shapes, strict=True)]
        depth = len(views) // 2
        return views[:depth], views[depth], views[depth + 1 :]


@kernel
def _rectify(units: np.ndarray, biases: np.ndarray) -> None:
    for row in range(units.shape[0]):
        for unit in range(units.shape[1]):
            units[row, unit] = max(units[row, unit] + biases[unit], np.float32(0))


@kernel
def _pass_active(units: np.ndarray, of_units: np.ndarray, of_biases: np.ndarray) -> None:
    for unit in range(len(of_biases)):
        of_biases[unit] = 0.0
    for row in range(units.shape[0]):
        for unit in range(units.shape[1]):
            passed = of_units[row, unit] * (units[row, unit] > 0)
            of_units[row, unit] = passed
            of_biases[unit] += passed


@kernel
def _adam(
    parameters: np.ndarray, gradient: np.ndarray, mean: np.ndarray, square: np.ndarray, rate: float, step: float
) -> None:
    rate *= np.sqrt(1 - 0.99**step) / (1 - 0.9**step)
    for at in range(len(parameters)):
        mean[at] += 0.1 * (gradient[at] - mean[at])
        square[at] += 0.01 * (gradient[at] * gradient[at] - square[at])
        parameters[at] -= rate * mean[at] / (np.sqrt(square[at]) + 1e-7)
