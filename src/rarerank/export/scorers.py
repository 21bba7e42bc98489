"""One converter for each kind of scorer. To export another kind, add it to `CONVERTERS`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rarerank.export.graph import Graph
from rarerank.scorers.forest import ForestScorer
from rarerank.scorers.linear import LinearScorer
from rarerank.scorers.net import FAR, SQUASH_LIMIT, NetScorer
from rarerank.scorers.rules import RuleScorer
from rarerank.scorers.stumps import StumpScorer
from rarerank.scorers.trees import TreeScorer

_BRANCH_IF_GREATER = 3


class Converter(NamedTuple):
    score: Callable[[Graph, Any, str], str]  # from the scorer's matrix to its scores, [rows, 1]
    landmarks: Callable[[Any], tuple[Any, Any]]  # features, and values of them around which the graph is checked


class _Nodes(NamedTuple):
    """From a node, a row moves to `lefts[node]`, plus one if above the threshold. A leaf points to itself."""

    features: np.ndarray
    thresholds: np.ndarray
    gaps_above: np.ndarray
    lefts: np.ndarray
    values: np.ndarray


def _trees(graph: Graph, trees: TreeScorer, X: str) -> str:
    return _oblivious(graph, X, [trees.features, trees.thresholds, trees.fills > trees.thresholds], trees.values)


def _stumps(graph: Graph, stumps: StumpScorer, X: str) -> str:
    splits = [array[:, None] for array in (stumps.features, stumps.thresholds, stumps.gaps_above)]
    return _oblivious(graph, X, splits, stumps.alphas[:, None] * [0, 1])


def _forest(graph: Graph, forest: ForestScorer, X: str) -> str:
    nodes = _Nodes(forest.features, forest.thresholds, forest.fills > forest.thresholds, forest.lefts, forest.values)
    return _ensemble(graph, X, forest.roots, nodes)


def _oblivious(graph: Graph, X: str, splits: list[np.ndarray], leaves: np.ndarray) -> str:
    """Each tree is written out as a heap, in which node i has the children 2i + 1 and 2i + 2."""
    n_trees, depth = splits[0].shape
    level = np.repeat(np.arange(depth + 1), 1 << np.arange(depth + 1))
    node, roots = np.arange(len(level)), len(level) * np.arange(n_trees)
    lefts = roots[:, None] + np.where(level < depth, 2 * node + 1, node)
    values = np.pad(leaves, [(0, 0), (leaves.shape[1] - 1, 0)])
    arrays = [*(array.take(level, axis=1, mode="clip") for array in splits), lefts, values]
    return _ensemble(graph, X, roots, _Nodes(*map(np.ravel, arrays)))


def _ensemble(graph: Graph, X: str, roots: np.ndarray, nodes: _Nodes) -> str:
    """The runtime walks these trees one by one, so it needs no [rows, trees] array."""
    is_leaf = nodes.lefts == np.arange(len(nodes.lefts))
    inner, bare = ~is_leaf, is_leaf[roots]
    place = np.where(is_leaf, np.cumsum(is_leaf), np.cumsum(inner)) - 1  # leaves and inner nodes are numbered apart
    below = nodes.lefts[inner].astype(np.intp)
    if bare.all():
        total = _zeros(graph, X)
    else:
        total = graph.op(
            "TreeEnsemble",
            X,
            n_targets=1,
            tree_roots=place[roots[~bare]].tolist(),
            nodes_modes=np.full(len(below), _BRANCH_IF_GREATER, dtype=np.uint8),
            nodes_featureids=nodes.features[inner].tolist(),
            nodes_splits=nodes.thresholds[inner],
            nodes_missing_value_tracks_true=nodes.gaps_above[inner].astype(int).tolist(),
            nodes_falsenodeids=place[below].tolist(),
            nodes_truenodeids=place[below + 1].tolist(),
            nodes_falseleafs=is_leaf[below].astype(int).tolist(),
            nodes_trueleafs=is_leaf[below + 1].astype(int).tolist(),
            leaf_targetids=[0] * int(is_leaf.sum()),
            leaf_weights=nodes.values[is_leaf],
        )
    return graph.op("Add", total, nodes.values[roots[bare]].sum())


def _net(graph: Graph, net: NetScorer, X: str) -> str:
    op = graph.op
    z = op("Div", op("Sub", X, net.centres), net.scales)
    z = op("Clip", op("Where", op("IsNaN", z), 0.0, z), -FAR, FAR)
    units = op("Div", op("Sign", z), op("Sqrt", op("Add", op("Div", 1.0, op("Mul", z, z)), SQUASH_LIMIT**-2)))
    for weights, biases in zip(net.weights, net.biases, strict=True):
        units = op("Relu", op("Add", op("MatMul", units, weights), biases))
    return op("MatMul", units, net.output[:, None])


def _linear(graph: Graph, linear: LinearScorer, X: str) -> str:
    return graph.op("MatMul", X, linear.weights[:, None])


def _rules(graph: Graph, scorer: RuleScorer, X: str) -> str:
    op, total = graph.op, _zeros(graph, X)
    for rule in scorer.rules:
        values = op("Gather", X, [rule.feature], axis=1)
        if rule.codes:
            table = {"keys_tensor": np.array(rule.codes, dtype=np.float64), "default_tensor": np.array([-1.0])}
            votes = op("LabelEncoder", values, values_tensor=np.ones(len(rule.codes)), **table)  # type: ignore[arg-type]
        else:
            holds = op(
                "And", op("GreaterOrEqual", values, float(rule.low)), op("LessOrEqual", values, float(rule.high))
            )
            votes = op("Where", holds, 1.0, -1.0)
        total = op("Add", total, op("Where", op("IsNaN", values), 0.0, op("Mul", votes, float(rule.weight))))
    return total


def _zeros(graph: Graph, X: str) -> str:
    return graph.op("Expand", 0.0, graph.op("Shape", graph.op("Gather", X, [0], axis=1)))


def _splits(scorer: TreeScorer | StumpScorer | ForestScorer) -> tuple[Any, Any]:
    return scorer.features.ravel(), scorer.thresholds.ravel()


def _spread(centres: np.ndarray, scales: np.ndarray | float) -> tuple[Any, Any]:
    values = centres + scales * np.linspace(-2, 2, 9)[:, None]
    return np.tile(np.arange(len(centres)), len(values)), values.ravel()


def _rule_ends(scorer: RuleScorer) -> tuple[Any, Any]:
    return np.repeat([rule.feature for rule in scorer.rules], 2), np.ravel([(r.low, r.high) for r in scorer.rules])


CONVERTERS: dict[type, Converter] = {
    TreeScorer: Converter(_trees, _splits),
    StumpScorer: Converter(_stumps, _splits),
    ForestScorer: Converter(_forest, _splits),
    NetScorer: Converter(_net, lambda net: _spread(net.centres, net.scales)),
    LinearScorer: Converter(_linear, lambda linear: _spread(linear.reference, 1.0)),
    RuleScorer: Converter(_rules, _rule_ends),
}
