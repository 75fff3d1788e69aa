"""A model as one PMML 4.4 document: a Scorecard, or a chain from the trees' sums to the link."""

from xml.etree import ElementTree

from bmaforest.export.exporters import Request
from bmaforest.export.header import description
from bmaforest.export.language import Language
from bmaforest.export.names import NameRules
from bmaforest.export.plan import Plan
from bmaforest.export.pmml.card import characteristics
from bmaforest.export.pmml.cells import cell_fields, data_field
from bmaforest.export.pmml.printer import Printer
from bmaforest.export.pmml.syntax import element, mining_schema, text_element, typed
from bmaforest.export.pmml.trees import segmentation, tree_sums
from bmaforest.model.card import Card
from bmaforest.model.card_record import RECORD_NAME, card_record, document_digest
from bmaforest.model.contents import Contents
from bmaforest.scoring import columns
from bmaforest.version import __version__

PMML = Language(
    "PMML",
    max_leaves=2_000_000,
    names=NameRules(max_bytes=10**6, identity=str),
    lacks=("%", "nullif", "coalesce", "skipping extremes"),
    max_terms=24,
)
CARD_REASON = "SCORECARD_REASON_{}"
# What an adverse-action notice commonly lists.
_FEWEST_CARD_REASONS = 4
_BASELINE_METHODS = {"average": "mean", "best": "max", "cutoff": "other", "stated": "other"}
_NAMESPACES = {
    "xmlns": "http://www.dmg.org/PMML-4_4",
    "xmlns:data": "http://jpmml.org/jpmml-model/InlineTable",
}


def export(model: Contents, request: Request) -> bytes:
    plan = Plan(model, PMML, request.reasons, own_ids=False)
    write, classes = Printer(plan), () if model.card else model.schema.target.classes
    # A Scorecard predicts its points. The probability is one of its outputs.
    wanted = f"{write.prefix}score" if model.card else model.schema.target.name
    target = PMML.names.fit([*write.inputs, *plan.outputs.values(), wanted])[-1]
    values = (element("Value", value=label) for label in classes)
    fields = [
        element("DataField", *values, name=target, **typed("text" if classes else "number")),
        *(data_field(name, cell.column) for name, cell in write.inputs.items()),
    ]

    sums = tree_sums(write)
    schema = mining_schema([*write.inputs, *sums], target)
    scoring = _scorecard(write, model.card, schema) if model.card else _link(write, schema)
    if sums:
        scoring = element(
            "MiningModel",
            mining_schema(write.inputs, target),
            segmentation("modelChain", [*sums.values(), scoring]),
            functionName="classification" if classes else "regression",
        )
    before = element("TransformationDictionary", *cell_fields(write), *write.fields(plan.before))
    parts = (element("DataDictionary", *fields), before, scoring)
    header = element(
        "Header",
        *([_record(model, parts)] if model.card else []),
        element("Application", name="bmaforest", version=__version__),
        *(text_element("Annotation", line) for line in description(plan) if line),
        modelVersion=model.fingerprint,
    )
    document = element("PMML", header, *parts, **_NAMESPACES, version="4.4")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{document}\n'.encode()


def _record(model: Contents, parts: tuple[str, ...]) -> str:
    digest = document_digest(ElementTree.XML(element("PMML", *parts, **_NAMESPACES)))
    return element("Extension", name=RECORD_NAME, value=f"{digest} {card_record(model)}")


def _scorecard(write: Printer, card: Card, schema: str) -> str:
    ranks = range(1, max(write.plan.reasons, _FEWEST_CARD_REASONS) + 1)
    taken = [*write.inputs, *write.plan.outputs.values()]
    names = PMML.names.fit([*taken, *map(CARD_REASON.format, ranks)])[len(taken) :]
    reasons = (
        element("OutputField", name=name, **typed("text"), feature="reasonCode", rank=rank)
        for rank, name in zip(ranks, names, strict=True)
    )
    return element(
        "Scorecard",
        schema,
        element("Output", *_outputs(write), *reasons),
        element("LocalTransformations", *write.fields(write.plan.after)),
        characteristics(write, card),
        functionName="regression",
        useReasonCodes="true",
        initialScore=card.base_points or None,
        reasonCodeAlgorithm="pointsAbove" if card.more_is_worse else "pointsBelow",
        baselineMethod=_BASELINE_METHODS[write.plan.model.reason_table.reference],
    )


def _link(write: Printer, schema: str) -> str:
    """Formulas do the work. The model only hands their results to the engine as its own."""
    target, tables = write.plan.model.schema.target, []
    names = columns.prediction_columns(target)
    for name, label in zip(names, target.classes or [None], strict=True):
        source = write.prefix + write.plan.scores[name].name
        term = element("NumericPredictor", name=source, coefficient=1)
        tables.append(element("RegressionTable", term, intercept=0, targetCategory=label))
    return element(
        "RegressionModel",
        schema,
        element("Output", *_outputs(write)),
        element("LocalTransformations", *write.fields(write.plan.after)),
        *tables,
        functionName="classification" if target.classes else "regression",
        normalizationMethod="simplemax" if target.classes else "none",
    )


def _outputs(write: Printer) -> list[str]:
    """Each only names a derived field: pypmml cannot load a table within an output."""
    plan = write.plan
    return [
        element(
            "OutputField",
            write.value(value),
            name=plan.outputs[name],
            **typed(plan.kind(name)),
            feature="transformedValue",
        )
        for name, value in plan.scores.items()
    ]
