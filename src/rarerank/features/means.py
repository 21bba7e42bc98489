"""The mean of several earlier features. Each alone may be too noisy for a tree, which cannot add them."""

from dataclasses import dataclass

import numpy as np

from rarerank.features.base import Block, FeatureSet, Sources
from rarerank.features.builder import Builder
from rarerank.runtime.records import require


@dataclass(frozen=True)
class Mean(FeatureSet):
    features: tuple[int, ...]

    def sources(self, earlier: Sources) -> Sources:
        require(self.features and all(0 <= at < len(earlier) for at in self.features), "a mean's feature is unknown")
        return [tuple(sorted({column for at in self.features for column in earlier[at]}))]

    def fill(self, block: Block, out: np.ndarray) -> None:
        out[0] = self.of(block.features)

    def of(self, earlier: np.ndarray) -> np.ndarray:
        """Added in order, so that an exported graph can match it to the last bit."""
        return sum((earlier[at] for at in self.features[1:]), earlier[self.features[0]]) / len(self.features)


def add_mean(builder: Builder, features: list[int]) -> None:
    """The features may be target encodings: each split takes the mean of its own."""
    if len(features) > 1:
        own = builder.add(mean := Mean(tuple(features)))
        builder.hold_outs.append(lambda matrix, _: np.copyto(matrix[:, own], mean.of(matrix.T)))
