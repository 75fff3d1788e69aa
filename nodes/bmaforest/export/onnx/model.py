"""A model as one ONNX graph, from the table's columns to those of `score`."""

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from bmaforest.export.exporters import Request
from bmaforest.export.header import description
from bmaforest.export.language import Language
from bmaforest.export.names import NameRules
from bmaforest.export.onnx.cells import add_cell
from bmaforest.export.onnx.graph import ML_DOMAIN, Graph
from bmaforest.export.onnx.printer import Printer
from bmaforest.export.onnx.trees import add_trees
from bmaforest.export.plan import Plan
from bmaforest.model.contents import Contents
from bmaforest.version import __version__

ONNX = Language(
    "ONNX",
    max_leaves=5_000_000,
    names=NameRules(max_bytes=10**6, identity=str),
    lacks=("nullif", "coalesce", "skipping extremes", "labels"),
)
# The oldest versions that have TreeEnsemble and the operators for text.
_IR_VERSION, _OPSETS = 10, {"": 21, ML_DOMAIN: 5}
_TYPES = {"number": TensorProto.DOUBLE, "whole": TensorProto.INT64}


def export(model: Contents, request: Request) -> bytes:
    plan = Plan(model, ONNX, request.reasons, own_ids=False)
    cells, prefix = plan.as_one_namespace()
    graph = Graph(prefix)
    printer = Printer(graph)
    for cell in plan.cells:
        add_cell(graph, printer, cell)
    printer.add_stages(plan.before)
    add_trees(graph, plan)
    printer.add_stages(plan.after)
    shape = graph.add("Shape", next(iter(cells)))
    for name, value in plan.scores.items():
        # A result that depends on no input is still given for every row.
        values = graph.add("Expand", printer.value(value), shape)
        values = graph.cast(values, np.int64) if plan.kind(name) == "whole" else values
        graph.add("Identity", values, out=plan.outputs[name])

    inputs = [_column(name, cell.column.storage) for name, cell in cells.items()]
    outputs = [_column(plan.outputs[name], plan.kind(name)) for name in plan.scores]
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


def _column(name: str, kind: str) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, _TYPES.get(kind, TensorProto.STRING), ["rows", 1])
