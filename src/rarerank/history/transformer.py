"""History: an option of RareClassifier, and a scikit-learn transformer for any other model."""

import copy
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rarerank.data.files.table import Table
from rarerank.data.labels import choose_labels
from rarerank.history.learning import LabelCounts, learn
from rarerank.history.past import Past
from rarerank.history.plan import Plan
from rarerank.history.request import Related, Request, checked_related
from rarerank.history.tables import source_of


class History(TransformerMixin, BaseEstimator):
    """Adds what each entity did before, chosen from the data and named in words.

    A row sees the rows strictly earlier than itself, and a label once it is known.

    Parameters
    ----------
    time : the column that says when each row happened, as dates or as numbers.
    entities : the columns that say whom or what a row is about, such as a card and a shop.
    label_delay : how long after its row a label is known, as in "7d", "3h" or a timedelta. Where the time is a
        number, so is the delay. Without this or `label_time`, no past label is used.
    label_time : the column that says when each label became known. Where it is blank, `label_delay` applies.

    Attributes
    ----------
    past_ : the rows that `transform` draws on: those given to `fit`, or to `with_past`.
    """

    past_: Past

    def __init__(
        self, time: str, entities: Sequence[str] = (), label_delay: Any = None, label_time: str | None = None
    ) -> None:
        self.time = time
        self.entities = entities
        self.label_delay = label_delay
        self.label_time = label_time

    @classmethod
    def of(cls, plan: Plan) -> Self:
        """With the parameters that gave this plan."""
        delay: Any = plan.label_delay
        if delay is not None and plan.log.is_dated:
            delay = timedelta(days=delay)
        return cls(plan.log.time, list(plan.entities), delay, plan.label_time.names[0] if plan.label_time else None)

    @property
    def request(self) -> Request:
        return Request(**self.get_params())

    def fit(self, X: Any, y: Any = None, related: Mapping[str, Related] | None = None) -> Self:
        """The labels choose the columns, and may be blank where not known yet. Without any, simple ones are taken."""
        source = source_of(X, y, self.request.entities)
        counts = LabelCounts.of(source)
        labels = None if y is None else choose_labels(counts.known)
        self.past_ = learn(source, self.request, checked_related(related), counts, labels)
        return self

    def transform(self, X: Any) -> Any:
        """The added columns alone, as a frame like `X`."""
        check_is_fitted(self, "past_")
        added = self.past_.widen(X, added_only=True)
        return pl.concat(added.raw_parts(self.past_.plan.names)) if isinstance(added, Table) else added

    def with_past(self, log: Any, labels: Any = None, related: Mapping[str, Related] | None = None) -> Self:
        """A copy that adds the same columns, from these rows."""
        check_is_fitted(self, "past_")
        other = copy.copy(self)
        other.past_ = Past.of(self.past_.plan, log, labels, checked_related(related))
        return other

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self, "past_")
        return np.array(self.past_.plan.names, dtype=object)
