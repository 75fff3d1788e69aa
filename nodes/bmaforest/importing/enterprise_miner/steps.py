"""From what the variables hold to a model's expressions, with only what the score needs."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from bmaforest.expressions import Expression, Step, Type, all_of, any_of, call, case, column
from bmaforest.expressions import constant as literal
from bmaforest.expressions import missing as no_value
from bmaforest.importing.enterprise_miner.texts import CHANGES, Levels, changed
from bmaforest.importing.enterprise_miner.values import FLAGS, Value, Values, reached

# SAS counts days from 1960, and a model from 1970.
_DAYS_TO_1970 = 3653
# Past these an expression becomes a step of its own, since every engine limits nesting.
_DEEPEST, _LARGEST = 16, 400
# A shared expression of up to this many nodes is repeated, and not named.
_SMALL = 8


def settle(values: Values, roots: Sequence[Value], levels: Levels) -> dict[Value, Value]:
    """Each part of the roots made anew, once its switches on text are switches on inputs."""
    new: dict[Value, Value] = {}
    for value in reached(roots):
        values.at = values.places[value]
        args = [new[it] for it in value.args]
        if value.op == "switch" and value.subject.is_text:
            made = levels.switch(args[0], value.data, args[1:])
        else:
            made = remade(values, value, args)
        new[value] = made.table or made
    return new


def remade(values: Values, value: Value, args: Sequence[Value]) -> Value:
    """The same function of other arguments."""
    op = value.op
    if not args:
        return value
    if op == "switch":
        return values.switch(args[0], value.data, args[1:])
    if op in CHANGES:
        return changed(values, op, args[0], value.data)
    if op in ("and", "or"):
        return values.join(op, args)
    if op in ("less", "equal", "months", "substring"):
        return values.make(op, args, value.data, value.is_text)
    if op == "+" and args[0].op == "+" and args[0].args[1].op == args[1].op == "switch":
        # The dummies of one input follow each other, and add up to one table.
        both = values.apply("+", args[0].args[1], args[1])
        if both.table is not None:
            return values.apply("+", args[0].args[0], both.table)
    return values.apply(op, *args)


class Steps:
    """Expressions for settled values. Raises the `Refusal` of any unknown that they need.

    inputs: the type of each column that is read. One that is only tested for being missing
        shows no type, and holds numbers unless it is among `texts`.
    """

    def __init__(
        self,
        roots: Sequence[Value],
        names: Mapping[Value, str],
        spellings: Mapping[str, str],
        dates: Collection[str],
        texts: Collection[str],
    ) -> None:
        needed = reached(roots)
        if refusals := [it.data for it in needed if it.op == "unknown"]:
            raise min(refusals, key=lambda refusal: refusal.at)
        self._names, self._spellings = names, spellings
        self._uses = Counter(part for value in needed for part in _parts(value))
        read = set(roots) | {
            part
            for value in needed
            for part in (value.outcomes if value.op == "switch" and not value.data else value.args)
        }
        self.inputs: dict[str, Type] = {}
        self._cells: dict[Value, Expression] = {}
        for value in (it for it in needed if it.op == "input"):
            is_text = value.is_text or (value.data in texts and value not in read)
            kind: Type = "text" if is_text else "date" if value.data in dates else "number"
            name = spellings.get(value.data, value.data)
            self.inputs[name], self._cells[value] = kind, column(name, kind)
        self._taken = {name.upper() for name in self.inputs}
        self.steps: list[Step] = []
        self._written: dict[Value, Expression] = {}
        self._holds: dict[Value, Expression] = {}
        for value in needed:
            self._write(value)

    def name_of(self, value: Value, step: bool = False) -> str:
        """The step that holds it, or the column if no step is asked for."""
        written = self._written[value]
        if written.op != "column" or (step and written.name in self.inputs):
            self._step(value)
        return self._written[value].name

    def _write(self, value: Value) -> None:
        if (holds := self._condition(value)) is not None:
            self._holds[value] = holds
        written = self._expression(value) if holds is None else case([(holds, 1.0)], 0.0)
        self._written[value] = written
        is_shared = self._uses[value] > 1 and written.size > _SMALL
        if is_shared or written.depth > _DEEPEST or written.size > _LARGEST:
            self._step(value)

    def _step(self, value: Value) -> None:
        known = self._names.get(value, "")
        stem = self._spellings.get(known, "step")
        name = stem if stem != "step" else f"step_{len(self.steps) + 1}"
        while name.upper() in self._taken:
            name = f"{name}_{len(self.steps) + 1}"
        self._taken.add(name.upper())
        self.steps.append(step := Step(name, self._written[value]))
        self._written[value] = step.result
        self._holds.pop(value, None)

    def _true(self, flag: Value) -> Expression:
        """True where the flag is 1, and false or unknown elsewhere."""
        return self._holds.get(flag) or self._written[flag].equals(1.0)

    def _condition(self, value: Value) -> Expression | None:
        if value.op in ("and", "or"):
            return (all_of if value.op == "and" else any_of)(map(self._true, value.args))
        if value.op in FLAGS:
            return call("<" if value.op == "less" else "=", *(self._written[i] for i in value.args))
        if value.op != "switch" or value.table is None or not value.is_flag:
            return None
        subject, cuts, outcomes = self._written[value.subject], value.data, value.outcomes
        if value.subject.is_flag:
            return subject.equals(0.0)
        regions = [subject.is_missing()] if outcomes[0].data and value.subject.can_miss else []
        if len(set(outcomes[1::2])) == 1:
            listed = subject.among(cuts) if cuts else subject.is_missing()
            if outcomes[1].data or cuts:
                regions.append(~listed if outcomes[1].data else listed)
        else:
            regions += [
                all_of([*_above(subject, cuts, first), *_below(subject, cuts, last)])
                for outcome, first, last in runs(outcomes)
                if outcome.data
            ]
        return any_of(regions)

    def _expression(self, value: Value) -> Expression:
        op = value.op
        if op == "constant":
            return no_value() if value.data is None else literal(value.data)
        if op == "input":
            cells = self._cells[value]
            return call("as_number", cells) + _DAYS_TO_1970 if cells.type == "date" else cells
        if op == "switch":
            return self._switch(value)
        args = [self._written[it] for it in value.args]
        if op == "substring":
            return call(op, *args, *value.data)
        if op == "months":
            days = self._cells.get(value.subject, args[0])
            return call(op, days if days.type == "date" else call("as_date", days - _DAYS_TO_1970))
        return args[0] + args[1] if op == "+" else call(op, *args)

    def _switch(self, switch: Value) -> Expression:
        subject, cuts, outcomes = self._written[switch.subject], switch.data, switch.outcomes
        if switch.subject.is_flag:
            arms, otherwise = [(self._true(switch.subject), outcomes[3])], outcomes[2]
        elif len(set(outcomes[1::2])) == 1:
            otherwise, listed = outcomes[1], dict[Value, list[Any]]()
            for cut, outcome in zip(cuts, outcomes[2::2], strict=True):
                listed.setdefault(outcome, []).append(cut)
            arms = [(subject.among(members), outcome) for outcome, members in listed.items()]
            if outcomes[0] is not otherwise:
                arms.insert(0, (subject.is_missing(), outcomes[0]))
        else:
            # A missing value fails every comparison, and so comes to the ELSE.
            *lower, (top, first, _) = runs(outcomes)
            arms = [(_below(subject, cuts, last)[0], outcome) for outcome, _, last in lower]
            otherwise = outcomes[0] if switch.subject.can_miss else top
            if top is not otherwise:
                arms.append((_above(subject, cuts, first)[0], top))
                if len(arms) == 2 and arms[0][1] is otherwise:
                    del arms[0]
        return case([(when, self._written[it]) for when, it in arms], self._written[otherwise])


def runs(outcomes: Sequence[Value]) -> list[tuple[Value, int, int]]:
    """Neighbouring pieces with one outcome: that, and the positions of the first and the last."""
    grouped = groupby(range(1, len(outcomes)), outcomes.__getitem__)
    return [(outcome, (pieces := list(group))[0], pieces[-1]) for outcome, group in grouped]


def _above(subject: Expression, cuts: Sequence[float], piece: int) -> list[Expression]:
    return [call(">" if piece % 2 else ">=", subject, cuts[piece // 2 - 1])] if piece > 1 else []


def _below(subject: Expression, cuts: Sequence[float], piece: int) -> list[Expression]:
    at = (piece - 1) // 2
    return [call("<" if piece % 2 else "<=", subject, cuts[at])] if at < len(cuts) else []


def _parts(value: Value) -> Iterator[Value]:
    """Its arguments, about as often as its expression has them."""
    if value.op != "switch":
        yield from value.args
        return
    yield from [value.subject] * (1 if value.subject.is_flag else 2)
    yield from set(value.outcomes)
    if len(set(value.outcomes[1::2])) > 1 and len(found := runs(value.outcomes)) > 2:
        yield from (outcome for outcome, _, _ in found)
