"""Expressions in the few forms whose meaning all languages share. Each guard is written once.

Afterwards there are only numbers and text. A condition stands only in a `case`, and has no `not`
but before `is_missing`, `is_infinite` and `in`, so that a printer may take unknown for false. No
function meets a value outside its domain, and nothing nests deeper than a parser allows.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from bmaforest.export.language import Language
from bmaforest.export.text_keys import keyed
from bmaforest.expressions import (
    Expression,
    Step,
    Texts,
    all_of,
    any_of,
    call,
    case,
    constant,
    evaluate,
    missing,
    text_key,
)
from bmaforest.expressions.evaluator import NEARLY_HALF, OPPOSITES
from bmaforest.scoring.program import Stage

# SQLite's parser has a stack of 100, and SQL Server nests ten CASEs.
_MAX_DEPTH = 8
# A part that a guard repeats gets a name of its own from this size.
_WORTH_A_NAME = 7
# Just short of where exp overflows, and a float exactly.
_LARGEST_EXPONENT = 709.75
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "<>": "<>"}


class Lowering:
    """present: the columns that are never missing. Each stage adds those of its own."""

    def __init__(self, language: Language, present: Iterable[str]) -> None:
        self._language = language
        self._present = set(present)
        # The steps whose text is spelt for people, and is not yet a key.
        self._spelt: dict[str, Expression] = {}
        self._parts: dict[Expression, Expression] = {}
        self._lowered: dict[Expression, Expression] = {}
        self._stage = Stage("", "", is_safe=True)

    def stage(self, stage: Stage) -> Stage:
        self._stage, self._lowered = replace(stage, steps=[]), {}
        for step in stage.steps:
            if step.expression.type == "text":
                self._spelt[step.name] = step.expression
            self._add(replace(step, expression=self._value(step.expression)))
        return self._stage

    def is_present(self, node: Expression) -> bool:
        """Whether a lowered value can never be missing."""
        if not node.args:
            return node.value in self._present if node.op == "column" else node.value is not None
        if node.op == "case":
            return all(map(self.is_present, node.outcomes))
        if node.op in ("coalesce", "least", "greatest"):
            return any(map(self.is_present, node.args))
        return node.op not in ("nullif", "substring") and all(map(self.is_present, node.args))

    def condition(self, node: Expression, wanted: bool = True) -> Expression:
        """What holds where the condition is true, or where it is false."""
        op, args = node.op, node.args
        if not node.columns:
            return constant(_folded(node).value == wanted)
        if op == "not":
            return self.condition(args[0], not wanted)
        if op in ("and", "or"):
            join = all_of if (op == "and") == wanted else any_of
            whole = join(self._shallow(self.condition(part, wanted)) for part in args)
            return self._folded_up(whole, lambda first: self._flag(first).equals(1))
        if op in OPPOSITES:
            return self._comparison(op if wanted else OPPOSITES[op], *args)
        if op not in ("is_missing", "is_infinite", "in"):
            return self._comparison("=", call("as_number", node), constant(float(wanted)))
        value, *members = (self._operand(it, as_key=op == "in") for it in args)
        if op == "is_infinite" and "infinity" in self._language.lacks:
            return constant(False) if wanted else ~value.is_missing()
        if op == "is_missing" and self.is_present(value):
            return constant(not wanted)
        test = call(op, self._shared(value) if members else value, *dict.fromkeys(members))
        return test if wanted else ~test

    def _comparison(self, op: str, *sides: Expression) -> Expression:
        if sides[0].op == "constant":
            op, sides = _MIRRORED[op], sides[::-1]
        if isinstance(text := sides[1].value, str) and not (sides[1].columns or text_key(text)):
            # Nothing comes before empty text.
            if op in ("<", ">="):
                return all_of([constant(op == ">="), self.condition(~sides[0].is_missing())])
            op = {"<=": "=", ">": "<>"}.get(op, op)
        left, right = (self._shared(self._operand(side, as_key=True)) for side in sides)
        if missing(left.type) in (left, right):
            return constant(False)
        return call(op, left, right)

    def _operand(self, node: Expression, *, as_key: bool = False) -> Expression:
        if as_key and node.type == "text" and not self._stage.is_safe:
            node = keyed(node, self._spelt)
        return self._inner(self._value(node))

    def _value(self, node: Expression) -> Expression:
        if not node.args:
            return node if node.type in ("number", "text") else replace(node, type="number")
        if node not in self._lowered or node.op == "case":
            lowered = self._stated(node) if node.columns else self._value(_folded(node))
            self._lowered[node] = self._shallow(lowered)
        return self._lowered[node]

    def _stated(self, node: Expression) -> Expression:
        op = node.op
        if op == "case":
            tests = (self.condition(when) for when, _ in node.branches)
            *values, otherwise = map(self._value, node.outcomes)
            return self._case(zip(tests, values, strict=True), otherwise)
        if op == "as_number":
            return self._value(node.args[0])
        if node.type == "truth" and op not in ("coalesce", "nullif", "least", "greatest"):
            sides = (
                (self.condition(node, wanted), constant(1.0 * wanted)) for wanted in (True, False)
            )
            return self._case(sides, missing())
        args = list(map(self._operand, node.args))
        op = "floor" if op == "as_date" else op
        if op == "substring":
            return self._named(call(op, *args))
        rule = _RULES.get(op)
        return rule(self, op, *args) if rule else self._call(op, *args)

    def _case(
        self, branches: Iterable[tuple[Expression, Expression]], otherwise: Expression
    ) -> Expression:
        kept = []
        for when, then in branches:
            if when.op != "constant":
                kept.append((when, then))
            elif when.value:
                return case(kept, then)
        return case(kept, otherwise)

    def _when(
        self, *branches: tuple[Expression, Expression | float], otherwise: Expression | None = None
    ) -> Expression:
        """A case that a rule builds from values that are lowered already."""
        values = [it if isinstance(it, Expression) else constant(it) for _, it in branches]
        tests = (self.condition(when) for when, _ in branches)
        last = otherwise or missing(values[0].type)
        return self._case(zip(tests, values, strict=True), last)

    def _call(self, op: str, *args: Expression) -> Expression:
        return self._folded_up(call(op, *map(self._inner, args)), self._named)

    def _folded_up(self, node: Expression, name: Callable[[Expression], Expression]) -> Expression:
        """A long list from the left, in pieces that each stand in the next by name."""
        most = self._language.max_terms
        while len(node.args) > most and node.op not in ("case", "in"):
            node = node.with_args([name(node.with_args(node.args[:most])), *node.args[most:]])
        return node

    def _divide(self, op: str, top: Expression, bottom: Expression) -> Expression:
        if op == "%" and op in self._language.lacks:
            top, bottom = self._shared(top), self._shared(bottom)
            ratio = self._shared(self._divide("/", top, bottom))
            whole = self._when((ratio < 0, -call("floor", -ratio)), otherwise=call("floor", ratio))
            return top - bottom * self._inner(whole)
        if bottom.op == "constant" and not bottom.value:
            return missing()
        if self._stage.is_safe or bottom.op == "constant":
            return call(op, top, bottom)
        if "nullif" not in self._language.lacks:
            return call(op, top, call("nullif", bottom, 0))
        bottom = self._shared(bottom)
        return self._when((call("<>", bottom, 0), call(op, top, bottom)))

    def _in_domain(self, op: str, value: Expression) -> Expression:
        is_strict = "underflow" in self._language.lacks and op == "exp"
        if self._stage.is_safe and not is_strict:
            return call(op, value)
        value = self._shared(value)
        tiny = [(value < -700, 0.0)] if is_strict else []
        if self._stage.is_safe:
            return self._when(*tiny, otherwise=call(op, value))
        fits = {"ln": value > 0, "sqrt": value >= 0, "exp": value <= _LARGEST_EXPONENT}[op]
        return self._when(*tiny, (fits, call(op, value)))

    def _power(self, op: str, base: Expression, exponent: Expression) -> Expression:
        is_strict = "underflow" in self._language.lacks
        if self._stage.is_safe and not is_strict:
            return call(op, base, exponent)
        base, exponent = self._shared(base), self._shared(exponent)
        raised, size = call(op, base, exponent), call("abs", base)
        is_real = (base >= 0) | exponent.equals(call("floor", exponent))
        if exponent.op == "constant" and (power := float(exponent.value or 0)) > 0:
            tiny = (
                [(is_real & (size < 10 ** (-200 / power)), 0.0)] if is_strict and power > 1 else []
            )
            if self._stage.is_safe:
                return self._when(*tiny, otherwise=raised)
            fits = size < 10 ** (308 / power) if power > 1 else constant(True)
            return self._when(*tiny, (is_real & fits, raised))
        log = self._named(exponent * self._inner(self._when((size > 0, call("ln", size)))))
        return self._when(
            (base.equals(0) & exponent.equals(0), 1),
            ((base.equals(0) & (exponent > 0)) | (is_real & (log < -700)), 0),
            (is_real & (log <= _LARGEST_EXPONENT), raised),
        )

    def _round(self, _: str, value: Expression) -> Expression:
        value = self._shared(value)
        below = -call("floor", NEARLY_HALF - value)
        return self._when((value < 0, below), otherwise=call("floor", value + NEARLY_HALF))

    def _tanh(self, op: str, value: Expression) -> Expression:
        if op not in self._language.lacks:
            return call(op, value)
        value = self._shared(value)
        inside = 1 - 2 / (call("exp", 2 * value) + 1)
        return self._when((value > 20, 1), (value < -20, -1), otherwise=inside)

    def _months(self, _: str, days: Expression) -> Expression:
        """By the calendar's arithmetic, in years that start in March and end with any leap day."""

        def floor(value: Expression) -> Expression:
            return call("floor", value)

        century = self._named(floor((4 * days + (4 * 719_468 + 3)) / 146_097), "A date's century.")
        julian = self._named(
            days + 719_468 + century - floor(century / 4),
            "Its day, as if every fourth year were a leap year.",
        )
        year = floor((4 * julian + 3) / 1461)
        day = self._named(julian - floor(1461 * year / 4), "Its day of the year, from 1 March.")
        return self._named(
            12 * year + floor((5 * day + 2) / 153) + 2, "Its months since January of year 0."
        )

    def _extreme(self, op: str, *args: Expression) -> Expression:
        if "skipping extremes" in self._language.lacks and not all(map(self.is_present, args)):
            args = tuple(map(self._shared, args))
            known = next(filter(self.is_present, args), None)
            known = known or self._shared(self._coalesce("coalesce", *args))
            args = tuple(self._coalesce("coalesce", each, known) for each in args)
        return self._call(op, *args) if len(args) > 1 else args[0]

    def _coalesce(self, op: str, *args: Expression) -> Expression:
        last = next((at for at, it in enumerate(args) if self.is_present(it)), len(args) - 1)
        if last and op not in self._language.lacks:
            return self._call(op, *args[: last + 1])
        earlier = [(~it.is_missing(), it) for it in map(self._shared, args[:last])]
        return self._when(*earlier, otherwise=args[last]) if last else args[0]

    def _nullif(self, op: str, value: Expression, unwanted: Expression) -> Expression:
        if op not in self._language.lacks and value.type != "text":
            return call(op, value, unwanted)
        value = self._shared(value)
        return self._when((value.equals(unwanted), missing(value.type)), otherwise=value)

    def _concat(self, op: str, *args: Expression) -> Expression:
        joined = self._call(op, *args) if len(args) > 1 else args[0]
        unknown = [self._shared(it).is_missing() for it in args if not self.is_present(it)]
        return self._when((any_of(unknown), missing("text")), otherwise=joined)

    def _shallow(self, node: Expression) -> Expression:
        if node.depth <= _MAX_DEPTH:
            return node
        return self._flag(node).equals(1) if node.type == "truth" else self._named(node)

    def _inner(self, node: Expression) -> Expression:
        is_statement = node.op == "case" and "inner case" in self._language.lacks
        return self._named(node) if is_statement else node

    def _shared(self, node: Expression) -> Expression:
        return self._named(node) if node.size >= _WORTH_A_NAME else self._inner(node)

    def _flag(self, condition: Expression) -> Expression:
        return self._named(case([(condition, 1)], 0))

    def _named(self, node: Expression, note: str = "") -> Expression:
        if node not in self._parts:
            self._add(step := Step(f"part_{len(self._parts) + 1}", node, note))
            self._parts[node] = step.result
        return self._parts[node]

    def _add(self, step: Step) -> None:
        self._stage.steps.append(step)
        if self.is_present(step.expression):
            self._present.add(step.name)


