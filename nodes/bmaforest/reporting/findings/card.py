"""A scorecard laid out for reading, and whether its scores' odds come true."""

import math
from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Integers
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.model.bin_words import row_words
from bmaforest.model.card import Attribute, Card, Characteristic, Scaling
from bmaforest.model.contents import Contents
from bmaforest.reporting.findings.reasons import reason_listing
from bmaforest.reporting.pages.formats import amount, count
from bmaforest.statistics.calibration import Band, failing
from bmaforest.tables.schema import Input

MAX_BANDS = 12
# The first and the last band are open, and hold at least this share of the rows.
_TAIL = 0.02


@dataclass(frozen=True)
class Grid:
    """A pair as a two-way table, with the bins of one input `down` and of the other `across`."""

    down: Input
    across: Input
    headings: list[str]
    lines: list[tuple[str, list[Attribute]]]


@dataclass(frozen=True)
class PrintedCharacteristic:
    """label: of its inputs, as SAS had them. reference: the points that reasons start from."""

    characteristic: Characteristic
    title: str
    label: str
    reference: float
    grid: Grid | None


@dataclass(frozen=True)
class ScoreBand:
    """share_passed: of the rows in this band and in those with more points."""

    points: str
    share: float
    share_passed: float
    rates: Band
    is_off: bool
    favours_event: bool

    @property
    def bad_rates(self) -> tuple[float, float, float, float]:
        """Of the bad outcome, against which odds are given: expected, observed, low and high."""
        rates = self.rates
        if self.favours_event:
            return 1 - rates.predicted, 1 - rates.observed, 1 - rates.high, 1 - rates.low
        return rates.predicted, rates.observed, rates.low, rates.high


@dataclass(frozen=True)
class PrintedCard:
    """scaling, reference: sentences. counts: what the attributes' `rows` are.
        It is empty for a card that was imported without outcomes.
    notes: how to read the rows.
    widest: the furthest that any attribute's points lie from its characteristic's mean.
    bands: on the held-out rows, the most points first.
    """

    scaling: str
    reference: str
    counts: str
    notes: str
    characteristics: list[PrintedCharacteristic]
    widest: float
    highest_rate: float
    bands: list[ScoreBand]


def printed_card(model: Contents, judged: HeldOut) -> PrintedCard | None:
    card, listing = model.card, reason_listing(model)
    if card is None or listing is None:
        return None
    references = zip(card.characteristics, model.reason_table.reference_points, strict=True)
    rates = (row.event_rate or 0 for one in card.characteristics for row in one.attributes)
    has_counts = any(row.events for one in card.characteristics for row in one.attributes)
    return PrintedCard(
        _scaling_words(model, card),
        listing.reference,
        _count_words(model) if has_counts else "",
        _notes(model, card),
        [_printed(model, *pair) for pair in references],
        max(float(np.abs(one.points - one.mean_points).max()) for one in card.characteristics),
        max(rates),
        score_bands(card, judged),
    )


def score_bands(card: Card, judged: HeldOut) -> list[ScoreBand]:
    points = judged.points(card)
    starts = _band_starts(card.scaling, points)
    position = np.searchsorted(starts, points, side="right")
    shares = np.bincount(position, judged.weight, len(starts) + 1) / judged.weight.sum()
    rates = {at: judged.calibration(1, position == at)[0] for at in np.unique(position).tolist()}
    off, wanted = failing(list(rates.values())), card.scaling.favours_event
    return [
        ScoreBand(_band_name(starts, at), shares[at], shares[at:].sum(), band, band in off, wanted)
        for at, band in reversed(rates.items())
    ]


def _band_starts(scaling: Scaling, points: Integers) -> list[int]:
    """Round steps from the base points: those that double the odds, or a half or a multiple."""
    low, high = np.quantile(points, [_TAIL, 1 - _TAIL], method="nearest").tolist()
    doublings = math.ceil(
        math.log2(max(high - low, 1) / (MAX_BANDS - 1) / scaling.points_to_double)
    )
    step = max(1, round(scaling.points_to_double * 2 ** max(doublings, -2)))
    first = low + 1 + (round(scaling.base_points) - low - 1) % step
    return list(range(first, high + 1, step))


def _band_name(starts: list[int], position: int) -> str:
    if not starts:
        return "All"
    if position == 0:
        return f"under {count(starts[0])}"
    if position == len(starts):
        return f"{count(starts[-1])} or more"
    return f"{count(starts[position - 1])} to {count(starts[position] - 1)}"


def _scaling_words(model: Contents, card: Card) -> str:
    target, scaling = model.schema.target, card.scaling
    lowest, highest = (
        amount(round(card.base_points + sum(end(one.points) for one in card.characteristics), 4))
        for end in (min, max)
    )
    base = f"{amount(round(card.base_points, 4))} and " if card.base_points else ""
    about = "" if card.intercept is None else "about "
    return (
        f"A score is the sum of {base}one attribute's points from each characteristic, and lies "
        f"between {lowest} and {highest}. At {amount(scaling.base_points)} points the odds "
        f"{scaling.odds_words} {target.name} = {target.classes[-1]} are {about}"
        f"{amount(float(f'{scaling.base_odds:.4g}'))} to 1, and they double with every "
        f"{amount(float(f'{scaling.points_to_double:.4g}'))} points more."
    )


def _count_words(model: Contents) -> str:
    schema = model.schema
    words = "Counts are of the training rows"
    if schema.weight:
        words += f", weighted by {schema.weight} at a mean weight of 1"
    elif schema.frequency:
        words += f", each as often as {schema.frequency} says"
    if model.forest.link.prior_factors:
        words += "; shares, event rates and odds are corrected for the prior"
    return f"{words}."


def _notes(model: Contents, card: Card) -> str:
    sides = ("events", "non-events") if card.scaling.favours_event else ("non-events", "events")
    notes = ["WoE, the weight of evidence, is ln(share of {} / share of {}).".format(*sides)]
    if any(model.schema.inputs[at].is_whole for one in card.characteristics for at in one.inputs):
        notes.append("In a range of whole numbers, a fraction counts as the next number up.")
    if any(row.is_neutral for one in card.characteristics for row in one.attributes):
        notes.append("A neutral row is too thin for points of its own, and has the mean points.")
    return " ".join(notes)


def _printed(model: Contents, one: Characteristic, reference: float) -> PrintedCharacteristic:
    columns = [model.schema.inputs[source] for source in one.inputs]
    return PrintedCharacteristic(
        one,
        " with ".join(column.name for column in columns),
        "; ".join(column.label for column in columns if column.label),
        reference,
        _grid(columns, one.attributes) if len(columns) == 2 else None,
    )


def _grid(columns: list[Input], attributes: tuple[Attribute, ...]) -> Grid | None:
    """None if the bins do not cross as a full table."""
    sides = [list(dict.fromkeys(row.bins[at] for row in attributes)) for at in (0, 1)]
    if len(sides[0]) * len(sides[1]) != len(attributes):
        return None
    down, across = (0, 1) if len(sides[0]) >= len(sides[1]) else (1, 0)
    cells = {(row.bins[down], row.bins[across]): row for row in attributes}
    return Grid(
        columns[down],
        columns[across],
        [row_words(columns[across], held) for held in sides[across]],
        [
            (row_words(columns[down], held), [cells[held, other] for other in sides[across]])
            for held in sides[down]
        ],
    )
