"""From the heads' scores and the amount, each [rows, 1], to the graph's outputs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rarerank.decision.base import Decision
from rarerank.decision.binary import BinaryDecision
from rarerank.decision.calibration import Calibration
from rarerank.decision.classes import ClassDecision
from rarerank.decision.ordered import OrdinalDecision
from rarerank.decision.scores_only import ScoresOnly
from rarerank.export.graph import BOOL, DOUBLE, INT64, Graph


class Output(NamedTuple):
    value: str
    dtype: int
    width: tuple[int, ...] = ()


def add_outputs(graph: Graph, decision: Decision, scores: list[str]) -> None:
    for name, output in _CONVERTERS[type(decision)](graph, decision, scores).items():
        graph.output(name, output.value, output.dtype, *output.width)


def _binary(graph: Graph, decision: BinaryDecision, scores: list[str]) -> dict[str, Output]:
    op = graph.op
    probability = op("Squeeze", _probability(graph, decision.calibration, scores[0]), [1])
    value, money = probability, {}
    if decision.amount is not None:
        amount = op("Squeeze", scores[1], [1])
        # A graph cannot refuse a row, so a blank or negative amount gives NaN, which is above no cut.
        saving = op("Where", op("Less", amount, 0.0), np.nan, op("Mul", probability, amount))
        value, money = saving if decision.cuts_money else probability, {"expected_saving": Output(saving, DOUBLE)}
    flagged = op("Greater", value, float(decision.threshold))
    return {"probability": Output(probability, DOUBLE), "flagged": Output(flagged, BOOL), **money}


def _classes(graph: Graph, decision: ClassDecision, scores: list[str]) -> dict[str, Output]:
    op, each = graph.op, zip(decision.calibrations, scores, strict=True)
    alone = op("Add", graph.side_by_side(_probability(graph, *pair) for pair in each), 1e-300)
    probabilities = op("Div", alone, op("ReduceSum", alone, [1]))
    best = op("ArgMax", op("Mul", op("Sub", probabilities, decision.bars), decision.gains), axis=1, keepdims=0)
    return {"probability": Output(probabilities, DOUBLE, (len(scores),)), "predicted": Output(best, INT64)}


def _ordinal(graph: Graph, decision: OrdinalDecision, scores: list[str]) -> dict[str, Output]:
    op, count = graph.op, len(decision.cuts)
    above = graph.side_by_side(_probability(graph, one, scores[0]) for one in decision.calibrations)
    above = op("TopK", above, [count], n_outputs=2)
    probabilities = op("Sub", op("Pad", above, [0, 1, 0, 0], 1.0), op("Pad", above, [0, 0, 0, 1], 0.0))
    level = op("Squeeze", graph.count_below(decision.cuts, scores[0]), [1])
    return {"probability": Output(probabilities, DOUBLE, (count + 1,)), "predicted": Output(level, INT64)}


def _scores_only(graph: Graph, decision: ScoresOnly, scores: list[str]) -> dict[str, Output]:
    return {"score": Output(graph.op("Squeeze", scores[0], [1]), DOUBLE)}


_CONVERTERS: dict[type, Callable[[Graph, Any, list[str]], dict[str, Output]]] = {
    BinaryDecision: _binary,
    ClassDecision: _classes,
    OrdinalDecision: _ordinal,
    ScoresOnly: _scores_only,
}


def _probability(graph: Graph, calibration: Calibration, score: str) -> str:
    op, piece = graph.op, graph.count_below(calibration.knots, score)
    knots, heights = (np.append(array[0], array) for array in (calibration.knots, calibration.heights))
    knot, height, slope = (op("Gather", array, piece) for array in (knots, heights, calibration.slopes))
    log_odds = op("Add", height, op("Mul", slope, op("Sub", score, knot)))
    # Written out, because a runtime's Sigmoid rounds small probabilities to zero.
    return op("Reciprocal", op("Add", op("Exp", op("Neg", log_odds)), 1.0))
