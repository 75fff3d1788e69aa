"""Settings from plain values or a TOML file, with faults told in one line."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from bmaforest.errors import InputError, did_you_mean
from bmaforest.settings.database_urls import concealed
from bmaforest.settings.tables import ColumnSettings
from bmaforest.settings.training import Settings

MAX_FILE_BYTES = 20 * 2**20

GroupT = TypeVar("GroupT", bound=BaseModel)


def make_settings(*layers: Mapping[str, Any]) -> Settings:
    """Merge nested values, later layers winning. None leaves a setting as it was."""
    merged: dict[str, Any] = {}
    for layer in layers:
        if not isinstance(layer, Mapping):
            raise InputError(
                'Give settings as a dict, nested as in the TOML file: {"paper": {"depth": 4}}.'
            )
        merged = overlaid(merged, layer)
    return validated(Settings, merged)


def changed_settings(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    return make_settings(settings.model_dump(exclude_unset=True), changes)


def read_settings(path: Path) -> dict[str, Any]:
    """The values in a TOML file, as a layer for `make_settings`."""
    try:
        if path.stat().st_size <= MAX_FILE_BYTES:
            return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the settings file {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}.") from error
    raise InputError(f"{path} is over {MAX_FILE_BYTES // 2**20} MB, too large for settings.")


def validated(group: type[GroupT], values: Mapping[str, Any]) -> GroupT:
    """Build any group of settings, or say which value is wrong."""
    try:
        return group.model_validate(values)
    except ValidationError as error:
        raise InputError(_describe(group, error)) from None


def overlaid(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(under)
    for name, value in over.items():
        if isinstance(value, Mapping):
            below = merged.get(name)
            merged[name] = overlaid(below if isinstance(below, Mapping) else {}, value)
        elif value is not None:
            merged[name] = value
    return merged


def _describe(group: type[BaseModel], error: ValidationError) -> str:
    fault = error.errors()[-1]
    # pydantic appends the member of a union, such as "constrained-float", to the location.
    parts = [str(part) for part in fault["loc"] if not str(part).startswith("constrained-")]
    name = ".".join(parts)
    if fault["type"] == "extra_forbidden":
        if "." in parts[-1]:
            outer, inner = parts[-1].split(".", 1)
            return f"Unknown setting {name!r}. Nest it: {{{outer!r}: {{{inner!r}: …}}}}."
        return f"Unknown setting {name!r}.{did_you_mean(name, _names_near(group, parts))}"
    problem = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if not parts:
        return f"Bad settings: {problem}."
    return f"Bad setting {name} = {concealed(fault['input'])!r:.80}: {problem}."


def _names_near(group: type[BaseModel], parts: list[str]) -> list[str]:
    if parts[0] == "columns" and len(parts) > 2:
        return [f"columns.{parts[1]}.{name}" for name in ColumnSettings.model_fields]
    names = list(group.model_fields)
    for outer, field in group.model_fields.items():
        if isinstance(field.default, BaseModel):
            names += [f"{outer}.{inner}" for inner in type(field.default).model_fields]
    return names
