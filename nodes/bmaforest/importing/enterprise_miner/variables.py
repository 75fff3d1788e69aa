"""What SAS's compiler knows of each variable before a row is read: its type and its length."""

import math
from collections import defaultdict
from collections.abc import Iterator

from bmaforest.importing.enterprise_miner.formats import read_format
from bmaforest.importing.enterprise_miner.syntax import (
    Array,
    Assignment,
    Block,
    Choice,
    Declaration,
    Loop,
    Refusal,
    Statement,
    Term,
)
from bmaforest.importing.enterprise_miner.terms import MAX_LIST

_TEXT_TO_TEXT = {
    *("UPCASE", "KUPCASE", "LOWCASE", "STRIP", "LEFT", "KLEFT", "TRIM", "KTRIM", "TRIMN"),
    *("DMNORM", "SUBSTR", "KSUBSTR", "COMPRESS", "SCAN", "TRANWRD", "TRANSLATE", "PROPCASE"),
}
_FROM_TEXT = {*_TEXT_TO_TEXT, "INDEX", "FIND", "LENGTH", "INPUT"}
_TO_TEXT = {*_TEXT_TO_TEXT, "PUT", "IFC", "COALESCEC", "CAT", "CATS", "CATX", "VVALUE"}
# These stand in the groups of variables that have one type.
_TEXT, _DATE = "$", "#"


