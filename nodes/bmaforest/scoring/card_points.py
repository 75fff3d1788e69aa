"""A card's stage of the program: a value's bin, the bin's points, and the log-odds of their sum."""

import math

import numpy as np

from bmaforest.expressions import Expression, all_of, any_of, call, case, constant, sum_of
from bmaforest.model.card import Attribute, Bin, Characteristic
from bmaforest.scoring.program import Program, stems


def add_points(program: Program) -> None:
    if (card := program.model.card) is None:
        return
    program.stage("card", "The card: the points of each characteristic.", is_safe=True)
    names = stems(one.name for one in card.characteristics)
    for stem, one in zip(names, card.characteristics, strict=True):
        rows = [
            (attribute_test(program, one, row), constant(row.points).noted(row.label))
            for row in one.attributes
        ]
        # Every value has exactly one attribute, so the last needs no test.
        program.points.append(program.let(f"points_{stem}", case(rows[:-1], rows[-1][1]), one.name))
    scaling = card.scaling
    about = (
        f"The score is their sum. {scaling.base_points:g} points stand for odds of "
        f"{scaling.base_odds:g} to 1 {scaling.odds_words} the event, and "
        f"{scaling.points_to_double:g} more double them."
    )
    program.stage("points", about, is_safe=True)
    program.total_points = program.let("points", sum_of(program.points))


def log_odds_of_points(program: Program) -> list[Expression]:
    """What a card's trees add up to, if its points give that to the last bit. Otherwise nothing.

    A cut-off may equal a row's probability, so the trees decide wherever the two could differ.
    """
    card, forest = program.model.card, program.model.forest
    if card is None or any(one.points.dtype.kind != "i" for one in card.characteristics):
        return []
    values = [w * tree.value[tree.is_leaf, 0] for w, tree in zip(forest.weights, forest.trees)]  # noqa: B905
    most = [int(np.abs(one.points).max()) for one in card.characteristics]
    at = int(np.argmax(most))
    size = float(np.abs(values[at]).max()) / max(most[at], 1)
    factor = math.copysign(size, card.scaling.slope)
    adds_exactly = size.as_integer_ratio()[0] * sum(most) < 2**53
    if not adds_exactly or any(
        not np.isin(leaves, factor * one.points).all()
        for leaves, one in zip(values, card.characteristics, strict=True)
    ):
        return []
    return [program.total_points * factor]


def attribute_test(program: Program, one: Characteristic, attribute: Attribute) -> Expression:
    bins = zip(attribute.bins, one.inputs, strict=True)
    return all_of(bin_test(program, held, source) for held, source in bins)


def bin_test(program: Program, held: Bin, source: int) -> Expression:
    """It holds for that bin's values of this input, and for no others."""
    column = program.model.schema.inputs[source]
    value, code = program.given.features[source], program.given.special_codes.get(source)
    no_code = [code.is_missing()] if code else []
    choices = []
    if held.range is not None:
        above, up_to = held.range.above, held.range.up_to
        bounds = [] if above is None else [_beside(value, ">", column.threshold(above))]
        bounds += [] if up_to is None else [_beside(value, "<=", column.threshold(up_to))]
        ranked = no_code if column.stand_ins else []
        choices.append(all_of([*(bounds or [~value.is_missing()]), *ranked]))
    choices.append(value.among(held.levels))
    if code:
        choices += map(code.equals, held.special_codes)
    if held.missing:
        choices.append(all_of([value.is_missing(), *no_code]))
    return any_of(choices)


def _beside(value: Expression, sign: str, cut: float) -> Expression:
    """A bin that is open on the right is stored with the float below its end, and reads x < end."""
    end = math.nextafter(cut, math.inf) + 0.0
    if end == 0 or len(repr(end)) + 3 < len(repr(cut)):
        return call({"<=": "<", ">": ">="}[sign], value, end)
    return call(sign, value, cut)
