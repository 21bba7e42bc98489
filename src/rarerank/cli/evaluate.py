"""rarerank evaluate."""

from dataclasses import replace

from rarerank.cli.figures import show_assessment
from rarerank.cli.paths import check_outputs
from rarerank.cli.reading import open_model
from rarerank.cli.summary import save_report
from rarerank.cli.terminal import progress, show_json
from rarerank.data.files.names import fold
from rarerank.data.files.reading import Reading
from rarerank.data.files.table import Table
from rarerank.data.sources.files import TypedFile
from rarerank.data.sources.labelled import LabelledFile, Roles
from rarerank.errors import warn
from rarerank.metrics.review import Review
from rarerank.metrics.sides import Questions, Sides
from rarerank.runtime.threads import ahead, thread_count


def evaluate_file(
    model_path: str,
    old_path: str | None,
    path: str,
    reading: Reading,
    roles: Roles,
    questions: Questions,
    goal: str | None,
    jobs: int,
    report: str | None,
    as_json: bool,
) -> None:
    thread_count(jobs)
    check_outputs([report], [model_path, old_path, path])
    model, old = open_model(model_path, goal), None if old_path is None else open_model(old_path)
    questions = replace(questions, against=old)
    questions.check(model)
    roles = replace(roles, target=roles.target or model.target or None)
    with progress() as stage:
        others = [roles.target or "", *roles.side.values()]
        file = TypedFile.for_model(path, reading, model.schema, model.reading, others)
        table = file.table
        if old is not None:
            file = file.beside(TypedFile.matched(table, old.schema.inputs, reading, old.reading.decimal))
        questions = _as_spelt_in(table, questions)
        sides = Sides.of(model, questions, table.columns, lambda: _date_columns(table))
        review = Review(model, questions, sides, jobs)
        for part in ahead(LabelledFile.to_evaluate(file, reading, roles, model.labels, sides.columns).parts(), jobs):
            values = {name: part.side[f"column:{name}"] for name in sides.columns}
            review.add(part.table, part.y, part.weights, values, part.side["row"])
            stage(f"Scoring: {review.n_rows:,} rows")
        assessment = review.assessment()
    for warning in assessment.drift + assessment.notes:
        warn(warning)
    if report is not None:
        save_report(report, model, assessment, f"The model on {table.name}")
    if as_json:
        show_json(assessment.to_dict())
    else:
        show_assessment(assessment)


def _as_spelt_in(table: Table, questions: Questions) -> Questions:
    spellings = {fold(name): name for name in table.columns}

    def spelt(name: str) -> str:
        return name if name in table.columns else spellings.get(fold(name), name)

    per, group, time = (name and spelt(name) for name in (questions.per, questions.group, questions.time))
    return replace(questions, by=list(map(spelt, questions.by)), per=per, group=group, time=time)


def _date_columns(table: Table) -> list[str]:
    columns = TypedFile.to_learn(table, table.columns, table.reading).columns
    return [name for name, column in columns.items() if column.kind == "date"]
