"""What fit and inspect say about a model."""

import sys
from dataclasses import asdict
from typing import Any

from rarerank.cli.figures import show_assessment, show_text_table
from rarerank.cli.paths import check_outputs
from rarerank.cli.reading import open_model
from rarerank.cli.terminal import say, show, show_json, show_table
from rarerank.errors import RareRankError
from rarerank.metrics import Assessment, assess, column_warnings
from rarerank.metrics.notes import columns_table, word_tables
from rarerank.metrics.words import percent
from rarerank.model.agreement import Agreement
from rarerank.model.model import Model
from rarerank.scorers.rules import RuleScorer, WordedRules

_SPLITS = {
    "copies": " Copies of a row were held out together.",
    "groups": " Each group was held out whole.",
    "time": " Held-out rows were later than those trained on.",
}


def inspect_file(path: str, goal: str | None, report: str | None, as_json: bool) -> None:
    check_outputs([report], [path])
    present(open_model(path, goal), report, as_json)


def present(model: Model, report: str | None, as_json: bool) -> None:
    result: Assessment | Agreement = model.agreement or assess(model)
    if report is not None:
        if isinstance(result, Agreement):
            raise RareRankError("This model was learnt from comparisons, so it has no labelled rows for a report.")
        save_report(report, model, result, "Model report")
    notes = column_warnings(model) if isinstance(result, Agreement) else result.notes
    if as_json:
        show_json(result.to_dict() | _description(model) | {"notes": notes})
        for note in notes:
            say(note, "Warning")
        return
    if isinstance(result, Agreement):
        _show_agreement(result)
    else:
        show_assessment(result)
    _show_columns(model)
    _show_rules(model)
    n_rows, target = model.profile.level_counts.sum(), f", for {model.target!r}" if model.target else ""
    show(
        f"\nRanker {model.ranker}, fitted on {n_rows:,} rows and {len(model.schema.needed):,} columns{target}."
        + _SPLITS.get(model.profile.splits, ""),
        "dim",
    )
    for remark in [] if isinstance(result, Agreement) else result.remarks:
        show(remark, "dim")
    for note in notes:
        show(f"\n{note}", "yellow")


def save_report(path: str, model: Model, assessment: Assessment, title: str) -> None:
    from rarerank.report import write_model_report

    write_model_report(path, model, assessment, title)
    say(f"Wrote the report to {path}")


def _description(model: Model) -> dict[str, Any]:
    profile = model.profile
    columns = [
        {"name": column.name, "kind": column.kind, "importance": float(share), "leak": position in profile.leaks}
        for position, (column, share) in enumerate(zip(model.schema.columns, profile.importance, strict=True))
    ]
    description = {
        "ranker": model.ranker,
        "target": model.target or None,
        "labels": None if model.held is None else list(model.labels.classes),
        "training_rows": int(profile.level_counts.sum()),
        "splits": profile.splits,
        "columns": columns,
    }
    rules = [{"label": label} | asdict(rule) for label, some in _rules(model) for rule in some]
    return description | ({"rules": rules} if model.ranker == "shrink" else {})


def _show_agreement(agreement: Agreement) -> None:
    show(agreement.verdict, "bold")
    row = "Ordered rightly", percent(agreement.share), f"{percent(agreement.low)} to {percent(agreement.high)}"
    show_table(agreement.source[:-1], ("", "", "95% interval", ""), [(*row, "chance gives 50%")], left=(0, 2, 3))


def _show_columns(model: Model) -> None:
    if table := columns_table(model, "■" if "utf" in sys.stdout.encoding.lower() else "#"):
        show_text_table(table)
    for table in word_tables(model, most=5):
        show_text_table(table)


def _rules(model: Model) -> list[tuple[Any, WordedRules]]:
    """Each set of rules, with the label that it votes for."""
    labels = model.labels
    favoured = [labels.classes[labels.positive or 0]] if labels.is_binary else list(labels.classes[-len(model.heads) :])
    return [
        (label, member.scorer.worded(model.schema.columns))
        for label, head in zip(favoured, model.heads, strict=True)
        for member in head.members
        if isinstance(member.scorer, RuleScorer)
    ]


def _show_rules(model: Model) -> None:
    for label, rules in _rules(model):
        rows = [(f"{rule.weight:.2f}", f"{rule.gmean:.2f}", rule.test) for rule in rules]
        show_table(f"Rules for {label!r}", ("weight", "g-mean", "rule"), rows, left=(2,))
        show(rules.note, "dim")
