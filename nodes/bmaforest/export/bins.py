"""The test of whether a value lies in a bin, as cards and the reasons of single bins need it."""

from collections.abc import Sequence
from typing import Protocol

from bmaforest.export.names import one_line
from bmaforest.export.plan import Plan, Reading
from bmaforest.model.card import Attribute, Bin, Characteristic

_LABEL_WIDTH = 50


class Syntax(Protocol):
    """Patterns for `format`, and how constants are spelt."""

    @property
    def is_missing(self) -> str: ...
    @property
    def is_present(self) -> str: ...
    @property
    def missing_is_least(self) -> bool: ...
    def keyword(self, word: str) -> str: ...
    def exact(self, value: float) -> str: ...
    def text(self, text: str) -> str: ...


def attribute_test(
    plan: Plan,
    characteristic: Characteristic,
    attribute: Attribute,
    write: Syntax,
    prefix: str = "",
) -> list[str]:
    bins = zip(attribute.bins, characteristic.inputs, strict=True)
    tests = [bin_test(held, plan.inputs[source], write, prefix) for held, source in bins]
    if len(tests) > 1:
        tests = [_bracketed(test) if _has_choices(test, write) else test for test in tests]
    return _joined(tests, write.keyword("AND"))


def attribute_label(attribute: Attribute) -> str:
    label = attribute.label
    return one_line(label if len(label) <= _LABEL_WIDTH else f"{label[: _LABEL_WIDTH - 3]}...")


def bin_test(held: Bin, reading: Reading, write: Syntax, prefix: str = "") -> list[str]:
    """In pieces between which a line may break. It holds for that bin's values and no others."""
    column = reading.column
    value, code = f"{prefix}x_{reading.stem}", prefix + reading.special_code
    no_code = [write.is_missing.format(code)] if column.special_codes else []
    choices: list[list[list[str]]] = []
    if held.range is not None:
        above, up_to = held.range.above, held.range.up_to
        bounds = [] if above is None else [f"{value} > {write.exact(column.threshold(above))}"]
        if above is None and (up_to is None or write.missing_is_least):
            bounds.append(write.is_present.format(value))
        if up_to is not None:
            bounds.append(f"{value} <= {write.exact(column.threshold(up_to))}")
        choices.append([[test] for test in (*bounds, *(no_code if column.stand_ins else ()))])
    if held.levels:
        *others, last = (write.text(reading.labels[level]) for level in held.levels)
        listed = _bracketed([*(f"{label}," for label in others), last])
        choices.append([[f"{value} {write.keyword('IN')} {listed[0]}", *listed[1:]]])
    choices += [[[f"{code} = {write.exact(special)}"]] for special in held.special_codes]
    if held.missing:
        choices.append([[write.is_missing.format(value)], *([test] for test in no_code)])
    each = [_joined(parts, write.keyword("AND")) for parts in choices]
    if len(each) > 1:
        each = [
            _bracketed(t) if len(parts) > 1 else t for t, parts in zip(each, choices, strict=True)
        ]
    return _joined(each, write.keyword("OR")) or ["1 = 0"]


def _has_choices(test: list[str], write: Syntax) -> bool:
    return any(piece.startswith(f"{write.keyword('OR')} ") for piece in test)


def _joined(tests: Sequence[list[str]], word: str) -> list[str]:
    pieces: list[str] = []
    for first, *rest in tests:
        pieces += [f"{word} {first}" if pieces else first, *rest]
    return pieces


def _bracketed(pieces: list[str]) -> list[str]:
    opened = [f"({pieces[0]}", *pieces[1:]]
    return [*opened[:-1], f"{opened[-1]})"]
