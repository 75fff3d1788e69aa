"""A model as one PMML 4.4 document: a Scorecard, or a chain from the trees' sums to the link."""

from bmaforest.export.calculation import POINTS, Calculation, Output
from bmaforest.export.exporters import Request
from bmaforest.export.header import description
from bmaforest.export.names import NameRules
from bmaforest.export.plan import Language, Plan
from bmaforest.export.pmml_card import characteristics
from bmaforest.export.pmml_inputs import data_field, transformations
from bmaforest.export.pmml_syntax import (
    Writer,
    element,
    map_values,
    mining_schema,
    text_element,
    typed,
)
from bmaforest.export.pmml_trees import predicted_value, segmentation, tree_sums
from bmaforest.model.card import Card
from bmaforest.model.contents import Contents
from bmaforest.scoring import columns
from bmaforest.version import __version__

PMML = Language("PMML", max_leaves=2_000_000, names=NameRules(max_bytes=10**6, identity=str))
CARD_REASON = "SCORECARD_REASON_{}"
# What an adverse-action notice commonly lists.
_FEWEST_CARD_REASONS = 4
_BASELINE_METHODS = {"average": "mean", "best": "max", "cutoff": "other"}
_NAMESPACES = {
    "xmlns": "http://www.dmg.org/PMML-4_4",
    "xmlns:data": "http://jpmml.org/jpmml-model/InlineTable",
}


def export(model: Contents, request: Request) -> bytes:
    calculation = Calculation(plan := Plan(model, PMML, request.reasons, own_ids=False))
    write, classes = Writer(calculation), () if model.card else model.schema.target.classes
    # A Scorecard predicts its points. The probability is one of its outputs.
    wanted = f"{write.prefix}score" if model.card else model.schema.target.name
    target = PMML.names.fit([*calculation.inputs, *plan.outputs.values(), wanted])[-1]
    values = (element("Value", value=label) for label in classes)
    fields = [
        element("DataField", *values, name=target, **typed("text" if classes else "number")),
        *(data_field(name, column) for name, column in calculation.inputs.items()),
    ]

    sums = tree_sums(write)
    schema = mining_schema([*calculation.inputs, *sums], target)
    scoring = _scorecard(write, model.card, schema) if model.card else _link(write, schema)
    if sums:
        scoring = element(
            "MiningModel",
            mining_schema(calculation.inputs, target),
            segmentation("modelChain", [*sums.values(), scoring]),
            functionName="classification" if classes else "regression",
        )
    header = element(
        "Header",
        element("Application", name="bmaforest", version=__version__),
        *(text_element("Annotation", line) for line in description(plan) if line),
        modelVersion=model.fingerprint,
    )
    parts = (header, element("DataDictionary", *fields), transformations(write), scoring)
    document = element("PMML", *parts, **_NAMESPACES, version="4.4")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{document}\n'.encode()


def _scorecard(write: Writer, card: Card, schema: str) -> str:
    working = [
        _output_field(write.prefix + name, write.expression(formula), isFinalResult="false")
        for name, formula in write.calculation.results.items()
        if name != POINTS
    ]
    ranks = range(1, max(write.plan.reasons, _FEWEST_CARD_REASONS) + 1)
    taken = [*write.calculation.inputs, *write.plan.outputs.values()]
    names = PMML.names.fit([*taken, *map(CARD_REASON.format, ranks)])[len(taken) :]
    reasons = (
        element("OutputField", name=name, **typed("text"), feature="reasonCode", rank=rank)
        for rank, name in zip(ranks, names, strict=True)
    )
    points = predicted_value(write.prefix + POINTS)
    return element(
        "Scorecard",
        schema,
        element("Output", points, *working, *_outputs(write), *reasons),
        characteristics(write, card),
        functionName="regression",
        useReasonCodes="true",
        reasonCodeAlgorithm="pointsBelow",
        baselineMethod=_BASELINE_METHODS[write.plan.model.reason_table.reference],
    )


def _link(write: Writer, schema: str) -> str:
    """Formulas do the work. The model only hands their results to the engine as its own."""
    calculation, target = write.calculation, write.plan.model.schema.target
    working = (
        write.derived_field(name, write.expression(formula))
        for name, formula in calculation.results.items()
    )
    tables = []
    for name, label in zip(
        columns.prediction_columns(target), target.classes or [None], strict=True
    ):
        source = write.prefix + calculation.outputs[name].source
        term = element("NumericPredictor", name=source, coefficient=1)
        tables.append(element("RegressionTable", term, intercept=0, targetCategory=label))
    return element(
        "RegressionModel",
        schema,
        element("Output", *_outputs(write)),
        element("LocalTransformations", *working),
        *tables,
        functionName="classification" if target.classes else "regression",
        normalizationMethod="simplemax" if target.classes else "none",
    )


def _outputs(write: Writer) -> list[str]:
    return [
        _output_field(write.plan.outputs[name], _value(write, output), output.kind)
        for name, output in write.calculation.outputs.items()
    ]


def _value(write: Writer, output: Output) -> str:
    if output.kind != "text":
        return write.expression(output.source)
    texts = {float(at): text for at, text in enumerate(output.texts) if text}
    return map_values(write.prefix + output.source, texts, dataType="string")


def _output_field(name: str, expression: str, kind: str = "number", **attributes: str) -> str:
    return element(
        "OutputField",
        expression,
        name=name,
        **typed(kind),
        feature="transformedValue",
        **attributes,
    )
