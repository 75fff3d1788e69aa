"""What a modeller should know of a card before showing it to a committee."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bmaforest.model.card import Card, Characteristic, Scaling
from bmaforest.presets.scorecard.partition import CardPartition
from bmaforest.tables.names import listed, quoted

_STANDARD_ERRORS = 2.0


@dataclass(frozen=True)
class Caution:
    """rows: the positions of those that it is about, in the named characteristic."""

    kind: Literal["reversal", "empty", "flat"]
    words: str
    characteristic: str = ""
    rows: tuple[int, ...] = ()
    advice: str = ""


def cautions(card: Card, partition: CardPartition) -> list[Caution]:
    if all(np.ptp(one.points) == 0 for one in card.characteristics):
        words = "No input earned a place on the card, so every row gets the same points."
        return [Caution("flat", words)]
    # This turns the card's counts into independent rows.
    rows_per_weight, found = partition.rows.weight.sum() / partition.data.weight.sum(), []
    for one in card.characteristics:
        if pair := _reversal(one, card.scaling, rows_per_weight):
            more, fewer = (one.attributes[at] for at in pair)
            words = (
                f"The points of {quoted(one.name)} run against its own event rates: "
                f"{quoted(more.label)} gets {more.points} at {more.event_rate:.1%}, and "
                f"{quoted(fewer.label)} gets {fewer.points} at {fewer.event_rate:.1%}."
            )
            advice = (
                "Other characteristics, or a shape, rank or override that was set, cause this. "
                "Check that you can explain it, or set in_card = false."
            )
            found.append(Caution("reversal", words, one.name, pair, advice))
        if empty := {at: row.label for at, row in enumerate(one.attributes) if not row.rows}:
            words = (
                f"No training row of {quoted(one.name)} lies in {listed([*empty.values()], 3)}, "
                "so the points there rest on no outcomes."
            )
            found.append(Caution("empty", words, one.name, tuple(empty)))
        if len(one.inputs) == 1 and (unmet := _unmet_levels(one, partition)):
            words = (
                f"No training row of {quoted(one.name)} has {listed(unmet, 3)}, which the "
                "settings list. The points come from the other levels of the same row."
            )
            found.append(Caution("empty", words, one.name))
        if np.ptp(one.points) == 0:
            words = (
                f"The settings put {quoted(one.name)} in the card, but all rows get the same "
                "points there. Given the other characteristics and the shape, the outcomes show "
                "no effect."
            )
            found.append(Caution("flat", words, one.name))
    return found


def _unmet_levels(characteristic: Characteristic, partition: CardPartition) -> list[str]:
    fine = partition.fine[characteristic.inputs[0]]
    levels = () if fine.is_ordered else fine.slots.column.levels
    codes = (code for row in characteristic.attributes if row.rows for code in row.bins[0].levels)
    return [levels[code] for code in codes if code < len(levels) and not fine.share[code]]


def _reversal(
    characteristic: Characteristic, scaling: Scaling, rows_per_weight: float
) -> tuple[int, int] | None:
    """Two rows of which the one with more points does worse: beyond chance, or as all do."""
    seen = {
        at: (row.points, row.rows, row.rows - row.events if scaling.favours_event else row.events)
        for at, row in enumerate(characteristic.attributes)
        if row.rows and not row.is_neutral
    }
    if len(seen) < 2:
        return None
    points, rows, bad = np.array(list(seen.values())).T
    rate = bad / rows
    pooled = np.add.outer(bad, bad) / np.add.outer(rows, rows)
    variance = pooled * (1 - pooled) * np.add.outer(1 / rows, 1 / rows) / rows_per_weight
    worse = np.subtract.outer(rate, rate) / np.sqrt(np.maximum(variance, 1e-300))
    against = np.where(np.greater.outer(points, points), worse, 0)
    centred = points - np.average(points, weights=rows)
    is_overall = np.ptp(points) > 0 and centred @ bad > 0
    if against.max() < _STANDARD_ERRORS and not is_overall:
        return None
    more, fewer = (list(seen)[at] for at in divmod(int(against.argmax()), len(seen)))
    return more, fewer
