"""A model's table of reasons, from the wording in the settings and from its training rows."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from bmaforest.arrays import Flags, Floats
from bmaforest.errors import InputError, did_you_mean
from bmaforest.model.card import Bin, Card, Range
from bmaforest.model.contents import Contents
from bmaforest.model.reason_table import InputReasons, Reason, ReasonTable
from bmaforest.phrases import listed
from bmaforest.settings import Settings
from bmaforest.settings.reasons import BinReason, ReasonSettings
from bmaforest.statistics.priors import row_factors
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.names import Names, quoted
from bmaforest.tables.schema import Input, Schema, level_key, number_text

# "At or slightly above" the cut-off: the lowest passing scores, up to this share of all applicants.
NEAR_CUTOFF_SHARE = 0.1


def check_wording(schema: Schema, settings: Settings) -> None:
    """Refuse before training what `reason_table` would refuse after it."""
    _worded(schema, range(len(schema.inputs)), settings)


def reason_table(model: Contents, data: Dataset, settings: Settings) -> ReasonTable | None:
    """None for a forest that was given no wording."""
    has_wording = any(own.reason_code or own.reason_text for own in settings.columns.values())
    if not (has_wording or settings.reasons.bins or model.card):
        return None
    table = _worded(model.schema, model.inputs_used.tolist(), settings)
    if model.card is None:
        return table
    weight = data.weight * row_factors(data.y, model.forest.link.prior_factors)
    points = _reference_points(model.card, data, weight, settings.reasons).round(1)
    return replace(
        table, reference=settings.reasons.reference, reference_points=tuple(points.tolist())
    )


def reworded(
    model: Contents, settings: Settings, named: Collection[str], data: Dataset | None
) -> ReasonTable:
    """The model's table under new settings. Wording that they do not give stays as it is.

    named: the settings of `[reasons]` that were given anew.
    """
    old, new = model.reason_table, _worded(model.schema, model.inputs_used.tolist(), settings)
    names = Names(column.name for column in model.schema.inputs)
    own = settings.columns.items()
    worded = {names.find(name) for name, it in own if it.reason_code or it.reason_text}
    positions: dict[Reason, int] = {}

    def position(table: ReasonTable, at: int) -> int:
        return positions.setdefault(table.reasons[at], len(positions))

    inputs = []
    for before, after in zip(old.inputs, new.inputs, strict=True):
        usual = position(*((new, after.usual) if after.source in worded else (old, before.usual)))
        table, given = (new, after) if "bins" in named or after.by_bin else (old, before)
        by_bin = tuple((held, position(table, at)) for held, at in given.by_bin)
        inputs.append(InputReasons(after.source, usual, by_bin))
    table, wanted = replace(old, reasons=tuple(positions), inputs=tuple(inputs)), settings.reasons
    if model.card is None or not {"reference", "cutoff_points"} & set(named):
        return table
    if wanted.reference == "cutoff":
        if data is None:
            raise InputError(
                "The reference cutoff needs rows to work on. Give a table with --data."
            )
        points = _reference_points(model.card, data, data.weight, wanted).tolist()
    else:
        is_best, card = wanted.reference == "best", model.card
        points = [
            float(it.points.max()) if is_best else it.mean_points for it in card.characteristics
        ]
    rounded = tuple(round(one, 1) for one in points)
    return replace(table, reference=wanted.reference, reference_points=rounded)


def _reference_points(card: Card, data: Dataset, weight: Floats, wanted: ReasonSettings) -> Floats:
    if wanted.reference == "best":
        return np.array([one.points.max() for one in card.characteristics], dtype=np.float64)
    points = card.points_of(data.schema, data.x)
    if wanted.cutoff_points is not None:
        weight = np.where(_near_cutoff(points.sum(axis=1), weight, wanted.cutoff_points), weight, 0)
    return np.average(points, axis=0, weights=weight)


def _near_cutoff(totals: Floats, weight: Floats, cutoff: float) -> Flags:
    if not totals.min() < cutoff <= totals.max():
        raise InputError(
            f"reasons.cutoff_points is {number_text(cutoff)}, but the training rows score from "
            f"{totals.min()} to {totals.max()} points. Give a score that some pass and some fail."
        )
    passes = totals >= cutoff
    share = min(1.0, NEAR_CUTOFF_SHARE * weight.sum() / weight[passes].sum())
    highest = np.quantile(totals[passes], share, weights=weight[passes], method="inverted_cdf")
    return passes & (totals <= highest)


def _worded(schema: Schema, sources: Sequence[int], settings: Settings) -> ReasonTable:
    """Entries with one code are one reason, and so are those with one text."""
    names = Names(column.name for column in schema.inputs)
    own = {names.find(name): given for name, given in settings.columns.items()}
    texts = _texts_by_code(settings)
    codes = {text: code for code, text in reversed(texts.items())}
    bins: dict[int, list[BinReason]] = {}
    for rule in settings.reasons.bins:
        for name in rule.columns:
            if (source := names.find(name)) is None:
                hint = did_you_mean(name, names.names)
                raise InputError(f"reasons.bins names {quoted(name)}, which is not an input.{hint}")
            bins.setdefault(source, []).append(rule)
    positions: dict[Reason, int] = {}
    speaks_for: dict[int, dict[str, None]] = {}

    def position(column: Input, code: str | None, text: str | None) -> int:
        code = code or codes.get(text or "", "")
        reason = Reason(texts.get(code, ""), code) if code else Reason(text or column.name)
        at = positions.setdefault(reason, len(positions))
        speaks_for.setdefault(at, {})[column.name] = None
        return at

    inputs = []
    for source in sources:
        column, given = schema.inputs[source], own.get(source)
        code, text = (given.reason_code, given.reason_text) if given else (None, None)
        usual, rules = position(column, code, text), bins.get(source, [])
        by_bin = tuple((_bin(r, column), position(column, r.code, r.text)) for r in rules)
        inputs.append(InputReasons(source, usual, by_bin))
    reasons = (
        replace(reason, text=reason.text or listed(list(speaks_for[at])))
        for reason, at in positions.items()
    )
    return ReasonTable(tuple(reasons), tuple(inputs))


def _texts_by_code(settings: Settings) -> dict[str, str]:
    pairs = [(own.reason_code, own.reason_text) for own in settings.columns.values()]
    pairs += [(rule.code, rule.text) for rule in settings.reasons.bins]
    texts: dict[str, str] = {}
    for code, text in pairs:
        if code and text and texts.setdefault(code, text) != text:
            raise InputError(
                f"The reason code {quoted(code)} has two texts, {quoted(texts[code])} and "
                f"{quoted(text)}. Give it one, or use two codes."
            )
    return texts


def _bin(rule: BinReason, column: Input) -> Bin:
    levels = {level_key(level): code for code, level in enumerate(column.levels)}
    special = {level_key(column.code_text(code)): code for code in column.special_codes}
    values = [level_key(value).removesuffix(".0") for value in rule.values]
    for value, typed in zip(values, rule.values, strict=True):
        if value not in levels and value not in special:
            raise InputError(
                f"reasons.bins lists {quoted(typed)} for {quoted(column.name)}, which has no such "
                f"common level or special code.{did_you_mean(typed, [*column.levels, *special])}"
            )
    return Bin(
        _range(rule, column),
        tuple(levels[value] for value in values if value not in special),
        tuple(special[value] for value in values if value in special),
        rule.missing,
    )


def _range(rule: BinReason, column: Input) -> Range | None:
    bounds = [bound for bound in (rule.above, rule.up_to) if bound is not None]
    if not bounds:
        return None
    place = f"reasons.bins gives a range for {quoted(column.name)}"
    if column.levels:
        raise InputError(f"{place}, which has levels. List them in values.")
    if any(isinstance(bound, date) != (column.storage == "date") for bound in bounds):
        raise InputError(f"{place}: use dates for a date, and numbers for any other input.")
    above, up_to = (
        float((bound - date(1970, 1, 1)).days) if isinstance(bound, date) else bound
        for bound in (rule.above, rule.up_to)
    )
    if above is not None and up_to is not None and above >= up_to:
        raise InputError(f"{place} that holds nothing: above must be less than up_to.")
    return Range(above, up_to)
