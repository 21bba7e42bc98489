"""Synthetic tables with a rare class, from which any number of new rows can be drawn."""

from dataclasses import dataclass
from typing import Self

import numpy as np

WIDTH = 6


def large_table(n_rows: int, seed: int, rate: float = 0.005, width: int = 30) -> tuple[np.ndarray, np.ndarray]:
    """Standard normal columns, and labels that eight of them decide through lines, curves and interactions."""

    def draw(rng: np.random.Generator, n_rows: int, width: int) -> tuple[np.ndarray, np.ndarray]:
        X = rng.standard_normal((n_rows, width), dtype=np.float32)
        a, b, c, d, e, f, g, h = X[:, np.linspace(0, width - 1, 8, dtype=int)].T
        risk = a - 0.8 * b + 0.5 * c * d + np.cos(2 * e) + 1.2 * ((f > 0.8) & (g > 0)) + 0.6 * np.abs(h)
        return X, risk + 0.3 * rng.logistic(size=n_rows)

    X, risk = draw(np.random.default_rng([seed, 1]), n_rows, width)
    _, usual_risks = draw(np.random.default_rng(0), 200_000, 8)  # so that every seed has the same threshold
    return X, (risk > np.quantile(usual_risks, 1 - rate)).astype(np.int8)


@dataclass(frozen=True)
class Population:
    """Negatives are standard normal. Positives form two clusters beside them, one of which is harder to find."""

    base_rate: float
    centres: np.ndarray
    step: float  # values are rounded to this; a coarse one makes scores tie

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        directions = rng.normal(size=(2, WIDTH))
        distances = rng.uniform([2.8, 1.8], [3.8, 2.8]) / np.linalg.norm(directions, axis=1)
        return cls(rng.uniform(0.05, 0.12), directions * distances[:, None], rng.choice([1e-6, 1e-6, 1.5]))

    def rows(self, positive: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        shifts = self.centres[(rng.random(len(positive)) < 0.3).astype(int)] * positive[:, None]
        return np.round((rng.normal(size=shifts.shape) + shifts) / self.step) * self.step

    def sample(self, n_rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        positive = rng.random(n_rows) < self.base_rate
        return self.rows(positive, rng), positive

    def future(self, rng: np.random.Generator, n_rows: int = 80_000) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows, labels and weights that stand for the whole population. A quarter of the rows are positive."""
        positive = np.arange(n_rows) < n_rows // 4
        weights = np.where(positive, self.base_rate, (1 - self.base_rate) / 3)
        return self.rows(positive, rng), positive, weights
