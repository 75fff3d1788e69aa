"""From a foreign card to a model: its target, its probability, its counts and its reasons."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from bmaforest.arrays import Floats
from bmaforest.errors import InputError
from bmaforest.importing.card_rows import Rows, card_rows
from bmaforest.importing.columns import schema_of
from bmaforest.importing.foreign_card import ForeignCard
from bmaforest.importing.sample import Sample
from bmaforest.model.card import Card, Characteristic, Scaling
from bmaforest.model.card_forest import MAX_CARD_ROWS, MAX_POINTS, card_forest
from bmaforest.model.contents import Contents, Origin
from bmaforest.model.reason_table import InputReasons, Reason, ReasonTable
from bmaforest.phrases import listed
from bmaforest.settings import Settings
from bmaforest.statistics.priors import prior_factors, row_factors
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.names import name_key, quoted
from bmaforest.tables.schema import Schema, Target
from bmaforest.training.reasons import reason_table

_SCALING = ("base_points", "base_odds", "points_to_double")
_NEWTON_STEPS = 50


@dataclass(frozen=True, eq=False)
class Draft:
    """A model without a baseline, and the sample's rows as it reads them.

    probability: a sentence on where that comes from. assumed: what the source left open.
    """

    model: Contents
    rows: Dataset | None
    probability: str
    assumed: tuple[str, ...] = ()


def card_model(
    foreign: ForeignCard, target: Target, origin: Origin, sample: Sample | None, settings: Settings
) -> Draft:
    _check_size(foreign)
    parts = [
        card_rows(one, more_is_worse=bool(foreign.more_is_worse)) for one in foreign.characteristics
    ]
    schema = schema_of([part.column for part in parts], foreign, target, sample, settings)
    data = sample.rows(schema) if sample else None
    characteristics = tuple(
        Characteristic(one.column, (at,), part.attributes)
        for at, (one, part) in enumerate(zip(foreign.characteristics, parts, strict=True))
    )
    card = Card(Scaling(0, 1, 1), characteristics, foreign.base_points, foreign.intercept)
    if card.row_count > MAX_CARD_ROWS:
        raise _too_long()
    scaling, note = _scaling(foreign, card, schema, data, settings)
    is_worse = foreign.more_is_worse
    if is_worse is None:
        is_worse = target.event_is is not None and scaling.favours_event != (
            target.event_is == "wanted"
        )
        if is_worse:
            return card_model(
                replace(foreign, more_is_worse=True), target, origin, sample, settings
            )
    card = replace(card, scaling=scaling, more_is_worse=is_worse)
    card = replace(
        card, characteristics=tuple(_counted(one, schema, data) for one in characteristics)
    )
    x, weight = (
        (data.x, data.weight) if data else (np.empty((0, len(schema.features))), np.empty(0))
    )
    model = Contents(schema, card_forest(card, schema, x, weight), origin, card=card)
    model = replace(model, reasons=_reasons(model, foreign, parts, data, settings))
    return Draft(model, data, note, (*_unlisted(parts), *foreign.notes))


def _check_size(foreign: ForeignCard) -> None:
    rows = [row for one in foreign.characteristics for row in one.rows]
    if len(rows) > MAX_CARD_ROWS:
        raise _too_long()
    seen: set[str] = set()
    for one in foreign.characteristics:
        if not one.rows or name_key(one.column) in seen:
            raise InputError(
                f"{quoted(one.column)} has no bins, or is named twice. Give it one set."
            )
        seen.add(name_key(one.column))
    for place, points in (
        ("the base", foreign.base_points),
        *((it.place, it.points) for it in rows),
    ):
        if not abs(points) <= MAX_POINTS:
            raise InputError(
                f"The points of {place} are beyond {MAX_POINTS:,}, which is the limit."
            )


def _too_long() -> InputError:
    return InputError(f"The card has more than {MAX_CARD_ROWS:,} rows, which is the limit.")


def _scaling(
    foreign: ForeignCard, card: Card, schema: Schema, data: Dataset | None, settings: Settings
) -> tuple[Scaling, str]:
    stated = [name for name in _SCALING if name in settings.scorecard.model_fields_set]
    if foreign.intercept is not None:
        if stated:
            raise InputError(
                "The score code gives its own probability. Remove the scaling from --config."
            )
        return foreign.scaling or _nearest_scaling(card), "The probability is the source's own."
    if 0 < len(stated) < len(_SCALING):
        raise InputError(f"Under [scorecard], state all of {listed(_SCALING)}, or none.")
    if stated:
        given = settings.scorecard
        favours_event = (schema.target.event_is == "wanted") != bool(foreign.more_is_worse)
        scaling = Scaling(given.base_points, given.base_odds, given.points_to_double, favours_event)
        if foreign.more_is_worse:
            # The odds are stated as good to bad, and here more points favour the bad.
            scaling = replace(scaling, base_odds=1 / scaling.base_odds)
        _check_direction(scaling, card, data)
        return scaling, f"The probability follows the stated scaling: {_scaling_words(scaling)}."
    if foreign.scaling is not None:
        return foreign.scaling, "The probability follows the source's scaling."
    if data is None or len(np.unique(data.y[np.isfinite(data.y)])) < 2:
        raise InputError(
            "Points alone give no probability. Give --data and --target, with both outcomes, to "
            f"fit it; or state {listed(_SCALING)} under [scorecard] in --config."
        )
    known = data.take(np.isfinite(data.y))
    weight = known.weight
    if settings.prior is not None:
        shares = np.bincount(known.y.astype(np.intp), weight) / weight.sum()
        weight = weight * row_factors(known.y, prior_factors(shares, settings.prior))
    scaling = _fitted_scaling(_totals(card, known), known.y, weight)
    return scaling, f"The probability was fitted on {len(known):,} rows: {_scaling_words(scaling)}."


def _totals(card: Card, data: Dataset) -> Floats:
    return np.asarray(card.base_points + card.points_of(data.schema, data.x).sum(axis=1), float)


def _scaling_words(scaling: Scaling) -> str:
    return (
        f"{scaling.base_points:g} points stand for odds of {scaling.base_odds:.4g} to 1 "
        f"{scaling.odds_words} the event, and {scaling.points_to_double:.4g} more double them"
    )


def _check_direction(scaling: Scaling, card: Card, data: Dataset | None) -> None:
    if data is None or len(np.unique((known := data.take(np.isfinite(data.y))).y)) < 2:
        return
    totals = _totals(card, known)
    if (
        totals.std() > 0
        and np.corrcoef(totals, known.y)[0, 1] * scaling.sign * len(known) ** 0.5 < -3
    ):
        raise InputError(
            f"In --data, rows with more points have {'fewer' if scaling.favours_event else 'more'} "
            "events, and the stated scaling says the opposite. Check --event and --event-is, or "
            "leave the scaling out to have it fitted."
        )


def _fitted_scaling(totals: Floats, y: Floats, weight: Floats) -> Scaling:
    """Logistic regression of the outcome on the score, by Newton's method."""
    events, others = totals[y == 1], totals[y == 0]
    if events.max() <= others.min() or others.max() <= events.min():
        raise InputError(
            "In --data the score parts the outcomes completely, or is the same for all, so no "
            "probability can be fitted. Give more rows, or state the scaling in --config."
        )
    centre, spread = float(np.rint(totals.mean())), float(totals.std())
    design, fitted = np.column_stack([np.ones(len(y)), (totals - centre) / spread]), np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        p = expit(design @ fitted)
        curvature = (design.T * (weight * p * (1 - p))) @ design
        step = np.linalg.lstsq(curvature, design.T @ (weight * (y - p)))[0]
        fitted += step / max(1, np.abs(step).max())
    return _as_scaling(centre, float(fitted[0]), float(fitted[1]) / spread)


