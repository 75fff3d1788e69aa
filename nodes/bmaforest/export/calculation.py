"""All that `score` does before and after the trees, as formulas that ONNX and PMML share.

A format leaves each column in `in_<stem>`: a number as it is, a date in days, a time in seconds,
and text as in `text_numbers` or `UNSEEN`. It then works out `features`, the trees' sums and
`results`, in this order.
"""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

from bmaforest.export.card_sums import log_odds_of, points_lost
from bmaforest.export.cell_rules import BAND_STEP, level_numbers
from bmaforest.export.decisions import decision_code
from bmaforest.export.formulas import Formula, Lookup, parse
from bmaforest.export.names import stems, unused_prefix
from bmaforest.export.plan import Plan, Reading
from bmaforest.export.prediction import Arithmetic, link_steps
from bmaforest.export.spellings import float32_twins
from bmaforest.model.card import Attribute, Bin, Card, Characteristic
from bmaforest.model.decisions import Decisions
from bmaforest.scoring import columns
from bmaforest.tables.schema import Input

POINTS = "points"


class _Python(Arithmetic):
    def number(self, value: float) -> str:
        return repr(float(value))

    exact = number


_WRITE = _Python()


@dataclass(frozen=True)
class Output:
    """`source` is a working name. For text it holds a position in `texts`, where "" is none."""

    source: str
    kind: Literal["number", "whole", "text"] = "number"
    texts: Sequence[str] = ()


class Calculation:
    """inputs: the columns that the file takes, by name.
    prefix: what the file puts before a working name, to keep it apart from the user's names.
    outputs: by the names of `Model.score`, in its order.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        model = plan.model
        self.inputs: dict[str, Input] = {each.name: each.column for each in plan.readings}
        # Even a model without a split needs a column, which tells how many rows there are.
        self.inputs = self.inputs or {model.schema.inputs[0].name: model.schema.inputs[0]}
        # An earlier model's score may be an input of this one, and then keeps its name.
        fitted = plan.language.names.fit([*self.inputs, *plan.outputs.values()])
        plan.outputs = dict(zip(plan.outputs, fitted[len(self.inputs) :], strict=True))
        self.prefix = unused_prefix("m", [*fitted, model.schema.target.name])

        self.features: dict[str, Formula | Lookup] = {}
        self.results: dict[str, Formula] = {}
        self._outputs: dict[str, Output] = {}
        for reading in plan.readings:
            self._add_features(reading)
        if model.card:
            self._add_points(model.card)
        predictions = self._add_predictions()
        if model.decisions:
            self._add_decision(model.decisions, predictions[-1])
        self._add_warning()
        self._add_reasons()
        self.outputs = {name: self._outputs[name] for name in plan.scores}

    def _result(self, name: str, formula: str) -> str:
        self.results[name] = parse(formula)
        return name

    def _add_features(self, reading: Reading) -> None:
        column, value, code = reading.column, f"in_{reading.stem}", reading.special_code
        if column.special_codes:
            own = dict(zip(column.special_codes, column.special_codes, strict=True))
            self.features[code] = Lookup(value, own | dict(float32_twins(column)))
        for stem, special in reading.indicators.items():
            self.features[f"x_{stem}"] = parse(f"1 if {code} == {special} else 0")
        feature: Formula | Lookup
        if column.levels or column.storage == "text":
            is_text = column.storage == "text"
            numbers = {
                it if is_text else float(key): it for key, it in level_numbers(reading).items()
            }
            feature = parse(f"nan * {value}")
            if numbers:
                feature = Lookup(value, {at: it % BAND_STEP for at, it in numbers.items()})
            if bands := reading.bands:
                found = {at: it // BAND_STEP - 1 for at, it in numbers.items() if it >= BAND_STEP}
                self.features[f"own_{bands.stem}"] = (
                    Lookup(value, found) if found else parse(f"nan * {value}")
                )
                self.features[f"x_{bands.stem}"] = parse(
                    f"coalesce(own_{bands.stem}, {bands.otherwise})"
                )
        else:
            ranked = "".join(f"{new} if {code} == {old} else " for old, new in column.stand_ins)
            is_plain = " and ".join([_is_finite(value), *_has_no_code(reading)])
            feature = parse(f"{value} if {is_plain} else {ranked}nan")
        self.features[f"x_{reading.stem}"] = feature

    def _add_points(self, card: Card) -> None:
        plan, names = self.plan, [one.name for one in card.characteristics]
        points = [f"points_{stem}" for stem in stems(names)]
        for name, one in zip(points, card.characteristics, strict=True):
            rows = (
                f"{row.points} if {attribute_test(plan, one, row)} else 0" for row in one.attributes
            )
            self._outputs[columns.points_column(one.name)] = Output(
                self._result(name, _sum(rows)), "whole"
            )
        self._outputs[columns.POINTS] = Output(self._result(POINTS, _sum(points)), "whole")
        self._result(plan.sums[0], log_odds_of(plan, card, POINTS, _WRITE))
        for name, terms in points_lost(plan, card, points).items() if plan.reasons else ():
            self._result(name, _sum(terms))

    def _add_predictions(self) -> list[str]:
        plan, target = self.plan, self.plan.model.schema.target
        steps, predictions = link_steps(plan.model.forest, plan.sums, "", _WRITE)
        for name, formula in (item for step in steps for item in step.formulas.items()):
            self._result(name, formula)
        names = columns.prediction_columns(target)
        self._outputs |= dict(zip(names, map(Output, predictions), strict=True))
        if target.classes:
            likeliest = self._result("likeliest", f"max({', '.join(predictions)})")
            first = self._result("chosen", _first_equal(predictions, likeliest))
            chosen = Output(first, "text", target.classes)
            self._outputs[columns.class_column(target)] = chosen
            self._outputs[columns.CLASSIFICATION] = chosen
            self._outputs[columns.EVENT_PROBABILITY] = Output(predictions[-1])
        return predictions

    def _add_decision(self, decisions: Decisions, event: str) -> None:
        target = self.plan.model.schema.target
        code = decision_code(self.plan, decisions, event, _WRITE)
        for name, formula in (item for step in code.steps for item in step.formulas.items()):
            self._result(name, formula)
        flagged = self._result("flagged", f"1 if {code.is_flagged} else 0")
        decision = Output(flagged, "text", target.classes)
        self._outputs |= dict.fromkeys(columns.decision_columns(target), decision)
        if code.profits:
            unknown = _any(f"missing({amount})" for amount in code.amounts)
            known = f"{code.profits[0]} if {code.is_flagged} else {code.profits[1]}"
            profit = self._result("profit", f"nan if {unknown} else {known}")
            self._outputs |= dict.fromkeys(columns.profit_columns(target), Output(profit))

    def _add_warning(self) -> None:
        """Each letter is one digit of a binary number."""
        tests: dict[str, list[str]] = {letter: [] for letter in self.plan.letters}
        for reading in self.plan.inputs.values():
            column, value, feature = reading.column, f"in_{reading.stem}", f"x_{reading.stem}"
            if column.levels or column.storage == "text":
                tests[columns.UNSEEN_LEVEL].append(f"missing({feature}) and {_is_finite(value)}")
            if column.storage == "number":
                largest = sys.float_info.max
                tests[columns.INFINITE_VALUE] += [f"{value} > {largest}", f"{value} < {-largest}"]
            for sign, end in reading.bounds:
                beyond = [f"{feature} {sign} {end}", *_has_no_code(reading)]
                tests[columns.OUT_OF_RANGE].append(" and ".join(beyond))
            if reading.warns_if_missing:
                tests[columns.NEW_MISSING].append(f"missing({value})")
        digits = enumerate(reversed(tests.values()))
        number = _sum(f"{2**place} if {_any(some)} else 0" for place, some in digits)
        texts = ["".join(letters) for letters in product(*(("", letter) for letter in tests))]
        self._outputs[columns.WARNING] = Output(self._result("warning", number), "text", texts)

    def _add_reasons(self) -> None:
        plan, reasons = self.plan, self.plan.model.reason_table.reasons
        left = self._add_reason_sizes() if plan.reasons else []
        for rank in range(1, plan.reasons + 1):
            best = self._result(f"best_{rank}", f"max({', '.join(['0', *left])})")
            which = f"{_first_equal(left, best)} if {best} > 0 else {len(reasons)}"
            which = self._result(f"reason_{rank}", which)
            size = f"{best} / {plan.units_per_one} if {best} > 0 else nan"
            text, contribution = columns.reason_columns(rank)
            self._outputs |= {
                text: Output(which, "text", [*(reason.text for reason in reasons), ""]),
                contribution: Output(self._result(f"size_{rank}", size)),
                columns.reason_code_column(rank): Output(
                    which, "text", [*(reason.code for reason in reasons), ""]
                ),
            }
            left = [
                self._result(f"left_{rank}_{at}", f"0 if {which} == {at} else {units}")
                for at, units in enumerate(left if rank < plan.reasons else ())
            ]

    def _add_reason_sizes(self) -> list[str]:
        """Gives the name of each reason's units."""
        for given in self.plan.reasons_by_bin:
            reading = self.plan.inputs[given.source]
            cases = (
                f"{reason} if {bin_test(held, reading)} else " for held, reason in given.by_bin
            )
            self._result(reading.reason, f"{''.join(cases)}{given.usual}")
        return [
            self._result(
                f"left_0_{at}",
                _sum(
                    f"{reading.units} if {reading.reason} == {at} else 0"
                    if by_bin
                    else reading.units
                    for reading, by_bin in shares
                ),
            )
            for at, shares in enumerate(self.plan.reason_shares)
        ]


