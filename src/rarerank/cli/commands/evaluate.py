"""The options of rarerank evaluate."""

from typing import Annotated

import typer

from rarerank.cli import options as shared
from rarerank.cli.commands.history import PastFile, RelatedFiles
from rarerank.cli.commands.labels import BlankIsNegative
from rarerank.cli.options import option, with_reading
from rarerank.data.files.reading import Reading


@with_reading
def evaluate(
    reading: Reading,
    model: shared.ModelFile,
    file: shared.File,
    target: Annotated[
        str | None, option("The column of labels. By default as at fit.", "COLUMN", "--target", "-t")
    ] = None,
    goal: shared.OtherGoal = None,
    by: Annotated[
        list[str] | None, option("Figures for each segment of a column, or each day, week or month.", "COLUMN")
    ] = None,
    against: Annotated[str | None, option("Compare with an older model on the same rows.", "MODEL")] = None,
    top: Annotated[int | None, typer.Option(min=1, metavar="N", help="What reviewing the N best rows catches.")] = None,
    per: Annotated[str | None, option("With --top: for each day, week, month or value of a column.", "NAME")] = None,
    rows: Annotated[int, typer.Option(min=0, metavar="N", help="List the N worst misses and false flags.")] = 0,
    group: Annotated[str | None, option("The groups that intervals allow for. By default as at fit.", "COLUMN")] = None,
    time: Annotated[str | None, option("The clock for intervals and periods. By default as at fit.", "COLUMN")] = None,
    past: PastFile = None,
    related: RelatedFiles = None,
    weight: shared.Weight = None,
    drop_unlabelled: shared.DropUnlabelled = False,
    blank_is_negative: BlankIsNegative = False,
    jobs: shared.Jobs = -1,
    report: shared.Report = None,
    as_json: shared.Json = False,
) -> None:
    """Say how good a model is on another labelled table."""
    from rarerank.cli.evaluate import Inputs, evaluate_file
    from rarerank.data.sources.labelled import Roles
    from rarerank.data.unlabelled import rule_of
    from rarerank.metrics.sides import Questions

    roles = Roles(target, weight, unlabelled=rule_of(drop_unlabelled, blank_is_negative))
    questions = Questions(by or (), None, top, per, rows, group, time)
    evaluate_file(
        Inputs(model, against, file, past, related or ()), reading, roles, questions, goal, jobs, report, as_json
    )
