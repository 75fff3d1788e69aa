"""Evaluating expressions on columns, with numpy."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.expressions.texts import Texts, Vocabulary, text_key
from bmaforest.expressions.tree import Expression, Step, needed_steps

# Numbers, days, or a truth's 1 and 0, with NaN for missing; or text.
Values: TypeAlias = Floats | Texts

# A block's columns stay in the processor's cache, and bound the memory of a long chain of steps.
_BLOCK_ROWS = 32_768
# The float below a half: adding it never rounds a smaller fraction up to a whole.
NEARLY_HALF = 0.49999999999999994
_FEW_MEMBERS = 12

_FUNCTIONS: dict[str, Any] = {
    **{"*": np.multiply, "/": np.divide, "%": np.fmod, "negative": np.negative, "abs": np.abs},
    **{"floor": np.floor, "as_date": np.floor, "ln": np.log, "exp": np.exp, "sqrt": np.sqrt},
    "tanh": np.tanh,
    "round": lambda value: np.trunc(value + np.copysign(NEARLY_HALF, value)),
    # numpy takes NaN ** 0 and 1 ** NaN for 1.
    "power": lambda base, exponent: np.power(base, exponent) + (0 * base + 0 * exponent),
    "as_number": lambda value: value,
}
_MAY_OVERFLOW = {"+", "*", "/", "power", "ln", "exp"}
_COMPARISONS: dict[str, Any] = {
    **{"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal},
    **{"=": np.equal, "<>": lambda left, right: (left < right) | (left > right)},
}
OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "<>", "<>": "="}


def evaluate(expression: Expression, columns: Mapping[str, Values], rows: int) -> Values:
    """Its value in each row. A truth is 1, 0, or NaN where it is unknown."""
    return run([Step("", expression)], columns, rows, [""])[""]


def run(
    steps: Sequence[Step], columns: Mapping[str, Values], rows: int, wanted: Iterable[str]
) -> dict[str, Values]:
    """The wanted steps' values, or columns. Only what they need is computed, or looked up.

    The columns hold no infinity.
    """
    wanted = list(dict.fromkeys(wanted))
    steps, read = needed_steps(steps, wanted)
    computed = {step.name: step.expression.type for step in steps}
    found: dict[str, Values] = {name: columns[name] for name in read}
    results = {name: np.empty(rows) for name in wanted if name in computed}
    last_use = {name: at for at, step in enumerate(steps) for name in step.expression.columns}
    vocabulary = Vocabulary()
    given = {
        name: vocabulary.numbered(values) if isinstance(values, Texts) else values
        for name, values in found.items()
        if name in last_use
    }
    with np.errstate(all="ignore"):
        for start in range(0, rows, _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            known = {name: values[block] for name, values in given.items()}
            evaluator = _Evaluator(known, vocabulary)
            for at, step in enumerate(steps):
                value = evaluator.value(step.expression)
                for name in step.expression.columns:
                    if last_use[name] == at:
                        del known[name]
                known[step.name] = value
                if step.name in results:
                    results[step.name][block] = value
    for name, values in results.items():
        found[name] = vocabulary.texts(values) if computed[name] == "text" else values
    return {name: found[name] for name in wanted}


class _Evaluator:
    """Every value is floats: an array, or a scalar that stands for all rows."""

    def __init__(self, known: Mapping[str, Any], vocabulary: Vocabulary) -> None:
        self._known = known
        self._vocabulary = vocabulary

    def value(self, node: Expression) -> Any:
        value = self._unchecked(node)
        if node.op in _MAY_OVERFLOW and (infinite := np.isinf(value)).any():
            return np.where(infinite, np.nan, value)
        return value

    def _unchecked(self, node: Expression) -> Any:
        """May be infinite. A sum or a product passes that on, so one check at its end will do."""
        op, args = node.op, node.args
        if op == "column":
            return self._known[node.name]
        if op == "constant":
            if isinstance(node.value, str):
                return np.float64(self._vocabulary.number(node.value))
            return np.float64(np.nan if node.value is None else node.value)
        if op in ("+", "*"):
            return reduce(np.add if op == "+" else np.multiply, map(self._unchecked, args))
        if op in _FUNCTIONS:
            return _FUNCTIONS[op](*map(self.value, args))
        if op in ("least", "greatest"):
            return reduce(np.fmin if op == "least" else np.fmax, map(self.value, args))
        if op == "case":
            return self._case(node)
        if op == "coalesce":
            return reduce(lambda a, b: np.where(np.isnan(a), b, a), map(self.value, args))
        if op == "nullif":
            values = list(map(self.value, args))
            keys = map(self._vocabulary.keys, values) if node.type == "text" else values
            return np.where(np.equal(*keys), np.nan, values[0])
        if op == "months":
            days = self.value(args[0])
            dates = np.clip(np.nan_to_num(days), -1e12, 1e12).astype(np.int64).astype("M8[D]")
            return dates.astype("M8[M]").astype(np.int64) + 12 * 1970 + 0 * days
        if op == "concat":
            return reduce(self._vocabulary.joined, map(self.value, args))
        if op == "substring":
            start, length = (int(it.value or 0) for it in args[1:])
            return self._vocabulary.mapped(
                self.value(args[0]),
                (start, length),
                lambda text: text_key(text)[start - 1 :][:length].strip() or None,
            )
        return self._truth(node)

    def _truth(self, node: Expression) -> Any:
        """From its arguments' values, so that no part of a nested condition is worked out twice."""
        op, args = node.op, node.args
        if op == "not":
            return 1 - self.value(args[0])
        if op == "is_missing":
            return np.isnan(self.value(args[0])) * 1.0
        if op in ("and", "or"):
            values, decisive = list(map(self.value, args)), float(op == "or")
            is_decided = reduce(np.logical_or, (value == decisive for value in values))
            return np.where(is_decided, decisive, reduce(np.maximum, values))
        operands = self._operands(node)
        unknown = reduce(np.logical_or, map(np.isnan, operands))
        return np.where(unknown, np.nan, self._test(node, operands, True))

    def _is(self, node: Expression, wanted: bool) -> Any:
        """Where a condition is true, or where it is false. An unknown one is neither."""
        op, args = node.op, node.args
        if op == "not":
            return self._is(args[0], not wanted)
        if op in ("and", "or"):
            join = np.logical_and if (op == "and") == wanted else np.logical_or
            return reduce(join, (self._is(part, wanted) for part in args))
        if op == "is_missing":
            return np.isnan(self.value(args[0])) == wanted
        if op in _COMPARISONS or op in ("in", "is_infinite"):
            return self._test(node, self._operands(node), wanted)
        return self.value(node) == float(wanted)

    def _operands(self, node: Expression) -> list[Any]:
        values = list(map(self.value, node.args[:1] if node.op == "in" else node.args))
        if node.args[0].type != "text":
            return values
        keys = list(map(self._vocabulary.keys, values))
        return keys if node.op in ("=", "<>", "in") else self._vocabulary.ranks(*keys)

    def _test(self, node: Expression, operands: list[Any], wanted: bool) -> Any:
        if node.op in _COMPARISONS:
            return _COMPARISONS[node.op if wanted else OPPOSITES[node.op]](*operands)
        [value] = operands
        members: list[Any] = [member.value for member in node.args[1:]] or [-np.inf, np.inf]
        if node.args[0].type == "text":
            members = [self._vocabulary.number(text_key(member)) for member in members]
        if len(members) > _FEW_MEMBERS:
            found = np.isin(value, members)
        else:
            found = reduce(np.logical_or, (value == member for member in members))
        return found if wanted else ~(found | np.isnan(value))

    def _case(self, node: Expression) -> Any:
        conditions, outcomes = node.args[:-1:2], node.outcomes
        if any(outcome.op != "constant" for outcome in outcomes):
            result = self.value(outcomes[-1])
            for when, then in reversed(node.branches):
                result = np.where(self._is(when, True), self.value(then), result)
            return result
        # Counting the conditions that fail before one holds is far quicker than choosing by each.
        still_open, passed = np.True_, np.min_scalar_type(len(conditions)).type(0)
        for when in conditions:
            still_open = still_open & ~self._is(when, True)
            passed = passed + still_open
        return np.array(list(map(self.value, outcomes))).take(passed)
