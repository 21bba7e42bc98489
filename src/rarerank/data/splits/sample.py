"""The rows on which dependence is tested."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from rarerank.data.schema import Schema
from rarerank.data.splits.settings import SETTINGS


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct rows, each as likely to be here as any other of its class."""

    schema: Schema
    used: np.ndarray
    rows: np.ndarray  # positions in the matrix that it was drawn from
    X: np.ndarray
    rare: np.ndarray

    @classmethod
    def draw(
        cls, schema: Schema, used: np.ndarray, X: np.ndarray, rare: np.ndarray, factors: np.ndarray, among: np.ndarray
    ) -> Self:
        """`factors` say how many of the table's rows each stands for, so that drawing by them undoes thinning."""
        kept, coins = np.zeros(len(among), dtype=bool), np.random.default_rng(0).random(len(among))
        for kind, size in ((rare[among], SETTINGS.tested_rare_rows), (~rare[among], SETTINGS.tested_common_rows)):
            own = factors[among[kind]]
            kept[kind] = coins[kind] * own.sum() < own * size
        rows = among[kept]
        return cls(schema, used, rows, np.asfortranarray(X[rows]), rare[rows])

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.schema, self.used, self.rows[rows], np.asfortranarray(self.X[rows]), self.rare[rows])

    def columns(self, *kinds: str) -> list[int]:
        return [column for column in self.used.tolist() if self.schema.columns[column].kind in kinds]

    @cached_property
    def residuals(self) -> np.ndarray:
        return self.rare - self.rare.mean()
