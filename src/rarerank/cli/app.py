"""The commands and their options. Nothing heavy is imported here, so that --help is quick."""

from contextlib import AbstractContextManager, nullcontext
from typing import Annotated, Literal

import typer

import rarerank
from rarerank.cli import options as shared
from rarerank.cli.options import Reading, option, with_reading

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # plain help starts in half the time
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"rarerank {rarerank.__version__}")
        raise typer.Exit


def _cluster(scheduler: str | None) -> AbstractContextManager[None]:
    if scheduler is None:
        return nullcontext()
    from rarerank.data.sources.workers import connected

    return connected(scheduler)


@app.callback()
def overview(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Find the rare cases in a table by ranking them above the common ones."""


@app.command()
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
    with _cluster(scheduler):
        fit_file(file, reading, roles, request, output, report, as_json)


@app.command()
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
    reasons: Annotated[bool, option("Add each column's share of the score.", None, "--reasons")] = False,
    jobs: shared.Jobs = -1,
    scheduler: shared.Scheduler = None,
) -> None:
    """Write a table's rows with their probability, flag and rank."""
    from rarerank.cli.predict import predict_file

    with _cluster(scheduler):
        predict_file(model, file, reading, output, goal, top, reasons, jobs, on_workers=scheduler is not None)


@app.command()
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


@app.command()
def inspect(
    model: shared.ModelFile, goal: shared.OtherGoal = None, report: shared.Report = None, as_json: shared.Json = False
) -> None:
    """Say how good a model is, and which columns it relies on."""
    from rarerank.cli.summary import inspect_file

    inspect_file(model, goal, report, as_json)


@app.command()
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
    with _cluster(scheduler):
        compare_files(files, reading, roles, positive, settings, report, as_json)


@app.command()
def export(
    model: shared.ModelFile,
    output: Annotated[str, option("Where to write the graph.", "FILE.onnx", "--output", "-o")],
    goal: shared.OtherGoal = None,
) -> None:
    """Write a model as an ONNX graph, from raw columns to flag."""
    from rarerank.cli.export import export_file

    export_file(model, output, goal)
