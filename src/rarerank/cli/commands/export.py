"""The options of rarerank export."""

from typing import Annotated

from rarerank.cli import options as shared
from rarerank.cli.options import option


def export(
    model: shared.ModelFile,
    output: Annotated[str, option("Where to write the graph.", "FILE.onnx", "--output", "-o")],
    goal: shared.OtherGoal = None,
) -> None:
    """Write a model as an ONNX graph, from raw columns to flag."""
    from rarerank.cli.export import export_file

    export_file(model, output, goal)
