"""The options of rarerank compare."""

from typing import Annotated

import typer

from rarerank.cli import options as shared
from rarerank.cli.commands.history import Entity, LabelDelay, LabelTime, Log, RelatedFiles
from rarerank.cli.commands.labels import BlankIsNegative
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
    words: shared.Words = None,
    group: shared.Group = None,
    time: shared.Time = None,
    independent: shared.Independent = False,
    entity: Entity = None,
    label_delay: LabelDelay = None,
    label_time: LabelTime = None,
    related: RelatedFiles = None,
    drop_unlabelled: shared.DropUnlabelled = False,
    blank_is_negative: BlankIsNegative = False,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = -1,
    scheduler: shared.Scheduler = None,
    report: shared.Report = None,
    as_json: shared.Json = False,
) -> None:
    """Find which remedy for imbalance wins on a table, or on several."""
    from rarerank.cli.compare import compare_files
    from rarerank.data.sources.labelled import Roles
    from rarerank.data.unlabelled import rule_of
    from rarerank.evaluation.comparison import CompareOptions

    unlabelled = rule_of(drop_unlabelled, blank_is_negative)
    roles = Roles(target, None, group, time, drop or (), text or (), unlabelled, words or ())
    options = CompareOptions(
        methods=",".join(methods) if methods else None,
        base=base,
        goal=goal,
        cv=folds,
        repeats=repeats,
        independent=independent,
        n_jobs=jobs,
        checkpoint=checkpoint,
        random_state=seed,
    )
    log = Log(entity, label_delay, label_time, related)
    with shared.cluster(scheduler):
        compare_files(files, reading, roles, log, positive, options, report, as_json)
