"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from typing import Annotated, Any

import typer

from rarerank.data.files.reading import Reading


def option(help: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


FORMATS = "A table, such as CSV, Parquet, JSON or Excel; a folder of files; or - for standard input."
GOALS = (
    "f1, f2, gmean, mcc, 'recall>=0.9', 'precision>=0.5', 'fpr<=0.01', top=1%, cost=20:1, review_cost=2 "
    "or 'probability>0.3'."
)

File = Annotated[str, typer.Argument(metavar="FILE", help=FORMATS)]
ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A model written by fit.")]
Target = Annotated[str | None, option("The column of labels.", "COLUMN", "--target", "-t")]
Positive = Annotated[str | None, option("The label to find. By default the rarer of two.", "LABEL")]
Goal = Annotated[str, option(f"What the cut should serve: {GOALS} By default f1.", "GOAL", "--goal")]
OtherGoal = Annotated[str | None, option(f"Cut for another goal, without training: {GOALS}", "GOAL", "--goal")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="The seed of all random choices.")]
Jobs = Annotated[int, option("How many cores to use. By default all.", "N")]
Scheduler = Annotated[str | None, option("Work on the Dask cluster whose scheduler is here.", "ADDRESS")]
Report = Annotated[str | None, option("Also write a report with charts.", "FILE.html")]
Json = Annotated[bool, option("Print the figures as JSON.", None, "--json")]

Drop = Annotated[list[str] | None, option("Do not learn from this column. May be repeated.", "COLUMN")]
Text = Annotated[list[str] | None, option("Read this column as categories. May be repeated.", "COLUMN")]
Weight = Annotated[str | None, option("How much each row counts.", "COLUMN")]
Group = Annotated[str | None, option("Keep rows that share a value on one side of every split.", "COLUMN")]
Independent = Annotated[bool, option("The rows are independent draws: split them at random.", None, "--independent")]
Words = Annotated[list[str] | None, option("Read this column as free text. May be repeated.", "COLUMN")]
Time = Annotated[str | None, option("Always test on later rows than those trained on.", "COLUMN")]
DropUnlabelled = Annotated[bool, option("Leave out rows whose label is blank.", None, "--drop-unlabelled")]


def _count(help: str) -> Any:
    return typer.Option(min=0, metavar="N", help=help, show_default=False)


_READING = {
    "encoding": option("Of a text file, such as cp1252. By default utf-8.", "NAME"),
    "separator": option("The mark between cells, or the word tab or space.", "MARK"),
    "sheet": option("The sheet of a workbook.", "NAME"),
    "header_row": _count("The row of column names, or 0 if there is none."),
    "skip_rows": _count("Leave out this many rows below the header, such as units."),
    "skip_footer": _count("Leave out this many last rows, such as totals and notes."),
    "missing": option("A value that marks a gap. May be repeated.", "WORD"),
    "decimal": option("The decimal mark: . or ,", "MARK"),
    "date_format": option("day-first, month-first or a pattern like %Y%m%d.", "FORM"),
}


def with_reading(command: Callable[..., None]) -> Callable[..., None]:
    """Offer each field of `Reading` as an option, and hand them to the command as its argument `reading`."""
    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "reading"]
    fields = inspect.signature(Reading).parameters
    for name, described in _READING.items():
        field = fields[name]
        kind = list[str] if name == "missing" else field.annotation  # Typer repeats only lists
        own.append(field.replace(annotation=Annotated[kind, described]))

    @wraps(command)
    def gathered(**values: Any) -> None:
        command(reading=Reading(**{name: values.pop(name) for name in _READING}), **values)

    gathered.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
    return gathered


def cluster(scheduler: str | None) -> AbstractContextManager[None]:
    if scheduler is None:
        return nullcontext()
    from rarerank.data.sources.workers import connected

    return connected(scheduler)