def attribute_test(plan: Plan, characteristic: Characteristic, attribute: Attribute) -> str:
    bins = zip(attribute.bins, characteristic.inputs, strict=True)
    return " and ".join(bin_test(held, plan.inputs[source]) for held, source in bins)


def bin_test(held: Bin, reading: Reading) -> str:
    """In brackets. It holds for that bin's values and no others."""
    value, choices = f"x_{reading.stem}", []
    if held.range is not None:
        ends = ((">", held.range.above), ("<=", held.range.up_to))
        tests = [
            f"{value} {sign} {reading.column.threshold(end)}"
            for sign, end in ends
            if end is not None
        ]
        ranked = _has_no_code(reading) if reading.column.stand_ins else []
        choices.append(" and ".join([*(tests or [f"present({value})"]), *ranked]))
    if held.levels:
        choices.append(f"among({value}, {', '.join(map(str, held.levels))})")
    choices += [f"{reading.special_code} == {code}" for code in held.special_codes]
    if held.missing:
        choices.append(" and ".join([f"missing({value})", *_has_no_code(reading)]))
    return _any(choices)


def _is_finite(value: str) -> str:
    return f"{value} >= {-sys.float_info.max} and {value} <= {sys.float_info.max}"


def _has_no_code(reading: Reading) -> list[str]:
    return [f"missing({reading.special_code})"] if reading.column.special_codes else []


def _any(tests: Iterable[str]) -> str:
    return f"({' or '.join(tests) or 'never()'})"


def _sum(terms: Iterable[str]) -> str:
    return f"sum({', '.join(terms) or 0})"


def _first_equal(names: Sequence[str], value: str) -> str:
    places = (f"{at} if {name} == {value} else {len(names)}" for at, name in enumerate(names))
    return f"min({', '.join(places) or 0})"
