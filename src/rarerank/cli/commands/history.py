"""The options for logs, which several commands share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from rarerank.cli.options import option

Entity = Annotated[
    list[str] | None, option("Learn from each one's earlier rows. May be repeated.", "COLUMN", "--entity")
]
LabelDelay = Annotated[str | None, option("How long a label takes to be known, such as 7d or 3h.", "TIME")]
LabelTime = Annotated[str | None, option("The column that says when each label became known.", "COLUMN")]
RelatedFiles = Annotated[
    list[str] | None,
    option(
        "A table to join, as of each row's time if it has one. May be repeated.",
        "FILE,on=KEY[,time=COLUMN]",
        "--related",
    ),
]
PastFile = Annotated[str | None, option("For a model with a history: the log so far, with its labels.", "FILE")]


@dataclass(frozen=True)
class Log:
    """The options that ask for a history, as typed. It is false if none was given."""

    entities: Sequence[str] | None = None
    label_delay: str | None = None
    label_time: str | None = None
    related: Sequence[str] | None = None

    def __bool__(self) -> bool:
        return bool(self.entities or self.related) or self.label_delay is not None or self.label_time is not None

    @property
    def files(self) -> list[str]:
        return [split_related(typed)[0] for typed in self.related or ()]


def split_related(typed: str) -> tuple[str, dict[str, str]]:
    """The path and the settings of one --related.

    >>> split_related("a,b.csv,on=origin,time=when")
    ('a,b.csv', {'on': 'origin', 'time': 'when'})
    """
    path, *rest = re.split(r", *(on|time|name)=", typed)
    return path, dict(zip(rest[::2], rest[1::2], strict=True))
