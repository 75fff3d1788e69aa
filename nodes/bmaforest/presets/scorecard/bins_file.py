"""The card's bins as a settings file: unedited, it gives the same card again."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import tomli_w

from bmaforest.model.bin_words import EPOCH
from bmaforest.model.card import Characteristic
from bmaforest.phrases import printable
from bmaforest.presets.scorecard.weights import ScorecardDetails
from bmaforest.settings import Settings
from bmaforest.settings.scorecard import MOST_ROWS
from bmaforest.tables.names import Names
from bmaforest.tables.schema import RARE_LEVELS, Schema

_ROOM_FOR_EDITS = 10
_HEADING = """\
# The bins of the card. Edit, then run: bmaforest train FILE --config THIS_FILE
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
    for pair in pairs:
        lines = [*_record(pair), "[[scorecard.tables]]"]
        for at, side in enumerate(("down", "across")):
            values = {"input": schema.inputs[pair.inputs[at]].name, **_bins(pair, at, schema)}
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
            values = columns.pop(one.name) | {"in_card": True, **_bins(one, 0, schema)}
            if "cuts" in values or schema.inputs[one.inputs[0]].level == "ordinal":
                values["shape"] = details.shapes[one.name]
            parts.append(_section(one.name, values, _record(one)))
    for name, values in columns.items():
        is_left_out = name in names.names and not values.get("in_card")
        parts.append(_section(name, values | {"in_card": False} if is_left_out else values))
    return "\n".join(parts)


def spare_rows(row_count: int, settings: Settings) -> int:
    """Enough to leave some room for edits beside a card of that length."""
    return max(0, min(row_count + _ROOM_FOR_EDITS - settings.scorecard.max_rows, MOST_ROWS))


def _bins(characteristic: Characteristic, side: int, schema: Schema) -> dict[str, Any]:
    slots = characteristic.slots(schema)[side]
    column = slots.column
    if column.storage == "date" and not column.code_count:
        return {"cuts": [EPOCH + timedelta(days=cut) for cut in slots.cuts]}
    if not column.code_count:
        return {"cuts": [int(c) if c.is_integer() and abs(c) < 2**53 else c for c in slots.cuts]}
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
