"""Writes settings.md from the parser and the settings model: python docs/write_settings_page.py"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bmaforest.settings import Settings
from bmaforest.settings.monitoring import MonitoringSettings
from bmaforest.settings.tables import ColumnSettings, ReadingSettings
from bmaforest_flows.cli import COMMANDS, make_parser

PAGE = Path(__file__).with_name("settings.md")
READING_FLAGS = {f"--{name.replace('_', '-')}" for name in ReadingSettings.model_fields}

OPENING = """\
<!-- Written by write_settings_page.py. Change the descriptions in the code, and run that. -->
# Settings and commands

One set of settings serves the flags, the `--config` file, the form in Prefect's UI and the
estimators' `settings=`. Flags override the file. An unknown name or an impossible value is refused.

```toml
target = "BAD"
preset = "paper"
trees = 20
drop = ["REASON"]

[paper]
base = 1.002

[columns.DEBTINC]
monotone = "increasing"
special_codes = [-9]
```

## Commands

The exit status is 0 when the work is done, 2 for bad input or usage, and 1 for anything else.
Outputs replace an earlier file of the same name. `MODEL` is a path, `runs:/RUN_ID` or
`models:/NAME@champion`.
"""


def page() -> str:
    parts = [OPENING]
    for name, parser in commands().items():
        parts += _command(name, parser)
    parts += ["## Training settings\n", *_group(Settings, "Top level")]
    parts += _group(ColumnSettings, "`[columns.NAME]`")
    parts += [
        "## Monitoring settings\n",
        "For `bmaforest monitor --config`; `[reading]` is as above.\n",
    ]
    parts += _group(MonitoringSettings, "Top level", skip="reading")
    return "\n".join(parts)


def commands() -> dict[str, argparse.ArgumentParser]:
    return next(action.choices for action in make_parser()._actions if action.choices)


def _command(name: str, parser: argparse.ArgumentParser) -> list[str]:
    rows, reading = [], []
    for action in parser._actions[1:]:
        flags = action.option_strings
        # In `export`, --table is the table that the code will read.
        if READING_FLAGS.intersection(flags) and (name, flags) != ("export", ["--table"]):
            reading.append(f"`{flags[0]}`")
            continue
        value = action.metavar or "|".join(action.choices or ()) or action.dest.upper()
        words = [*flags[-1:], *([] if action.nargs == 0 else [value])]
        rows.append([f"`{' '.join(words)}`", action.help % vars(action)])
    if reading:
        rows.append([", ".join(reading), "As in [`[reading]`](#reading)."])
    summary = COMMANDS[name].summary
    return [
        f"### `bmaforest {name}`\n",
        f"{summary[0].upper()}{summary[1:]}.\n",
        _table(["Argument", "Meaning"], rows),
    ]


def _group(group: type[BaseModel], title: str, skip: str = "", prefix: str = "") -> Iterator[str]:
    schema = group.model_json_schema()["properties"]
    nested = {
        n: f.default for n, f in group.model_fields.items() if isinstance(f.default, BaseModel)
    }
    rows = [
        [f"`{name}`", _values(schema[name]), _default(field.default), field.description]
        for name, field in group.model_fields.items()
        if name not in nested
    ]
    yield f"### {title}\n"
    yield _table(["Setting", "Values", "Default", "Meaning"], rows)
    for name, inner in nested.items():
        if name != skip and type(inner).model_fields:
            yield from _group(type(inner), f"`[{prefix}{name}]`", prefix=f"{prefix}{name}.")


def _values(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(_values(one) for one in schema["anyOf"] if one.get("type") != "null")
    if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return ", ".join(f"`{json.dumps(choice)}`" for choice in choices)
    words = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
    bounds = [f"{sign} {schema[key]:,}" for key, sign in words.items() if key in schema]
    kinds = {"string": "text", "array": "list", "object": "tables", "boolean": "`true`, `false`"}
    return " ".join([kinds.get(schema["type"], schema["type"]), ", ".join(bounds)]).strip()


def _default(value: Any) -> str:
    return "" if value in (None, [], {}) else f"`{json.dumps(value)}`"


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
