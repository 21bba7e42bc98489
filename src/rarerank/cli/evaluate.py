"""rarerank evaluate."""

from rarerank.cli.figures import show_assessment
from rarerank.cli.labelled import Layout, Roles, labelled_parts
from rarerank.cli.options import Reading
from rarerank.cli.paths import check_outputs
from rarerank.cli.reading import open_file, open_model
from rarerank.cli.summary import save_report
from rarerank.cli.terminal import progress, show_json
from rarerank.data.labels import class_indices, distinct_labels
from rarerank.errors import RareRankError, warn
from rarerank.metrics import Accumulator
from rarerank.metrics.drift import Tally, find_drift
from rarerank.runtime.threads import thread_count


def evaluate_file(
    model_path: str,
    path: str,
    reading: Reading,
    roles: Roles,
    goal: str | None,
    jobs: int,
    report: str | None,
    as_json: bool,
) -> None:
    thread_count(jobs)
    check_outputs([report], [model_path, path])
    model = open_model(model_path, goal)
    if model.held is None:
        raise RareRankError("This model was learnt from comparisons, so it has no labels to check. See inspect.")
    with progress() as stage:
        table = open_file(path, reading)
        accumulator, tally = Accumulator(model), Tally.empty(model)
        for part in labelled_parts(table, Layout.to_evaluate(table, reading, roles, model)):
            scores = model.scores(part.table, jobs, tally.n_rows)
            values, codes = distinct_labels(part.y)
            accumulator.add(scores, model.labels.levels(class_indices(model.labels, values))[codes], part.weights)
            tally += Tally.of(model, part.table, scores)
            stage(f"Scoring: {tally.n_rows:,} rows")
        assessment = accumulator.assessment()
    for drift in find_drift(model, tally):
        warn(drift)
    if report is not None:
        save_report(report, model, assessment, f"The model on {table.name}")
    if as_json:
        show_json(assessment.to_dict())
    else:
        show_assessment(assessment)
