"""Learn the encoder, and encode the training rows so that no row sees its own label or a held-out one."""

from typing import Any

import numpy as np

from rarerank.data.frames import is_sparse
from rarerank.features.builder import Builder
from rarerank.features.encoder import Encoder
from rarerank.features.kinds import KINDS, SEARCHES, SPARSE_KINDS


class FoldEncoder:
    """`encoder` has learnt from all the rows, for new ones. `features` gives what one fold may see."""

    def __init__(self, *arguments: Any, searches: bool = True, **options: Any) -> None:
        """The arguments are those of `Builder`. Without `searches`, the slower kinds are left out."""
        builder = Builder(*arguments, **options)
        X = builder.X
        for learn in SPARSE_KINDS if is_sparse(X) else KINDS:
            if searches or learn not in SEARCHES:
                learn(builder)
        self.encoder = Encoder(X.shape[1], tuple(builder.sets))
        self.leaves_columns_out = is_sparse(X) and len(self.encoder.numbers) < len(builder.used)
        self.free_text = list(builder.texts)  # the columns that hold only a hash of their text
        self.favour = np.array(builder.favour)
        # For each feature, 1 if the score must never fall with it, -1 if it must never rise, and otherwise 0.
        self.directions = np.zeros(len(builder.sources), dtype=np.int8)
        for column in builder.monotone.keys() & builder.feature_of.keys():
            self.directions[builder.feature_of[column]] = builder.monotone[column]
        self.monotone, self._hold_outs = builder.monotone, builder.hold_outs
        self._shared = self.encoder.encode(X, builder.texts, builder.training_fills)

    @property
    def same_for_all_folds(self) -> bool:
        return not self._hold_outs

    def features(self, train: np.ndarray) -> np.ndarray:
        """Every row's features, from the labels of the `train` rows alone."""
        if self.same_for_all_folds:
            return self._shared
        features = self._shared.copy(order="F")
        for hold_out in self._hold_outs:
            hold_out(features, train)
        return features
