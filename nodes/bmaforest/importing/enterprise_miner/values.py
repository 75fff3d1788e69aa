"""What a variable holds, as a function of the inputs.

Equal values are one object, so a long program stays small. Every condition becomes a *switch*:
a value for each piece of one subject's range. Switches on one subject merge, and arithmetic on
those that hold only constants, the *tables*, is done at once. So a chain of IFs, a format and a
binary search on its text end as one table of the raw input, whichever way they were written.
"""

import math
import operator
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from bmaforest.importing.enterprise_miner.syntax import Refusal

# In values made, and pieces of switches. Boosting with 3 MB of code takes about a twentieth.
MAX_WORK = 20_000_000

# None is a missing number. A missing text is empty.
Constant = float | str | None
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    **{"=": operator.eq, "^=": operator.ne, "<": operator.lt, "<=": operator.le},
    **{">": operator.gt, ">=": operator.ge},
}
_ARITHMETIC: dict[str, Callable[..., float]] = {
    **{"+": operator.add, "*": operator.mul, "/": operator.truediv, "%": math.fmod},
    **{"power": math.pow, "negative": operator.neg, "abs": abs, "floor": math.floor},
    **{"ln": math.log, "exp": math.exp, "sqrt": math.sqrt, "tanh": math.tanh},
}
_NEVER_LOSES = {"+", "*", "negative", "abs", "floor", "tanh"}
_SKIP_MISSING: dict[str, Callable[[list[float]], float]] = {"least": min, "greatest": max}
FLAGS = ("and", "or", "less", "equal")


class Value:
    """op: "constant", "input", "unknown", "switch", or a function of `args`.

    data: a constant; an input's name; the `Refusal` of an unknown; a switch's cuts.
    A switch's args are its subject, its value where that is missing, and then its values below the
    first cut, at it, between it and the next, and so on.
    table: the same value as a constant or a table, if it is one.
    is_flag: it is 0 or 1, and never missing.
    """

    __slots__ = ("args", "can_miss", "data", "is_flag", "is_text", "number", "op", "table")

    def __init__(
        self, number: int, op: str, args: "tuple[Value, ...]", data: Any, is_text: bool
    ) -> None:
        self.number, self.op, self.args, self.data, self.is_text = number, op, args, data, is_text
        self.table: Value | None = None
        self.can_miss, self.is_flag = op not in FLAGS, op in FLAGS
        if op == "constant":
            self.table, self.can_miss, self.is_flag = self, data in (None, ""), data in (0, 1)
        elif op == "switch":
            outcomes = set(args[1:])
            self.table = self if all(it.op == "constant" for it in outcomes) else None
            self.can_miss = any(it.can_miss for it in outcomes)
            self.is_flag = all(it.is_flag for it in outcomes)
        elif op in _NEVER_LOSES:
            self.can_miss = any(it.can_miss for it in args)
        elif op in _SKIP_MISSING:
            self.can_miss = all(it.can_miss for it in args)

    @property
    def subject(self) -> "Value":
        return self.args[0]

    @property
    def outcomes(self) -> "tuple[Value, ...]":
        return self.args[1:]