_RULES: dict[str, Callable[..., Expression]] = {
    **dict.fromkeys(("/", "%"), Lowering._divide),
    **dict.fromkeys(("ln", "sqrt", "exp"), Lowering._in_domain),
    **dict.fromkeys(("least", "greatest"), Lowering._extreme),
    **{"power": Lowering._power, "round": Lowering._round, "tanh": Lowering._tanh},
    **{"months": Lowering._months, "coalesce": Lowering._coalesce, "nullif": Lowering._nullif},
    "concat": Lowering._concat,
}


def as_table(node: Expression) -> tuple[Expression, list[Sequence[Expression]]] | None:
    """If a case only looks one column up among constants: that column, and each branch's own."""
    tests = [when for when, _ in node.branches]
    subjects = {test.args[0] if test.op in ("=", "in") else None for test in tests}
    members = [test.args[1:] for test in tests]
    if len(subjects) > 1 or any(it.op != "constant" for some in members for it in some):
        return None
    subject = subjects.pop()
    return (subject, list(members)) if subject and subject.op == "column" else None


def _folded(node: Expression) -> Expression:
    """What an expression without columns comes to."""
    if not node.args:
        return node
    value = evaluate(node, {}, 1)
    if isinstance(value, Texts):
        return constant(value.values[value.codes[0]]) if value.codes[0] >= 0 else missing("text")
    return constant(value[0], node.type)
