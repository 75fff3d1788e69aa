"""Writing a card's edits into a settings file, whose other settings and comments stay."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import tomli_w
import tomlkit
from tomlkit.exceptions import TOMLKitError

from bmaforest.presets.scorecard.bins_file import spare_rows
from bmaforest.presets.scorecard.edits import EDIT_KEYS
from bmaforest.settings import Settings
from bmaforest.settings.layers import overlaid
from bmaforest.tables.names import Names
from bmaforest.workbench.bench import Draft

_HEADING = "# Saved by bmaforest workbench. To train it: bmaforest train FILE --config THIS_FILE\n"
# The points that a run notes in its scorecard.toml, which an edit would make untrue.
_RUN_HEADING, _RECORD = "# The bins of the card.", re.compile(r"^# +-?\d+  .*\n", re.MULTILINE)


def with_edits(text: str, draft: Draft, settings: Settings, flags: Mapping[str, Any]) -> str:
    """`text` is the file as it stands, or empty. `flags` are settings that override the file's."""
    wanted = _values(overlaid(tomllib.loads(text), flags), draft, settings)
    kept = _RECORD.sub("", text) if text.startswith(_RUN_HEADING) else text or _HEADING
    # TOML can spread one table over a file in ways that do not survive an edit in place.
    with suppress(TOMLKitError, ValueError):
        document = tomlkit.parse(kept)
        _make_equal(document, wanted)
        if tomllib.loads(edited := tomlkit.dumps(document)) == wanted:
            return edited
    return _HEADING + tomli_w.dumps(wanted)


def _values(values: dict[str, Any], draft: Draft, settings: Settings) -> dict[str, Any]:
    edits = _plain(draft.edits.model_dump(exclude_defaults=True))
    card = {"spare_rows": spare_rows(draft.card.row_count, settings), "pairs": 0}
    card = values.get("scorecard", {}) | card | {key: edits[key] for key in ("tables", "overrides")}
    unset = [key for key in ("spare_rows", "pairs", "tables", "overrides") if not card[key]]
    values["scorecard"] = {key: value for key, value in card.items() if key not in unset}
    if not values["scorecard"]:
        del values["scorecard"]

    columns = values["columns"] = dict(values.get("columns", {}))
    names = Names(edits["columns"])
    spelt = {names.find(name): name for name in columns}
    for source, (name, own) in enumerate(edits["columns"].items()):
        given = columns.get(spelt.get(source, name), {})
        others = {key: value for key, value in given.items() if key not in EDIT_KEYS}
        columns[spelt.get(source, name)] = others | own
    return values


def _make_equal(table: Any, wanted: Mapping[str, Any]) -> None:
    """A setting that has its value already keeps its spelling and its comment."""
    now = table.unwrap()
    for key in now.keys() - wanted.keys():
        del table[key]
    for key, value in wanted.items():
        if key == "codes_with" and now.get(key) != value:
            line = tomlkit.inline_table()
            line.update(value)
            table[key] = line
        elif isinstance(value, dict) and now.get(key) != value:
            if key not in now:
                table[key] = tomlkit.table(is_super_table=key == "columns")
            _make_equal(table[key], value)
        elif now.get(key) != value:
            table[key] = value


def _plain(value: Any) -> Any:
    """With 35 for 35.0."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if is_whole else value