class Values:
    """Makes values by SAS's rules. `at` is the place in the code that is being translated."""

    def __init__(self) -> None:
        self._made: dict[tuple[object, ...], Value] = {}
        self._work = self.at = 0
        self.places: dict[Value, int] = {}
        self.missing, self.zero, self.one = map(self.constant, (None, 0.0, 1.0))

    def make(self, op: str, args: Iterable[Value], data: Any = None, text: bool = False) -> Value:
        key = (op, args := tuple(args), data, text)
        if (value := self._made.get(key)) is None:
            self.spend(10 + len(args))
            value = self._made[key] = Value(len(self._made), op, args, data, text)
            self.places[value] = self.at
        return value

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK:
            raise Refusal(self.at, "the code is too large to translate")

    def constant(self, value: Constant) -> Value:
        if isinstance(value, str):
            return self.make("constant", (), value, text=True)
        is_known = value is not None and math.isfinite(value)
        return self.make("constant", (), float(value or 0) if is_known else None)

    def unknown(self, why: str, at: int | None = None) -> Value:
        """It stops the import only if the score turns out to need it."""
        return self.make("unknown", (), Refusal(self.at if at is None else at, why))

    def tabulate(self, function: Callable[..., Constant], *args: Value) -> Value | None:
        """The function of constants, or of tables of one subject; else None."""
        tables = [it.table for it in args if it.table is not None]
        subjects = {it.subject for it in tables if it.op == "switch"}
        if len(tables) < len(args) or len(subjects) > 1:
            return None
        if not subjects:
            return self.constant(function(*(it.data for it in tables)))
        cuts = _all_cuts(it for it in tables if it.op == "switch")
        rows = list(zip(*(_refined(it, cuts) for it in tables), strict=True))
        self.spend(len(rows))
        results = {row: self.constant(function(*(it.data for it in row))) for row in set(rows)}
        return self._reduced(subjects.pop(), cuts, [results[row] for row in rows])

    def apply(self, op: str, *args: Value) -> Value:
        """Arithmetic. Missing spreads, except through least and greatest."""
        if (fault := self.fault_in(args)) is not None:
            return fault
        if op in _SKIP_MISSING:
            found = self.tabulate(lambda *it: _skipping(_SKIP_MISSING[op], it), *args)
            return found or self.make(op, args)
        if self.missing in args:
            return self.missing
        found = self.tabulate(lambda *it: _computed(_ARITHMETIC[op], it), *args)
        if found is not None and (op != "+" or found.op == "constant"):
            return found
        neutral = {"+": self.zero, "*": self.one}.get(op)
        if neutral in args:
            return args[args[0] is neutral]
        # A sum keeps its terms, so that `choose` can see what was added to a running total.
        value = self.make(op, args)
        value.table = found and found.table
        return value

    def fault_in(self, args: Iterable[Value], text: bool = False) -> Value | None:
        for value in args:
            if value.op == "unknown":
                return value
            if value.is_text != text:
                return self.unknown("text and numbers are mixed, which is not translated")
        return None

    def choose(self, condition: Value, then: Value, otherwise: Value) -> Value:
        if then is otherwise:
            return then
        if condition.is_text:
            return self.unknown("text stands where a condition should")
        for total in (otherwise, then, *(then.args[:1] if then.op == "+" else ())):
            added = [self._added_to(total, it) for it in (then, otherwise)]
            if added[0] is not None and added[1] is not None:
                pieces = (added[1], added[0], added[1], added[0])
                return self.apply("+", total, self.switch(condition, (0.0,), pieces))
        return self.switch(condition, (0.0,), (otherwise, then, otherwise, then))

    def _added_to(self, total: Value, value: Value) -> Value | None:
        if value is total:
            return self.zero
        return value.args[1] if value.op == "+" and value.args[0] is total else None

    def truth(self, value: Value) -> Value:
        return value if value.is_flag else self.choose(value, self.one, self.zero)

    def negate(self, value: Value) -> Value:
        return self.choose(value, self.zero, self.one)

    def join(self, op: str, parts: Iterable[Value]) -> Value:
        """With "and" or "or"."""
        decisive, neutral = (self.zero, self.one) if op == "and" else (self.one, self.zero)
        kept: list[Value] = []
        for part in map(self.truth, parts):
            both = self.tabulate(min if op == "and" else max, kept[-1], part) if kept else None
            if both is not None:
                kept.pop()
            if (part := both or part) is decisive:
                return decisive
            if part is not neutral:
                kept.append(part)
        if len(kept) < 2:
            return kept[0] if kept else neutral
        return self.fault_in(kept) or self.make(op, kept)

    def is_missing(self, value: Value) -> Value:
        return self.switch(value, (), (self.one, self.zero))

    def among(self, value: Value, members: Iterable[Constant]) -> Value:
        listed = {it.rstrip(" ") if isinstance(it, str) else it for it in members}
        cuts = sorted(it for it in listed if it not in (None, ""))
        if_missing = self.one if len(cuts) < len(listed) else self.zero
        return self.switch(value, cuts, [if_missing, *[self.zero, self.one] * len(cuts), self.zero])

    def compare(self, op: str, left: Value, right: Value) -> Value:
        """A missing number is below all others, and blanks after a text do not count."""
        if (fault := self.fault_in((left, right), left.is_text)) is not None:
            return fault
        holds = COMPARISONS[op]
        if found := self.tabulate(lambda a, b: holds(_rank(a), _rank(b)), left, right):
            return found
        below, same, above = (self.constant(holds(sign, 0)) for sign in (-1, 0, 1))
        if left.op == "constant":
            left, right, below, above = right, left, above, below
        if right.op == "constant":
            if (cut := _rank(right.data)) in ("", -math.inf):
                return self.switch(left, (), (same, above))
            return self.switch(left, (cut,), (below, below, same, above))
        if left.is_text:
            return self.unknown("comparing two variables of text is not translated")
        known = self.choose(self.make("equal", (left, right)), same, above)
        known = self.choose(self.make("less", (left, right)), below, known)
        known = self.switch(right, (), (above, known))
        return self.switch(left, (), (self.switch(right, (), (same, below)), known))

    def switch(self, subject: Value, cuts: Sequence[Any], outcomes: Sequence[Value]) -> Value:
        """`outcomes` are laid out as a switch's are."""
        if len(set(outcomes)) == 1:
            return outcomes[0]
        if subject.op == "unknown":
            return subject
        known = subject.table or subject
        if known.op == "constant":
            return outcomes[piece_of(known.data, cuts)]
        if known.op == "switch" and all(
            it.op == "constant" or (it is known.subject and not it.is_text) for it in known.outcomes
        ):
            # A table, or a number that was imputed or capped: look through it.
            inner = {it: self.switch(it, cuts, outcomes) for it in set(known.outcomes)}
            subject, cuts, outcomes = known.subject, known.data, [inner[i] for i in known.outcomes]
        nested = {
            outcome: same
            for outcome in set(outcomes)
            if (same := outcome.table or outcome).op == "switch" and same.subject is subject
        }
        if nested:
            finer = sorted({*cuts, *_all_cuts(nested.values())})
            self.spend(len(finer) * len(nested))
            by_outcome = {outcome: _refined(same, finer) for outcome, same in nested.items()}
            outcomes = [
                by_outcome[outcome][piece] if outcome in nested else outcome
                for piece, outcome in enumerate(_spread(cuts, outcomes, finer))
            ]
            cuts = finer
        return self._reduced(subject, cuts, outcomes)

    def given(self, condition: Value, value: Value) -> Value:
        """The value where a table holds, if that leaves it no choice."""
        if value.op != "switch" or value.subject is not condition.subject:
            return value
        cuts = _all_cuts((condition, value))
        self.spend(len(cuts))
        pairs = zip(_refined(condition, cuts), _refined(value, cuts), strict=True)
        left = {outcome for holds, outcome in pairs if holds is self.one}
        return left.pop() if len(left) == 1 else value

    def _reduced(self, subject: Value, cuts: Sequence[Any], outcomes: Sequence[Value]) -> Value:
        """Without the cuts that change nothing."""
        if subject.is_flag:
            no, yes = (outcomes[piece_of(number, cuts)] for number in (0.0, 1.0))
            if no is self.zero and yes is self.one:
                return subject
            cuts, outcomes = (0.0,), (no, no, no, yes)
        kept_cuts, kept = [], [outcomes[0 if subject.can_miss else 1], outcomes[1]]
        for cut, at_it, above in zip(cuts, outcomes[2::2], outcomes[3::2], strict=True):
            if not kept[-1] is at_it is above:
                kept_cuts.append(cut)
                kept += (at_it, above)
        if not kept_cuts and kept[0] is kept[1]:
            return kept[0]
        is_text = any(it.is_text for it in kept)
        return self.make("switch", (subject, *kept), tuple(kept_cuts), is_text)


