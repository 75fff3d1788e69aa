"""Trees as PMML: for each sum, a MiningModel that adds up TreeModels."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from bmaforest.export.cases import Cases, Condition, Outcome
from bmaforest.export.pmml.printer import Printer
from bmaforest.export.pmml.syntax import element, mining_schema, typed
from bmaforest.expressions import Expression, any_of, call, column, constant

_TRUE = element("True")


def tree_sums(write: Printer) -> dict[str, str]:
    """By the name of the field in which each model leaves its sum."""
    plan = write.plan

    @cache
    def predicate(condition: Condition) -> str:
        return write.predicate(
            plan.labelled(_test(condition, column(plan.features[condition.feature])))
        )

    def node(test: str, outcome: Outcome) -> str:
        """The first child whose predicate is true is entered."""
        if not isinstance(outcome, Cases):
            return element("Node", test, score=outcome)
        children = (node(predicate(condition), nested) for condition, nested in outcome.branches)
        return element("Node", test, *children, node(_TRUE, outcome.otherwise))

    trees: dict[str, list[str]] = defaultdict(list)
    schema = mining_schema(write.inputs)
    for position, tree in enumerate(plan.trees):
        used = write.inputs_of(plan.features[at] for at in tree.features_used().tolist())
        for term in plan.terms(position):
            root = node(_TRUE, term.outcome)
            own = mining_schema(used or list(write.inputs)[:1])
            model = element("TreeModel", own, root, modelName=term.about, functionName="regression")
            trees[write.prefix + term.total].append(model)
    return {
        total: element(
            "MiningModel",
            schema,
            element("Output", predicted_value(total)),
            segmentation("sum", trees.pop(total)),
            functionName="regression",
        )
        for total in list(trees)
    }


def predicted_value(name: str) -> str:
    """The field by which later formulas can use a model's own result."""
    kind = {"feature": "predictedValue", "isFinalResult": "false"}
    return element("OutputField", name=name, **typed(), **kind)


def segmentation(method: str, models: Iterable[str]) -> str:
    segments = (element("Segment", _TRUE, model, id=at) for at, model in enumerate(models, start=1))
    return element("Segmentation", *segments, multipleModelMethod=method)


def _test(condition: Condition, value: Expression) -> Expression:
    relation = condition.relation
    if relation in ("<=", ">"):
        test = call(relation, value, condition.threshold)
    elif relation in ("any", "none"):
        test = ~value.is_missing() if relation == "any" else constant(False)
    else:
        test = value.among(condition.codes) if relation == "in" else ~value.among(condition.codes)
    return any_of([test, value.is_missing()]) if condition.missing else test
