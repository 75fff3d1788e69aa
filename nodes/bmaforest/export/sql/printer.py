"""Lowered expressions as SQL, and stages as steps of a query."""

from collections.abc import Iterable

from bmaforest.export.infix import BREAK, Infix
from bmaforest.export.names import comment_text
from bmaforest.export.sql.dialect import Dialect
from bmaforest.export.sql.query import INDENT, Query, case
from bmaforest.expressions import Expression, Step
from bmaforest.scoring.program import Stage

_WIDTH = 96
_LARGEST_INTEGER = 2**31 - 1


class Printer(Infix):
    """A number is printed as an integer if it `is_whole`, and as a float in every other case."""

    def __init__(self, write: Dialect) -> None:
        self._write = write
        self._whole: set[str] = set()
        self._is_safe = True

    def add_stage(self, query: Query, stage: Stage, *, compared: bool = False) -> None:
        """A step of SQL cannot use its own results, so a stage may take several.

        compared: its text is compared later, and must not take the session's collation.
        """
        self._is_safe = stage.is_safe
        depths: dict[str, int] = {}
        layers: dict[int, list[Step]] = {}
        for step in stage.steps:
            used = (depths.get(name, 0) for name in step.expression.columns)
            depths[step.name] = 1 + max(used, default=0)
            layers.setdefault(depths[step.name], []).append(step)
        for depth, steps in layers.items():
            query.step(
                stage.name if depth == 1 else f"{stage.name}_and_{depth}",
                stage.about if depth == 1 else "",
                {step.name: self._formula(step, compared) for step in steps},
                reads=[name for step in steps for name in step.expression.columns],
            )

    def result(self, column: Expression, kind: str) -> str:
        """A score, in the type that it must have."""
        if kind == "text" or (kind == "whole") == self.is_whole(column):
            return column.name
        return (self._write.as_whole if kind == "whole" else self._write.as_float)(column.name)

    def is_whole(self, node: Expression) -> bool:
        if node.op == "constant":
            value = node.value
            return isinstance(value, float) and value.is_integer() and abs(value) < _LARGEST_INTEGER
        if node.op == "case":
            known = [it for it in node.outcomes if it.op != "constant" or it.value is not None]
            return bool(known) and all(map(self.is_whole, known))
        if node.op == "column":
            return node.name in self._whole
        # Only our own sums are known to stay within 32 bits.
        return self._is_safe and node.op in ("+", "negative") and all(map(self.is_whole, node.args))

    def _formula(self, step: Step, compared: bool) -> str:
        node = step.expression
        text = self._case(node, on_lines=True) if node.op == "case" else self.value(node)
        if compared and node.type == "text":
            text = self._write.collated.format(text)
        if self.is_whole(node):
            self._whole.add(step.name)
        note = f"-- {comment_text(step.note)}\n{INDENT}" if step.note else ""
        return note + "\n".join(map(_filled, text.split("\n")))

    def value(self, node: Expression) -> str:
        if node.op == "negative" and not self.is_whole(node) and self.is_whole(node.args[0]):
            return f"-{self._write.as_float(self.value(node.args[0]))}"
        return super().value(node)

    def coefficient(self, value: float) -> str:
        return self._write.number(value)

    def operands(self, node: Expression) -> list[str]:
        texts = super().operands(node)
        if not self.is_whole(node) and all(map(self.is_whole, node.args[:2])):
            at = int(node.args[1].op == "constant")
            texts[at] = self._float(node.args[at])
        return texts

    def term(self, node: Expression) -> str:
        write, op = self._write, node.op
        if op == "column":
            return node.name
        if op == "constant":
            return self._constant(node)
        if op == "case":
            return self._case(node)
        if op == "concat":
            parts = [
                self._case(it, on_lines=True) if it.op == "case" else self.value(it)
                for it in node.args
            ]
            return f"({write.joined(parts)})" if write.has_pipes else write.joined(parts)
        if op == "substring":
            piece = f"{write.substring}({', '.join(map(self.value, node.args))})"
            return f"nullif({write.trim.format(text=piece, characters=write.text(' '))}, '')"
        arguments = [self._float(it) if it.type == "number" else self.value(it) for it in node.args]
        if op == "nullif":
            arguments[1] = self.value(node.args[1])
        if op == "%":
            arguments = [f"({it})" if BREAK in it else it for it in arguments]
        return write.functions.get(op, f"{op}({{}})").format(
            f",{BREAK}".join(arguments), *arguments
        )

    def test(self, node: Expression, beside: Iterable[Expression]) -> str:
        is_negated = node.op == "not"
        node, write = node.args[0] if is_negated else node, self._write
        left, *others = node.args
        text = self.value(left)
        if node.op == "is_missing":
            return f"{self.within(left)} IS {'NOT NULL' if is_negated else 'NULL'}"
        if node.op == "is_infinite":
            # Most engines sort NaN above infinity.
            return f"abs({text}) {'<' if is_negated else '='} {write.infinity}"
        if left.type == "text":
            text = text if left.op == "column" else write.collated.format(self.within(left))
            text = text if node.op in ("in", "=", "<>") else write.ordered.format(text)
        compared = [
            write.exact(it.value) if isinstance(it.value, float) else self.value(it)
            for it in others
        ]
        if node.op == "in":
            return write.is_among(text, compared, negated=is_negated)
        return f"{text} {node.op} {compared[0]}"

    def _constant(self, node: Expression) -> str:
        write = self._write
        if node.value is None:
            return (write.as_text if node.type == "text" else write.as_float)("NULL")
        if isinstance(node.value, str):
            return write.text(node.value)
        return f"{node.value:.0f}" if self.is_whole(node) else self._float(node)

    def _float(self, node: Expression) -> str:
        if node.op == "constant" and isinstance(node.value, float):
            return self._write.number(node.value, exactly=not self._is_safe)
        return self._write.as_float(self.value(node)) if self.is_whole(node) else self.value(node)

    def _case(self, node: Expression, *, on_lines: bool = False) -> str:
        print_value = self.value if node.type == "text" or self.is_whole(node) else self._float
        is_null = [it.op == "constant" and it.value is None for it in node.outcomes]
        *values, otherwise = (
            ("NULL" if null and not all(is_null) else print_value(it))
            + (f"  -- {comment_text(it.note, 50)}" if it.note and on_lines else "")
            for it, null in zip(node.outcomes, is_null, strict=True)
        )
        branches = list(
            zip((self.condition(when) for when, _ in node.branches), values, strict=True)
        )
        if on_lines and (len(branches) > 1 or any(it.note for it in node.args)):
            return case(branches, otherwise)
        whens = [f"WHEN {when}{BREAK}THEN {then}" for when, then in branches]
        last = [] if otherwise == "NULL" else [f"ELSE {otherwise}"]
        return f"CASE {BREAK.join([*whens, *last])} END"


def _filled(line: str) -> str:
    first, *pieces = line.split(BREAK)
    lines = [first]
    for piece in pieces:
        if len(lines[-1]) + len(piece) < _WIDTH:
            lines[-1] += f" {piece}"
        else:
            lines.append(INDENT * 3 + piece)
    return "\n".join(lines)
