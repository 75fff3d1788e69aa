"""Roles and levels as a settings file for the analyst to edit."""

from collections.abc import Sequence
from typing import Any

import tomli_w

from bmaforest.settings import Settings
from bmaforest.tables.names import name_key
from bmaforest.tables.roles.survey import Column

_HEADING = """\
# Edit, then run: bmaforest train FILE --config THIS_FILE
# role: input, id, frequency, weight, time or rejected
# level: interval, nominal, binary, ordinal or date
# An input also takes special_codes = [-9, 999], order = ["low", "high"] and
# monotone = "increasing" or "decreasing".

"""


def settings_text(columns: Sequence[Column], settings: Settings) -> str:
    """TOML with which `train` gives every column the same role and level."""
    general = settings.model_dump(
        mode="json",
        exclude_defaults=True,
        exclude_none=True,
        exclude={"columns", "id", "drop", "keep", "frequency", "weight", "time"},
    )
    given = {name_key(name): column for name, column in settings.columns.items()}
    parts = [_HEADING + tomli_w.dumps(general)]
    for column in columns:
        values: dict[str, Any] = {}
        if (declared := given.get(name_key(column.name))) is not None:
            values = declared.model_dump(exclude_defaults=True)
        # A role of input would vouch for the column, and so hide a leak of a target chosen later.
        # It would also let a derived column in whose source is protected later.
        may_change = (settings.target is None and not values) or column.name in settings.derived
        guessed_input = column.role == "input" and may_change
        if column.role != "target" and not (guessed_input and column.name not in settings.keep):
            values["role"] = column.role
        if column.role in ("input", "target"):
            values["level"] = column.level
        comment = "".join(letter if letter.isprintable() else " " for letter in column.reason)
        parts.append(f"# {comment}\n{tomli_w.dumps({'columns': {column.name: values}})}")
    return "\n".join(parts)
