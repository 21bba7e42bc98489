"""rarerank fit."""

import csv
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from rarerank.cli.labelled import Layout, Roles, labelled_source, labelled_source_on_workers
from rarerank.cli.options import Reading
from rarerank.cli.paths import check_outputs
from rarerank.cli.reading import open_file
from rarerank.cli.summary import present
from rarerank.cli.terminal import progress, say
from rarerank.data.files.table import Table
from rarerank.data.label_column import match_label
from rarerank.decision.goals import parse_goal
from rarerank.errors import RareRankError, listing
from rarerank.model.file import save_model
from rarerank.model.model import Model
from rarerank.runtime.threads import thread_count


@dataclass(frozen=True)
class Request:
    """What to learn, as typed."""

    ranker: str
    goal: str
    confidence: float | None
    positive: str | None
    ordinal: bool
    levels: str | None
    pairs: str | None
    id_column: str | None
    seed: int
    jobs: int
    scheduler: str | None


def fit_file(
    path: str, reading: Reading, roles: Roles, request: Request, output: str | None, report: str | None, as_json: bool
) -> None:
    _check(request, roles, report)
    check_outputs([output, report], [path, request.pairs])
    with progress(logged=True) as stage:
        table = open_file(path, reading)
        if request.pairs is None:
            model = _fit_labels(table, reading, roles, request, stage)
        else:
            from rarerank.cli.pairs import fit_pairs

            model = fit_pairs(table, reading, roles, request, stage)
    if output is not None:
        save_model(model, output)
    present(model, report, as_json)
    say("The model was not saved: add -o FILE to keep it." if output is None else f"Saved the model to {output}")


def _check(request: Request, roles: Roles, report: str | None) -> None:
    thread_count(request.jobs)
    for_labels = {
        "--goal": parse_goal(request.goal) != parse_goal("f1"),
        "--target": roles.target,
        "--positive": request.positive,
        "--confidence": request.confidence,
        "--ordinal": request.ordinal,
        "--levels": request.levels,
        "--weight": roles.weight,
        "--group": roles.group,
        "--time": roles.time,
        "--drop-unlabelled": roles.drop_unlabelled,
        "--report": report,
        "--scheduler": request.scheduler,
        "--ranker shrink": request.ranker == "shrink",
    }
    if request.pairs is not None and (given := [name for name, value in for_labels.items() if value]):
        raise RareRankError(f"--pairs learns without labels, so it does not go with {' or '.join(given)}.")
    if request.pairs is None and request.id_column is not None:
        raise RareRankError("--id names the column that --pairs refers to. To ignore a column, use --drop.")


def _fit_labels(table: Table, reading: Reading, roles: Roles, request: Request, stage: Callable[[str], None]) -> Model:
    layout = Layout.to_learn(table, reading, roles)
    classes = layout.label.classes
    positive = None if request.positive is None else match_label(request.positive, classes)
    ordinal = request.ordinal if request.levels is None else _levels(request.levels, classes)

    from rarerank.training.fitting import Options, fit_model  # slow to import, so mistakes are reported first

    options = Options(
        request.ranker,
        request.goal,
        request.confidence,
        positive,
        ordinal,
        n_jobs=request.jobs,
        random_state=request.seed,
    )
    source_of = labelled_source if request.scheduler is None else labelled_source_on_workers
    model = fit_model(source_of(table, layout), options, stage)
    return replace(model, target=layout.label.name).with_formats(tuple(layout.features.values()))


def _levels(text: str, classes: tuple[Any, ...]) -> list[Any]:
    """A label that holds a comma goes in double quotes."""
    words = next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])
    levels = [match_label(word, classes) for word in words]
    if sorted(levels) != sorted(classes):
        raise RareRankError(f"--levels must list each of {listing(classes, 30)} once, from low to high.")
    return levels
