"""The options of rarerank predict."""

from typing import Annotated

import typer

from rarerank.cli import options as shared
from rarerank.cli.commands.history import PastFile, RelatedFiles
from rarerank.cli.options import option, with_reading
from rarerank.data.files.reading import Reading


@with_reading
def predict(
    reading: Reading,
    model: shared.ModelFile,
    file: shared.File,
    output: Annotated[
        str | None,
        option("A .csv, .tsv, .jsonl, .parquet or .xlsx file. By default, standard output.", "FILE", "--output", "-o"),
    ] = None,
    goal: shared.OtherGoal = None,
    top: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the N best rows, best first.")] = None,
    per: Annotated[
        str | None,
        option("Take the --top rows of each day, week or month, or of each value of a column.", "PERIOD|COLUMN"),
    ] = None,
    reasons: Annotated[bool, option("Add each column's share of the score.", None, "--reasons")] = False,
    past: PastFile = None,
    related: RelatedFiles = None,
    jobs: shared.Jobs = -1,
    scheduler: shared.Scheduler = None,
) -> None:
    """Write a table's rows with their probability, flag and rank."""
    from rarerank.cli.predict import Request, predict_file

    with shared.cluster(scheduler):
        predict_file(
            model, file, reading, output, Request(goal, top, per, reasons, past, related, jobs, scheduler is not None)
        )
