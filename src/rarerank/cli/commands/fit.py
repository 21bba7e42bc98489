"""The options of rarerank fit."""

from typing import Annotated, Literal

from rarerank.cli import options as shared
from rarerank.cli.options import option, with_reading
from rarerank.data.files.reading import Reading


@with_reading
def fit(
    reading: Reading,
    file: shared.File,
    target: shared.Target = None,
    output: Annotated[str | None, option("Where to save the model.", "MODEL", "--output", "-o")] = None,
    positive: shared.Positive = None,
    goal: shared.Goal = "f1",
    confidence: Annotated[
        float | None, option("Meet a recall, precision or fpr goal on new rows with this probability.", "P")
    ] = None,
    ranker: Annotated[
        Literal["auto", "trees", "svm", "boost", "net", "shrink"],
        option("auto (a blend, the default), trees, svm, boost, net, or shrink for readable rules.", "NAME"),
    ] = "auto",
    ordinal: Annotated[bool, option("The labels are ordered.", None, "--ordinal")] = False,
    levels: Annotated[str | None, option("Ordered labels from low to high, with commas between.", "A,B,C")] = None,
    pairs: Annotated[
        str | None, option("Learn from comparisons: a table of winner, loser and optionally weight.", "FILE")
    ] = None,
    id_column: Annotated[
        str | None, option("The column that --pairs refers to. By default, row numbers from 1.", "COLUMN", "--id")
    ] = None,
    drop: shared.Drop = None,
    text: shared.Text = None,
    weight: shared.Weight = None,
    group: shared.Group = None,
    time: shared.Time = None,
    drop_unlabelled: shared.DropUnlabelled = False,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = -1,
    scheduler: shared.Scheduler = None,
    report: shared.Report = None,
    as_json: shared.Json = False,
) -> None:
    """Learn from a labelled table, and say how good the model is."""
    from rarerank.cli.fit import Request, fit_file
    from rarerank.cli.labelled import Roles

    roles = Roles(target, weight, group, time, drop or (), text or (), drop_unlabelled)
    request = Request(ranker, goal, confidence, positive, ordinal, levels, pairs, id_column, seed, jobs, scheduler)
    with shared.cluster(scheduler):
        fit_file(file, reading, roles, request, output, report, as_json)
