"""Lowered expressions as PMML's expressions and predicates, and stages as derived fields."""

from collections.abc import Iterable
from functools import reduce

from bmaforest.export.lowering import as_table
from bmaforest.export.plan import Plan
from bmaforest.export.pmml.syntax import (
    MISSING,
    apply,
    constant,
    element,
    map_values,
    reference,
    text_element,
    typed,
)
from bmaforest.export.spellings import order_of_text
from bmaforest.expressions import Expression, any_of, case, missing
from bmaforest.scoring.program import Stage
from bmaforest.tables.schema import number_text

_TESTS = {
    **{"<": "lessThan", "<=": "lessOrEqual", ">": "greaterThan", ">=": "greaterOrEqual"},
    **{"=": "equal", "<>": "notEqual", "in": "isIn", "is_missing": "isMissing"},
}
_NEGATED = {"in": "isNotIn", "is_missing": "isNotMissing"}
_FUNCTIONS = {"power": "pow", "least": "min", "greatest": "max"}
_FALSE = '<Constant dataType="boolean">false</Constant>'
_LARGEST = '<Constant dataType="double">1.7976931348623157e308</Constant>'
# Each branch nests one deeper, and some XML parsers stop at 100.
_MOST_BRANCHES = 16


class Printer:
    """inputs: the document's fields, by name. prefix: what starts each working name."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.inputs, self.prefix = plan.as_one_namespace()
        self._fed_by = {cell.result.name: {cell.name} for cell in plan.cells}
        for step in plan.steps:
            used = (self._fed_by.get(name, ()) for name in step.expression.columns)
            self._fed_by[step.name] = set().union(*used)

    def inputs_of(self, columns: Iterable[str]) -> list[str]:
        """The fields on which these working names depend."""
        used = set().union(*map(self._fed_by.__getitem__, columns))
        return [name for name in self.inputs if name in used]

    def derived_field(self, name: str, expression: str, kind: str = "number") -> str:
        return element("DerivedField", expression, name=self.prefix + name, **typed(kind))

    def fields(self, stages: Iterable[Stage]) -> list[str]:
        return [
            self.derived_field(
                step.name,
                (self.value if stage.is_safe else self._unsigned_zero)(step.expression),
                step.expression.type,
            )
            for stage in stages
            for step in stage.steps
        ]

    def value(self, node: Expression) -> str:
        op, args = node.op, node.args
        if op == "column":
            return reference(self.prefix + node.name)
        if op == "constant":
            if node.value is None:
                return MISSING.replace("double", "string") if node.type == "text" else MISSING
            return constant(node.value)
        if op == "case":
            return self._case(node)
        if op == "+":
            # The function `sum` would pass over a missing term.
            return reduce(self._plus, args[1:], self.value(args[0]))
        if op == "negative":
            return apply("-", constant(0), self.value(args[0]))
        if op in ("*", "/"):
            return apply(op, *map(self.value, args))
        # Unlike arithmetic, a function stops the row if it is given a missing value.
        return self._if_known(args, self._function(node), self.value(missing(node.type)))

    def _function(self, node: Expression) -> str:
        first, *others = map(self.value, node.args)
        if node.op == "floor":
            # An engine's own `floor` gives an integer of 32 bits.
            return apply("-", first, apply("modulo", first, constant(1)))
        if node.op != "substring":
            return apply(_FUNCTIONS.get(node.op, node.op), first, *others)
        start, length = (int(it.value or 0) for it in node.args[1:])
        pattern = constant(rf"(?s)\A.{{0,{start - 1}}}(.{{0,{length}}}).*")
        piece = apply("trimBlanks", apply("replace", first, pattern, constant("$1")))
        return apply("if", apply("equal", piece, constant("")), self.value(missing("text")), piece)

    def _plus(self, so_far: str, term: Expression) -> str:
        if term.op == "negative":
            return apply("-", so_far, self.value(term.args[0]))
        return apply("+", so_far, self.value(term))

    def _unsigned_zero(self, node: Expression) -> str:
        """Adding 0 makes -0 the same as 0, which an engine may otherwise tell apart."""
        is_computed = node.type == "number" and node.args
        return apply("+", self.value(node), constant(0)) if is_computed else self.value(node)

    def _case(self, node: Expression) -> str:
        branches, values = node.branches, node.outcomes
        table = as_table(node)
        if (
            table
            and len(branches) > 2
            and all(it.op == "constant" and it.value not in (None, "") for it in values[:-1])
            and values[-1].op == "constant"
            and values[-1].value != ""
        ):
            pairs = reversed(list(zip(table[1], values, strict=False)))
            entries = {key.value: value.value for keys, value in pairs for key in keys}
            default = values[-1].value
            default = number_text(default) if isinstance(default, float) else default
            return map_values(
                self.prefix + table[0].name,
                dict(reversed(entries.items())),  # type: ignore[arg-type]
                dataType=typed(node.type)["dataType"],
                defaultValue=default,
                mapMissingTo=default,
            )
        if len(branches) > _MOST_BRANCHES:
            first, rest = branches[: len(branches) // 2], branches[len(branches) // 2 :]
            halves = case(first[:-1], first[-1][1]), case(rest, values[-1])
            is_early = self._condition(any_of(when for when, _ in first))
            return apply("if", is_early, *map(self.value, halves))
        result = self.value(values[-1])
        for when, then in reversed(branches):
            result = apply("if", self._condition(when), self.value(then), result)
        return result

    def _condition(self, node: Expression) -> str:
        if node.op in ("and", "or"):
            return apply(node.op, *map(self._condition, node.args))
        is_negated = node.op == "not"
        node = node.args[0] if is_negated else node
        op, left = node.op, node.args[0]
        if op == "is_missing":
            return apply((_NEGATED if is_negated else _TESTS)[op], self.value(left))
        if op == "is_infinite":
            size = apply("abs", self.value(left))
            test = apply("lessOrEqual" if is_negated else "greaterThan", size, _LARGEST)
        elif left.type == "text" and op not in ("=", "<>", "in"):
            pattern, is_negated = order_of_text(node, "PMML")
            test = apply("matches", self.value(left), constant(rf"\A{pattern}\z"))
            test = apply("not", test) if is_negated else test
        else:
            test = apply(
                (_NEGATED if is_negated else _TESTS)[op], *map(self._unsigned_zero, node.args)
            )
        # An answer that was missing would make the whole `if` missing.
        return self._if_known(node.args, test, _FALSE)

    def _if_known(self, operands: Iterable[Expression], result: str, otherwise: str) -> str:
        doubtful = (self.value(it) for it in operands if not self.plan.is_present(it))
        if not (tests := [apply("isMissing", it) for it in doubtful]):
            return result
        return apply("if", apply("or", *tests) if len(tests) > 1 else tests[0], otherwise, result)

    def predicate(self, node: Expression) -> str:
        """Of columns and constants. One whose answer is unknown is passed over, as if false."""
        if node.op == "constant":
            return element("True" if node.value else "False")
        if node.op in ("and", "or"):
            parts = map(self.predicate, node.args)
            return element("CompoundPredicate", *parts, booleanOperator=node.op)
        is_negated = node.op == "not"
        node = node.args[0] if is_negated else node
        operator = (_NEGATED if is_negated else _TESTS)[node.op]
        field, *values = self.prefix + node.args[0].name, *(it.value for it in node.args[1:])
        if node.op == "in":
            labels = (str(label).replace('"', '\\"') for label in values)
            array = text_element("Array", " ".join(f'"{it}"' for it in labels), type="string")
            return element("SimpleSetPredicate", array, field=field, booleanOperator=operator)
        value = number_text(float(values[0] or 0)) if values else None
        return element("SimplePredicate", field=field, operator=operator, value=value)
