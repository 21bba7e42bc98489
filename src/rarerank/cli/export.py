"""rarerank export."""

from rarerank.cli.paths import check_outputs
from rarerank.cli.reading import open_model
from rarerank.cli.terminal import progress, say


def export_file(model_path: str, output: str, goal: str | None) -> None:
    check_outputs([output], [model_path])
    model = open_model(model_path, goal)
    with progress() as stage:
        stage("Building the graph and checking it against the model")
        from rarerank.export import export_onnx

        export_onnx(model, output)
    say(f"Wrote the graph to {output}")
    if model.history is not None:
        say("The graph takes the history's columns as inputs too. RareClassifier.widen gives them.")
