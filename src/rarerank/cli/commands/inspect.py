"""The options of rarerank inspect."""

from rarerank.cli import options as shared


def inspect(
    model: shared.ModelFile, goal: shared.OtherGoal = None, report: shared.Report = None, as_json: shared.Json = False
) -> None:
    """Say how good a model is, and which columns it relies on."""
    from rarerank.cli.summary import inspect_file

    inspect_file(model, goal, report, as_json)
