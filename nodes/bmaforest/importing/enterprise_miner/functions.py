"""SAS's functions, in terms of the few that a model's expressions have."""

import math
from collections.abc import Callable, Sequence
from functools import reduce

from bmaforest.importing.enterprise_miner.formats import read_format
from bmaforest.importing.enterprise_miner.parser import LEVEL_LENGTH
from bmaforest.importing.enterprise_miner.texts import changed
from bmaforest.importing.enterprise_miner.values import Constant, Value, Values

# Within this of a whole number, SAS's FLOOR, CEIL, INT and ROUND take the whole number.
_FUZZ = 1e-12
_ANY = 100_000
_SAME = {"ABS": "abs", "EXP": "exp", "LOG": "ln", "SQRT": "sqrt", "TANH": "tanh"}
_CASES = {"UPCASE": "upper", "KUPCASE": "upper", "LOWCASE": "lower"}
_CHANGING = {"TODAY", "DATE", "DATETIME", "TIME"}
_RANDOM = {"RANUNI", "RAND", "UNIFORM", "RANNOR", "NORMAL", "DMRAN"}
# Hart's rational function for the normal distribution's tail, good to 1e-15; lowest power first.
_HART_ABOVE = (
    *(220.206867912376, 221.213596169931, 112.079291497871, 33.912866078383),
    *(6.37396220353165, 0.700383064443688, 0.0352624965998911),
)
_HART_BELOW = (
    *(440.413735824752, 793.826512519948, 637.333633378831, 296.564248779674),
    *(86.7807322029461, 16.064177579207, 1.75566716318264, 0.0883883476483184),
)
# Functions that are worked out only for constants and tables.
_OF_CONSTANTS: dict[str, tuple[Callable[..., Constant], tuple[bool, ...]]] = {
    "ARCOS": (lambda x: math.acos(x) if x is not None and abs(x) <= 1 else None, (False,)),
    "CONSTANT": (lambda name: {"PI": math.pi, "E": math.e}.get(name.upper()), (True,)),
    "COMPRESS": (lambda text: text.replace(" ", ""), (True,)),
    "INDEX": (lambda text, part: f"{text} ".find(part or " ") + 1, (True, True)),
    "LENGTH": (lambda text: max(len(text.rstrip(" ")), 1), (True,)),
}

Operand = Value | float


