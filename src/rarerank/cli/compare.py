"""rarerank compare."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rarerank.cli.commands.history import Log
from rarerank.cli.history import to_learn
from rarerank.cli.paths import check_outputs
from rarerank.cli.terminal import progress, say, show, show_json, show_table
from rarerank.data.files.reading import Reading
from rarerank.data.files.table import open_table
from rarerank.data.sources.labelled import LabelledFile, Roles
from rarerank.errors import RareRankError, listing, warn
from rarerank.evaluation.comparison import CompareOptions, compare_labelled
from rarerank.evaluation.correlations import LEAST_TABLES, Correlations, correlate
from rarerank.evaluation.results import MAIN_METRICS, METRICS, Comparison
from rarerank.history.transformer import History


def compare_files(
    paths: list[str],
    reading: Reading,
    roles: Roles,
    log: Log,
    positive: str | None,
    options: CompareOptions,
    report: str | None,
    as_json: bool,
) -> None:
    check_outputs([report], [*paths, *log.files])
    if len(set(paths)) < len(paths):
        raise RareRankError("A file is named more than once.")
    with progress(logged=True) as stage:
        # Every file is opened first, so that a mistake in the last costs no waiting.
        jobs = [_opened(path, reading, roles, log, positive, options) for path in paths]
        with _checkpoint(options.checkpoint, paths) as folder:
            results = {
                file.file.table.name: _compare(file, replace(own, checkpoint=folder), stage) for file, own in jobs
            }
    correlations = correlate(list(results.values())) if len(results) >= LEAST_TABLES else None
    if report is not None:
        from rarerank.report import write_comparison_report

        write_comparison_report(report, results)
        say(f"Wrote the report to {report}")
    if not as_json:
        _show(results, correlations)
    elif len(results) == 1:
        show_json(next(iter(results.values())).to_dict())
    else:
        files = {name: result.to_dict() for name, result in results.items()}
        show_json({"files": files, "correlations": correlations and correlations.to_dict()})


@contextmanager
def _checkpoint(named: str | os.PathLike[str] | None, paths: list[str]) -> Iterator[Path | None]:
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


def _opened(
    path: str, reading: Reading, roles: Roles, log: Log, positive: str | None, options: CompareOptions
) -> tuple[LabelledFile, CompareOptions]:
    """The file, and the options with its own spelling of each column's name."""
    table = open_table(path, reading)
    roles, request, related = to_learn(table, roles, log)
    file = LabelledFile.to_learn(table, reading, roles, positive, keep=False)
    if file.positive is None and len(classes := file.label.classes) > 2:
        raise RareRankError(f"{table.name} has {len(classes)} labels ({listing(classes)}). Name one with --positive.")
    history = None if request is None else History(**vars(request))
    return file, replace(options, words=file.roles.words, history=history, related=related)


def _compare(file: LabelledFile, options: CompareOptions, stage: Callable[[str], None]) -> Comparison:
    table = file.file.table

    def count(done: int, total: int) -> None:
        stage(f"Comparing on {table.name}: {done} of {total} fits")

    stage(f"Comparing on {table.name}")
    result = compare_labelled(file.labelled(), options, count)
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
