"""A card as the Characteristics of a PMML Scorecard, whose reason codes rank as in `score`."""

from bmaforest.export.names import one_line
from bmaforest.export.pmml.printer import Printer
from bmaforest.export.pmml.syntax import element
from bmaforest.model.card import Card, Characteristic
from bmaforest.model.reason_table import InputReasons
from bmaforest.scoring.card_points import attribute_test, bin_test
from bmaforest.tables.schema import number_text

# An engine would list a reason that lost nothing, and order equal losses by its rounding errors.
# So the nth reason's loss is lowered by n of these. Real losses differ by 0.05 or more.
_TIE_BREAK = 1e-6
_DECIMALS = 6


def characteristics(write: Printer, card: Card) -> str:
    """PMML gives an attribute one reason, so each input of a pair gets half of its points."""
    table = write.plan.model.reason_table
    codes = write.plan.language.names.fit(reason.code or reason.text for reason in table.reasons)
    by_source = {given.source: given for given in table.inputs}
    tie_breaks = {
        at: (at + 1) * _TIE_BREAK * (-1 if card.more_is_worse else 1) for at in range(len(codes))
    }
    parts = []
    for one, reference in zip(card.characteristics, table.reference_points, strict=True):
        for source in one.inputs:
            given, name = by_source[source], one.name
            if len(one.inputs) > 1:
                name += f" (the half of {write.plan.model.schema.inputs[source].name})"
            lowered_by = 0.0 if given.by_bin else tie_breaks.pop(given.usual, 0.0)
            rows = _attributes(write, one, given, codes)
            baseline = reference / len(one.inputs) - lowered_by
            parts.append(_characteristic(name, rows, codes[given.usual], baseline))
    # What is left are the reasons that no characteristic gives to every row.
    no_points = [element("Attribute", element("True"), partialScore=0)]
    for at, lowered_by in tie_breaks.items():
        parts.append(
            _characteristic(f"Tie-break of {codes[at]}", no_points, codes[at], -lowered_by)
        )
    return element("Characteristics", *parts)


def _characteristic(name: str, rows: list[str], code: str, baseline: float) -> str:
    rounded = number_text(round(baseline, _DECIMALS))
    return element("Characteristic", *rows, name=name, reasonCode=code, baselineScore=rounded)


def _attributes(
    write: Printer, characteristic: Characteristic, given: InputReasons, codes: list[str]
) -> list[str]:
    """The first that is true counts, so values with a reason of their own come before the rest."""
    program, rows = write.plan.program, []
    for attribute in characteristic.attributes:
        test = attribute_test(program, characteristic, attribute)
        own = [
            (test & bin_test(program, held, given.source), codes[at]) for held, at in given.by_bin
        ]
        rows += [
            element(
                "Attribute",
                element("Extension", name="label", value=one_line(attribute.label)),
                write.predicate(write.plan.labelled(formula)),
                reasonCode=code,
                partialScore=number_text(attribute.points / len(characteristic.inputs)),
            )
            for formula, code in (*own, (test, None))
        ]
    return rows
