"""What the training table was like, for explaining the model and for noticing drift."""

from dataclasses import dataclass

import numpy as np

from rarerank.model.fingerprint import Fingerprint
from rarerank.runtime.records import require, require_array


@dataclass(frozen=True, eq=False)
class Quantiles:
    """How the numbers were distributed."""

    columns: np.ndarray
    edges: np.ndarray  # [columns, edges], ascending
    shares: np.ndarray  # of the values present, those at or below each edge

    def __post_init__(self) -> None:
        require_array(self.columns, "columns", np.int64, (None,))
        require_array(self.edges, "edges", np.float64, (len(self.columns), None))
        require_array(self.shares, "shares", np.float64, self.edges.shape)


@dataclass(frozen=True, eq=False)
class Bands:
    """Some rows, divided into named segments by one column."""

    column: str
    names: tuple[str, ...]
    codes: np.ndarray  # each row's position in `names`

    def __post_init__(self) -> None:
        require_array(self.codes, "codes", np.uint16, (None,), below=len(self.names))


@dataclass(frozen=True, eq=False)
class Effect:
    """The mean score when one column is set to each of some values, less its mean over the training rows' values.

    The score is the log-odds of the positive class, or for ordered labels the raw score.
    """

    column: str
    kind: str  # "number", "text", or for a date what its values are: "date", "weekday" or "hour"
    values: tuple[float | str, ...]
    effects: np.ndarray
    shares: np.ndarray  # of the training rows, those at or nearest each value
    missing: float | None  # the effect of a missing value, where training rows had one
    missing_share: float

    def __post_init__(self) -> None:
        for name in ("effects", "shares"):
            require_array(getattr(self, name), name, np.float64, (len(self.values),))


@dataclass(frozen=True, eq=False)
class Profile:
    """Its own arrays have one entry a column, except `level_counts`."""

    level_counts: np.ndarray  # rows of the whole table at each level
    importance: np.ndarray  # shares that sum to one, or zeros where they are not known
    power_alone: np.ndarray  # from 0, no better than chance, to 1, a perfect ranking; only for leading columns
    gap_rates: np.ndarray
    unseen_rates: np.ndarray  # how often a new row like the training rows would hold an unseen level
    splits: str  # what governed the inner splits: "random", "copies", "groups", "time" or "given"
    weighted: bool
    quantiles: Quantiles | None = None
    fingerprint: Fingerprint | None = None
    effects: tuple[Effect, ...] = ()
    bands: tuple[Bands, ...] = ()  # of the rows that the model is assessed on, by each leading column
    weak_segment: Bands | None = None  # of the same rows: first a segment that is served badly, then the rest

    def __post_init__(self) -> None:
        require_array(self.level_counts, "level_counts", np.int64, (None,))
        require((self.level_counts > 0).all(), "a class has no rows")
        require_array(self.importance, "importance", np.float64, (None,))
        for name in ("power_alone", "gap_rates", "unseen_rates"):
            require_array(getattr(self, name), name, np.float64, self.importance.shape)
        require(self.splits in ("random", "copies", "groups", "time", "given"), "the kind of splits is unknown")
        for record in (self.quantiles, self.fingerprint):
            if record is not None:
                require_array(record.columns, "columns", np.int64, (None,), below=len(self.importance))

    @property
    def leaks(self) -> np.ndarray:
        """The columns that give the label away by themselves, or nearly do and are far ahead of the rest."""
        power = self.power_alone
        runner_up = np.sort(np.append(power, 0.0))[-2]
        return np.flatnonzero((power >= 0.99) | ((power >= 0.95) & (power >= runner_up + 0.15)))
