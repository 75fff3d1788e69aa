"""Points that are set by hand, on a card or on a whole model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from bmaforest.errors import InputError, did_you_mean
from bmaforest.model.bin_words import slot_holding
from bmaforest.model.card import Attribute, Card, Characteristic, SetByHand
from bmaforest.model.card_forest import with_points_of
from bmaforest.model.contents import Contents
from bmaforest.settings.scorecard import Override
from bmaforest.tables.names import Names, quoted
from bmaforest.tables.schema import Schema

AnyModel = TypeVar("AnyModel", bound=Contents)
_SETTING = "scorecard.overrides"


def with_overrides(model: AnyModel, overrides: Sequence[Override]) -> AnyModel:
    """With its card, its trees and the references of its reasons changed; not its baseline."""
    if not overrides:
        return model
    if model.card is None:
        raise InputError(f"{_SETTING} needs a scorecard, and this model is none. Remove them.")
    card, reasons = overridden(model.card, model.schema, overrides), model.reason_table
    references = list(reasons.reference_points)
    for at, (old, new) in enumerate(
        zip(model.card.characteristics, card.characteristics, strict=True)
    ):
        if old != new and reasons.reference == "best":
            references[at] = float(new.points.min() if card.more_is_worse else new.points.max())
        elif old != new and reasons.reference != "stated":
            references[at] = round(references[at] + new.mean_points - old.mean_points, 1)
    return replace(
        model,
        card=card,
        forest=with_points_of(model.forest, card, model.schema),
        reasons=replace(reasons, reference_points=tuple(references)),
    )


def overridden(card: Card, schema: Schema, overrides: Sequence[Override]) -> Card:
    """The other rows keep their points."""
    rows: dict[int, dict[int, Override]] = {}
    for override in overrides:
        at, row = row_of(card, schema, override)
        if rows.setdefault(at, {}).setdefault(row, override) is not override:
            one = card.characteristics[at]
            raise InputError(
                f"{_SETTING} sets the row {quoted(one.attributes[row].label)} of "
                f"{quoted(one.name)} twice. Keep one of the two."
            )
    changed = (_set(card, one, rows.get(at, {})) for at, one in enumerate(card.characteristics))
    return replace(card, characteristics=tuple(changed))


def without_override(card: Card, at: int, row: int) -> Card:
    """With the fitted points back in one row of one characteristic."""
    characteristics = list(card.characteristics)
    attributes = list(characteristics[at].attributes)
    if (override := attributes[row].override) is not None:
        attributes[row] = _with_points(card, attributes[row], override.fitted_points, None)
    characteristics[at] = replace(characteristics[at], attributes=tuple(attributes))
    return replace(card, characteristics=tuple(characteristics))


def without_overrides(card: Card) -> Card:
    for at, one in enumerate(card.characteristics):
        for row in range(len(one.attributes)):
            card = without_override(card, at, row) if one.attributes[row].override else card
    return card


def row_of(card: Card, schema: Schema, override: Override) -> tuple[int, int]:
    """The positions of the characteristic, and of its row, that an override names."""
    names = Names(one.name for one in card.characteristics)
    at = names.find(override.column)
    if at is None or len((one := card.characteristics[at]).inputs) > 1:
        hint = did_you_mean(override.column, names.names) if at is None else ""
        raise InputError(
            f"{_SETTING} names {quoted(override.column)}, which has no rows of its own on the "
            f"card.{hint or ' Remove the override, or train with in_card = true for that input.'}"
        )
    (slots,) = one.slots(schema)
    slot = -1 if override.value is None else slot_holding(slots, override.value, _SETTING)
    return at, int(one.lookup([slots])[slot])


def _set(
    card: Card, characteristic: Characteristic, overrides: dict[int, Override]
) -> Characteristic:
    attributes, worst = list(characteristic.attributes), max if card.more_is_worse else min
    # The worst is that of the finished card, so it is settled last.
    for row, override in sorted(overrides.items(), key=lambda one: one[1].points == "worst"):
        before, points = attributes[row], override.points
        if points == "neutral" and not any(one.share for one in attributes):
            raise InputError(
                f"{_SETTING} asks for neutral points in {quoted(characteristic.name)}, but the "
                "card has no counts from which to take its mean. Give the points as a number."
            )
        fitted = before.override.fitted_points if before.override else before.points
        by_word = {
            "neutral": round(characteristic.mean_points),
            "worst": worst(one.points for one in attributes),
        }
        new = by_word[points] if isinstance(points, str) else points
        attributes[row] = _with_points(card, before, new, SetByHand(fitted, override.reason))
    return replace(characteristic, attributes=tuple(attributes))


def _with_points(card: Card, row: Attribute, points: float, why: SetByHand | None) -> Attribute:
    """An imported row with log-odds of its own moves them as the scaling would."""
    moved = card.scaling.slope * (points - row.points)
    log_odds = None if row.log_odds is None else row.log_odds + moved
    return replace(row, points=points, override=why, log_odds=log_odds)
