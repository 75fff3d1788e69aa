"""Charts of variable importance, of partial dependence, and of outcomes by an input's values."""

import numpy as np
from markupsafe import Markup

from bmaforest.evaluation.effects import Dependence, Effects
from bmaforest.evaluation.profiles import Profile
from bmaforest.reporting.pages import formats
from bmaforest.reporting.pages.axes import Style
from bmaforest.reporting.pages.canvas import text_width
from bmaforest.reporting.pages.charts import Axis, Bar, Series, bar_chart, line_chart
from bmaforest.tables.schema import Target

MAX_BARS = 20
MAX_CLASSES_DRAWN = 5
_HEIGHT = 200
_ROOM_FOR_LEVELS = 270
_LIGHT_BLUE = 5


def shuffle_chart(effects: Effects) -> Markup:
    shown = effects.by_shuffle[:MAX_BARS]
    rises = [Bar(one.name, one.loss_rise, formats.percent(one.loss_rise)) for one in shown]
    return bar_chart("Rise in ASE when the input is shuffled", Axis(style="percent"), rises)


def split_chart(effects: Effects) -> Markup:
    shown = effects.importances[:MAX_BARS]
    relative = [Bar(one.name, one.relative, formats.fixed(one.relative, 2)) for one in shown]
    return bar_chart("Relative importance in the trees' splits", Axis(), relative)


def profile_charts(profile: Profile, target: Target) -> list[Markup]:
    moves = [dependence_chart(profile.dependence, target)] if profile.dependence else []
    return [*moves, outcome_chart(profile, target)]


def outcome_chart(profile: Profile, target: Target) -> Markup:
    """Bars for the training rows, or dots for means, whose zero is of no interest."""
    spell = formats.percent if target.classes else formats.number
    bars = []
    for one in profile.outcomes:
        held, text = one.held_out, f"{spell(one.mean)} of {formats.count(one.rows)}"
        dot, low, high = (held.observed, held.low, held.high) if held else (np.nan,) * 3
        bars.append(Bar(one.label, one.mean, text, low, high, _LIGHT_BLUE, dot))
    what = "event rate" if target.classes else f"mean {target.name}"
    return bar_chart(
        f"{profile.name}: {what}", _outcome_axis(target), bars, dots=not target.classes
    )


def dependence_chart(dependence: Dependence, target: Target) -> Markup:
    """On its own scale, since the strongest input's would flatten all the others."""
    column, grid, means = dependence.column, dependence.grid, dependence.means
    title, axis, outputs = f"{column.name}: partial dependence", _outcome_axis(target), {-1: ""}
    if 2 < len(target.classes) <= MAX_CLASSES_DRAWN:
        outputs = {at: target.classes[at] for at in range(-1, -len(target.classes) - 1, -1)}
    widest = max(text_width(name, 11) + 12 for name in ("", *dependence.named))
    if not len(grid) and (len(outputs) == 1 or widest * len(means) > _ROOM_FOR_LEVELS):
        spell = formats.percent if target.classes else formats.number
        by_level = zip(dependence.named, means[:, -1], strict=True)
        bars = [Bar(name, mean, spell(mean)) for name, mean in by_level]
        return bar_chart(
            f"{title} of {outputs[-1]}" if outputs[-1] else title, axis, bars, dots=True
        )
    if not len(grid):
        steps, levels = np.arange(len(means)), Axis(names=dependence.named)
        dots = [Series(name, steps, means[:, at], "dots") for at, name in outputs.items()]
        return line_chart(title, levels, axis, dots, height=_HEIGHT)
    series = [
        Series(name, grid, means[: len(grid), at], "line" if len(grid) > 2 else "line-dots")
        for at, name in outputs.items()
    ]
    for name, mean in zip(dependence.named, means[len(grid) :, -1], strict=True):
        label = f"{outputs[-1]} if {name}".strip()
        series.append(Series(label, grid[[0, -1]], [mean, mean]))
    style: Style = "whole" if np.all(grid == np.round(grid)) else "number"
    if column.storage in ("date", "time"):
        style = column.storage
    return line_chart(title, Axis(style=style), axis, series, height=_HEIGHT)


def _outcome_axis(target: Target) -> Axis:
    return Axis(style="percent" if target.classes else "number")
