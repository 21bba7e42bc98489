"""An ONNX graph under construction. A value in it is known by its name."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from rarerank.errors import RareRankError

DOUBLE, INT64, BOOL, STRING = TensorProto.DOUBLE, TensorProto.INT64, TensorProto.BOOL, TensorProto.STRING
_OPSETS = {"": 21, "ai.onnx.ml": 5}  # the first with trees in double precision
_ML_OPERATORS = ("LabelEncoder", "TreeEnsemble")


class Graph:
    def __init__(self, taken_names: Iterable[str]) -> None:
        self._taken = set(taken_names)
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []

    def input(self, name: str, dtype: int, description: str) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, dtype, ["rows", 1], description))
        return name

    def output(self, name: str, value: str, dtype: int, *width: int) -> None:
        if any(given.name == name for given in self._inputs):
            raise RareRankError(
                f"Cannot export the column {name!r} to ONNX: that is the name of an output. Rename it and fit again."
            )
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, dtype, ["rows", *width]))

    def op(self, operator: str, *arguments: Any, n_outputs: int = 1, **attributes: Any) -> str:
        """The operator's first output. Arguments other than names become constants, and arrays become tensors."""
        names = [argument if isinstance(argument, str) else self._constant(argument) for argument in arguments]
        outputs = [self._fresh_name(operator) for _ in range(n_outputs)]
        attributes = {
            key: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
            for key, value in attributes.items()
        }
        domain = "ai.onnx.ml" if operator in _ML_OPERATORS else ""
        self._nodes.append(helper.make_node(operator, names, outputs, domain=domain, **attributes))
        return outputs[0]

    def side_by_side(self, blocks: Iterable[str]) -> str:
        return self.op("Concat", *blocks, axis=1)

    def count_below(self, steps: np.ndarray, column: str) -> str:
        """`np.searchsorted(steps, column)`, [rows, 1]."""
        return self.op("ReduceSum", self.op("Cast", self.op("Greater", column, steps), to=INT64), [1])

    def finished(self, notes: dict[str, str]) -> ModelProto:
        graph = helper.make_graph(self._nodes, "rarerank", self._inputs, self._outputs, self._constants)
        opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
        model = helper.make_model_gen_version(graph, opset_imports=opsets, producer_name="rarerank")
        helper.set_model_props(model, notes)
        return model

    def _constant(self, value: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), self._fresh_name("constant")))
        return str(self._constants[-1].name)

    def _fresh_name(self, stem: str) -> str:
        name = f"{stem}/{len(self._taken)}"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name
