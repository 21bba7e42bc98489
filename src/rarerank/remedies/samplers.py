"""imbalanced-learn samplers that return any table in the container, names and dtypes it came in."""

from typing import Any, Self

import numpy as np
from imblearn import over_sampling, under_sampling
from imblearn.base import BaseSampler
from imblearn.over_sampling.base import BaseOverSampler
from imblearn.under_sampling.base import BaseUnderSampler
from imblearn.utils import check_sampling_strategy, check_target_type
from scipy import sparse
from sklearn.utils import check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from rarerank.data.frames import as_table, require_aligned
from rarerank.data.labels import distinct_labels
from rarerank.errors import RareRankError, listing, warn
from rarerank.rankers.checks import check_count, checked_target, column_name
from rarerank.remedies.containers import as_frame, numbers_and_codes, take_rows
from rarerank.remedies.neighbours import check_enough_rows, mixed_space, nearest_in_class, nearest_others, without_gaps
from rarerank.remedies.synthesis import Recipe, extend_matrix, extend_table


class _TableSampler(BaseSampler):
    """Subclasses give `_fit_resample`, which returns the new table and the row whose label each of its rows takes."""

    def __init__(self, *, sampling_strategy: Any = "auto", random_state: Any = None) -> None:
        self.sampling_strategy = sampling_strategy
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        self._read(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        table, sources = self._fit_resample(*self._read(X, y))
        if sparse.issparse(X):
            table = type(X)(table)
        return table.tolist() if isinstance(X, list) else table, take_rows(y, sources)

    def _read(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        require_aligned(X=X, y=y)
        if as_frame(X) is None and as_frame(X := as_table(X)) is None:  # which turns a lazy frame into a frame
            X = check_array(X, dtype=None, accept_sparse="csr", ensure_all_finite=False)
        validate_data(self, X, y, skip_check_array=True)
        if np.asarray(y).ndim == 1:
            values, codes = distinct_labels(y)
            y = np.array(values)[codes]
        check_classification_targets(y)
        labels = checked_target(check_target_type(y), X.shape[0])
        self.sampling_strategy_ = check_sampling_strategy(self.sampling_strategy, labels, self._sampling_type)
        return X, labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class _RowSampler(_TableSampler):
    """Lets imbalanced-learn choose among row numbers, so that it never sees the cells."""

    _chooser: Any

    def _fit_resample(self, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
        chooser = self._chooser(sampling_strategy=self.sampling_strategy, random_state=self.random_state)
        chooser.fit_resample(np.zeros((len(y), 1)), y)
        self.sample_indices_ = chooser.sample_indices_
        return take_rows(X, self.sample_indices_), self.sample_indices_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.sampler_tags.sample_indices = True
        return tags


class RandomOverSampler(_RowSampler, BaseOverSampler):
    """Repeat rows of the smaller classes at random."""

    _chooser = over_sampling.RandomOverSampler


class RandomUnderSampler(_RowSampler, BaseUnderSampler):
    """Drop rows of the larger classes at random."""

    _chooser = under_sampling.RandomUnderSampler


class SMOTE(_TableSampler, BaseOverSampler):
    """Add rows between each rare row and its nearest rare neighbours (Chawla et al. 2002), in any table.

    Numbers are interpolated, and rounded in integer columns. Where either parent has a gap, the new row keeps the
    seed's cell. Any other column takes the commonest level among the seed and its neighbours. Distances are on the
    numbers as they are, so scale them first.
    """

    def __init__(self, *, sampling_strategy: Any = "auto", k_neighbors: int = 5, random_state: Any = None) -> None:
        super().__init__(sampling_strategy=sampling_strategy, random_state=random_state)
        self.k_neighbors = k_neighbors

    def _fit_resample(self, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
        k = check_count("k_neighbors", self.k_neighbors)
        rng = check_random_state(self.random_state)
        is_matrix = sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "iuf")
        columns = None if is_matrix else numbers_and_codes(X)
        _refuse_infinity(X, columns)
        recipes = []
        for label, count in self.sampling_strategy_.items():
            if count:
                members = np.flatnonzero(y == label)
                check_enough_rows(label, len(members), k)
                space = without_gaps(X) if columns is None else mixed_space(columns, members)
                recipes.append(self._recipe(space, y, members, count, rng))
        own = np.arange(len(y))
        if not recipes:
            return take_rows(X, own), own
        recipe = Recipe.join(recipes)
        table = extend_matrix(X, recipe) if columns is None else extend_table(X, columns, recipe)
        return table, np.append(own, recipe.seeds)

    def _recipe(self, space: Any, y: np.ndarray, members: np.ndarray, count: int, rng: Any) -> Recipe:
        return Recipe.draw(members, nearest_in_class(space, members, self.k_neighbors), count, rng)


class MSMOTE(SMOTE):
    """SMOTE that first sorts the rare rows by their `k_neighbors` nearest rows of any class (Hu et al. 2009).

    A *safe* row, whose neighbours are all rare, pairs with any of them. A *border* row pairs with its nearest rare
    row only. *Noise*, with no rare neighbour, seeds nothing.
    """

    def _recipe(self, space: Any, y: np.ndarray, members: np.ndarray, count: int, rng: Any) -> Recipe:
        k, label = self.k_neighbors, y[members[0]]
        alike = (y[nearest_others(space, members, k)] == label).sum(axis=1)
        if not alike.any():
            warn(f"MSMOTE takes every row of the class {listing([label])} for noise, so it adds none.")
            count = 0
        seeds = alike > 0
        neighbours = nearest_in_class(space, members, k)
        return Recipe.draw(members[seeds], neighbours[seeds], count, rng, reach=np.where(alike == k, k, 1)[seeds])


def _refuse_infinity(X: Any, columns: list[np.ndarray] | None) -> None:
    if sparse.issparse(X):
        infinite = X.indices[np.isinf(X.data)]
    else:
        infinite = np.flatnonzero([np.isinf(column).any() for column in (X.T if columns is None else columns)])
    if len(infinite):
        raise RareRankError(f"The column {column_name(X, infinite[0])} holds infinity, which SMOTE cannot interpolate.")
