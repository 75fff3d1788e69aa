"""The steps of a query that add up a card's points."""

from bmaforest.export.bins import attribute_label, attribute_test
from bmaforest.export.card_sums import LOSS_NOTE, log_odds_of, points_lost, scaling_note
from bmaforest.export.dialect import Dialect
from bmaforest.export.names import one_line, stems
from bmaforest.export.plan import Plan
from bmaforest.export.query import INDENT, Query, case
from bmaforest.model.card import Card, Characteristic
from bmaforest.scoring import columns

_TOTAL = "points"
_TERMS_PER_SUM = 100


def add_card_steps(query: Query, plan: Plan, card: Card, write: Dialect) -> dict[str, str]:
    """Leave what `add_tree_steps` would. Gives the points' columns, by `score`'s names."""
    names = [one.name for one in card.characteristics]
    points = [f"points_{stem}" for stem in stems(names)]
    blocks = [_block(plan, one, write) for one in card.characteristics]
    about = "The card: the points of each characteristic."
    spent = () if plan.tree_positions else plan.features
    query.step("card", about, dict(zip(points, blocks, strict=True)), drop=spent)

    sums = (points[at : at + _TERMS_PER_SUM] for at in range(0, len(points), _TERMS_PER_SUM))
    total = " + ".join(f"({' + '.join(terms)})" for terms in sums)
    query.step("points", "The score is their sum.", {_TOTAL: total})
    query.step("scale", scaling_note(card), {plan.sums[0]: log_odds_of(plan, card, _TOTAL, write)})
    if plan.reasons:
        lost = points_lost(plan, card, points, write.as_whole)
        query.step("lost", LOSS_NOTE, {name: " + ".join(terms) for name, terms in lost.items()})
    return {columns.POINTS: _TOTAL} | dict(
        zip(map(columns.points_column, names), points, strict=True)
    )


def _block(plan: Plan, characteristic: Characteristic, write: Dialect) -> str:
    rows = [
        (
            " ".join(attribute_test(plan, characteristic, attribute, write)),
            f"{attribute.points}  -- {attribute_label(attribute)}",
        )
        for attribute in characteristic.attributes
    ]
    return f"-- {one_line(characteristic.name)}\n{INDENT}{case(rows)}"
