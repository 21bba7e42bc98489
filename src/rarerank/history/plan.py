"""Which columns are added to a log, and what is read to compute them. It holds no row and no entity."""

from dataclasses import dataclass
from functools import cached_property

from rarerank.data.column import Column
from rarerank.data.labels import Labels
from rarerank.data.schema import Schema
from rarerank.runtime.records import require

# The streams of events: the log's rows, its labels as they become known, and then each related table with a time.
ROWS, LABELS, FIRST_RELATED = range(3)
# What can be measured of a label: 1 or 0, 1 for a rare row alone, or 1 for a common row alone.
OUTCOME, RARE_ONLY, COMMON_ONLY = range(3)
EVERY_EVENT = -1  # in place of a measure, each event counts as 1
STATISTICS = ("total", "mean", "rate", "difference", "ratio", "since", "age", "highest", "lowest")


@dataclass(frozen=True)
class Measure:
    """A number read from each event: its `column`, or else 1. It is missing unless column `where` holds `level`."""

    column: str | None
    where: str | None = None
    level: str | None = None


@dataclass(frozen=True)
class Input:
    """How the log, or a related table with a time, is read into events."""

    name: str
    schema: Schema  # the time, and then the columns of numbers
    keys: tuple[str, ...]
    measures: tuple[Measure, ...]

    def __post_init__(self) -> None:
        require(all(one.column in (None, *self.schema.names) for one in self.measures), "a measure is unknown")

    @property
    def time(self) -> str:
        return self.schema.names[0]

    @property
    def is_dated(self) -> bool:
        return self.schema.columns[0].kind == "date"

    @cached_property
    def inputs(self) -> dict[str, Column]:
        """All the columns that are read, by name."""
        texts = [*self.keys, *(one.where for one in self.measures if one.where)]
        return self.schema.inputs | {name: Column(name, "text") for name in texts}


@dataclass(frozen=True)
class Join:
    """A related table without a time, which has one row for each key."""

    name: str
    key: str
    schema: Schema  # of its other columns, without their levels

    @property
    def inputs(self) -> dict[str, Column]:
        return self.schema.inputs | {self.key: Column(self.key, "text")}

    @property
    def names(self) -> list[str]:
        """What those columns are called beside the log's."""
        return [f"{column} in {self.name}" for column in self.schema.names]


@dataclass(frozen=True)
class Feature:
    """A statistic of the earlier events of one stream whose `keys` equal a row's `asked` keys.

    An event's weight falls by a factor of e with each `span` of time, so that a steady stream's total is its total
    in a window of that length. With a span of 0 only the latest moment counts, and with None all count alike.
    """

    stream: int
    keys: tuple[int, ...]  # positions among the stream's key columns; none for the whole stream
    asked: tuple[int, ...]  # positions among the log's
    measure: int
    statistic: str
    span: float | None = None
    in_moments: bool = False  # the span counts the entity's own moments, and not time
    constant: float = 1.0  # the rate that a "rate" is shrunk toward, or the unit of "since" and "age"
    name: str = ""
    before: str = ""  # in a reason, the words on either side of the value
    after: str = ""


@dataclass(frozen=True)
class Plan:
    """Times are days since 1970 for dates, and otherwise the time column's own numbers."""

    log: Input
    entities: tuple[str, ...]  # the first of the log's keys, before those of related tables and the categories
    related: tuple[Input, ...]
    joins: tuple[Join, ...]
    label_delay: float | None
    label_time: Schema | None  # of the one column that says when each label became known
    labels: Labels | None = None
    features: tuple[Feature, ...] = ()
    dropped: tuple[str, ...] = ()  # columns of the log that the model does not see
    common: int = 0  # the level that does not count as rare
    gap: float = 0.0  # the time that nearly every label takes to be known
    length: float = 0.0  # of the training log, in time
    longest_pause: float = 0.0  # between two of its moments

    def __post_init__(self) -> None:
        streams = [(len(one.keys), len(one.measures)) for one in (self.log, self.log, *self.related)]
        streams[LABELS] = len(self.log.keys), COMMON_ONLY + 1
        for feature in self.features:
            require(0 <= feature.stream < len(streams), "a history feature's stream is unknown")
            n_keys, n_measures = streams[feature.stream]
            require(all(0 <= key < n_keys for key in feature.keys), "a history feature's key is unknown")
            require(all(0 <= key < len(self.log.keys) for key in feature.asked), "a history feature's key is unknown")
            require(EVERY_EVENT <= feature.measure < n_measures, "a history feature's measure is unknown")
            compares = feature.statistic in ("difference", "ratio")
            known = feature.statistic in STATISTICS and (feature.stream == ROWS or not compares)
            require(known, "a history feature's statistic is unknown")
        require(len(set(self.names)) == len(self.names), "the added columns' names are not distinct")

    @cached_property
    def names(self) -> list[str]:
        """The added columns, in order."""
        return [*(one.name for one in self.features), *(name for join in self.joins for name in join.names)]

    def inputs(self, labelled: bool) -> dict[str, Column]:
        """The log's columns that are read, from rows with or without their labels."""
        return self.log.inputs | (self.label_time.inputs if labelled and self.label_time else {})

    @property
    def named_keys(self) -> list[str]:
        """The keys that the user named."""
        related = [*(one.keys[0] for one in self.related), *(join.key for join in self.joins)]
        return list(dict.fromkeys([*self.entities, *related]))

    @property
    def has_delay(self) -> bool:
        """Whether the user has said when labels become known."""
        return self.label_delay is not None or self.label_time is not None

    @property
    def uses_labels(self) -> bool:
        return any(feature.stream == LABELS for feature in self.features)

    @cached_property
    def wording(self) -> dict[str, tuple[str, str]]:
        """For each feature's name, the words that go before and after its value in a reason."""
        return {feature.name: (feature.before, feature.after) for feature in self.features}
