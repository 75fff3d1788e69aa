"""A PMML Scorecard. Its first attribute that is true counts, so each value is tried on them all."""

import math
import re
from bisect import bisect_right
from dataclasses import replace
from itertools import pairwise
from xml.etree.ElementTree import Element

import numpy as np

from bmaforest.errors import InputError
from bmaforest.expressions import (
    Expression,
    Texts,
    Values,
    case,
    evaluate,
    needed_steps,
)
from bmaforest.importing.foreign_card import (
    ForeignCard,
    ForeignCharacteristic,
    ForeignRow,
    Interval,
)
from bmaforest.importing.pmml_fields import LINE, Fields, describe, number_in
from bmaforest.model.card_forest import MAX_CARD_ROWS
from bmaforest.model.reason_table import Reason
from bmaforest.tables.names import quoted
from bmaforest.tables.schema import level_key

_MOST_VALUES = 5_000
_PREDICATES = ("SimplePredicate", "CompoundPredicate", "SimpleSetPredicate", "True", "False")
# No table holds this text, so it stands for every level that a characteristic does not name.
_UNNAMED_LEVEL = "\x00"


def read_scorecard(root: Element) -> ForeignCard:
    if root.tag != "PMML":
        raise InputError(f"It is XML, but not PMML: it starts with {quoted(root.tag)}.")
    if (scorecard := root.find("Scorecard")) is None:
        kind = next((it.tag for it in root if re.search("Model$|Network$", it.tag)), "no model")
        raise InputError(f"It holds {kind}, and only a PMML Scorecard can be imported.")
    for target in scorecard.iterfind("Targets/Target"):
        changes = {"rescaleFactor": 1, "rescaleConstant": 0, "min": None, "max": None}
        if "castInteger" in target.attrib or any(
            key in target.attrib and number_in(target, key) != usual
            for key, usual in changes.items()
        ):
            raise InputError(f"{describe(target)} changes the total, which a card cannot do.")
    if len(scorecard.findall(".//Attribute")) > MAX_CARD_ROWS:
        raise InputError(f"It has more than {MAX_CARD_ROWS:,} attributes, which is the limit.")
    fields, base = Fields(root, scorecard), number_in(scorecard, "initialScore", 0.0)
    has_reasons = scorecard.get("useReasonCodes", "true") == "true"
    characteristics: dict[str, ForeignCharacteristic] = {}
    for element in scorecard.iterfind("Characteristics/Characteristic"):
        attributes = [
            _attribute(it, element, fields, has_reasons) for it in element.iterfind("Attribute")
        ]
        if not (read := {name for test, _ in attributes for name in test.columns}):
            always = [row.points for test, row in attributes if np.all(evaluate(test, {}, 1) == 1)]
            base += always[0] if always else 0
            continue
        if len(read) > 1 or read & characteristics.keys():
            name, rows = _numbered(element, attributes, fields)
        else:
            rows = _tried(name := read.pop(), attributes, fields)
        holder = element if "baselineScore" in element.attrib else scorecard
        reference = number_in(holder, "baselineScore") if "baselineScore" in holder.attrib else None
        characteristics[name] = ForeignCharacteristic(name, rows, reference)
    if not characteristics:
        raise InputError("Its Scorecard has no characteristic that reads a field.")
    steps, raw = needed_steps(fields.steps, characteristics)
    return ForeignCard(
        tuple(characteristics.values()),
        base,
        steps=tuple(steps),
        inputs={name: fields.raw_type(name) for name in raw},
        more_is_worse=scorecard.get("reasonCodeAlgorithm") == "pointsAbove"
        if has_reasons
        else None,
    )


Attributes = list[tuple[Expression, ForeignRow]]


def _attribute(
    element: Element, characteristic: Element, fields: Fields, has_reasons: bool
) -> tuple[Expression, ForeignRow]:
    if (predicate := next((it for it in element if it.tag in _PREDICATES), None)) is None:
        raise InputError(f"{describe(element)} has no predicate.")
    if (formula := element.find("ComplexPartialScore")) is None:
        points = number_in(element, "partialScore")
    else:
        value = fields.expression_in(formula)
        if value.columns or value.type != "number":
            raise InputError(
                f"{describe(formula)} makes the points a formula of a field, and a card gives each "
                "bin a fixed number. Cut that range into bins."
            )
        points = float(np.asarray(evaluate(value, {}, 1))[0])
    code = element.get("reasonCode", characteristic.get("reasonCode")) if has_reasons else None
    place = f"line {element.get(LINE)}"
    return fields.predicate(predicate), ForeignRow(
        place, points, reason=Reason(code, code) if code else None
    )


