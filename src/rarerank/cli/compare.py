"""rarerank compare."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rarerank.cli.labelled import Layout, Roles, whole_table
from rarerank.cli.options import Reading
from rarerank.cli.paths import check_outputs
from rarerank.cli.reading import open_file
from rarerank.cli.terminal import progress, say, show, show_json, show_table
from rarerank.data.files.table import Table
from rarerank.data.label_column import match_label
from rarerank.decision.goals import parse_goal
from rarerank.errors import RareRankError, listing, warn
from rarerank.evaluation.catalogue import read_methods
from rarerank.evaluation.comparison import compare
from rarerank.evaluation.correlations import LEAST_TABLES, Correlations, correlate
from rarerank.evaluation.results import MAIN_METRICS, METRICS, Comparison


def compare_files(
    paths: list[str],
    reading: Reading,
    roles: Roles,
    positive: str | None,
    settings: dict[str, Any],
    report: str | None,
    as_json: bool,
) -> None:
    """`settings` are the keyword arguments of `rarerank.compare`."""
    check_outputs([report], paths)
    parse_goal(settings["goal"])
    read_methods(settings["methods"], settings["base"], settings["goal"])
    if len(set(paths)) < len(paths):
        raise RareRankError("A file is named more than once.")
    with progress(logged=True) as stage:
        tables = [open_file(path, reading) for path in paths]  # so that a mistake in the last costs no waiting
        layouts = [Layout.to_learn(table, reading, roles) for table in tables]
        labels = [_positive(positive, table, layout) for table, layout in zip(tables, layouts, strict=True)]
        with _checkpoint(settings["checkpoint"], paths) as folder:
            results = {
                table.name: _compare(table, layout, label, settings | {"checkpoint": folder}, stage)
                for table, layout, label in zip(tables, layouts, labels, strict=True)
            }
    correlations = correlate(list(results.values())) if len(results) >= LEAST_TABLES else None
    if report is not None:
        from rarerank.report import write_comparison_report

        write_comparison_report(report, results)
        say(f"Wrote the report to {report}")
    if not as_json:
        _show(results, correlations)
    elif len(results) == 1:
        show_json(results[tables[0].name].to_dict())
    else:
        files = {name: result.to_dict() for name, result in results.items()}
        show_json({"files": files, "correlations": correlations and correlations.to_dict()})


@contextmanager
def _checkpoint(named: str | None, paths: list[str]) -> Iterator[Path | None]:
    """Unless the user names a folder, finished work waits in the user's cache until a run on these files ends well."""
    if named is not None:
        yield Path(named)
        return
    digest = hashlib.sha256(os.fsencode("\0".join(map(os.path.realpath, paths)))).hexdigest()[:16]
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rarerank" / f"compare-{digest}"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError):  # no home to write in
        yield None
        return
    if any(folder.iterdir()):
        say("Resuming: work that an interrupted run finished is reused where it still applies.")
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


def _positive(typed: str | None, table: Table, layout: Layout) -> Any:
    classes = layout.label.classes
    if typed is None and len(classes) > 2:
        raise RareRankError(f"{table.name} has {len(classes)} labels ({listing(classes)}). Name one with --positive.")
    return None if typed is None else match_label(typed, classes)


def _compare(
    table: Table, layout: Layout, positive: Any, settings: dict[str, Any], stage: Callable[[str], None]
) -> Comparison:
    def count(done: int, total: int) -> None:
        stage(f"Comparing on {table.name}: {done} of {total} fits")

    stage(f"Comparing on {table.name}")
    rows = whole_table(table, layout)
    result = compare(
        rows.table,
        rows.y,
        pos_label=positive,
        groups=rows.side.get("group"),
        time=rows.side.get("time"),
        progress=count,
        **settings,
    )
    for name, method in result.methods.items():
        for note in method.notes:
            warn(f"{name}: {note}")
    for name, reason in result.failures.items():
        warn(f"{name} failed on {table.name}: {reason}")
    return result


def _show(results: dict[str, Comparison], correlations: Correlations | None) -> None:
    for position, (name, result) in enumerate(results.items()):
        if len(results) > 1:
            show("\n" * bool(position) + name, "bold underline")
        _show_comparison(result)
    if correlations is not None:
        _show_correlations(correlations)


def _show_comparison(result: Comparison) -> None:
    show(result.verdict, "bold")
    best = {metric: result.best(metric) for metric in MAIN_METRICS}
    rows = [
        (name, *(f"{'*' * (name in best[key])}{method.estimates[key].mean:.3f}" for key in MAIN_METRICS))
        for name, method in result.methods.items()
    ]
    headings = [METRICS[key].replace(", default cut", "\ndefault").replace(" AUC", "\nAUC") for key in MAIN_METRICS]
    show_table(f"Means over {result.n_splits} splits, with each cut tuned for {result.goal}", ("", *headings), rows)
    show("\n* the best, or tied with it. 'default' is at the method's own cut.", "dim")
    table = result.difficulty
    show(
        f"Imbalance ratio {table.imbalance_ratio:.3g}. Overlap {table.overlap:.2f}: the share of positives whose "
        "nearest row is negative.",
        "dim",
    )


def _show_correlations(found: Correlations) -> None:
    def spelt(value: float | None) -> str:
        return "-" if value is None else f"{value:.2f}"

    names = list(found.with_overlap)
    rows = [(name, spelt(found.with_imbalance_ratio[name]), spelt(found.with_overlap[name])) for name in names]
    title = f"Spearman's correlation of {METRICS[found.metric]} over {found.n_tables} tables"
    show_table(title, ("", "with imbalance ratio", "with overlap"), rows)
    numbers = [str(number) for number in range(1, len(names) + 1)]
    between = [
        (f"{number} {name}", *map(spelt, found.between_methods[name].values()))
        for number, name in zip(numbers, names, strict=True)
    ]
    show_table("Between methods, with the imbalance ratio held fixed", ("", *numbers), between)
