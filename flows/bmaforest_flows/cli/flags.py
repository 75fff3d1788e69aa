"""Flags that are settings: their help and choices come from the model that also checks them."""

import argparse
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bmaforest.settings import Settings
from bmaforest.settings.database_urls import Url, is_url
from bmaforest.settings.layers import GroupT, read_settings, validated
from bmaforest.settings.tables import ReadingSettings
from bmaforest.settings.training import FLAG_NAMES

_PREFIX = "setting:"
_FLAGS = FLAG_NAMES | {"compare.presets": "preset"}
_OF_A_DATABASE = ("reading.table", "reading.query")
_METAVARS = {
    **dict.fromkeys(
        ("target", "frequency", "weight", "time", "segment", "id", "drop", "keep", "protected"),
        "COL",
    ),
    "partition": "COL",
    "incumbent": "COL|MODEL",
    **dict.fromkeys(("test_file", "file"), "FILE"),
    **dict.fromkeys(("prior", "inputs"), "P"),
    "table": "NAME",
    "query": "SQL",
    "event": "VALUE",
    "test_from": "DATE",
    "base": "B",
    "dask": "ADDRESS",
    "methods": "NAME",
    "separator": "SIGN",
    **dict.fromkeys(("encoding", "sheet", "device"), "NAME"),
    "budget": "AMOUNT",
    "cost": "AMOUNT|COL",
    "missing": "WORD",
    "century_start": "YEAR",
    "register_as": "NAME",
    "presets": "NAME",
    "tolerance": "SHARE",
}


def add_setting_flags(
    parser: argparse._ActionsContainer, *names: str, of: type[BaseModel] = Settings, **helps: str
) -> None:
    """Add a flag for each setting: "target" gives --target, "execution.workers" --workers.

    `helps` replace, by the last part of a name, a description that does not suit this command.
    """
    for name in names:
        *groups, last = name.split(".")
        group: Any = of
        for outer in groups:
            group = group.model_fields[outer].annotation
        field = _fields(group)[last]
        value, text = (
            field.get("anyOf", [field])[0],
            helps.get(last, field["description"]).replace("%", "%%"),
        )
        item = value.get("items", value)
        choices = "|".join(item.get("enum", ()))
        usual = "N" if item["type"] == "integer" else last.upper()
        options: dict[str, Any] = {"metavar": _METAVARS.get(last, choices or usual)}
        if value["type"] == "boolean":
            options = {"action": "store_const", "const": True}
        elif value["type"] == "array" and item["type"] == "string" and not choices:
            options["action"], text = "append", f"{text} May be repeated."
        elif value["type"] == "array":
            options["nargs"] = "+"
        if choices and options["metavar"] != choices:
            text += f" One of {', '.join(item['enum'])}."
        if (default := field.get("default")) not in (None, []) and value["type"] != "boolean":
            text += f" Default: {' '.join(map(str, default)) if 'items' in value else default}."
        flag = _FLAGS.get(name, last).replace("_", "-")
        parser.add_argument(f"--{flag}", dest=_PREFIX + name, help=text, **options)


def add_reading_flags(parser: argparse.ArgumentParser, *, database: bool = True) -> None:
    if database:
        add_setting_flags(
            parser.add_argument_group("reading a database, or a query"), *_OF_A_DATABASE
        )
    group = parser.add_argument_group("reading a file (worked out unless given)")
    names = (f"reading.{name}" for name in ReadingSettings.model_fields)
    add_setting_flags(group, *(name for name in names if name not in _OF_A_DATABASE))


def add_config_flag(parser: argparse.ArgumentParser, holds: str = "Settings file") -> None:
    text = f"{holds}. Flags override it."
    parser.add_argument("--config", type=Path, metavar="FILE.toml", help=text)


def add_out_flag(parser: argparse.ArgumentParser, files: str) -> None:
    parser.add_argument(
        "--out", type=path_or_url, metavar="DIR", help=f"Folder for copies of {files}."
    )


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="A model.bmaf file, or an MLflow URI.")


def add_id_flag(parser: argparse.ArgumentParser) -> None:
    text = "Pass this column through too, as a key to join on. May be repeated."
    parser.add_argument("--id", action="append", default=[], metavar="COL", help=text)


def add_table_argument(parser: argparse.ArgumentParser) -> None:
    kinds = "CSV, Parquet, Excel, SAS, SPSS or Stata table, or a database's SQLAlchemy URL."
    parser.add_argument("file", type=path_or_url, metavar="FILE", help=kinds)


def path_or_url(word: str) -> Path | Url:
    return Url(word) if is_url(word) else Path(word)


def given(arguments: argparse.Namespace, setting: str) -> Any:
    """The value of this setting's flag, or None."""
    return vars(arguments)[_PREFIX + setting]


def settings_from(arguments: argparse.Namespace) -> Settings:
    return group_from(arguments, Settings)


def group_from(arguments: argparse.Namespace, group: type[GroupT]) -> GroupT:
    return validated(group, values_from(arguments, group))


def values_from(arguments: argparse.Namespace, group: type[BaseModel]) -> dict[str, Any]:
    """The --config file, then the flags."""
    config = getattr(arguments, "config", None)
    values = read_settings(config) if config else {}
    for key, value in vars(arguments).items():
        path = key.removeprefix(_PREFIX).split(".")
        if key.startswith(_PREFIX) and path[0] in group.model_fields and value is not None:
            *groups, last = path
            place = values
            for outer in groups:
                place = place.setdefault(outer, {})
            # A file that has no table there is refused when it is validated.
            if isinstance(place, dict):
                place[last] = value
    return values


@cache
def _fields(group: type[BaseModel]) -> dict[str, Any]:
    return group.model_json_schema()["properties"]
