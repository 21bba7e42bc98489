"""What every kind of feature offers once it is fitted."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rarerank.data.schema import Schema

Sources = list[tuple[int, ...]]  # for each feature, the table's columns behind it


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows that are being encoded."""

    X: np.ndarray  # the schema's matrix, [rows, columns]
    texts: Mapping[int, Any]  # the strings of each free-text column, by its position
    features: np.ndarray  # [features, rows], filled in as far as the earlier sets go


class FeatureSet(ABC):
    """Some features of one kind. It is a frozen dataclass, and its fields are the model file's format."""

    @abstractmethod
    def sources(self, earlier: Sources) -> Sources:
        """An entry for each of this set's features. `earlier` has those of the sets before it."""

    @abstractmethod
    def fill(self, block: Block, out: np.ndarray) -> None:
        """Write the features into `out`, [features, rows]. A row's features do not depend on the other rows."""

    def suits(self, schema: Schema) -> bool:
        """Whether the columns are of the kinds that this set reads. It guards against a damaged model file."""
        return True
