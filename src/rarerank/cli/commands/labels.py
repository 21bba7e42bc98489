"""The options for blank labels, which several commands share."""

from typing import Annotated

from rarerank.cli.options import option

BlankIsNegative = Annotated[bool, option("Count rows whose label is blank as negatives.", None, "--blank-is-negative")]
