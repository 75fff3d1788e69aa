"""A model as one ONNX graph, from the table's columns to those of `score`."""

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from bmaforest.export.calculation import Calculation, Output
from bmaforest.export.exporters import Request
from bmaforest.export.header import description
from bmaforest.export.names import NameRules
from bmaforest.export.onnx_graph import ML_DOMAIN, Graph
from bmaforest.export.onnx_inputs import read_column
from bmaforest.export.onnx_trees import add_trees
from bmaforest.export.plan import Language, Plan
from bmaforest.model.contents import Contents
from bmaforest.version import __version__

ONNX = Language("ONNX", max_leaves=5_000_000, names=NameRules(max_bytes=10**6, identity=str))
# The oldest versions that have TreeEnsemble and the operators for text.
_IR_VERSION, _OPSETS = 10, {"": 21, ML_DOMAIN: 5}
_TYPES = {"number": TensorProto.DOUBLE, "whole": TensorProto.INT64}


def export(model: Contents, request: Request) -> bytes:
    calculation = Calculation(plan := Plan(model, ONNX, request.reasons, own_ids=False))
    graph = Graph(calculation.prefix)
    for reading in plan.readings:
        graph.define(f"in_{reading.stem}", read_column(graph, reading))
    for name, feature in calculation.features.items():
        graph.define(name, graph.compute(feature))
    add_trees(graph, plan)
    for name, formula in calculation.results.items():
        graph.define(name, graph.compute(formula))
    shape = graph.add("Shape", next(iter(calculation.inputs)))
    for name, output in calculation.outputs.items():
        _add_output(graph, plan.outputs[name], output, shape)

    inputs = [_column(name, column.storage) for name, column in calculation.inputs.items()]
    outputs = [_column(plan.outputs[name], it.kind) for name, it in calculation.outputs.items()]
    proto = helper.make_model(
        helper.make_graph(graph.nodes, "bmaforest", inputs, outputs, graph.constants),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        producer_name="bmaforest",
        producer_version=__version__,
        doc_string="\n".join(description(plan)),
    )
    helper.set_model_props(proto, {"fingerprint": model.fingerprint})
    return proto.SerializeToString()


def _add_output(graph: Graph, name: str, output: Output, shape: str) -> None:
    # A result that depends on no input is still given for every row.
    values = graph.add("Expand", graph.compute(output.source), shape)
    if output.kind != "number":
        values = graph.cast(values, np.int64)
    if output.kind == "text":
        values = graph.add("Gather", graph.constant(list(output.texts), np.object_), values)
    graph.add("Identity", values, out=name)


def _column(name: str, kind: str) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, _TYPES.get(kind, TensorProto.STRING), ["rows", 1])