def _nearest_scaling(card: Card) -> Scaling:
    """The line that fits the attributes' log-odds best, by least squares."""
    points = [one.points.astype(np.float64) for one in card.characteristics]
    odds = [
        np.array([row.log_odds or 0.0 for row in one.attributes]) for one in card.characteristics
    ]
    x, y = (np.concatenate([part - part.mean() for part in parts]) for parts in (points, odds))
    centre = card.base_points + sum(float(part.mean()) for part in points)
    at_centre = (card.intercept or 0) + sum(float(part.mean()) for part in odds)
    slope = float(x @ y / (x @ x)) if x.any() else 0.0
    return _as_scaling(round(centre), at_centre + slope * (round(centre) - centre), slope)


def _as_scaling(points: float, log_odds: float, slope: float) -> Scaling:
    sign = 1 if slope > 0 else -1
    odds = math.exp(min(max(sign * log_odds, -700), 700))
    return Scaling(points, odds, math.log(2) / max(abs(slope), 1e-12), favours_event=sign > 0)


def _counted(one: Characteristic, schema: Schema, data: Dataset | None) -> Characteristic:
    """Without rows to count, each attribute has an equal share."""
    count = len(one.attributes)
    if data is None:
        return replace(one, attributes=tuple(replace(it, share=1 / count) for it in one.attributes))
    held = one.attribute_of(schema, data.x)
    rows, events, others = (
        np.bincount(held, data.weight * counts, count) for counts in (1, data.y == 1, data.y == 0)
    )
    woe = np.zeros(count)
    if events.any() and others.any():
        # A row that lacks a class would have an infinite weight of evidence.
        pad = np.where(np.minimum(events, others) > 0, 0, 0.5)
        woe = np.log((others + pad) / others.sum()) - np.log((events + pad) / events.sum())
        woe *= (events + others > 0) * (-1 if schema.target.event_is == "wanted" else 1)
    attributes = (
        replace(
            row,
            rows=float(events[at] + others[at]),
            events=float(events[at]),
            share=float(rows[at] / rows.sum()),
            event_rate=float(events[at] / known) if (known := events[at] + others[at]) else None,
            woe=float(woe[at]),
        )
        for at, row in enumerate(one.attributes)
    )
    return replace(one, attributes=tuple(attributes))


