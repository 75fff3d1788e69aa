"""Which presets enter a comparison, and the settings that each is given."""

from collections.abc import Mapping
from typing import Any

from bmaforest.errors import InputError
from bmaforest.model.card import Scaling
from bmaforest.settings import Settings, make_settings
from bmaforest.settings.presets import PRESETS, preset_of
from bmaforest.tables.intake import Intake
from bmaforest.training.pipeline import check_intake


def comparison_settings(*layers: Mapping[str, Any]) -> Settings:
    """As `make_settings`, but a value is refused only if every preset would refuse it."""
    refusals = []
    for name in PRESETS:
        try:
            return make_settings(*layers, {"preset": name})
        except InputError as refusal:
            refusals.append(refusal)
    raise refusals[0]


def candidates(intake: Intake, settings: Settings) -> list[str]:
    """The presets that were named, or else all that suit the target."""
    task = intake.data.schema.target.task
    suited = [name for name, preset in PRESETS.items() if task in preset.tasks]
    return list(dict.fromkeys(settings.compare.presets)) or suited


def contenders(intake: Intake, settings: Settings) -> tuple[list[Settings], list[str]]:
    """Each preset's settings, and notes on what was left out. One asked for by name must run."""
    is_wanted = intake.data.schema.target.event_is == "wanted"
    entered, notes, refusals = [], [], []
    for name in candidates(intake, settings):
        own, left_out = _for_preset(settings, name, is_wanted)
        try:
            check_intake(intake, own)
        except InputError as refusal:
            if settings.compare.presets:
                raise
            refusals.append(refusal)
            notes.append(f"Preset {name} was left out. {refusal}")
        else:
            entered.append(own)
            notes += [
                f"Preset {name} does not take this {key}, and uses its own." for key in left_out
            ]
    if not entered:
        raise refusals[0]
    return entered, notes


def _for_preset(settings: Settings, name: str, is_wanted: bool) -> tuple[Settings, list[str]]:
    preset = preset_of(make_settings({"preset": name}))
    others = {"trees", "weighting", *(set(PRESETS) - {name})}
    values: dict[str, Any] = settings.model_dump(exclude=others) | {"preset": name}
    if not preset.gives_points:
        values["reasons"] |= {"reference": "average", "cutoff_points": None}
        if (points := values["decisions"].pop("pass_points")) is not None:
            card = settings.scorecard
            scaling = Scaling(card.base_points, card.base_odds, card.points_to_double, is_wanted)
            values["decisions"]["cutoff"] = scaling.cutoff(points)
    left_out = []
    for key, words in (("trees", "number of trees"), ("weighting", "weighting")):
        try:
            make_settings(values, {key: getattr(settings, key)})
        except InputError:
            left_out.append(words)
        else:
            values[key] = getattr(settings, key)
    return make_settings(values), left_out
