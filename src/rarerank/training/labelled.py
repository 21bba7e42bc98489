"""Fit on a user's labelled table, in the same way for Python and the command line."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rarerank.data.labels import stated_order
from rarerank.data.sources.parts import Labelled
from rarerank.data.unlabelled import count_of_rows
from rarerank.errors import warn
from rarerank.history.past import Past
from rarerank.history.request import Related, Request
from rarerank.model.model import Model
from rarerank.training.fitting import Options, Progress, fit_model
from rarerank.training.history import fit_with_history


def fit_labelled(
    table: Labelled,
    options: Options,
    progress: Progress = lambda stage: None,
    history: Request | None = None,
    related: Mapping[str, Related] | None = None,
) -> tuple[Model, Past | None]:
    """The model and, with a history, its past. The positive class is the table's."""
    target, past = table.names.get("y", ""), None
    options = replace(
        options,
        pos_label=table.positive,
        ordinal=stated_order(table.typed_labels, options.ordinal),
        group_name=table.names.get("group"),
        time_name=table.names.get("time"),
    )
    if history is None:
        model = fit_model(table.source, options, progress)
        _describe_unlabelled(model, table, options.n_jobs)
    else:
        model, past = fit_with_history(table.source, options, history, related or {}, progress, target)
    return replace(model, target=target, reading=table.reading), past


def _describe_unlabelled(model: Model, table: Labelled, n_jobs: int | None) -> None:
    """Rows are seldom labelled at random, so the figures may say little about the rest."""
    decided = [model.decision.levels(model.scores(rows, n_jobs)) for rows in table.unlabelled() if rows.shape[0]]
    if not decided or (held := model.held) is None:
        return
    levels, n_labelled = np.concatenate(decided), int(model.profile.level_counts.sum())
    flags = ""
    if model.labels.is_binary:
        share = np.average(model.decision.levels(held.scores), weights=held.weights)
        flags = f" The model flags {share:.1%} of them, and {levels.mean():.1%} of the {len(levels):,} without a label."
    warn(
        f"The figures describe only the {count_of_rows(n_labelled)} with a label, "
        f"{n_labelled / (n_labelled + len(levels)):.1%} of the table.{flags} "
        "They hold for the others only if rows were labelled at random."
    )
