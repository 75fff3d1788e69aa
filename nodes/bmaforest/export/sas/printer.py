"""Lowered expressions as SAS, and stages as statements. A missing number is below all others."""

from collections.abc import Iterable, Iterator

from bmaforest.export.infix import BREAK, Infix
from bmaforest.export.literals import exact_arithmetic
from bmaforest.export.lowering import as_table
from bmaforest.export.names import comment_text
from bmaforest.export.plan import Plan
from bmaforest.export.sas.cells import text_bytes
from bmaforest.export.sas.syntax import comment, filled, indented, pieces, plain_signs, variable
from bmaforest.expressions import Expression
from bmaforest.scoring.program import Stage

_FUNCTIONS = {"ln": "log", "least": "min", "greatest": "max", "concat": "cats"}
_MOST_BYTES = 32_767


class Printer(Infix):
    and_word, or_word = "and", "or"

    def __init__(self, plan: Plan, prefix: str) -> None:
        self._plan = plan
        self._prefix = prefix
        self._is_safe = True
        # A step that is a score goes straight into that score's variable.
        steps = {step.name for step in plan.steps}
        scores = reversed(plan.scores.items())
        self._scores = {it.name: variable(plan.outputs[n]) for n, it in scores if it.name in steps}
        self._bytes = {cell.result.name: text_bytes(cell.column) for cell in plan.cells}
        for step in plan.steps:
            if step.expression.type == "text":
                self._bytes[step.name] = self._longest(step.expression)

    def length(self, column: Expression) -> str:
        return f"$ {self._bytes[column.name]}" if column.type == "text" else "8"

    def stage_lines(self, stage: Stage) -> Iterator[str]:
        self._is_safe = stage.is_safe
        yield from comment(stage.about)
        for step in stage.steps:
            name = self.term(step.result)
            yield from comment(comment_text(step.note)) if step.note else ()
            if step.expression.type == "text" and step.name not in self._scores:
                yield f"length {name} {self.length(step.result)};"
            yield from self._statement("", name, step.expression)

    def score_lines(self) -> Iterator[str]:
        names = {
            variable(self._plan.outputs[n]): self.term(it) for n, it in self._plan.scores.items()
        }
        if copies := [f"{name} = {own};" for name, own in names.items() if name != own]:
            yield from (*comment("The other scores."), *copies)

    def _statement(self, opening: str, name: str, node: Expression) -> Iterator[str]:
        if node.op != "case":
            *lines, last = _lines(f"{opening}{name} = {self.value(node)};")
            note = [f"/* {plain_signs(comment_text(node.note, 50))} */"] if node.note else []
            yield from (*lines, *filled(last, ["", *note], "", "  "))
            return
        *values, otherwise = node.outcomes
        if len(values) == 1 and not (opening or values[0].op == "case" or values[0].note):
            yield from self._statement(
                f"if {self.condition(node.args[0])}{BREAK}then ", name, values[0]
            )
            yield from self._statement("else ", name, otherwise)
            return
        tests = [self.condition(when) for when, _ in node.branches]
        subject = ""
        if (
            (table := as_table(node))
            and table[0].type == "text"
            and not any(it.note for it in values)
        ):
            subject = f" ({self.term(table[0])})"
            tests = [f",{BREAK}".join(map(self.term, members)) for members in table[1]]
        yield from _lines(f"{opening}{'do; ' if opening else ''}select{subject};")
        for test, value in zip(tests, values, strict=True):
            yield from indented(self._statement(f"when ({test}){BREAK}", name, value))
        yield from indented(self._statement("otherwise ", name, otherwise))
        yield "end; end;" if opening else "end;"

    def coefficient(self, value: float) -> str:
        return repr(value)

    def term(self, node: Expression) -> str:
        op, value = node.op, node.value
        if op == "column":
            return self._scores.get(node.name, self._prefix + node.name)
        if op == "constant":
            if node.type == "text":
                return f"{BREAK}|| ".join(pieces(str(value or "")))
            if not isinstance(value, float):
                return "."
            return repr(value).removesuffix(".0") if self._is_safe else exact_arithmetic(value)
        if op == "power":
            return f"({self.within(node.args[0])}{BREAK}** {self.within(node.args[1])})"
        arguments = f",{BREAK}".join(map(self.value, node.args))
        if op == "substring":
            return f"strip(substrn({arguments}))"
        is_of_text = op == "coalesce" and node.type == "text"
        return f"{'coalescec' if is_of_text else _FUNCTIONS.get(op, op)}({arguments})"

    def test(self, node: Expression, beside: Iterable[Expression]) -> str:
        is_negated = node.op == "not"
        node = node.args[0] if is_negated else node
        left, *others = node.args
        if node.op == "is_missing":
            return f"{'not ' if is_negated else ''}missing({self.value(left)})"
        text = self.value(left)
        compared = [
            exact_arithmetic(it.value) if isinstance(it.value, float) else self.value(it)
            for it in others
        ]
        if node.op != "in":
            holds = f"{text}{BREAK}{'ne' if node.op == '<>' else node.op} {compared[0]}"
        elif left.type == "text" and not any(BREAK in it for it in compared):
            holds = f"{text} {'not in' if is_negated else 'in'} ({f',{BREAK}'.join(compared)})"
        else:
            sign, joint = ("ne", "and") if is_negated else ("=", "or")
            holds = f"{BREAK}{joint} ".join(f"{text} {sign} {it}" for it in compared)
            holds = f"({holds})" if len(compared) > 1 else holds
        # Only the side that a missing value would let through needs a guard.
        lesser = {"<": [left], "<=": [left], "=": [others[0]], ">": others, ">=": others, "in": []}
        doubtful = [left] if is_negated else lesser.get(node.op, list(node.args))
        shown = {it.args[0] for it in beside if it.op in (">", ">=") and it is not node}
        shown |= {
            it.args[0].args[0] for it in beside if it.op == "not" and it.args[0].op == "is_missing"
        }
        guards = [it for it in doubtful if not (self._plan.is_present(it) or it in shown)]
        return f"{BREAK}and ".join([*(f"not missing({self.value(it)})" for it in guards), holds])

    def _longest(self, node: Expression) -> int:
        if node.op == "column":
            return self._bytes[node.name]
        if node.op == "constant":
            return max(1, len(str(node.value or "").encode()))
        parts = node.outcomes if node.op == "case" else node.args
        sizes = [self._longest(part) for part in parts if part.type == "text"]
        return min(_MOST_BYTES, sum(sizes) if node.op == "concat" else max(sizes))


def _lines(statement: str) -> Iterator[str]:
    # A number that is spelt in binary has line ends of its own.
    parts = [part.strip(" ") for part in statement.replace("\n", BREAK).split(BREAK)]
    return filled("", parts, "")