def _numbered(
    element: Element, attributes: Attributes, fields: Fields
) -> tuple[str, tuple[ForeignRow, ...]]:
    """A characteristic of several fields reads a derived column: the number of its attribute."""
    name = fields.add_step(
        element.get("name") or "characteristic",
        case([(fields.as_prepared(test), float(at)) for at, (test, _) in enumerate(attributes, 1)]),
    )
    ends = [-math.inf, *range(1, len(attributes)), math.inf]
    return name, tuple(
        replace(
            row,
            label=f"attribute {at}",
            intervals=(Interval(low, high, False, at < len(attributes)),),
        )
        for at, ((_, row), (low, high)) in enumerate(
            zip(attributes, pairwise(ends), strict=True), 1
        )
    )


def _tried(name: str, attributes: Attributes, fields: Fields) -> tuple[ForeignRow, ...]:
    """Between two constants of the predicates, every value has the same attribute."""
    kind = next(test.columns[name] for test, _ in attributes if test.columns)
    constants = [
        node.value
        for test, _ in attributes
        for node in test.nodes()
        if node.op == "constant" and node.type == kind and node.value is not None
    ]
    valid = fields.valid_values(name)
    if len(constants) + len(valid) > _MOST_VALUES:
        raise InputError(f"{quoted(name)} is compared with more than {_MOST_VALUES:,} values.")

    def holders(values: Values, count: int) -> list[int]:
        holds = np.array([evaluate(test, {name: values}, count) == 1 for test, _ in attributes])
        return list(np.where(holds.any(axis=0), holds.argmax(axis=0), -1).tolist())

    rows = dict(enumerate(row for _, row in attributes))
    if kind == "text":
        levels = list(
            {level_key(str(it)): str(it) for it in reversed([*constants, *valid])}.values()
        )[::-1]
        cells = [*levels, _UNNAMED_LEVEL, None]
        *own, other, missing = holders(
            Texts.of([fields.prepared(name, it) for it in cells]), len(cells)
        )
        for at, row in rows.items():
            held = tuple(level for level, holder in zip(levels, own, strict=True) if holder == at)
            rows[at] = replace(row, levels=held, other=other == at, missing=missing == at)
    else:
        pieces = _pieces(sorted({float(it) for it in (*constants, *valid)}), fields.is_whole(name))
        numbers = [fields.prepared(name, value) for _, value in pieces] + [
            fields.prepared(name, None)
        ]
        *own, missing = holders(np.array(numbers, dtype=np.float64), len(numbers))
        # A value that cannot occur, or that the document calls invalid, is no gap.
        is_void = [value is None or fields.is_refused(name, value) for _, value in pieces]
        real = [at for at, void in enumerate(is_void) if not void] or [0]
        own = [own[real[max(bisect_right(real, at) - 1, 0)]] for at in range(len(own))]
        for at, row in rows.items():
            spans = tuple(
                span for (span, _), holder in zip(pieces, own, strict=True) if holder == at
            )
            rows[at] = replace(row, intervals=spans, missing=missing == at)
    return tuple(
        row for row in rows.values() if row.levels or row.intervals or row.missing or row.other
    )


def _pieces(cuts: list[float], is_whole: bool) -> list[tuple[Interval, float | None]]:
    """Each cut and each stretch beside one, with a value in it: None if it can hold none."""
    pieces: list[tuple[Interval, float | None]] = []
    for low, high in pairwise([-math.inf, *cuts, math.inf]):
        inside = (
            math.nextafter(low, high)
            if low > -math.inf
            else min(high, 0) - abs(min(high, 1e300)) - 1
        )
        if is_whole and low > -math.inf:
            inside = math.floor(low) + 1.0
        pieces.append((Interval(low, high), inside if inside < high else None))
        if high < math.inf:
            pieces.append(
                (Interval(high, high, True, True), None if is_whole and high % 1 else high)
            )
    return pieces
