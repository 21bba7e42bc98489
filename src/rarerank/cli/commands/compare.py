"""The options of rarerank compare."""

from typing import Annotated

import typer

from rarerank.cli import options as shared
from rarerank.cli.options import option, with_reading
from rarerank.data.files.reading import Reading


@with_reading
def compare(
    reading: Reading,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=shared.FORMATS)],
    target: shared.Target = None,
    positive: shared.Positive = None,
    goal: shared.Goal = "f1",
    methods: Annotated[
        list[str] | None, option("Methods with commas between, such as rarerank,weights+gbm,smote+svm.", "NAMES")
    ] = None,
    base: Annotated[str | None, option("The classifier under a remedy that is named alone.", "NAME")] = None,
    folds: Annotated[int, typer.Option(min=2, metavar="N", help="How many folds to test on.")] = 5,
    repeats: Annotated[int | None, option("How often to draw the folds. By default twice if few rows.", "N")] = None,
    checkpoint: Annotated[str | None, option("Keep finished work here for later runs.", "FOLDER")] = None,
    drop: shared.Drop = None,
    text: shared.Text = None,
    group: shared.Group = None,
    time: shared.Time = None,
    drop_unlabelled: shared.DropUnlabelled = False,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = -1,
    scheduler: shared.Scheduler = None,
    report: shared.Report = None,
    as_json: shared.Json = False,
) -> None:
    """Find which remedy for imbalance wins on a table, or on several."""
    from rarerank.cli.compare import compare_files
    from rarerank.cli.labelled import Roles

    roles = Roles(target, None, group, time, drop or (), text or (), drop_unlabelled)
    settings = {"base": base, "goal": goal, "cv": folds, "repeats": repeats, "n_jobs": jobs, "random_state": seed}
    settings |= {"methods": ",".join(methods) if methods else None, "checkpoint": checkpoint}
    with shared.cluster(scheduler):
        compare_files(files, reading, roles, positive, settings, report, as_json)