class Variables:
    """All names are in capitals.

    read_first: those that the code reads before it writes them, with where.
    declared: those that it gives a length or a label, or drops.
    retained: those that keep their value from row to row, with their first value if they have one.
    written: in the order of their last assignments, with where.
    copied: the variable that was last assigned to each, as it is.
    """

    def __init__(self, block: Block) -> None:
        self.read_first: dict[str, int] = {}
        self.written: dict[str, int] = {}
        self.copied: dict[str, str] = {}
        self.declared: set[str] = set()
        self.dropped: set[str] = set()
        self.retained: dict[str, Term | None] = {}
        self.lengths: dict[str, int | None] = {}
        self.implied_lengths: dict[str, int | None] = {}
        self.labels: dict[str, str] = {}
        self.renamed: dict[str, str] = {}
        self.arrays: dict[str, tuple[list[range], list[str]]] = {}
        self.subsets: list[int] = []
        self._alike: defaultdict[str, set[str]] = defaultdict(set)
        self._elements = 0
        self._visit(block)
        self.texts = self._group(_TEXT)
        self.dates = self._alike[_DATE]

    def targets(self, target: Term) -> list[str]:
        """The variables that an assignment may change."""
        if target.kind == "name":
            return [target.value]
        if target.value in self.arrays:
            return self.arrays[target.value][1]
        if target.value in ("SUBSTR", "KSUBSTR") and target.args:
            return self.targets(target.args[0])
        raise Refusal(target.at, f"{target.value!s:.40} is neither a variable nor an array")

    def _visit(self, block: Block) -> None:
        for statement in block:
            if isinstance(statement, Assignment):
                self._read(statement.value)
                self._write(statement.target, statement.value)
            elif isinstance(statement, Choice):
                for condition, body in statement.arms:
                    self._read(condition)
                    self._visit(body)
                self._visit(statement.otherwise)
            elif isinstance(statement, Loop):
                for bound in statement.bounds or ():
                    self._read(bound)
                if statement.counter is not None:
                    self._write(statement.counter, Term("number", statement.at))
                self._visit(statement.body)
            elif isinstance(statement, Array):
                self._array(statement)
            elif isinstance(statement, Declaration):
                self._declare(statement)

    def _read(self, term: Term) -> None:
        if term.kind == "name" and term.value not in self.written:
            self.read_first.setdefault(term.value, term.at)
        for argument in term.args:
            self._read(argument)
        if term.kind in ("comparison", "in"):
            for other in term.args[1:]:
                self._link(self._type(term.args[0]), self._type(other))
        elif term.kind in ("call", "members") and term.value in self.arrays:
            for member in self.arrays[term.value][1] if term.value not in self.declared else ():
                self._read(Term("name", term.at, member))
            self.declared.add(term.value)
        elif term.kind == "call" and term.args:
            is_formatted = term.value == "PUT" and str(term.args[-1].value).startswith("$")
            if term.value in _FROM_TEXT or is_formatted:
                self._link(_TEXT, self._type(term.args[0]))
            if term.value in ("YEAR", "MONTH", "QTR", "INTCK"):
                for argument in term.args:
                    self._link(_DATE, argument.value if argument.kind == "name" else None)

    def _write(self, target: Term, value: Term) -> None:
        for subscript in target.args:
            self._read(subscript)
        if target.kind == "name":
            self.implied_lengths.setdefault(target.value, self._length(value))
            self.copied[target.value] = value.value if value.kind == "name" else ""
        changed = self.targets(target)
        self._link(changed[0], self._type(value))
        if len(changed) == 1 or target.value not in self.written:
            for name in dict.fromkeys([*changed, target.value]):
                self.written.pop(name, None)
                self.written[name] = target.at

    def _array(self, array: Array) -> None:
        size = math.prod(map(len, array.ranges))
        self._elements += size
        if not size or self._elements > MAX_LIST:
            raise Refusal(array.at, f"the arrays must have from 1 to {MAX_LIST:,} elements in all")
        members = array.members or [
            f"{array.name}[{number}]" if array.members is None else f"{array.name}{number}"
            for number in range(1, size + 1)
        ]
        if len(members) != size:
            raise Refusal(array.at, f"the array has {size} elements, and {len(members)} variables")
        self.arrays[array.name] = array.ranges, members
        for position, member in enumerate(members):
            self._link(member, _TEXT if array.is_text else members[0])
            if array.is_text and (array.length or not array.members):
                self.lengths.setdefault(member, array.length or 8)
            if position < len(array.initial):
                self.retained[member] = array.initial[position]
            elif array.members is None:
                self.retained[member] = Term("number", array.at)

    def _declare(self, declaration: Declaration) -> None:
        name, value = declaration.name, declaration.value
        if declaration.kind == "subset":
            self.subsets.append(declaration.at)
        elif declaration.kind == "rename":
            self.renamed[name] = value
        elif declaration.kind == "retain":
            for member in self.arrays[name][1] if name in self.arrays else [name]:
                self.retained[member] = value or self.retained.get(member)
                self._link(member, value and self._type(value))
        elif declaration.kind != "leave":
            self.declared.add(name)
            if declaration.kind == "drop":
                self.dropped.add(name)
            elif declaration.kind == "label":
                self.labels[name] = value
            elif declaration.kind == "length" and value:
                self._link(name, _TEXT)
                # The first mention fixes a length, and SAS passes over any later one.
                self.lengths.setdefault(name, self.implied_lengths.get(name) or value)

    def _length(self, term: Term) -> int | None:
        if term.kind == "text":
            return max(len(term.value), 1)
        if term.kind == "name":
            return self.lengths.get(term.value) or self.implied_lengths.get(term.value)
        if term.kind == "call" and term.value == "PUT" and term.args:
            form = read_format(str(term.args[-1].value))
            return form and form.width
        if term.kind == "call" and term.value in _TEXT_TO_TEXT and term.args:
            return self._length(term.args[0])
        return None

    def _type(self, term: Term) -> str | None:
        """A variable of the term's type, or the mark of text or dates; None for a number."""
        if term.kind == "name":
            return str(term.value)
        if term.kind == "call":
            if term.value in self.arrays:
                return self.arrays[term.value][1][0]
            return _TEXT if term.value in _TO_TEXT else None
        is_text = term.kind == "text" or (term.kind == "chain" and "||" in term.value)
        return _TEXT if is_text else _DATE if term.kind == "date" else None

    def _link(self, one: str | None, other: str | None) -> None:
        if one and other:
            self._alike[one].add(other)
            self._alike[other].add(one)

    def _group(self, start: str) -> set[str]:
        found, waiting = {start, _DATE}, [start]
        while waiting:
            new = self._alike[waiting.pop()] - found
            found |= new
            waiting += new
        return found


def walk(block: Block) -> Iterator[Statement]:
    """Every statement, also those within others."""
    waiting = list(block)
    while waiting:
        yield (statement := waiting.pop())
        if isinstance(statement, Choice):
            waiting += [it for _, body in statement.arms for it in body] + statement.otherwise
        elif isinstance(statement, Loop):
            waiting += statement.body
