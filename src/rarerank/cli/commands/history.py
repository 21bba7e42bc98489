"""The options for logs, which several commands share."""

from typing import Annotated

from rarerank.cli.options import option

Entity = Annotated[list[str] | None, option("Learn from each one's earlier rows. May be repeated.", "COLUMN")]
LabelDelay = Annotated[str | None, option("How long a label takes to be known, such as 7d or 3h.", "TIME")]
LabelTime = Annotated[str | None, option("The column that says when each label became known.", "COLUMN")]
RelatedFiles = Annotated[
    list[str] | None,
    option("A table to join, as of each row's time if it has one. May be repeated.", "FILE,on=KEY[,time=COLUMN]"),
]
PastFile = Annotated[str | None, option("For a model with a history: the log so far, with its labels.", "FILE")]
