"""rarerank evaluate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rarerank.cli.commands.history import Log
from rarerank.cli.figures import show_assessment
from rarerank.cli.history import with_history
from rarerank.cli.paths import check_outputs
from rarerank.cli.reading import open_model
from rarerank.cli.summary import save_report
from rarerank.cli.terminal import progress, show_json
from rarerank.data.files.names import fold
from rarerank.data.files.reading import Reading
from rarerank.data.files.table import Table
from rarerank.data.sources.files import TypedFile
from rarerank.data.sources.labelled import LabelledFile, Roles
from rarerank.decision.amounts import checked_amounts
from rarerank.errors import warn
from rarerank.metrics import Assessment
from rarerank.metrics.review import Review
from rarerank.metrics.sides import Questions, Sides
from rarerank.model.model import Model
from rarerank.runtime.threads import ahead, thread_count


@dataclass(frozen=True)
class Inputs:
    """The files that are read, as typed."""

    model: str
    old_model: str | None
    table: str
    past: str | None
    related: Sequence[str]


def evaluate_file(
    inputs: Inputs,
    reading: Reading,
    roles: Roles,
    questions: Questions,
    goal: str | None,
    jobs: int,
    report: str | None,
    as_json: bool,
) -> None:
    thread_count(jobs)
    check_outputs(
        [report], [inputs.model, inputs.old_model, inputs.table, inputs.past, *Log(related=list(inputs.related)).files]
    )
    model = open_model(inputs.model, goal)
    questions = replace(questions, against=None if inputs.old_model is None else open_model(inputs.old_model))
    questions.check(model)
    roles = replace(roles, target=roles.target or model.target or None)
    with progress() as stage:
        assessment, name = _review(model, inputs, reading, roles, questions, jobs, stage)
    for warning in assessment.drift + assessment.notes:
        warn(warning)
    if report is not None:
        save_report(report, model, assessment, f"The model on {name}")
    if as_json:
        show_json(assessment.to_dict())
    else:
        show_assessment(assessment)


def _review(
    model: Model,
    inputs: Inputs,
    reading: Reading,
    roles: Roles,
    questions: Questions,
    jobs: int,
    stage: Callable[[str], None],
) -> tuple[Assessment, str]:
    """The assessment, and the table's name."""
    old = questions.against
    has_history = any(one is not None and one.history is not None for one in (model, old))
    if has_history and roles.unlabelled == "refuse":  # in a log, a blank label is one that is not known yet
        roles = replace(roles, unlabelled="drop")

    def opened(one: Model) -> TypedFile:
        past, related = (None, ()) if has_history and one.history is None else (inputs.past, inputs.related)
        path = with_history(one, inputs.table, reading, past, related, roles.target)
        return TypedFile.for_model(path, reading, one.schema, one.reading, [roles.target or "", *roles.side.values()])

    file = opened(model)
    table, shares_parts = file.table, not has_history
    if old is not None and shares_parts:
        file = file.beside(TypedFile.matched(table, old.schema.inputs, reading, old.reading.decimal))
    questions = _as_spelt_in(table, questions)
    sides = Sides.of(model, questions, table.columns, lambda: _date_columns(table))
    review = Review(model, questions, sides, jobs)
    for part in ahead(LabelledFile.to_evaluate(file, reading, roles, model.labels, sides.columns).parts(), jobs):
        # Scoring would refuse a bad amount too, but its row number would skip the unlabelled rows.
        if (amount := model.decision.amount) and amount in part.table.columns:
            checked_amounts(part.table[amount].cast(float).to_numpy(), amount, part.side["row"])
        values: dict[str, Any] = {name: part.side[f"column:{name}"] for name in sides.columns}
        review.add(part.table, part.y, part.weights, values, part.side["row"])
        if old is not None and shares_parts:
            review.add_old(part.table)
        stage(f"Scoring: {review.n_rows:,} rows")
    if old is not None and not shares_parts:
        for part in LabelledFile.to_evaluate(opened(old), reading, roles, model.labels).parts():
            review.add_old(part.table)
    return review.assessment(), table.name


def _as_spelt_in(table: Table, questions: Questions) -> Questions:
    spellings = {fold(name): name for name in table.columns}

    def spelt(name: str) -> str:
        return name if name in table.columns else spellings.get(fold(name), name)

    per, group, time = (name and spelt(name) for name in (questions.per, questions.group, questions.time))
    return replace(questions, by=list(map(spelt, questions.by)), per=per, group=group, time=time)


def _date_columns(table: Table) -> list[str]:
    columns = TypedFile.to_learn(table, table.columns, table.reading).columns
    return [name for name, column in columns.items() if column.kind == "date"]
