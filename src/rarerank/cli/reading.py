"""Open a model for a command."""

from rarerank.model.file import load_model
from rarerank.model.model import Model


def open_model(path: str, goal: str | None = None) -> Model:
    model = load_model(path)
    return model if goal is None else model.with_goal(goal)
