"""rarerank fit."""

import csv
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from rarerank.cli.commands.history import Log
from rarerank.cli.history import to_learn
from rarerank.cli.paths import check_outputs
from rarerank.cli.summary import present
from rarerank.cli.terminal import progress, say
from rarerank.data.files.reading import Reading
from rarerank.data.files.table import Table, open_table
from rarerank.data.label_column import match_label
from rarerank.data.sources.labelled import LabelledFile, Roles
from rarerank.decision.goals import parse_goal
from rarerank.errors import RareRankError, listing
from rarerank.model.file import save_model
from rarerank.model.model import Model
from rarerank.rankers.precompile import compiling_alongside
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
    independent: bool
    log: Log
    amount: str | None
    rising: Sequence[str]
    falling: Sequence[str]
    effort: int
    seed: int
    jobs: int
    scheduler: str | None


def fit_file(
    path: str, reading: Reading, roles: Roles, request: Request, output: str | None, report: str | None, as_json: bool
) -> None:
    _check(request, roles, report)
    check_outputs([output, report], [path, request.pairs, *request.log.files])
    with progress(logged=True) as stage, compiling_alongside(request.jobs):
        table = open_table(path, reading)
        if request.pairs is None:
            model = _fit_labels(table, reading, roles, request, stage)
        else:
            from rarerank.cli.pairs import fit_listed
            from rarerank.training.fitting import Options

            options = Options(ranker=request.ranker, n_jobs=request.jobs, random_state=request.seed)
            model = fit_listed(table, roles, request.pairs, request.id_column, options, stage)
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
        "--drop-unlabelled or --blank-is-negative": roles.unlabelled != "refuse",
        "--entity, --related or a label delay": request.log,
        "--amount": request.amount,
        "--rising": request.rising,
        "--falling": request.falling,
        "--effort": request.effort != 1,
        "--report": report,
        "--scheduler": request.scheduler,
        "--ranker shrink": request.ranker == "shrink",
    }
    if request.pairs is not None and (given := [name for name, value in for_labels.items() if value]):
        raise RareRankError(f"--pairs learns without labels, so it does not go with {' or '.join(given)}.")
    if request.pairs is None and request.id_column is not None:
        raise RareRankError("--id names the column that --pairs refers to. To ignore a column, use --drop.")


def _fit_labels(table: Table, reading: Reading, roles: Roles, request: Request, stage: Callable[[str], None]) -> Model:
    roles, history, related = to_learn(table, roles, request.log)
    file = LabelledFile.to_learn(table, reading, roles, request.positive, keep=request.scheduler is None)
    rising, falling = (
        dict.fromkeys(map(table.find, names), sign) for names, sign in ((request.rising, 1), (request.falling, -1))
    )
    if both := rising.keys() & falling.keys():
        raise RareRankError(f"Column {both.pop()!r} cannot be both --rising and --falling.")

    from rarerank.training.fitting import Options  # slow to import, so mistakes are reported first
    from rarerank.training.labelled import fit_labelled

    options = Options(
        ranker=request.ranker,
        goal=request.goal,
        confidence=request.confidence,
        ordinal=request.ordinal if request.levels is None else _levels(request.levels, file.label.classes),
        independent=request.independent,
        words=file.roles.words,
        amount=None if request.amount is None else table.find(request.amount),
        monotone=rising | falling,
        effort=request.effort,
        n_jobs=request.jobs,
        random_state=request.seed,
    )
    return fit_labelled(file.labelled(on_workers=request.scheduler is not None), options, stage, history, related)[0]


def _levels(text: str, classes: tuple[Any, ...]) -> list[Any]:
    """A label that holds a comma goes in double quotes."""
    words = next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])
    levels = [match_label(word, classes) for word in words]
    if sorted(levels) != sorted(classes):
        raise RareRankError(f"--levels must list each of {listing(classes, 30)} once, from low to high.")
    return levels
