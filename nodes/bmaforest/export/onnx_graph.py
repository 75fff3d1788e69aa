"""An ONNX graph under construction, and formulas as its nodes."""

import math
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

from bmaforest.export.formulas import Call, Formula, Lookup

ML_DOMAIN = "ai.onnx.ml"
_OPERATORS = {
    **{"-": "Sub", "*": "Mul", "/": "Div", "sum": "Sum", "max": "Max", "min": "Min"},
    **{"<": "Less", "<=": "LessOrEqual", ">": "Greater", ">=": "GreaterOrEqual", "==": "Equal"},
    **{"exp": "Exp", "power": "Pow", "if": "Where", "missing": "IsNaN"},
}


class Graph:
    """Methods take and give the names of tensors. Those that it makes up start with `prefix`."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._known: dict[Formula, str] = {}
        self._nested = 0

    def add(self, operator: str, *inputs: str, out: str | None = None, **attributes: Any) -> str:
        """`attributes` may include the node's `name` and `domain`."""
        out = out or f"{self.prefix}{len(self.nodes)}"
        # An operator's second output, which nothing here reads.
        spare = [f"{out}_count"] if operator == "StringSplit" else []
        self.nodes.append(helper.make_node(operator, inputs, [out, *spare], **attributes))
        return out

    def constant(self, value: Any, dtype: type = np.int64) -> str:
        name = f"{self.prefix}constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(value, dtype=dtype), name))
        return name

    def cast(self, tensor: str, dtype: type) -> str:
        return self.add("Cast", tensor, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reshape(self, tensor: str, *shape: int) -> str:
        """0 keeps a dimension as it is, and -1 takes what is left."""
        return self.add("Reshape", tensor, self.constant(shape))

    def total(self, tensors: Iterable[str]) -> str:
        """Added in their order."""
        return reduce(lambda so_far, tensor: self.add("Add", so_far, tensor), tensors)

    def nested(self) -> "Graph":
        """For a loop's body or a branch. It can read the tensors of this one."""
        self._nested += 1
        return Graph(f"{self.prefix}part_{self._nested}_")

    def finished(self, output: str, *inputs: str) -> GraphProto:
        """A nested graph of doubles."""
        *given, result = (
            helper.make_tensor_value_info(name, TensorProto.DOUBLE, None)
            for name in (*inputs, output)
        )
        return helper.make_graph(self.nodes, self.prefix, given, [result], self.constants)

    def define(self, name: str, tensor: str) -> None:
        """Give a tensor a working name, by which formulas can then use it."""
        self.add("Identity", tensor, out=self.prefix + name)

    def look_up(self, source: str, table: Mapping[Any, float], otherwise: float) -> str:
        """The keys are all text or all floats."""
        keys = list(table)
        return self.add(
            "LabelEncoder",
            source,
            domain=ML_DOMAIN,
            values_tensor=doubles(list(table.values())),
            default_tensor=doubles([otherwise]),
            **{"keys_strings": keys}
            if isinstance(keys[0], str)
            else {"keys_tensor": doubles(keys)},
        )

    def compute(self, formula: Formula | Lookup) -> str:
        if isinstance(formula, str):
            return self.prefix + formula
        if isinstance(formula, Lookup):
            return self.look_up(self.compute(formula.source), formula.table, math.nan)
        if formula not in self._known:
            if isinstance(formula, Call):
                self._known[formula] = self._call(formula)
            else:
                # Beside a scalar, onnxruntime would take a column one row at a time.
                self._known[formula] = self.constant([[formula]], float)
        return self._known[formula]

    def _call(self, call: Call) -> str:
        function = call.function
        if function == "never":
            return self.constant(False, bool)
        if function == "among":
            value, *members = call.arguments
            return self._call(Call("or", tuple(Call("==", (value, it)) for it in members)))
        if function == "*" and any(map(_is_nearly_one, call.arguments)):
            # onnxruntime drops a factor that is 1 in 32 bits. Doubling and halving never round.
            factor, other = sorted(call.arguments, key=_is_nearly_one, reverse=True)
            assert isinstance(factor, float)
            return self.compute(Call("*", (Call("*", (other, 2 * factor)), 0.5)))
        arguments = [self.compute(argument) for argument in call.arguments]
        if function in ("and", "or"):
            return reduce(lambda a, b: self.add(function.title(), a, b), arguments)
        if function == "present":
            return self.add("Not", self.add("IsNaN", *arguments))
        if function == "coalesce":
            value, otherwise = arguments
            return self.add("Where", self.add("IsNaN", value), otherwise, value)
        return self.add(_OPERATORS[function], *arguments)


def _is_nearly_one(formula: Formula) -> bool:
    return isinstance(formula, float) and 0 < abs(formula - 1) < 1e-6


def doubles(values: list[float]) -> TensorProto:
    return numpy_helper.from_array(np.array(values, dtype=np.float64))
