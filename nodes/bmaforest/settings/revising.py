"""Which settings a revision may change, and how they join those of the model."""

from collections.abc import Iterator, Mapping
from typing import Any

from bmaforest.errors import InputError
from bmaforest.settings.layers import make_settings
from bmaforest.settings.training import Settings

CUTOFFS = {"cutoff", "flagged_share", "pass_points"}

# Paths into the settings. A * is any column.
_REVISABLE = [
    path.split(".")
    for path in (
        *("event_is", "calibration", "grades", "reasons", "report", "scorecard.overrides"),
        *("decisions.profit", "decisions.rules", *(f"decisions.{name}" for name in CUTOFFS)),
        *("columns.*.reason_code", "columns.*.reason_text"),
    )
]
# These say how the command runs, and are no part of a model.
_OF_THE_RUN = ("reading", "execution", "compare")
# Each of these is one choice, so the new one is not mixed with the old.
_WHOLE = (["calibration"], ["grades"], ["decisions", "profit"])


def revisable(
    given: Mapping[str, Any], record: Mapping[str, Any], has_card: bool
) -> dict[str, Any]:
    """The part of `given` that a revision applies. The rest must be as in the model's `record`.

    So the file that trained a model can be edited, and serve to revise it.
    """
    preset = {"preset": "scorecard" if has_card else None}
    checked = make_settings(preset, given).model_dump(mode="json", exclude_unset=True)
    usual, asked = Settings().model_dump(mode="json"), dict[str, Any]()
    for path, value in _leaves(checked):
        if path[0] in _OF_THE_RUN or (path == ["preset"] and "preset" not in given):
            continue
        if any(_starts_with(path, start) for start in _REVISABLE):
            _put(asked, path, value)
        elif value not in ({}, None) and not _is_same(value, _at(record, path, _at(usual, path))):
            raise InputError(
                f"The setting {'.'.join(path)} differs from the model's, and takes a new training. "
                "A revision changes [calibration], [grades], [decisions], the wording of reasons "
                "and a card's overrides."
            )
    return asked


def merged_record(record: Mapping[str, Any], asked: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of the revised model."""
    merged: dict[str, Any] = {}
    replaces_cutoff = CUTOFFS & set(asked.get("decisions", ()))
    for path, value in _leaves(record):
        is_cutoff = path[0] == "decisions" and path[-1] in CUTOFFS
        is_replaced = any(_starts_with(path, it) and _at(asked, it) is not None for it in _WHOLE)
        # The points of an earlier reference go with it.
        is_replaced |= path == ["reasons", "cutoff_points"] and "reference" in asked.get(
            "reasons", ()
        )
        if not (is_replaced or (is_cutoff and replaces_cutoff)):
            _put(merged, path, value)
    columns = {name.casefold(): name for name in merged.get("columns", ())}
    for path, value in _leaves(asked):
        if path[0] == "columns":
            path[1] = columns.get(path[1].casefold(), path[1])
        if path == ["scorecard", "overrides"]:
            earlier = _at(record, path) or []
            value = [it for it in earlier if _row(it) not in map(_row, value)] + value
        if value != {} or _at(merged, path) is None:
            _put(merged, path, value)
    return merged


def _row(override: Mapping[str, Any]) -> tuple[str, Any]:
    return str(override.get("column")).casefold(), override.get("value")


def _leaves(
    values: Mapping[str, Any], above: tuple[str, ...] = ()
) -> Iterator[tuple[list[str], Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from _leaves(value, (*above, name))
        else:
            yield [*above, name], {} if isinstance(value, Mapping) else value


def _starts_with(path: list[str], start: list[str]) -> bool:
    pairs = zip(path, start, strict=False)
    return len(path) >= len(start) and all(step in (name, "*") for name, step in pairs)


def _at(values: Any, path: list[str], otherwise: Any = None) -> Any:
    for name in path:
        if not isinstance(values, Mapping) or name not in values:
            return otherwise
        values = values[name]
    return values


def _put(values: dict[str, Any], path: list[str], value: Any) -> None:
    for name in path[:-1]:
        values = values.setdefault(name, {})
    values[path[-1]] = value


def _is_same(given: Any, recorded: Any) -> bool:
    """A record has every default of a list's entries, and names are in any letter case."""
    if isinstance(given, list) and isinstance(recorded, list):
        return len(given) == len(recorded) and all(map(_is_same, given, recorded))
    if isinstance(given, Mapping) and isinstance(recorded, Mapping):
        return all(_is_same(value, recorded.get(name)) for name, value in given.items())
    if isinstance(given, str) and isinstance(recorded, str):
        return given.casefold() == recorded.casefold()
    return bool(given == recorded)
