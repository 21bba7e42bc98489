"""The options of rarerank evaluate."""

from typing import Annotated

from rarerank.cli import options as shared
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
    weight: shared.Weight = None,
    drop_unlabelled: shared.DropUnlabelled = False,
    jobs: shared.Jobs = -1,
    report: shared.Report = None,
    as_json: shared.Json = False,
) -> None:
    """Say how good a model is on another labelled table."""
    from rarerank.cli.evaluate import evaluate_file
    from rarerank.cli.labelled import Roles

    roles = Roles(target, weight, drop_unlabelled=drop_unlabelled)
    evaluate_file(model, file, reading, roles, goal, jobs, report, as_json)