class Functions:
    def __init__(self, values: Values) -> None:
        self._values = values
        # By name: the function, and the fewest and most arguments that it takes.
        self._known: dict[str, tuple[Callable[..., Value], int, int]] = {
            "LOG10": (lambda x: self._do("/", self._do("ln", x), math.log(10)), 1, 1),
            "LOG2": (lambda x: self._do("/", self._do("ln", x), math.log(2)), 1, 1),
            "LOG1PX": (lambda x: self._do("ln", self._do("+", x, 1)), 1, 1),
            "LOGISTIC": (self._logistic, 1, 1),
            "PROBNORM": (self._probnorm, 1, 1),
            "SIN": (self._sine, 1, 1),
            "COS": (lambda x: self._sine(self._do("+", x, math.pi / 2)), 1, 1),
            "ATAN": (self._arctangent, 1, 1),
            "FLOOR": (self._floor, 1, 1),
            "CEIL": (lambda x: self._do("negative", self._floor(self._do("negative", x))), 1, 1),
            "INT": (lambda x: self._do("*", self._sign(x), self._floor(self._do("abs", x))), 1, 1),
            "ROUND": (self._round, 1, 2),
            "SIGN": (self._sign, 1, 1),
            "MOD": (lambda x, y: self._do("%", x, y), 2, 2),
            "DIVIDE": (lambda x, y: self._do("/", x, y), 2, 2),
            "MIN": (lambda *it: self._do("least", *it), 1, _ANY),
            "MAX": (lambda *it: self._do("greatest", *it), 1, _ANY),
            "SUM": (self._sum, 1, _ANY),
            "MEAN": (lambda *it: self._do("/", self._sum(*it), self._count(*it)), 1, _ANY),
            "N": (self._count, 1, _ANY),
            "NMISS": (self._count_missing, 1, _ANY),
            "CMISS": (self._count_missing, 1, _ANY),
            "MISSING": (values.is_missing, 1, 1),
            "COALESCE": (self._coalesce, 1, _ANY),
            "COALESCEC": (self._coalesce, 1, _ANY),
            "IFN": (self._either, 3, 4),
            "IFC": (self._either, 3, 4),
            "YEAR": (self._year, 1, 1),
            "MONTH": (lambda x: self._do("+", self._do("%", self._months(x), 12), 1), 1, 1),
            "INTCK": (self._intervals, 3, 3),
            "DMNORM": (self._normalised, 1, 2),
            "SUBSTR": (self._part, 2, 3),
            "KSUBSTR": (self._part, 2, 3),
            **dict.fromkeys(
                ("STRIP", "LEFT", "KLEFT"), (lambda x: changed(values, "left", x), 1, 1)
            ),
            **dict.fromkeys(("TRIM", "KTRIM", "TRIMN"), (lambda x: x, 1, 1)),
        }

    def call(self, name: str, args: Sequence[Value]) -> Value:
        values = self._values
        if name in _SAME and len(args) == 1:
            return values.apply(_SAME[name], *args)
        if name in _CASES and len(args) == 1:
            return changed(values, _CASES[name], *args)
        if name in self._known:
            function, fewest, most = self._known[name]
            if fewest <= len(args) <= most:
                return function(*args)
        if name in _OF_CONSTANTS:
            plain, texts = _OF_CONSTANTS[name]
            found = tuple(it.is_text for it in args) == texts and values.tabulate(plain, *args)
            if found and found is not values.missing:
                return found
        if name in _CHANGING:
            return values.unknown(
                f"the score depends on {name}(), and so on the day of scoring. Put a column that "
                "holds the date in its place"
            )
        if name in _RANDOM:
            return values.unknown(f"the score depends on the random numbers of {name}()")
        unknown = next((it for it in args if it.op == "unknown"), None)
        return unknown or values.unknown(f"this use of the function {name:.40} is not translated")

    def put(self, value: Value, written: str) -> Value:
        values = self._values
        if (form := read_format(written)) is None:
            return values.unknown(f"the format {written:.40} is not translated")
        if not form.is_text:
            return changed(values, "put", value, form)
        if form.width:
            value = changed(values, "cut", value, form.width)
        if form.is_left_aligned:
            value = changed(values, "left", value)
        return changed(values, "upper", value) if form.name == "$UPCASE" else value

    def _do(self, op: str, *args: Operand) -> Value:
        constant = self._values.constant
        return self._values.apply(
            op, *(it if isinstance(it, Value) else constant(it) for it in args)
        )

    def _if_below(self, x: Value, limit: float, then: Value, otherwise: Value) -> Value:
        values = self._values
        return values.choose(values.compare("<", x, values.constant(limit)), then, otherwise)

    def _sign(self, x: Value) -> Value:
        signs = list(map(self._values.constant, (None, -1, 0, 1)))
        return self._values.fault_in([x]) or self._values.switch(x, (0.0,), signs)

    def _floor(self, x: Value) -> Value:
        return self._do("floor", self._do("+", x, _FUZZ))

    def _round(self, x: Value, unit: Value | None = None) -> Value:
        step = 1.0 if unit is None else unit.data if unit.op == "constant" else None
        if not isinstance(step, float) or not 1e-15 < step < 1e15:
            return self._values.unknown("ROUND is translated only with a constant unit")
        units = self._do("/", self._do("abs", x), step)
        whole = self._do("floor", self._do("+", self._do("*", units, 1 + _FUZZ), 0.5))
        whole = self._do("*", self._sign(x), whole)
        # 3 / 10 is the number that 0.3 is, and 3 × 0.1 is not.
        if step < 1 and abs(1 / step - round(1 / step)) < 1e-6:
            return self._do("/", whole, round(1 / step))
        return self._do("*", whole, step)

    def _coalesce(self, *args: Value) -> Value:
        values = self._values
        first = reduce(lambda later, it: values.switch(it, (), (later, it)), reversed(args))
        return values.fault_in(args, args[0].is_text) or first

    def _either(self, test: Value, yes: Value, no: Value, unknown: Value | None = None) -> Value:
        values, outcomes = self._values, (unknown or no, yes, no, yes)
        fault = values.fault_in([test]) or values.fault_in(outcomes, yes.is_text)
        return fault or values.switch(test, (0.0,), outcomes)

    def _total(self, terms: Sequence[Value]) -> Value:
        return reduce(lambda total, term: self._do("+", total, term), terms)

    def _sum(self, *args: Value) -> Value:
        values = self._values
        total = self._total([self._coalesce(it, values.zero) for it in args])
        return values.choose(
            values.join("and", map(values.is_missing, args)), values.missing, total
        )

    def _count_missing(self, *args: Value) -> Value:
        return self._total(list(map(self._values.is_missing, args)))

    def _count(self, *args: Value) -> Value:
        return self._do("+", len(args), self._do("negative", self._count_missing(*args)))

    def _logistic(self, x: Value) -> Value:
        return self._do("*", 0.5, self._do("+", 1, self._do("tanh", self._do("*", 0.5, x))))

    def _polynomial(self, x: Value, coefficients: Sequence[float]) -> Value:
        total = self._values.constant(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            total = self._do("+", self._do("*", total, x), coefficient)
        return total

    def _probnorm(self, x: Value) -> Value:
        far = self._do("abs", x)
        far = self._if_below(far, 37, far, self._values.constant(37))
        ratio = self._do("/", *(self._polynomial(far, it) for it in (_HART_ABOVE, _HART_BELOW)))
        tail = self._do("*", self._do("exp", self._do("*", self._do("*", far, far), -0.5)), ratio)
        return self._if_below(x, 0, tail, self._do("+", 1, self._do("negative", tail)))

    def _sine(self, x: Value) -> Value:
        """By its series, on the angle nearest to 0 that has the same sine but for the sign."""
        turns = self._do("floor", self._do("+", self._do("/", x, math.pi), 0.5))
        angle = self._do("+", x, self._do("*", turns, -math.pi))
        sign = self._do("+", 1, self._do("*", self._do("abs", self._do("%", turns, 2)), -2))
        series = [(-1) ** k / math.factorial(2 * k + 1) for k in range(11)]
        sine = self._do("*", angle, self._polynomial(self._do("*", angle, angle), series))
        return self._do("*", sign, sine)

    def _arctangent(self, x: Value) -> Value:
        """By its series, once the angle has been halved three times."""
        for _ in range(3):
            secant = self._do("sqrt", self._do("+", 1, self._do("*", x, x)))
            x = self._do("/", x, self._do("+", 1, secant))
        series = [8 * (-1) ** k / (2 * k + 1) for k in range(11)]
        return self._do("*", x, self._polynomial(self._do("*", x, x), series))

    def _months(self, day: Value) -> Value:
        return self._values.fault_in([day]) or self._values.make("months", [day])

    def _year(self, day: Value) -> Value:
        return self._do("floor", self._do("/", self._months(day), 12))

    def _intervals(self, unit: Value, start: Value, stop: Value) -> Value:
        counters = {"DAY": self._floor, "MONTH": self._months, "YEAR": self._year}
        name = str(unit.data).strip().upper().removesuffix("S") if unit.op == "constant" else ""
        if name not in counters:
            return self._values.unknown("INTCK is translated only for days, months and years")
        return self._do("+", counters[name](stop), self._do("negative", counters[name](start)))

    def _normalised(self, text: Value, length: Value | None = None) -> Value:
        width = LEVEL_LENGTH if length is None else _position(length)
        if width is None:
            return self._values.unknown("DMNORM is translated only with a constant length")
        cut = changed(self._values, "cut", changed(self._values, "left", text), width)
        return changed(self._values, "upper", cut)

    def _part(self, text: Value, start: Value, length: Value | None = None) -> Value:
        span = _position(start), 32_767 if length is None else _position(length)
        if None in span:
            return self._values.unknown("SUBSTR is translated only with constant positions")
        return changed(self._values, "part", text, span)


def _position(value: Value) -> int | None:
    is_number = value.op == "constant" and isinstance(value.data, float)
    return int(value.data) if is_number and 1 <= value.data <= 32_767 else None
