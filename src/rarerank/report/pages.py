"""Fill the templates. Jinja escapes every value, and the script is handed only figures."""

import os
from collections import Counter
from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rarerank.errors import RareRankError
from rarerank.metrics import Assessment, assess
from rarerank.metrics.binary import counts_of, cut_goal
from rarerank.metrics.money import review_cost
from rarerank.metrics.notes import columns_table, leading_columns, word_tables
from rarerank.metrics.results import BinaryAssessment
from rarerank.metrics.segments import Breakdown
from rarerank.metrics.words import HEADINGS, bounds, percent, whole, worded
from rarerank.model.model import Model
from rarerank.report.explorer import Explorer, Ranking
from rarerank.report.shapes import Shape, common_reach
from rarerank.runtime.files import atomic_path

if TYPE_CHECKING:
    from rarerank.evaluation.results import Comparison

_MOST_COLUMNS = 12
_MOST_CURVES = 6


def write_model_report(
    path: str | os.PathLike[str], model: Model, assessment: Assessment | None = None, title: str = "Model report"
) -> None:
    """`assessment` is by default the model's own, from the rows that its fit held out."""
    assessment, explorer, effects = assessment or assess(model), None, model.profile.effects
    if isinstance(assessment, BinaryAssessment):
        ranking = Ranking.of("This model", assessment.evidence, assessment.cuts_money)
        start = ranking.sweep.entry(assessment.threshold)
        explorer = Explorer.of([ranking], start, assessment.counts, review_cost(model.decision))
    _write(
        path,
        "model.html",
        title=title,
        model=model,
        assessment=assessment,
        explorer=explorer,
        segments=assessment.segments or ([] if assessment.basis == "labelled" else _leading_segments(model)),
        columns=leading_columns(model, _MOST_COLUMNS),
        reach=(reach := common_reach(effects)),
        shapes=[Shape.of(effect, reach) for effect in effects],
        words=word_tables(model),
        headings=HEADINGS,
    )


def _leading_segments(model: Model) -> list[Breakdown]:
    return assess(model, [bands.column for bands in model.profile.bands]).segments if model.profile.bands else []


def model_html(model: Model) -> str:
    """The verdict, figures and leading columns as a fragment for a notebook."""
    summary = f"<p>{escape(model.agreement.verdict)}</p>" if model.agreement else assess(model)._repr_html_()
    columns = columns_table(model)
    return f"<div>{summary}{'' if columns is None else columns.as_html()}</div>"


def write_comparison_report(
    path: str | os.PathLike[str], comparisons: Mapping[str, "Comparison"], title: str | None = None
) -> None:
    """`comparisons` holds one result for each table, under the table's name."""
    from rarerank.evaluation.correlations import LEAST_TABLES, correlate  # these load scikit-learn
    from rarerank.evaluation.results import MAIN_METRICS, METRICS

    if not comparisons:
        raise RareRankError("A report needs at least one comparison.")
    results = list(comparisons.values())
    _write(
        path,
        "comparison.html",
        title=title or (next(iter(comparisons)) if len(results) == 1 else f"{len(results)} tables"),
        tables=[(name, result, _winner_explorer(result)) for name, result in comparisons.items()],
        methods=list(dict.fromkeys(name for result in results for name in result.methods)),
        leader=_leader(results),
        correlations=correlate(results) if len(results) >= LEAST_TABLES else None,
        headings=METRICS,
        metrics=MAIN_METRICS,
    )


def _leader(results: list["Comparison"]) -> tuple[str, int, int]:
    """The method with the most wins, their number, and the number of tables on which it is not beaten."""
    wins = Counter(result.winner for result in results)
    unbeaten = Counter(name for result in results for name in result.best(result.metric))
    name = max(wins, key=lambda name: (wins[name], unbeaten[name]))
    return name, wins[name], unbeaten[name]


def _winner_explorer(result: "Comparison") -> Explorer:
    """Each split had its own cut, so the slider starts where the winner flags as many rows in all."""
    leaders = list(result.methods.items())[:_MOST_CURVES]
    rankings = [Ranking.of_rows(name, result.positive, one.flagged, one.scores) for name, one in leaders]
    counts, sweep = counts_of(rankings[0].evidence), rankings[0].sweep
    start = abs(sweep.caught + sweep.false - counts.caught - counts.false_flags).argmin()
    return Explorer.of(rankings, int(start), counts)


def _write(path: str | os.PathLike[str], template: str, **context: Any) -> None:
    environment = Environment(
        loader=PackageLoader("rarerank.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "whole": whole, "repr": repr}
    environment.globals |= {"worded": worded, "in_words": bounds, "cut_goal": cut_goal}
    page = environment.get_template(template).render(context)
    with atomic_path(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")
