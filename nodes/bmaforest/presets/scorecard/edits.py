"""What the modeller's settings fix of the card, checked against the inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from bmaforest.errors import InputError, did_you_mean
from bmaforest.model.bin_words import EPOCH, level_code
from bmaforest.settings import Settings
from bmaforest.settings.scorecard import Shape, TableSide, Value
from bmaforest.settings.tables import ColumnSettings
from bmaforest.tables.cells.numerals import parse_number
from bmaforest.tables.names import Names, name_key, quoted
from bmaforest.tables.schema import Input, Schema, Target, level_key, number_text

_MONOTONE: dict[int, Shape] = {1: "increasing", -1: "decreasing"}
_MOST_CUTS = 100
# The settings of a column that edit a card.
EDIT_KEYS = ("in_card", "cuts", "groups", "missing_with", "codes_with", "shape", "edit_reason")


@dataclass(frozen=True)
class Edits:
    """For one input. None leaves the matter to the search.

    groups: level codes.
    codes: the slots of special codes. Those of a quantity count from the end, where -1 is missing.
    lowest, highest: the slots of ranked codes, by the event's rate that they must have.
    joins: the slots of codes or missing values that share a row, each with a value of that row.
    """

    cuts: tuple[float, ...] | None = None
    groups: tuple[tuple[int, ...], ...] | None = None
    shape: Shape | None = None
    in_card: bool | None = None
    codes: tuple[int, ...] = ()
    lowest: tuple[int, ...] = ()
    highest: tuple[int, ...] = ()
    joins: tuple[tuple[int, Value], ...] = ()

    @property
    def has_order(self) -> bool:
        """Whether some of the input's values may not score above others."""
        return bool(self.shape not in (None, "free") or self.lowest or self.highest)


def column_edits(schema: Schema, settings: Settings) -> list[Edits]:
    """For each input."""
    names = Names(column.name for column in schema.inputs)
    # The cuts of a protected column make its groups.
    elsewhere = set(map(name_key, (*settings.drop, *settings.protected)))
    edits = [Edits(shape=_MONOTONE.get(column.monotone)) for column in schema.inputs]
    for name, given in settings.columns.items():
        if (source := names.find(name)) is not None:
            edits[source] = _edits(schema.inputs[source], given, schema.target)
        elif _is_in_card(given) and given.role != "rejected" and name_key(name) not in elsewhere:
            raise InputError(
                f"The settings put {quoted(name)} in the card, but it is not an input. "
                "Give it the role input, or set in_card = false."
            )
    return edits


def without_edits(settings: Settings) -> Settings:
    """The settings of the automatic card. What they say about the table itself is kept."""
    unset = {key: ColumnSettings.model_fields[key].default for key in EDIT_KEYS}
    columns = {name: given.model_copy(update=unset) for name, given in settings.columns.items()}
    scorecard = settings.scorecard.model_copy(update={"overrides": [], "spare_rows": 0})
    return settings.model_copy(update={"columns": columns, "scorecard": scorecard})


def table_edits(
    schema: Schema, settings: Settings, edits: Sequence[Edits]
) -> list[dict[int, Edits]]:
    """For each two-way table, the bins of its two inputs, by their positions."""
    names = Names(column.name for column in schema.inputs)
    tables: list[dict[int, Edits]] = []
    for table in settings.scorecard.tables:
        sides = dict(_side(schema, names, side, edits) for side in (table.down, table.across))
        if len(sides) < 2 or any(set(sides) == set(other) for other in tables):
            raise InputError(
                f"scorecard.tables pairs {quoted(table.down.input)} with "
                f"{quoted(table.across.input)}. A table needs two inputs, and a pair one table."
            )
        tables.append(dict(sorted(sides.items())))
    return tables


def _side(
    schema: Schema, names: Names, side: TableSide, edits: Sequence[Edits]
) -> tuple[int, Edits]:
    source = names.find(side.input)
    if source is None:
        hint = did_you_mean(side.input, names.names)
        raise InputError(
            f"scorecard.tables names {quoted(side.input)}, which is not an input.{hint}"
        )
    column = schema.inputs[source]
    if column.monotone or edits[source].lowest or edits[source].highest:
        raise InputError(
            f"Column {quoted(column.name)} is monotone or has ranked codes, which a two-way table "
            "would not keep. Remove that setting, or the table from scorecard.tables."
        )
    if side.cuts is None and side.groups is None:
        raise InputError(f"Give {quoted(column.name)} its cuts or groups in scorecard.tables.")
    return source, Edits(_cuts(column, side.cuts), _groups(column, side.groups))


def _is_in_card(given: ColumnSettings) -> bool | None:
    has_bins = given.cuts is not None or given.groups is not None
    return True if has_bins and given.in_card is None else given.in_card


