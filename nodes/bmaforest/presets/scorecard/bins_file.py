"""The card's bins as a settings file: unedited, it gives the same card again."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

import tomli_w

from bmaforest.model.bin_words import EPOCH
from bmaforest.model.card import Card, Characteristic
from bmaforest.phrases import printable
from bmaforest.presets.scorecard.weights import ScorecardDetails
from bmaforest.settings import Settings
from bmaforest.settings.scorecard import MOST_ROWS, Shape
from bmaforest.tables.names import Names
from bmaforest.tables.schema import RARE_LEVELS, Input, Schema

_ROOM_FOR_EDITS = 10
_HEADING = """\
# The bins of the card. Edit, then run: bmaforest train FILE --config THIS_FILE
# Or edit them by eye: bmaforest workbench FILE --config THIS_FILE
# The points are then fitted again. Those in the comments are only a record.
#   cuts     a bin holds values above one cut, up to and including the next
#   groups   the levels of one list share a row
#   shape    of the event's rate: increasing, decreasing, peak, valley, free or auto
#   in_card  true puts the input in the card, and false keeps it out
# Delete a line to leave that choice to the search.
# spare_rows leaves room for your edits, beyond max_rows.

"""


def bins_text(details: ScorecardDetails, schema: Schema, settings: Settings) -> str:
    card = details.card
    general = settings.model_dump(
        mode="json", exclude_defaults=True, exclude_none=True, exclude={"columns", "execution"}
    )
    pairs = [one for one in card.characteristics if len(one.inputs) == 2]
    own = general.setdefault("scorecard", {})
    own.pop("tables", None)
    own["spare_rows"] = spare_rows(card.row_count, settings)
    own["pairs"] = 0
    parts = [_HEADING + tomli_w.dumps(general)]
    for pair, table in zip(pairs, fixed_tables(card, schema), strict=True):
        lines = [*_record(pair), "[[scorecard.tables]]"]
        for side, values in table.items():
            lines += [f"{side}.{key} = {_inline(value)}" for key, value in values.items()]
        parts.append("\n".join([*lines, ""]))

    names = Names(column.name for column in schema.inputs)
    columns: dict[str, dict[str, Any]] = {name: {} for name in names.names}
    for name, given in settings.columns.items():
        source = names.find(name)
        columns[name if source is None else names.names[source]] = given.model_dump(
            exclude_defaults=True
        )
    for one in card.characteristics:
        if len(one.inputs) == 1 and len(one.attributes) > 1:
            values = columns.pop(one.name) | fixed_bins(one, details.shapes[one.name], schema)
            parts.append(_section(one.name, values, _record(one)))
    for name, values in columns.items():
        is_left_out = name in names.names and not values.get("in_card")
        parts.append(_section(name, values | {"in_card": False} if is_left_out else values))
    return "\n".join(parts)


def spare_rows(row_count: int, settings: Settings) -> int:
    """Enough to leave some room for edits beside a card of that length."""
    return max(0, min(row_count + _ROOM_FOR_EDITS - settings.scorecard.max_rows, MOST_ROWS))


def fixed_bins(characteristic: Characteristic, shape: Shape, schema: Schema) -> dict[str, Any]:
    """The settings of its column that leave nothing to the search."""
    values = {"in_card": True, **_bins(characteristic, 0, schema)}
    is_ordered = "cuts" in values or schema.inputs[characteristic.inputs[0]].level == "ordinal"
    return values | {"shape": shape} if is_ordered else values


def fixed_tables(card: Card, schema: Schema) -> list[dict[str, Any]]:
    """The same for the two-way tables."""
    return [
        {
            side: {"input": schema.inputs[pair.inputs[at]].name, **_bins(pair, at, schema)}
            for at, side in enumerate(("down", "across"))
        }
        for pair in card.characteristics
        if len(pair.inputs) == 2
    ]


def cut_values(column: Input, cuts: Sequence[float]) -> list[float | date]:
    """As the settings write them."""
    if column.storage == "date":
        return [EPOCH + timedelta(days=cut) for cut in cuts]
    return [int(cut) if float(cut).is_integer() and abs(cut) < 2**53 else cut for cut in cuts]


def _bins(characteristic: Characteristic, side: int, schema: Schema) -> dict[str, Any]:
    slots = characteristic.slots(schema)[side]
    column = slots.column
    if not column.code_count:
        return {"cuts": cut_values(column, slots.cuts)}
    groups = dict.fromkeys(row.bins[side].levels for row in characteristic.attributes)
    names = (*column.levels, RARE_LEVELS)
    return {"groups": [[names[code] for code in group] for group in groups if group]}


def _record(characteristic: Characteristic) -> list[str]:
    return [f"# {row.points:>4}  {printable(row.label)}" for row in characteristic.attributes]


def _section(name: str, values: dict[str, Any], comments: Sequence[str] = ()) -> str:
    """tomli_w would give every cut and level a line of its own."""
    short = {key: values[key] for key in ("cuts", "groups") if key in values}
    others = {key: value for key, value in values.items() if key not in short}
    heading, rest = tomli_w.dumps({"columns": {name: {"": 0} | others}}).split('"" = 0\n', 1)
    lines = [*comments, *(f"{key} = {_inline(value)}" for key, value in short.items())]
    return heading + "".join(f"{line}\n" for line in lines) + rest


def _inline(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"key": value}).removeprefix("key = ").rstrip("\n")
