"""What is predicted: the target's task, its classes and its event."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.errors import InputError, did_you_mean
from bmaforest.phrases import counted
from bmaforest.settings import Settings
from bmaforest.settings.tables import ColumnSettings
from bmaforest.tables.cells.numerals import NULL_KEYS, parse_number
from bmaforest.tables.cells.typed_table import Levels, TypedTable
from bmaforest.tables.cells.values import parse_numbers
from bmaforest.tables.encoder import class_coder
from bmaforest.tables.limits import MAX_CLASSES
from bmaforest.tables.names import listed, quoted
from bmaforest.tables.roles.events import beside_two_outcomes, certain_event, event_meaning
from bmaforest.tables.schema import Target, level_key

# A target of whole numbers with no more different values than this has classes.
FEW_VALUES = 10
_NOT_KNOWN = {"NA", "N/A"}


@dataclass(frozen=True, eq=False)
class Outcomes:
    """y: for every row, NaN where there is none. doubt: why the user must name the event."""

    target: Target
    y: Floats
    notes: list[str]
    doubt: str | None = None


def read_target(
    table: TypedTable, position: int, declared: ColumnSettings, settings: Settings, weight: Floats
) -> Outcomes:
    """The target as the rows of positive weight show it."""
    rows = weight > 0
    name, kind = table.names.names[position], table.kinds[position]
    values = table.values[:, position]
    different = np.unique(values[rows & ~np.isnan(values)])
    if kind.storage in ("date", "time") or declared.level == "date":
        held = "times of day" if kind.storage == "time" else "dates"
        raise InputError(f"The target {quoted(name)} holds {held}. Predict a number or a class.")
    if declared.special_codes or declared.monotone:
        raise InputError(f"The target {quoted(name)} takes neither special_codes nor monotone.")
    if kind.fault is not None and declared.level in (None, "interval"):
        raise InputError(kind.fault)
    if len(different) == 0:
        raise InputError(f"The target {quoted(name)} has no values. Choose another column.")

    few = len(different) <= FEW_VALUES and (different == np.round(different)).all()
    has_classes = kind.storage == "text" or len(different) <= 2 or few or bool(declared.order)
    if declared.level is not None:
        has_classes = declared.level != "interval"
    if has_classes:
        return _classes(name, table.levels(position), declared, settings, weight)

    parse_numbers(table.cells(position), table.decimal)
    if len(different) == 1:
        raise InputError(f"The target {quoted(name)} is constant, so there is nothing to predict.")
    if np.abs(different).max() > 1e100:
        raise InputError(f"The target {quoted(name)} has values beyond 1e100. Rescale it.")
    if settings.event is not None or settings.event_is is not None:
        flag = "--event-is" if settings.event is None else "--event"
        raise InputError(
            f"The target {quoted(name)} is a quantity, which has no event. Remove {flag}, or "
            "set the column's level to nominal."
        )
    note = f"The target {quoted(name)} is a quantity: this is regression."
    return Outcomes(Target(name), values, [note])


def class_order(
    name: str, labels: Sequence[str], counts: Sequence[float], event: str | None
) -> list[int]:
    """Positions in `labels` in the order of `Target.classes`: sorted, and then the event.

    It never asks, as estimators may not: an event in doubt is the last class or the rarer word.
    """
    values = [parse_number(label, ".") for label in labels]
    numbers = [value for value in values if value is not None and not math.isnan(value)]
    numeric = len(numbers) == len(labels)
    order = sorted(
        range(len(labels)), key=lambda at: (numbers[at] if numeric else 0, level_key(labels[at]))
    )
    ordered = [labels[at] for at in order]
    chosen = None
    if event is not None:
        chosen = _find_event(name, ordered, event)
    elif len(labels) == 2:
        sizes = [counts[at] for at in order]
        chosen = certain_event(name, ordered, sizes)
        if chosen is None and not numeric:
            # Of yes and no, the former is certain once their counts are equal.
            chosen = certain_event("", ordered, [1, 1])
            chosen = int(sizes[1] <= sizes[0]) if chosen is None else chosen
    order.append(order.pop(-1 if chosen is None else chosen))
    return order


def _classes(
    name: str, levels: Levels, declared: ColumnSettings, settings: Settings, weight: Floats
) -> Outcomes:
    known = (weight > 0) & (levels.codes >= 0)
    counts = np.bincount(levels.codes[known], minlength=len(levels.spellings))
    totals = np.bincount(levels.codes[known], weight[known], len(levels.spellings))
    present, notes = np.flatnonzero(counts).tolist(), []
    if unknown := _not_outcomes(name, [levels.spellings[code] for code in present], settings):
        present = [code for code in present if levels.spellings[code] not in unknown]
        notes.append(f"{listed(unknown)} in the target {quoted(name)} was read as missing.")
    labels, sizes = [levels.spellings[code] for code in present], totals[present].tolist()
    cases = np.maximum(counts, totals) if settings.frequency is not None else counts
    _check_classes(name, labels, cases[present].tolist(), declared, levels.storage == "number")

    present = [present[at] for at in class_order(name, labels, sizes, settings.event)]
    target = Target(name, tuple(levels.spellings[code] for code in present))
    target = replace(target, event_is=event_meaning(target, settings))
    positions = np.full(len(levels.spellings) + 1, np.nan)
    positions[present] = np.arange(len(present))

    if len(labels) > 2:
        note = f"The target {quoted(name)} has {len(labels)} classes: {listed(labels)}."
        if levels.storage == "number" and declared.level is None:
            note += " For regression, set its level to interval."
        notes.append(note)
    doubt = _doubt(name, labels, sizes, declared, settings) if settings.event is None else None
    if settings.event is None and doubt is None:
        notes.append(
            f"The event is {name} = {quoted(target.classes[-1])}. --event chooses another level."
        )
    if settings.event_is is None and target.event_is is not None and doubt is None:
        notes.append(f"The event is taken to be {target.event_is}. --event-is says otherwise.")
    return Outcomes(target, positions[levels.codes], notes, doubt)


def _not_outcomes(name: str, labels: list[str], settings: Settings) -> list[str]:
    """Beside good and bad, or yes and no, NA is no third class."""
    if len(labels) < 3 or settings.reading.missing is not None:
        return []
    others = beside_two_outcomes(name, labels)
    return others if all(level_key(label) in NULL_KEYS for label in others) else []


def _doubt(
    name: str, labels: list[str], sizes: list[float], declared: ColumnSettings, settings: Settings
) -> str | None:
    subject = f"the target {quoted(name)}"
    if len(labels) == 2:
        if certain_event(name, labels, sizes) is not None:
            return None
        shares = [
            f"{quoted(one)} ({n / sum(sizes):.0%})" for one, n in zip(labels, sizes, strict=True)
        ]
        return (
            f"Which class of {subject} is the event, {shares[0]} or {shares[1]}? Name it with "
            "--event: the outcome to predict, such as a default or a response."
        )
    others = beside_two_outcomes(name, labels)
    others = others or [label for label in labels if level_key(label) in _NOT_KNOWN]
    if others and declared.level is None and not declared.order:
        return (
            f"Are the rows in which {subject} is {listed(others)} a class of their own? If so, "
            f"name the event among {listed(labels)} with --event. If their outcome is not known, "
            "empty those cells, or derive the target under [derived] in the settings."
        )
    if settings.prior is not None or settings.event_is is not None:
        flag = "--event-is" if settings.prior is None else "--prior"
        return (
            f"{flag} speaks of the event, and {subject} has {listed(labels)}. Name it with --event."
        )
    return None


def _check_classes(
    name: str, labels: list[str], counts: list[int], declared: ColumnSettings, numeric: bool
) -> None:
    subject = f"The target {quoted(name)}"
    otherwise = " For regression, set its level to interval." if numeric and len(labels) > 2 else ""
    if len(labels) == 1:
        raise InputError(
            f"{subject} has only one class, {quoted(labels[0])}. Training needs rows of another."
        )
    if len(labels) > MAX_CLASSES:
        raise InputError(
            f"{subject} has {len(labels):,} classes, and the limit is {MAX_CLASSES}. "
            f"Group them, or choose another column.{otherwise}"
        )
    if declared.level == "binary" and len(labels) > 2:
        raise InputError(f"{subject} is set to binary, but has the classes {listed(labels)}.")
    if lone := [label for label, count in zip(labels, counts, strict=True) if count == 1]:
        raise InputError(
            f"{subject} has {counted(len(lone), 'level')} with only one row: {listed(lone)}. "
            f"Correct, merge or remove each such class.{otherwise}"
        )


def _find_event(name: str, labels: list[str], event: str) -> int:
    code = class_coder(tuple(labels))(event, ".")
    if not 0 <= code < len(labels):
        raise InputError(
            f"The target {quoted(name)} has no level {quoted(event)} (from --event). "
            f"Its levels are {listed(labels)}.{did_you_mean(event, labels)}"
        )
    return int(code)
