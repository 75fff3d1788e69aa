"""From one thing that the modeller did to the settings that say it."""

import math
from datetime import date
from typing import Any, Literal

import numpy as np
from pydantic import Field

from bmaforest.arrays import Integers
from bmaforest.errors import InputError
from bmaforest.model.bin_words import EPOCH, level_code, slot_holding
from bmaforest.model.card import Bin, Characteristic, Range, Slots
from bmaforest.presets.scorecard.bins_file import cut_values
from bmaforest.presets.scorecard.edits import column_edits
from bmaforest.settings.group import Group
from bmaforest.settings.layers import validated
from bmaforest.settings.scorecard import Override, Shape, Value
from bmaforest.settings.tables import ColumnSettings
from bmaforest.tables.cells.dates import parse_time
from bmaforest.tables.cells.numerals import parse_number
from bmaforest.tables.names import quoted
from bmaforest.tables.schema import RARE_LEVELS, Input
from bmaforest.workbench.bench import Bench, Draft
from bmaforest.workbench.card_edits import CardEdits, edit_values


class Move(Group):
    """what, to: a code, and a value of the row that it joins. None is missing, in both."""

    what: str | None
    to: str | None = None
    alone: bool = False


class NewPoints(Group):
    """row: a value of it; None is missing. points: None gives the fitted ones back."""

    row: str | None
    points: int | Literal["neutral", "worst"] | None
    reason: str = ""


class Change(Group):
    """For one input, or with `automatic` for all. cuts: as typed; an ordinal input's are levels."""

    input: str | None = None
    automatic: bool = False
    in_card: bool | None = None
    cuts: list[str] | None = Field(None, max_length=1_000)
    groups: list[list[str]] | None = Field(None, max_length=1_000)
    shape: Shape | Literal["auto"] | None = None
    move: Move | None = None
    points: NewPoints | None = None
    reason: str | None = None


def changed(bench: Bench, draft: Draft, change: Change) -> CardEdits:
    """`Bench.refit` checks the result as training would."""
    if change.input is None:
        return bench.automatic.edits if change.automatic else draft.edits
    source = bench.names.require(change.input, "the page")
    name = bench.names.names[source]
    if change.automatic:
        return draft.edits.with_inputs_of(bench.automatic.edits, [name])
    edited = _Edited(bench, draft, source)
    if change.cuts is not None or change.groups is not None:
        edited.regroup(change.cuts, change.groups)
    if change.move is not None:
        edited.move(change.move)
    if change.points is not None:
        edited.set_points(change.points)
    if change.in_card is False and edited.overrides:
        raise InputError(f"{quoted(name)} has points that were set by hand. Remove those first.")
    given = {"in_card": change.in_card, "shape": change.shape}
    values = edited.values | {key: value for key, value in given.items() if value is not None}
    if change.reason is not None:
        values["edit_reason"] = change.reason.strip() or None
    return draft.edits.with_input(name, validated(ColumnSettings, values), edited.overrides)


def value_in(column: Input, held: Bin) -> Value | None:
    """A value that names this row in the settings. None is the row of missing values alone."""
    if held.levels:
        return (*column.levels, RARE_LEVELS)[held.levels[0]]
    if held.range is not None:
        return cut_values(column, [_number_in(column, held.range)])[0]
    codes = sorted(held.special_codes, key=lambda code: not column.rank(code))
    return _code_value(column, codes[0]) if codes else None


def _number_in(column: Input, held: Range) -> float:
    """Its upper end if it has one. A special code lies in no range."""
    above, number = held.above, held.up_to
    if number is None:
        number = float(math.floor(above or 0))
        while number <= (above or 0) or number in column.special_codes:
            number += max(1.0, math.ulp(number))
    while number in column.special_codes:
        number = number - max(1.0, math.ulp(number)) if above is None else (above + number) / 2
    return number


def _code_value(column: Input, code: float) -> Value:
    is_word = code in dict(column.code_words).values()
    return column.code_text(code) if is_word else code


