"""The command line's options for logs, as a request to learn from or as a past to score with."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rarerank.cli.commands.history import Log, split_related
from rarerank.data.files.reading import Reading
from rarerank.data.files.table import Table, open_like, open_table
from rarerank.data.sources.labelled import Roles
from rarerank.data.unlabelled import Rule
from rarerank.errors import RareRankError, listing
from rarerank.history.plan import Plan
from rarerank.history.request import Related, Request
from rarerank.model.model import Model


def to_learn(table: Table, roles: Roles, log: Log) -> tuple[Roles, Request | None, dict[str, Related]]:
    """The roles with which to read the table, and what to remember of it."""
    if not log:
        return roles, None, {}
    if roles.time is None:
        raise RareRankError("A history needs --time, the column that says when each row happened.")
    related: dict[str, Related] = {}
    for typed in log.related or ():
        path, settings = split_related(typed)
        if "on" not in settings:
            raise RareRankError(
                f"--related needs the column to join on, as in {path},on=KEY or {path},on=KEY,time=COLUMN."
            )
        if (name := settings.get("name") or _stem(path)) in related:
            raise RareRankError(f"Two related tables are called {name!r}. Add ,name=OTHER to one of them.")
        related[name] = Related(_open_related(path, table.reading), table.find(settings["on"]), settings.get("time"))
    label_time = None if log.label_time is None else table.find(log.label_time)
    entities = tuple(map(table.find, log.entities or ()))
    request = Request(table.find(roles.time), entities, log.label_delay, label_time)
    keys = [*entities, *(one.on for one in related.values())]
    taken = {table.find(name) for name in (roles.target, roles.weight, roles.group, *roles.drop) if name}
    if twice := [name for name in (request.time, *keys, label_time) if name in taken]:
        raise RareRankError(f"The history reads column {twice[0]!r}, so it cannot be dropped or have another role.")
    unlabelled: Rule = "negative" if roles.unlabelled == "negative" else "keep"
    return replace(roles, text=[*roles.text, *keys], unlabelled=unlabelled), request, related


def with_history(
    model: Model,
    path: str,
    reading: Reading,
    past: str | None,
    related: Sequence[str] | None,
    target: str | None = None,
    shown: bool = True,
) -> str | Table:
    """What to score in place of `path`: the file with its history's columns, if the model has a history.

    With `target`, the file's labels join the past as they become known. Unless the added columns are `shown`, they
    are not among those that are written out again.
    """
    if (plan := model.history) is None:
        if past is not None or related:
            raise RareRankError("This model was fitted without a history, so it takes neither --past nor --related.")
        return path
    if past is None:
        raise RareRankError(
            "This model reads each entity's history, which its file does not hold. Add --past with the log so far. "
            "For a backtest, that is the same file."
        )
    from rarerank.history.past import Past

    table, log = (open_like(one, reading, model.reading, list(plan.log.inputs)) for one in (path, past))
    label = target or model.target or (log.find_label(None) if plan.uses_labels else None)
    known = Past.of(plan, log, label, _related_to(plan, related or (), reading))
    return replace(known.widen(table, target), shown=shown)


def _related_to(plan: Plan, related: Sequence[str], reading: Reading) -> dict[str, Related]:
    """Today's file may have another name than the one in training. Its key and time then say which table it is."""
    wanted: dict[str, tuple[str, str | None]] = {one.name: (one.keys[0], one.time) for one in plan.related}
    wanted |= {join.name: (join.key, None) for join in plan.joins}
    found = {}
    for typed in related:
        path, settings = split_related(typed)
        name = settings.get("name") or _stem(path)
        if name not in wanted:
            stated = settings.get("on"), settings.get("time")
            alike = [one for one in wanted if wanted[one] == stated or len(wanted) == 1]
            if len(alike) != 1:
                known = f"It has {listing(wanted)}: add ,name=NAME to say which." if wanted else "It has none."
                raise RareRankError(f"The model has no related table {name!r}. {known}")
            name = alike[0]
        found[name] = Related(_open_related(path, reading), *wanted[name])
    if missing := [name for name in wanted if name not in found]:
        raise RareRankError(f"The model needs the related table {missing[0]!r}. Add --related FILE,name={missing[0]}")
    return found


def _open_related(path: str, reading: Reading) -> Table:
    """The options for spelling hold for every file, and those for the layout only for the log."""
    spelling = {name: getattr(reading, name) for name in ("encoding", "missing", "decimal", "date_format")}
    return open_table(path, Reading(**spelling))


def _stem(path: str) -> str:
    return Path(path).name.partition(".")[0]
