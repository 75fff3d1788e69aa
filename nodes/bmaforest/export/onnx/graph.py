"""An ONNX graph under construction."""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

ML_DOMAIN = "ai.onnx.ml"


class Graph:
    """Methods take and give the names of tensors. Those that it makes up start with `prefix`."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._numbers: dict[str, str] = {}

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

    def number(self, value: float) -> str:
        if repr(value) not in self._numbers:
            # Beside a scalar, onnxruntime would take a column one row at a time.
            self._numbers[repr(value)] = self.constant([[value]], float)
        return self._numbers[repr(value)]

    def cast(self, tensor: str, dtype: type) -> str:
        return self.add("Cast", tensor, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reshape(self, tensor: str, *shape: int) -> str:
        """0 keeps a dimension as it is, and -1 takes what is left."""
        return self.add("Reshape", tensor, self.constant(shape))

    def total(self, tensors: Iterable[str]) -> str:
        """Added in their order."""
        return reduce(lambda so_far, tensor: self.add("Add", so_far, tensor), tensors)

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


def doubles(values: list[float]) -> TensorProto:
    return numpy_helper.from_array(np.array(values, dtype=np.float64))
