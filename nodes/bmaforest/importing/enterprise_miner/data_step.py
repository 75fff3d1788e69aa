"""Following the statements in order, to find what each variable holds at the end.

Nothing is run. Both sides of every IF are followed, and what they leave is joined in a switch.
"""

from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

from bmaforest.importing.enterprise_miner.functions import Functions
from bmaforest.importing.enterprise_miner.syntax import (
    END,
    Assignment,
    Block,
    Choice,
    Declaration,
    Jump,
    Label,
    Loop,
    Refusal,
    Statement,
    Term,
)
from bmaforest.importing.enterprise_miner.texts import changed
from bmaforest.importing.enterprise_miner.values import Constant, Value, Values, possible
from bmaforest.importing.enterprise_miner.variables import Variables, walk

_BINARY = {"+": "+", "*": "*", "/": "/", "**": "power"}


@dataclass(frozen=True)
class _Jumped:
    """Rows that wait at a label. blocks: those that the GOTO stood in."""

    at: int
    rows: Value
    state: Mapping[str, Value]
    blocks: frozenset[int]


class DataStep:
    """`first_value` gives what a variable holds before the code assigns to it.

    names: for a value, the first variable that held it.
    """

    def __init__(
        self, values: Values, variables: Variables, first_value: Callable[[str], Value]
    ) -> None:
        self._values, self._variables, self._first_value = values, variables, first_value
        self._functions = Functions(values)
        self._state: ChainMap[str, Value] = ChainMap()
        # The rows that reach the present statement, and the conditions of the IFs around it.
        self._rows = values.one
        self._around: list[Value] = []
        self._blocks: list[int] = []
        self._jumped: dict[str, list[_Jumped]] = {}
        self._jumps = 0
        self.names: dict[Value, str] = {}

    def follow(self, block: Block) -> dict[str, Value]:
        """What each variable that was assigned holds in the table that SAS would write."""
        self._block([*block, Label(END)])
        for label, jumps in self._jumped.items():
            raise Refusal(
                jumps[0].at, f"only a jump forward is translated, and no {label:.40}: follows"
            )
        renamed = self._variables.renamed
        moved = {new: self._read(old) for old, new in renamed.items()}
        return {name: it for name, it in self._state.items() if name not in renamed} | moved

    def _block(self, block: Block) -> None:
        entering, waiting = self._rows, self._jumps
        self._blocks.append(id(block))
        for statement in block:
            self._values.spend(3)
            if isinstance(statement, Label):
                self._arrive(statement.name)
                if self._jumps == waiting and not self._jumped:
                    self._rows = entering
            elif self._rows is self._values.zero:
                continue
            elif isinstance(statement, Assignment):
                self._assign(statement.target, self.evaluate(statement.value))
            elif isinstance(statement, Choice):
                self._choose(statement)
            elif isinstance(statement, Loop):
                self._loop(statement)
            elif isinstance(statement, Jump):
                self._jump(statement)
            elif _breaks_off(statement):
                raise Refusal(statement.at, "LEAVE and CONTINUE are not translated outside a loop")
        self._blocks.pop()

    def _assign(self, target: Term, value: Value) -> None:
        values, variables = self._values, self._variables
        values.at = target.at
        if target.kind == "name":
            self._set(target.value, value)
        elif target.kind == "members":
            for name in variables.targets(target):
                self._set(name, value)
        elif target.value in variables.arrays:
            left = values.one
            for name, is_meant in self._elements(target):
                is_first = values.join("and", (left, is_meant))
                self._set(name, values.choose(is_first, value, self._read(name)))
                left = values.join("and", (left, values.negate(is_meant)))
        else:
            unknown = values.unknown("assigning to a part of a text is not translated")
            self._state.update(dict.fromkeys(variables.targets(target), unknown))

    def _set(self, name: str, value: Value) -> None:
        values, is_text = self._values, name in self._variables.texts
        if is_text and value is values.missing:
            value = values.constant("")
        value = values.fault_in([value], is_text) or value
        if value.is_text:
            value = changed(values, "cut", value, self._length(name) or 32_767)
        self._state[name] = value
        self.names.setdefault(value, name)

    def _length(self, name: str) -> int | None:
        """An input has the length of its column, which the code does not show."""
        variables = self._variables
        if name in variables.lengths or self._first_value(name).op == "input":
            return variables.lengths.get(name)
        return variables.implied_lengths.get(name)

    def _read(self, name: str) -> Value:
        value = self._state.get(name) or self._first_value(name)
        for condition in self._around if value.op == "switch" else ():
            value = self._values.given(condition, value)
        return value

    def _choose(self, choice: Choice) -> None:
        values, entering, waiting = self._values, self._rows, self._jumps
        ends: list[tuple[Value, Mapping[str, Value]]] = []
        left, leaving = entering, []
        for test, body in [*choice.arms, (Term("number", choice.at, 1.0), choice.otherwise)]:
            condition = self._condition(test)
            rows = values.join("and", (left, condition))
            if rows is not values.zero:
                assigned = self._branch(body, condition, rows)
                leaving.append(self._rows)
                if self._rows is not values.zero:
                    ends.append((condition, assigned))
            if (left := values.join("and", (left, values.negate(condition)))) is values.zero:
                break
        values.at = choice.at
        self._rows = entering if self._jumps == waiting else values.join("or", leaving)
        self._merge(ends)

    def _condition(self, test: Term) -> Value:
        condition = self._values.truth(self.evaluate(test))
        return condition.table or condition

    def _branch(self, body: Block, condition: Value, rows: Value) -> Mapping[str, Value]:
        around, values = self._around, self._values
        if condition.table is not None and condition.op == "switch":
            self._around = [*around, condition]
        elif condition.op != "constant":
            # A flag's own table, which `switch` would simplify to the flag.
            pieces = (values.zero, values.zero, values.zero, values.one)
            self._around = [*around, values.make("switch", (condition, *pieces), (0.0,))]
        self._state, self._rows = self._state.new_child(), rows
        self._block(body)
        assigned, self._state, self._around = self._state.maps[0], self._state.parents, around
        return assigned

    def _merge(self, ends: list[tuple[Value, Mapping[str, Value]]]) -> None:
        """The first of the conditions that holds decides, and the last takes all other rows."""
        values = self._values
        for name in dict.fromkeys(name for _, assigned in ends for name in assigned):
            values.spend(len(ends))
            before = self._state.get(name) or self._first_value(name)
            value = ends[-1][1].get(name, before)
            for condition, assigned in reversed(ends[:-1]):
                value = values.choose(condition, assigned.get(name, before), value)
            if value is not before:
                self._state[name] = value
                self.names.setdefault(value, name)

    def _jump(self, jump: Jump) -> None:
        state = dict(self._state)
        self._values.at = jump.at
        self._values.spend(len(state))
        jumped = _Jumped(jump.at, self._rows, state, frozenset(self._blocks))
        self._jumped.setdefault(jump.label, []).append(jumped)
        self._rows, self._jumps = self._values.zero, self._jumps + 1

    def _arrive(self, label: str) -> None:
        values, jumps = self._values, self._jumped.pop(label, [])
        if not jumps:
            return
        if outside := [it for it in jumps if self._blocks[-1] not in it.blocks]:
            raise Refusal(outside[0].at, "a jump into a block is not translated")
        here = dict(self._state)
        ends = [(it.rows, it.state) for it in jumps]
        if self._rows is not values.zero:
            ends.append((self._rows, here))
        differing = [
            name for name, now in here.items() if any(it.state.get(name) is not now for it in jumps)
        ]
        differing += [name for it in jumps for name in it.state if name not in here]
        self._merge(
            [
                (rows, {name: state.get(name) or self._first_value(name) for name in differing})
                for rows, state in ends
            ]
        )
        self._rows, self._jumps = (
            values.join("or", (it for it, _ in ends)),
            self._jumps - len(jumps),
        )

    def _loop(self, loop: Loop) -> None:
        values = self._values
        bounds = [self.evaluate(bound) for bound in loop.bounds or ()]
        numbers = [it.data for it in bounds if it.op == "constant" and isinstance(it.data, float)]
        inside = list(walk(loop.body))
        values.at = loop.at
        values.spend(len(inside))
        targets = [it.target for it in inside if isinstance(it, Assignment)]
        targets += [it.counter for it in inside if isinstance(it, Loop) and it.counter]
        written = {name for target in targets for name in self._variables.targets(target)}
        is_counted = len(numbers) == 3 and numbers[2] and not any(map(_breaks_off, inside))
        if is_counted and loop.counter and loop.counter.value not in written:
            count, stop, step = numbers
            while (stop - count) * step >= 0:
                values.spend(200)
                self._set(loop.counter.value, values.constant(count))
                self._block(loop.body)
                count += step
            self._set(loop.counter.value, values.constant(count))
            return
        why = "a loop is translated only if it counts between constants, to the end"
        if any(isinstance(it, Jump | Label) for it in inside):
            raise Refusal(loop.at, why)
        written |= {loop.counter.value} if loop.counter else set()
        self._state.update(dict.fromkeys(sorted(written), values.unknown(why)))

    def evaluate(self, term: Term) -> Value:
        values, kind = self._values, term.kind
        values.at = term.at
        values.spend(1)
        if kind == "name":
            return self._read(term.value)
        if kind in ("number", "text", "date"):
            return values.constant(term.value)
        if kind == "call":
            return self._call(term)
        if kind == "prefix":
            operand = self.evaluate(term.args[0])
            if term.value == "NOT":
                return values.negate(operand)
            return values.apply("negative", operand) if term.value == "-" else operand
        if kind == "chain":
            return self._chain(term)
        if kind == "comparison":
            pairs = zip(term.value, pairwise(term.args), strict=True)
            return values.join("and", [self._compare(op, *sides) for op, sides in pairs])
        if kind == "in":
            return self._among(term)
        if kind == "unreadable":
            return values.unknown(term.value)
        return values.unknown(f"{term.value!s:.40} is not translated here")

    def _chain(self, term: Term) -> Value:
        values, operators = self._values, term.value
        first, *others = operands = list(map(self.evaluate, term.args))
        if not operators or operators[0] in ("AND", "OR"):
            return values.join("or" if "OR" in operators else "and", operands)
        if operators[0] == "||":
            return self._joined(term.args, operands)
        for op, other in zip(operators, others, strict=True):
            if op == "-":
                first = values.apply("+", first, values.apply("negative", other))
            elif op in _BINARY:
                first = values.apply(_BINARY[op], first, other)
            else:
                is_first = values.compare("<" if op == "MIN" else ">", first, other)
                first = values.choose(is_first, first, other)
        return first

    def _joined(self, terms: Iterable[Term], operands: list[Value]) -> Value:
        """A variable is padded with blanks to its length, unless it is trimmed."""
        widths = [
            0
            if it.kind == "text" or (it.kind == "call" and it.value in ("STRIP", "TRIM", "TRIMN"))
            else self._length(it.value)
            if it.kind == "name"
            else None
            for it in terms
        ]

        def join(*texts: str) -> str:
            pairs = zip(texts, widths, strict=True)
            return "".join(text.ljust(width or 0) for text, width in pairs)[:32_767]

        values = self._values
        found = values.fault_in(operands, text=True)
        if found is None and None not in widths[:-1]:
            found = values.tabulate(join, *operands)
        return found or values.unknown("joining these texts is not translated")

    def _compare(self, op: str, left: Term, right: Term) -> Value:
        values, value = self._values, self.evaluate(left)
        if right.kind == "special" and right.value == ".Z" and op in (">", "<="):
            return values.compare(op, value, values.missing)
        other = self.evaluate(right)
        if op.endswith(":"):
            if right.kind != "text" or not right.value:
                return values.unknown(f"{op} is translated only before a constant text")
            value = changed(values, "part", value, (1, len(right.value)))
        if value.is_text and other is values.missing:
            return values.unknown("a text is compared with a missing number")
        return values.compare(op.removesuffix(":"), value, other)

    def _among(self, term: Term) -> Value:
        values, (operand, *members) = self._values, term.args
        if term.value:
            return values.join("or", [self._compare("=:", operand, it) for it in members])
        value, listed = self.evaluate(operand), list(map(self.evaluate, members))
        if any(it.op not in ("constant", "unknown") for it in listed):
            return values.unknown("IN is translated only for constants")
        fault = values.fault_in([value, *listed], value.is_text)
        return fault or values.among(value, [it.data for it in listed])

    def _call(self, term: Term) -> Value:
        values, arrays, name = self._values, self._variables.arrays, term.value
        if name in arrays:
            found = values.unknown("a subscript can fall outside its array", term.at)
            for member, is_meant in reversed(self._elements(term)):
                found = values.choose(is_meant, self._read(member), found)
            return found
        if name == "DIM" and len(term.args) == 1 and str(term.args[0].value) in arrays:
            return values.constant(len(arrays[term.args[0].value][0][0]))
        args: list[Value] = []
        for argument in term.args:
            if argument.kind == "members" and argument.value in arrays:
                values.spend(len(arrays[argument.value][1]))
                args += map(self._read, arrays[argument.value][1])
            elif argument.kind != "format":
                args.append(self.evaluate(argument))
        values.at = term.at
        if name == "PUT" and len(term.args) == 2 and term.args[1].kind == "format" and args:
            return self._functions.put(args[0], term.args[1].value)
        return self._functions.call(name, args)

    def _elements(self, term: Term) -> list[tuple[str, Value]]:
        """The elements that the subscripts can mean. The first whose condition holds is meant."""
        values, (ranges, members) = self._values, self._variables.arrays[term.value]
        if len(term.args) != len(ranges):
            raise Refusal(term.at, f"the array {term.value:.40} has {len(ranges)} subscript(s)")
        position = values.zero
        if len(ranges) == 1:
            subscript = self.evaluate(term.args[0])
            if (numbers := possible(subscript)) and all(_is_in(it, ranges[0]) for it in numbers):
                *others, last = sorted(int(it or 0) - ranges[0].start for it in numbers)
                tested = [
                    (members[at], values.among(subscript, [float(ranges[0][at])])) for at in others
                ]
                return [*tested, (members[last], values.one)]
        for written, allowed in zip(term.args, ranges, strict=True):
            offset = values.apply("+", self.evaluate(written), values.constant(-allowed.start))
            before = values.apply("*", position, values.constant(len(allowed)))
            position = values.apply("+", before, offset)
        if position.op == "constant":
            if position.data is None or not 0 <= position.data < len(members):
                raise Refusal(term.at, f"a subscript is outside the array {term.value:.40}")
            return [(members[int(position.data)], values.one)]
        values.spend(20 * len(members))
        return [(name, values.among(position, [float(at)])) for at, name in enumerate(members)]


def _is_in(subscript: Constant, allowed: range) -> bool:
    return isinstance(subscript, float) and subscript % 1 == 0 and int(subscript) in allowed


def _breaks_off(statement: Statement) -> bool:
    return isinstance(statement, Declaration) and statement.kind == "leave"
