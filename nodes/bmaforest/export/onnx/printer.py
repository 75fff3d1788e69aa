"""Lowered expressions as the nodes of a graph. A missing number is NaN, and missing text empty."""

import math
from collections.abc import Iterable
from functools import reduce

import numpy as np

from bmaforest.errors import InputError
from bmaforest.export.lowering import as_table
from bmaforest.export.onnx.graph import Graph
from bmaforest.export.spellings import order_of_text
from bmaforest.expressions import Expression, constant
from bmaforest.scoring.program import Stage

_OPERATORS = {
    **{"+": "Sum", "*": "Mul", "/": "Div", "negative": "Neg", "power": "Pow", "ln": "Log"},
    **{"greatest": "Max", "least": "Min", "is_infinite": "IsInf"},
    **{"<": "Less", "<=": "LessOrEqual", ">": "Greater", ">=": "GreaterOrEqual", "=": "Equal"},
}
_MOST_REPEATS = 1000
_JOINED = {"and": "And", "or": "Or", "concat": "StringConcat"}


class Printer:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._known: dict[Expression, str] = {}
        # ONNX cannot cut text. These steps are never worked out, and tests look at the whole text.
        self._cut: dict[Expression, tuple[Expression, int]] = {}

    def add_stages(self, stages: Iterable[Stage]) -> None:
        for step in (step for stage in stages for step in stage.steps):
            node = step.expression
            if node in self._cut:
                self._cut[step.result] = self._cut[node]
            elif node.op == "substring" and node.args[1].value == 1:
                whole, length = self._cut.get(node.args[0], (node.args[0], math.inf))
                self._cut[step.result] = whole, int(min(length, int(node.args[2].value or 0)))
            else:
                self._graph.define(step.name, self.value(node))

    def value(self, node: Expression) -> str:
        """The name of its tensor. A condition's holds booleans."""
        if node not in self._known:
            self._known[node] = self._added(node)
        return self._known[node]

    def _added(self, node: Expression) -> str:
        graph, op, args = self._graph, node.op, node.args
        if op == "substring" or node in self._cut:
            raise InputError(
                "The model cuts text in a way that ONNX cannot. Export to another format."
            )
        if op == "column":
            return graph.prefix + node.name
        if op == "constant":
            if node.type == "text":
                return graph.constant([[node.value or ""]], object)
            return graph.number(math.nan if node.value is None else float(node.value))
        if op == "case":
            return self._case(node)
        if op in _JOINED:
            return reduce(lambda a, b: graph.add(_JOINED[op], a, b), map(self.value, args))
        if node.type == "truth":
            return self._test(node)
        if op in ("*", "/") and (at := _nearly_one(node)) is not None:
            # onnxruntime drops a factor that is 1 in 32 bits. Doubling and halving never round.
            doubled = node.with_args([args[1 - at], constant(2 * float(args[at].value or 0))])
            return self.value(doubled * (0.5 if op == "*" else 2))
        if op == "%":
            return graph.add("Mod", *map(self.value, args), fmod=1)
        return graph.add(_OPERATORS.get(op, op.title()), *map(self.value, args))

    def _test(self, node: Expression) -> str:
        graph, op, left = self._graph, node.op, node.args[0]
        if op == "not":
            if left.op == "is_missing":
                return graph.add("Not", self.value(left))
            known = self.value(~left.args[0].is_missing())
            return graph.add("And", known, graph.add("Not", self.value(left)))
        if left in self._cut and node.args[-1].op != "column":
            return self._test_of_start(node)
        if op == "is_missing":
            left = self._cut.get(left, (left,))[0]
            is_text = left.type == "text"
            return self._among(left, [""]) if is_text else graph.add("IsNaN", self.value(left))
        if op == "in":
            return self._among(left, [member.value for member in node.args[1:]])
        if op == "is_infinite" or (left.type == "number" and op != "<>"):
            return graph.add(_OPERATORS[op], *map(self.value, node.args))
        right = node.args[1]
        if left.type == "number":
            return self.value((left < right) | (left > right))
        if op in ("=", "<>"):
            holds, is_negated = graph.add("Equal", *map(self.value, node.args)), op == "<>"
        else:
            pattern, is_negated = order_of_text(node, "ONNX")
            holds = graph.add("RegexFullMatch", self.value(left), pattern=pattern)
        known = self.value(~left.is_missing() & ~right.is_missing())
        return graph.add("And", known, graph.add("Not", holds) if is_negated else holds)

    def _test_of_start(self, node: Expression) -> str:
        (whole, length), members = self._cut[node.args[0]], node.args[1:]
        if node.op == "<>":
            return self.value(~node.args[0].among([str(members[0].value)]))
        if node.op not in ("=", "in") or length > _MOST_REPEATS:
            return self.value(node.args[0])
        texts = (str(it.value) for it in members if len(str(it.value)) <= length)
        choices = [
            "".join(rf"\x{{{ord(letter):x}}}" for letter in text)
            + f"(?: {{{length - len(text)}}}.*)?"
            for text in texts
        ]
        pattern = f"(?s){'|'.join(choices)}" if choices else r"[^\s\S]"
        return self._graph.add("RegexFullMatch", self.value(whole), pattern=pattern)

    def _among(self, subject: Expression, members: list[float | str | None]) -> str:
        found = self._graph.look_up(self.value(subject), dict.fromkeys(members, 1.0), 0.0)
        return self._graph.add("Greater", found, self._graph.number(0.0))

    def _case(self, node: Expression) -> str:
        graph, values = self._graph, node.outcomes
        are_constant = all(value.op == "constant" for value in values)
        if are_constant and node.type == "text":
            # Choosing among texts would copy them once for every branch.
            numbered = list(node.args)
            numbered[1::2] = map(constant, range(len(values) - 1))
            numbered[-1] = constant(len(values) - 1)
            place = graph.cast(self.value(Expression("case", "number", tuple(numbered))), np.int64)
            return graph.add(
                "Gather", graph.constant([it.value or "" for it in values], object), place
            )
        if are_constant and (table := as_table(node)) and table[0] not in self._cut:
            *numbers, otherwise = (
                math.nan if it.value is None else float(it.value) for it in values
            )
            pairs = reversed(list(zip(table[1], numbers, strict=True)))
            entries = {key.value: number for keys, number in pairs for key in keys}
            return graph.look_up(self.value(table[0]), entries, otherwise)
        result = self.value(values[-1])
        for when, then in reversed(node.branches):
            result = graph.add("Where", self.value(when), self.value(then), result)
        return result


def _nearly_one(node: Expression) -> int | None:
    """The place of a factor or a divisor that is nearly 1."""
    for at in (1, 0) if node.op == "*" else (1,):
        if isinstance(value := node.args[at].value, float) and 0 < abs(value - 1) < 1e-6:
            return at
    return None