def reached(roots: Iterable[Value]) -> list[Value]:
    """All that the roots are made of, each value after its parts."""
    waiting = list(roots)
    found = set(waiting)
    while waiting:
        new = set(waiting.pop().args) - found
        found |= new
        waiting += new
    return sorted(found, key=lambda value: value.number)


def possible(value: Value) -> set[Constant] | None:
    """The constants among which switches choose; None if they choose anything else too."""
    found, waiting = {value}, [value]
    while waiting:
        if (next_one := waiting.pop()).op == "switch":
            waiting += set(next_one.outcomes) - found
            found.update(next_one.outcomes)
        elif next_one.op != "constant":
            return None
    return {it.data for it in found if it.op == "constant"}


def piece_of(constant: Constant, cuts: Sequence[Any]) -> int:
    """The position among a switch's outcomes."""
    if (rank := _rank(constant)) in ("", -math.inf):
        return 0
    below = bisect_left(cuts, rank)
    return 1 + 2 * below + (below < len(cuts) and cuts[below] == rank)


def _rank(constant: Constant) -> Any:
    if isinstance(constant, str):
        return constant.rstrip(" ")
    return -math.inf if constant is None else constant


def _all_cuts(switches: Iterable[Value]) -> list[Any]:
    return sorted({cut for switch in switches for cut in switch.data})


def _refined(table: Value, cuts: Sequence[Any]) -> Sequence[Value]:
    if table.op == "constant":
        return [table] * (2 * len(cuts) + 2)
    return _spread(table.data, table.outcomes, cuts)


def _spread(
    cuts: Sequence[Any], outcomes: Sequence[Value], finer: Sequence[Any]
) -> Sequence[Value]:
    """The same outcomes, over the pieces of more cuts."""
    if len(cuts) == len(finer):
        return outcomes
    spread = [outcomes[0]]
    for index, cut in enumerate(cuts):
        spread += [outcomes[2 * index + 1]] * (2 * bisect_left(finer, cut) + 2 - len(spread))
        spread.append(outcomes[2 * index + 2])
    return spread + [outcomes[-1]] * (2 * len(finer) + 2 - len(spread))


def _computed(function: Callable[..., float], args: Sequence[float | None]) -> float | None:
    try:
        return None if None in args else function(*args)
    except (ArithmeticError, ValueError):
        return None


def _skipping(pick: Callable[[list[float]], float], args: Sequence[float | None]) -> float | None:
    known = [it for it in args if it is not None]
    return pick(known) if known else None
