"""An SVG picture that stands alone or sits inside a page. Whatever is written on it stays text."""

import re
import unicodedata
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, tostring

from markupsafe import Markup

from bmaforest.reporting.pages.formats import visible

INK, MUTED, RULE, GRID = "#1b2430", "#566170", "#98a2b0", "#e6e9ee"
# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1b2430", "#8c8c8c")
FONT = "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif"
TEXT_SIZE = 12

Attribute = str | float | None


class Canvas:
    """Attribute names are SVG's, with `_` for `-`. A `tip` shows when the pointer rests there."""

    def __init__(self, title: str, width: float, height: float) -> None:
        self._root = Element("svg", xmlns="http://www.w3.org/2000/svg")
        _set(
            self._root,
            viewBox=f"0 0 {width:.0f} {height:.0f}",
            width=round(width),
            height=round(height),
            role="img",
            aria_label=title,
            font_family=FONT,
            font_size=TEXT_SIZE,
            fill=INK,
        )
        self.add("rect", width="100%", height="100%", fill="white")

    def add(self, tag: str, text: str = "", tip: str = "", **attributes: Attribute) -> None:
        element = SubElement(self._root, tag)
        _set(element, **attributes)
        element.text = visible(text)
        if tip:
            SubElement(element, "title").text = visible(tip)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        room: float | None = None,
        size: float = TEXT_SIZE,
        **attributes: Attribute,
    ) -> None:
        """`y` is the middle of the line. Text wider than `room` is cut, and kept whole as a tip."""
        shown = text if room is None else shortened(text, room, size)
        tip = "" if shown == text else text
        own_size = None if size == TEXT_SIZE else size
        self.add("text", shown, tip, x=x, y=y + 0.35 * size, font_size=own_size, **attributes)

    def line(
        self, points: Iterable[tuple[float, float]], stroke: str, **attributes: Attribute
    ) -> None:
        # Neighbours that fall on one spot would only add bytes.
        spots = [f"{x:.1f},{y:.1f}" for x, y in points]
        kept = [spot for spot, last in zip(spots, [None, *spots], strict=False) if spot != last]
        self.add(
            "polyline", "", "", points=" ".join(kept), fill="none", stroke=stroke, **attributes
        )

    def svg(self) -> Markup:
        return Markup(tostring(self._root, encoding="unicode"))


def text_width(text: str, size: float = TEXT_SIZE) -> float:
    """An estimate, on the wide side, since the reader's font is not known."""
    return size * sum(map(_character_width, text))


def shortened(text: str, room: float, size: float = TEXT_SIZE) -> str:
    """Cut in the middle, since names often differ only in their ends."""
    if text_width(text, size) <= room:
        return text
    kept = max(2, int(len(text) * room / text_width(text, size)) - 2)
    return f"{text[: kept - kept // 3]}…{text[len(text) - kept // 3 :]}"


def wrapped(text: str, room: float, size: float = TEXT_SIZE, most: int | None = None) -> list[str]:
    """Lines that end at blanks or underscores, so that a number is never split.

    A word wider than `room` has a line to itself. Past `most` lines, the last holds all the rest.
    """
    lines = [""]
    for word in re.split(r"(?<=[ _])(?! )", text):
        is_full = lines[-1] and text_width((lines[-1] + word).rstrip(), size) > room
        if word and is_full and len(lines) != most:
            lines.append("")
        lines[-1] += word
    return [line.rstrip(" ") for line in lines]


def _character_width(character: str) -> float:
    if character in " iljtfrI.,:;'()":
        return 0.36
    if character.isdigit():
        return 0.64
    if character in "mwMW%<>≤≥=+−" or unicodedata.east_asian_width(character) in "WF":
        return 0.98
    return 0.72 if character.isupper() else 0.6


def _set(element: Element, **attributes: Attribute) -> None:
    for name, value in attributes.items():
        if value is not None:
            spelt = visible(value) if isinstance(value, str) else f"{round(float(value), 1):g}"
            element.set(name.replace("_", "-"), spelt)
