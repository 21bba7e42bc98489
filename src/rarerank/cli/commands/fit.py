"""The options of rarerank fit."""

from typing import Annotated, Literal

from rarerank.cli import options as shared
from rarerank.cli.commands.history import Entity, LabelDelay, LabelTime, Log, RelatedFiles
from rarerank.cli.commands.labels import BlankIsNegative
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
    words: shared.Words = None,
    weight: shared.Weight = None,
    group: shared.Group = None,
    time: shared.Time = None,
    entity: Entity = None,
    label_delay: LabelDelay = None,
    label_time: LabelTime = None,
    related: RelatedFiles = None,
    independent: shared.Independent = False,
    amount: Annotated[
        str | None, option("What a caught positive saves. Rows are ranked by probability times it.", "COLUMN")
    ] = None,
    rising: Annotated[list[str] | None, option("The risk never falls with this. May be repeated.", "COLUMN")] = None,
    falling: Annotated[list[str] | None, option("The risk never rises with this. May be repeated.", "COLUMN")] = None,
    effort: Annotated[int, option("Spend about this many times as long, to rank a little better.", "N")] = 1,
    drop_unlabelled: shared.DropUnlabelled = False,
    blank_is_negative: BlankIsNegative = False,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = -1,
    scheduler: shared.Scheduler = None,
    report: shared.Report = None,
    as_json: shared.Json = False,
) -> None:
    """Learn from a labelled table, and say how good the model is."""
    from rarerank.cli.fit import Request, fit_file
    from rarerank.data.sources.labelled import Roles
    from rarerank.data.unlabelled import rule_of

    unlabelled = rule_of(drop_unlabelled, blank_is_negative, False)
    roles = Roles(target, weight, group, time, drop or (), text or (), unlabelled, words or ())
    request = Request(
        ranker=ranker,
        goal=goal,
        confidence=confidence,
        positive=positive,
        ordinal=ordinal,
        levels=levels,
        pairs=pairs,
        id_column=id_column,
        independent=independent,
        log=Log(entity, label_delay, label_time, related),
        amount=amount,
        rising=rising or (),
        falling=falling or (),
        effort=effort,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
    )
    with shared.cluster(scheduler):
        fit_file(file, reading, roles, request, output, report, as_json)