def _reasons(
    model: Contents,
    foreign: ForeignCard,
    parts: list[Rows],
    data: Dataset | None,
    settings: Settings,
) -> ReasonTable:
    """The settings come first, then the source's own codes and references, then the sample."""
    assert model.card is not None
    wanted = settings.reasons
    is_stated = "reference" in wanted.model_fields_set
    if data is None and is_stated and wanted.reference != "best":
        raise InputError(f"reasons.reference = {wanted.reference!r} needs --data. Give it.")
    if data is None:
        settings = settings.model_copy(
            update={"reasons": wanted.model_copy(update={"reference": "best"})}
        )
        data = Dataset(
            model.schema, np.empty((0, len(model.schema.features))), np.empty(0), np.empty(0)
        )
    table = reason_table(model, data, settings)
    assert table is not None
    if table.reference == "best":
        best = min if model.card.more_is_worse else max
        ends = (float(best(one.points)) for one in model.card.characteristics)
        table = replace(table, reference_points=tuple(ends))
    stated = [
        one.reference_points for one in foreign.characteristics if one.reference_points is not None
    ]
    if len(stated) == len(parts) and not is_stated:
        table = replace(table, reference="stated", reference_points=tuple(stated))
    is_worded = wanted.bins or any(
        it.reason_code or it.reason_text for it in settings.columns.values()
    )
    if is_worded or not any(row.reason for part in parts for row in part.sources):
        return table
    positions: dict[Reason, int] = {}
    inputs = []
    for source, part in enumerate(parts):
        own = [
            positions.setdefault(row.reason or Reason(part.column.name), len(positions))
            for row in part.sources
        ]
        by_bin = (
            (row.bins[0], at) for row, at in zip(part.attributes, own, strict=True) if at != own[0]
        )
        inputs.append(InputReasons(source, own[0], tuple(by_bin)))
    return replace(table, reasons=tuple(positions), inputs=tuple(inputs))


def _unlisted(parts: list[Rows]) -> list[str]:
    notes = []
    for what in ("missing values", "unseen levels"):
        if names := [quoted(part.column.name) for part in parts if what in part.unlisted]:
            notes.append(
                f"The source has no row for {what} of {listed(names)}: they get the worst points."
            )
    return notes