def _edits(column: Input, given: ColumnSettings, target: Target) -> Edits:
    def slots(codes: Sequence[float | str]) -> tuple[int, ...]:
        return tuple(slot for code in codes if (slot := _code_slot(column, str(code))) is not None)

    codes, ranked = slots(given.codes), (slots(given.best_codes), slots(given.worst_codes))
    lowest, highest = reversed(ranked) if target.event_is == "wanted" else ranked
    groups = _groups(column, given.groups)
    if column.code_count and column.level != "ordinal":
        apart = set(codes) - {code for group in groups or () for code in group}
        groups = (*(groups or ()), *((code,) for code in sorted(apart)))

    joins = [] if given.missing_with is None else [(-1, given.missing_with)]
    for code, value in given.codes_with.items():
        slot, place = _code_slot(column, code), f"codes_with of column {quoted(column.name)}"
        if slot is None or slot not in codes:
            raise InputError(f"{place} lists {quoted(code)}. List it under special_codes too.")
        if slot in (*lowest, *highest):
            raise InputError(
                f"{place} lists {quoted(code)}, which is ranked as best or worst, and so needs "
                "its own row. Remove one of the two."
            )
        joins.append((slot, value))
    return Edits(
        cuts=_cuts(column, given.cuts),
        groups=groups,
        shape=_shape(column, given),
        in_card=_is_in_card(given),
        codes=codes,
        lowest=lowest,
        highest=highest,
        joins=tuple(joins),
    )


def _code_slot(column: Input, text: str) -> int | None:
    number = parse_number(text, ".")
    spelt = text if number is None else number_text(number)
    if column.code_count:
        return level_code(column, spelt)
    keys = [level_key(column.code_text(code)) for code in column.special_codes]
    return keys.index(level_key(spelt)) - len(keys) - 1 if level_key(spelt) in keys else None


def _shape(column: Input, given: ColumnSettings) -> Shape | None:
    monotone = _MONOTONE.get(column.monotone)
    if given.shape is None or given.shape == "auto":
        return monotone
    if monotone not in (None, given.shape):
        raise InputError(
            f"Column {quoted(column.name)} is monotone {monotone}, but has the shape "
            f"{given.shape}. Remove one of the two."
        )
    if column.code_count and column.level != "ordinal" and given.shape != "free":
        raise InputError(
            f"Column {quoted(column.name)} is nominal, so it has no shape. "
            "List its levels under order, or remove shape."
        )
    return given.shape


def _cuts(column: Input, cuts: Sequence[float | date] | None) -> tuple[float, ...] | None:
    if cuts is None:
        return None
    name, is_date = quoted(column.name), column.storage == "date"
    if column.code_count:
        raise InputError(
            f"Column {name} has levels, so it takes groups, not cuts. "
            "If it is a quantity, set its level to interval."
        )
    if any(isinstance(cut, date) != is_date for cut in cuts):
        example = "dates, such as [2023-12-31]" if is_date else "numbers, such as [60, 120]"
        raise InputError(f"The cuts of column {name} must be {example}.")
    numbers = tuple(float((cut - EPOCH).days if isinstance(cut, date) else cut) for cut in cuts)
    if len(numbers) > _MOST_CUTS or any(low >= high for low, high in pairwise(numbers)):
        raise InputError(
            f"The cuts of column {name} must rise. List each once, lowest first, and at most "
            f"{_MOST_CUTS} of them."
        )
    return numbers


def _groups(
    column: Input, groups: Sequence[Sequence[str]] | None
) -> tuple[tuple[int, ...], ...] | None:
    if groups is None:
        return None
    name = quoted(column.name)
    if not column.code_count:
        raise InputError(
            f"Column {name} is a quantity, so it takes cuts, not groups. "
            "If its values are codes, set its level to nominal."
        )
    found, seen = [], set()
    for group in groups:
        members = [_listed_level(column, level) for level in group]
        if not members:
            raise InputError(f"Column {name} has an empty group. Remove it.")
        for level, code in zip(group, members, strict=True):
            if code in seen:
                raise InputError(
                    f"The groups of column {name} list {quoted(level)} twice. Keep one."
                )
            seen.add(code)
        if column.level == "ordinal" and max(members) - min(members) >= len(members):
            raise InputError(
                f"Column {name} is ordinal, so a group must hold neighbouring levels, which "
                f"{quoted(group[0])} and its group are not. Change it, or make the column nominal."
            )
        found.append(tuple(sorted(members)))
    return tuple(found)


def _listed_level(column: Input, level: str) -> int:
    if (code := level_code(column, level)) is None:
        hint = did_you_mean(level, column.levels) or " Remove it."
        raise InputError(
            f"The groups of column {quoted(column.name)} list {quoted(level)}, which is not one "
            f"of its levels.{hint}"
        )
    return code