class _Edited:
    """One input's settings while they are changed."""

    def __init__(self, bench: Bench, draft: Draft, source: int) -> None:
        self._bench, self._draft, self._fine = bench, draft, draft.partition.fine[source]
        self._column = self._fine.slots.column
        column, self.overrides = draft.edits.of_input(self._column.name)
        self.values: dict[str, Any] = edit_values(column or ColumnSettings())
        own = (one for one in draft.card.characteristics if one.inputs == (source,))
        self._now: Characteristic | None = next(own, None) if self.values["in_card"] else None

    def regroup(self, cuts: list[str] | None, groups: list[list[str]] | None) -> None:
        if cuts is not None and self._column.level == "ordinal" and self._column.levels:
            groups, cuts = _runs(self._column, cuts), None
        if cuts is not None:
            typed = sorted({_typed_cut(self._column, text) for text in cuts})
            self.values["cuts"] = cut_values(self._column, typed)
        else:
            self.values["groups"] = sorted(self._in_order(group) for group in groups or () if group)
        self.values["in_card"] = True
        if self._now is not None:
            self._follow_rows(self._now)

    def move(self, move: Move) -> None:
        """All sharing is written anew, so that nothing follows the value that moves."""
        slots, (one, by_slot) = self._fine.slots, self._rows()
        moved = self._slot(move.what)
        if moved < slots.ordinary:
            raise InputError(f"{quoted(move.what)} is not a special code.")
        if any(self._slot(override.value) == moved for override in self.overrides):
            raise InputError("That row's points were set by hand. Remove them before you move it.")
        before = by_slot.copy()
        by_slot[moved] = len(one.attributes) if move.alone else by_slot[self._slot(move.to)]
        missing = len(slots) - 1
        follows_points = self._fine.has_unplaced_missing and moved != missing
        self.values |= {"missing_with": None, "codes_with": {}}
        codes = dict(enumerate(self._column.special_codes, start=slots.ordinary))
        for slot in (*codes, *([] if follows_points else [missing])):
            if (row := by_slot[slot]) in before[: slots.ordinary]:
                value = value_in(self._column, one.attributes[row].bins[0])
            else:
                shared = tuple(code for at, code in codes.items() if by_slot[at] == row)
                value = value_in(self._column, Bin(special_codes=shared))
            if slot == missing:
                self.values["missing_with"] = value
            elif self._slot(value) != slot:
                self.values["codes_with"][self._column.code_text(codes[slot])] = value

    def set_points(self, new: NewPoints) -> None:
        one, by_slot = self._rows()
        row = by_slot[self._slot(new.row)]
        self.overrides = [it for it in self.overrides if by_slot[self._slot(it.value)] != row]
        if new.points is None:
            return
        if not new.reason.strip():
            raise InputError("Give a reason for points that are set by hand. The report prints it.")
        value = value_in(self._column, one.attributes[row].bins[0])
        given = {"column": one.name, "value": value, "missing": value is None}
        self.overrides.append(
            validated(Override, given | {"points": new.points, "reason": new.reason})
        )

    def _rows(self) -> tuple[Characteristic, Integers]:
        if self._now is None:
            raise InputError(f"Put {quoted(self._column.name)} in the card first.")
        return self._now, self._now.lookup([self._fine.slots])

    def _slot(self, value: Value | None) -> int:
        slots = self._fine.slots
        return len(slots) - 1 if value is None else slot_holding(slots, value, "The page")

    def _in_order(self, levels: list[str]) -> list[str]:
        return sorted(levels, key=lambda level: level_code(self._column, level) or 0)

    def _follow_rows(self, old: Characteristic) -> None:
        """A value that named a row must name the row in which most of that row's cases now lie."""
        bench, slots = self._bench, self._fine.slots
        edits = self._draft.edits.with_input(old.name, validated(ColumnSettings, self.values), [])
        new = column_edits(bench.data.schema, edits.applied_to(bench.settings))[slots.source]
        both = Slots(slots.source, slots.column, tuple(sorted({*slots.cuts, *(new.cuts or ())})))
        if new.cuts is not None:
            bounds = (None, *new.cuts, None)
            bins = [Bin(Range(*bounds[at : at + 2])) for at in range(len(new.cuts) + 1)]
        else:
            bins = [Bin(levels=group) for group in new.groups or ()]
        was = old.lookup([both])
        cases = np.bincount(both.of_rows(bench.data.schema, bench.data.x), minlength=len(both))

        def followed(value: Value | None) -> Value | None:
            if value is None or (slot := slot_holding(both, value, "")) >= both.ordinary:
                return value
            kept = [[at for at in both.of_bin(held) if was[at] == was[slot]] for held in bins]
            most = max(range(len(bins)), key=lambda at: (cases[kept[at]].sum(), slot in kept[at]))
            return value if slot in kept[most] else value_in(slots.column, bins[most])

        self.values["missing_with"] = followed(self.values["missing_with"])
        self.values["codes_with"] = {c: followed(it) for c, it in self.values["codes_with"].items()}
        self.overrides = [
            it.model_copy(update={"value": followed(it.value)}) for it in self.overrides
        ]


def _runs(column: Input, last_levels: list[str]) -> list[list[str]]:
    slots = Slots(0, column)
    stops = sorted(
        {*(slot_holding(slots, level, "A cut") + 1 for level in last_levels), slots.ordinary}
    )
    return [
        list(column.levels[start:stop]) for start, stop in zip([0, *stops], stops, strict=False)
    ]


def _typed_cut(column: Input, text: str) -> float:
    number: float | None
    if column.storage == "date":
        try:
            number, example = (date.fromisoformat(text.strip()) - EPOCH).days, ""
        except ValueError:
            number, example = None, "a date such as 2023-12-31"
    elif column.storage == "time":
        number, example = parse_time(text), "a time such as 14:30"
    else:
        number, example = parse_number(text, "."), "a number such as 1200.5"
    if number is None or not math.isfinite(number):
        raise InputError(f"{quoted(text)} is not a cut for {quoted(column.name)}. Type {example}.")
    return float(number)
