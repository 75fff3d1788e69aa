"""A tree as an SVG file, from left to right. Boxes grow to hold their whole conditions."""

from collections.abc import Iterator

from markupsafe import Markup

from bmaforest.reporting.drawing.tree_picture import Box, Room, drawn_depth, tree_boxes
from bmaforest.reporting.drawing.tree_words import WordedTree
from bmaforest.reporting.pages.canvas import MUTED, RULE, Canvas, text_width, wrapped

IN_A_FILE = Room(depth=12, leaves=128)
_ROOM, _GAP, _LINE, _PADDING = 200, 16, 15, 6


def tree_svg(worded: WordedTree, room: Room = IN_A_FILE) -> Markup:
    depth = drawn_depth(worded.tree, room)
    root = tree_boxes(worded, depth)
    boxes = list(_every(root))
    texts = {id(box): _lines(box) for box in boxes}
    # The height that a box takes up with all those beyond it.
    spans: dict[int, float] = {}
    for box in reversed(boxes):
        beyond = sum(spans[id(child)] for child in box.children)
        spans[id(box)] = max(_LINE * len(texts[id(box)]) + 2 * _PADDING, beyond)
    widest = max(text_width(text) for lines in texts.values() for text, _ in lines)
    width = widest + 2 * _PADDING
    canvas = Canvas(worded.title, (depth + 1) * (width + _GAP), spans[id(root)])

    def draw(box: Box, left: float, top: float) -> None:
        middle, lines = top + spans[id(box)] / 2, texts[id(box)]
        height = _LINE * len(lines) + _PADDING
        outline = {"x": left, "y": middle - height / 2, "width": width, "height": height}
        canvas.add("rect", "", "", rx=3, fill=box.fill, stroke=RULE, **outline)
        for line, (text, fill) in enumerate(lines):
            level = middle + _LINE * (line - (len(lines) - 1) / 2)
            canvas.text(left + _PADDING, level, text, fill=fill)
        top = middle - sum(spans[id(child)] for child in box.children) / 2
        for child in box.children:
            right, level = left + width, top + spans[id(child)] / 2
            turn = right + _GAP / 2
            canvas.line(
                [(right, middle), (turn, middle), (turn, level), (right + _GAP, level)], RULE
            )
            draw(child, right + _GAP, top)
            top += spans[id(child)]

    draw(root, _GAP / 2, 0)
    return canvas.svg()


def _every(box: Box) -> Iterator[Box]:
    yield box
    for child in box.children:
        yield from _every(child)


def _lines(box: Box) -> list[tuple[str, str | None]]:
    """Each with its colour."""
    return [
        *((line, None) for line in wrapped(box.condition, _ROOM)),
        *((line, MUTED) for figure in box.figures for line in wrapped(figure, _ROOM)),
    ]
