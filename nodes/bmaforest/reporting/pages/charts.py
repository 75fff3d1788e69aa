"""Two kinds of chart, as SVG: series against two axes, and one labelled row per value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from bmaforest.arrays import Floats
from bmaforest.reporting.pages.axes import Axis, fit_scale
from bmaforest.reporting.pages.canvas import (
    COLOURS,
    GRID,
    INK,
    MUTED,
    RULE,
    Canvas,
    text_width,
    wrapped,
)

__all__ = ["Axis", "Bar", "Series", "bar_chart", "line_chart"]

# Lines differ in dash as well as colour, so that a grey print still tells them apart.
_DASHES = (None, "7 3", "2 2.5", "9 3 2 3", "4 4", "12 4", "1 4", "5 2 1 2 1 2")
_TITLE_HEIGHT, _LEGEND_LINE, _ROW_HEIGHT, _LINE = 32, 17, 21, 15
_MOST_LINES = 4
# A phone's width, and half of a printed page's.
NARROW = 350


class Chart(Markup):
    """As text, one SVG. In a template it brings a narrow drawing too, for the style sheet to show
    where the first would shrink until its text could not be read."""

    draw: Callable[[int], Markup]

    def __html__(self) -> Markup:  # type: ignore[override]
        both = Markup('<div class="wide">{}</div><div class="narrow">{}</div>')
        return both.format(Markup(str(self)), self.draw(NARROW))


@dataclass(frozen=True, eq=False)
class Series:
    """A NaN breaks the line. A series without a name stays out of the legend.

    mark: a "guide" is a thin grey line to compare with, such as a diagonal or a limit.
    low, high: an interval for each point.
    colour: a position in the palette. Default: the series' own position.
    """

    name: str
    x: ArrayLike
    y: ArrayLike
    mark: Literal["line", "dots", "line-dots", "bars", "guide"] = "line"
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    colour: int | None = None


@dataclass(frozen=True)
class Bar:
    """`text` is printed at the row's end. `colour` is a position in the palette.

    `dot` is a second value, to compare with the bar. The interval is then the dot's.
    """

    label: str
    value: float
    text: str = ""
    low: float = np.nan
    high: float = np.nan
    colour: int = 0
    dot: float = np.nan


def line_chart(
    title: str, x: Axis, y: Axis, series: Sequence[Series], width: int = 490, height: int = 300
) -> Markup:
    """`height` is without the legend, which takes the lines that it needs below."""
    return _chart(partial(_line_chart, title, x, y, series, height), width)


def bar_chart(
    title: str, axis: Axis, bars: Sequence[Bar], width: int = 490, *, dots: bool = False
) -> Markup:
    """Bars start at zero. With `dots` the axis spans only the values and their intervals."""
    return _chart(partial(_bar_chart, title, axis, bars, dots), width)


def _chart(draw: Callable[[int], Markup], width: int) -> Markup:
    if width <= NARROW:
        return draw(width)
    chart = Chart(draw(width))
    chart.draw = draw
    return chart


def _line_chart(
    title: str, x: Axis, y: Axis, series: Sequence[Series], height: int, width: int
) -> Markup:
    if width <= NARROW:
        height = min(height, 250)
    title_lines, x_lines = _title_lines(title, width), wrapped(x.label, width - 60, most=2)
    drop, foot = _LINE * (len(title_lines) - 1), _LINE * (len(x_lines) - 1)
    heights = [part for one in series for part in (one.y, one.low, one.high) if part is not None]
    up = fit_scale(y, _joined(heights), 6 if height > 240 else 4)
    left = (34 if y.label else 14) + max(text_width(label, 11) for _, label in up.ticks)
    right = width - (36 if x.style == "date" else 22)
    top, bottom = _TITLE_HEIGHT + 4 + drop, height + drop - (44 if x.label else 26)
    height += drop + foot
    tick_room = 84 if x.style == "date" else 56
    if x.names:
        tick_room = int(min(max(text_width(name, 11) for name in x.names), 80)) + 10
    most_ticks = max(3, int((right - left) / tick_room))
    along = fit_scale(x, _joined([one.x for one in series]), most_ticks)
    legend = _legend_places(series, left, width)
    legend_lines = max(legend.values(), default=(-1,))[0] + 1
    canvas = _titled(title, width, height + _LEGEND_LINE * legend_lines)
    for value, label in up.ticks:
        level = float(up.place(value, bottom, top))
        canvas.line([(left, level), (right, level)], GRID)
        canvas.text(left - 6, level, label, size=11, text_anchor="end", fill=MUTED)
    canvas.line([(left, bottom), (right, bottom)], RULE)
    room = (right - left) / len(along.ticks) - 4 if x.names else None
    for value, label in along.ticks:
        spot = float(along.place(value, left, right))
        canvas.line([(spot, bottom), (spot, bottom + 4)], RULE)
        canvas.text(spot, bottom + 14, label, room, 11, text_anchor="middle", fill=MUTED)
    for line, text in enumerate(x_lines):
        level = bottom + 32 + _LINE * line
        canvas.text((left + width) / 2 - 22, level, text, width - 50, text_anchor="middle")
    turned = f"translate(13 {(top + bottom) / 2:.0f}) rotate(-90)"
    canvas.text(0, 0, y.label, height - 40, text_anchor="middle", transform=turned)

    floor = float(up.place(np.clip(0, up.low, up.high), bottom, top))
    # The first series is drawn last, so that it lies on top.
    for index, one in reversed(list(enumerate(series))):
        across = along.place(one.x, left, right)
        if one.low is not None and one.high is not None:
            ends = up.place(one.low, bottom, top), up.place(one.high, bottom, top)
            for spot, low, high in _finite(across, *ends):
                canvas.line([(spot, low), (spot, high)], _colour(one, index), stroke_width=1.2)
        _draw(canvas, one, index, across, up.place(one.y, bottom, top), floor)
    for index, (line, start) in legend.items():
        level = height + _LEGEND_LINE * line + 6
        _draw_key(canvas, series[index], index, start, level)
        canvas.text(start + 30, level, series[index].name, width - left - 40, 11)
    return canvas.svg()


def _bar_chart(title: str, axis: Axis, bars: Sequence[Bar], dots: bool, width: int) -> Markup:
    values = [end for bar in bars for end in (bar.value, bar.low, bar.high, bar.dot)]
    labels = [wrapped(bar.label, 0.4 * width, most=_MOST_LINES) for bar in bars]
    widest = max((text_width(line) for lines in labels for line in lines), default=0)
    left = 16 + min(0.42 * width, widest)
    right = width - 22 - max((text_width(bar.text, 11) for bar in bars), default=0)
    along = fit_scale(axis, values if dots else [*values, 0], max(3, int((right - left) / 62)))
    top = _TITLE_HEIGHT + _LINE * (len(_title_lines(title, width)) - 1)
    edges = top + np.cumsum([2, *(_ROW_HEIGHT + _LINE * (len(lines) - 1) for lines in labels)])
    bottom = edges[-1] + 2
    canvas = _titled(title, width, bottom + (44 if axis.label else 26))
    for value, label in along.ticks:
        spot = float(along.place(value, left, right))
        canvas.line([(spot, top), (spot, bottom + 4)], GRID if value else RULE)
        canvas.text(spot, bottom + 14, label, size=11, text_anchor="middle", fill=MUTED)
    middle = min((left + right) / 2, max(width - text_width(axis.label) / 2, width / 2))
    canvas.text(middle, bottom + 32, axis.label, width, text_anchor="middle")
    for bar, lines, level in zip(bars, labels, (edges[1:] + edges[:-1]) / 2, strict=True):
        for line, text in enumerate(lines):
            shift = _LINE * (line - (len(lines) - 1) / 2)
            canvas.text(left - 10, level + shift, text, left - 15, text_anchor="end")
        canvas.text(width - 6, level, bar.text, size=11, text_anchor="end", fill=MUTED)
        spots = along.place([0, bar.value, bar.low, bar.high, bar.dot], left, right)
        _draw_bar(canvas, COLOURS[bar.colour % len(COLOURS)], spots, level, dots)
    return canvas.svg()


def _draw_bar(canvas: Canvas, colour: str, spots: Floats, level: float, dots: bool) -> None:
    zero, spot, low, high, dot = spots
    if np.isfinite(spot) and dots:
        canvas.add("circle", cx=spot, cy=level, r=4, fill=colour)
    elif np.isfinite(spot):
        start, length = min(zero, spot), abs(spot - zero)
        canvas.add("rect", x=start, y=level - 6.5, width=length, height=13, fill=colour)
    if np.isfinite([low, high]).all():
        canvas.line([(low, level), (high, level)], colour if dots else INK, stroke_width=1.4)
    if np.isfinite(dot):
        canvas.add("circle", cx=dot, cy=level, r=3.2, fill=INK)


def _title_lines(title: str, width: float) -> list[str]:
    return wrapped(title, (width - 8) / 1.12, 13, _MOST_LINES)


def _titled(title: str, width: float, height: float) -> Canvas:
    canvas = Canvas(title, width, height)
    for line, text in enumerate(_title_lines(title, width)):
        canvas.text(4, 14 + _LINE * line, text, (width - 8) / 1.12, 13, font_weight="600")
    return canvas


def _joined(parts: Sequence[ArrayLike]) -> Floats:
    return np.concatenate([np.zeros(0), *(np.asarray(part, float).ravel() for part in parts)])


def _finite(*columns: Floats) -> list[list[float]]:
    points = np.column_stack(columns)
    return list(points[np.isfinite(points).all(axis=1)].tolist())


def _colour(series: Series, index: int) -> str:
    position = index if series.colour is None else series.colour
    return RULE if series.mark == "guide" else COLOURS[position % len(COLOURS)]


def _draw(canvas: Canvas, series: Series, index: int, x: Floats, y: Floats, floor: float) -> None:
    colour = _colour(series, index)
    if series.mark == "bars":
        width = min(36.0, 0.7 * float(np.abs(np.diff(x[np.isfinite(x)])).min(initial=100)))
        for spot, level in _finite(x, y):
            top, height = min(level, floor), abs(floor - level)
            canvas.add("rect", x=spot - width / 2, y=top, width=width, height=height, fill=colour)
    elif series.mark != "dots":
        position = index if series.colour is None else series.colour
        dashes = "4 3" if series.mark == "guide" else _DASHES[position % len(_DASHES)]
        thickness = 1 if series.mark == "guide" else 2.2 if position == 0 else 1.5
        for piece in np.split(np.arange(len(y)), np.flatnonzero(~np.isfinite(y))):
            points = [(across, up) for across, up in _finite(x[piece], y[piece])]
            canvas.line(points, colour, stroke_width=thickness, stroke_dasharray=dashes)
    if "dots" in series.mark:
        radius, opacity = (3.2, None) if len(y) <= 60 else (1.8, 0.5)
        for spot, level in _finite(x, y):
            canvas.add("circle", cx=spot, cy=level, r=radius, fill=colour, opacity=opacity)


def _draw_key(canvas: Canvas, series: Series, index: int, start: float, level: float) -> None:
    if series.mark == "bars":
        colour = _colour(series, index)
        canvas.add("rect", x=start + 12, y=level - 6, width=12, height=12, fill=colour)
        return
    across = np.array([start + 18] if series.mark == "dots" else [start, start + 24])
    _draw(canvas, series, index, across, np.full(len(across), level), level)


def _legend_places(
    series: Sequence[Series], left: float, width: float
) -> dict[int, tuple[int, float]]:
    """For each named series, its line of the legend and where on it the entry starts."""
    places, line, start = {}, 0, left
    for index, one in enumerate(series):
        if one.name:
            length = 30 + text_width(one.name, 11)
            if start > left and start + length > width:
                line, start = line + 1, left
            places[index] = (line, start)
            start += length + 12
    return places
