"""The run's diagram as one SVG picture, for a notebook."""

from markupsafe import Markup

from bmaforest.phrases import counted
from bmaforest.reporting.drawing.run_diagram import Diagram, Step
from bmaforest.reporting.pages.canvas import MUTED, RULE, Canvas, wrapped

_FILLS = {"shared": "#eef1f5", "selection": "white", "model": "#e1eff8", "surrogate": "#fdf1e4"}
# Of the columns: partition, selection, tree and surrogate, weights, scoring.
_WIDTHS = (116, 210, 230, 140, 116)
_GAP, _LINE, _PADDING, _APART = 24, 15, 6, 10


def diagram_svg(diagram: Diagram) -> Markup:
    lefts = [1 + sum(_WIDTHS[:column]) + _GAP * column for column in range(len(_WIDTHS))]
    heights = [
        max(_height(selection, 1), sum(_height(step, 2) + 3 for step in others) - 3)
        for selection, *others in diagram.branches
    ]
    shared = {0: diagram.partition, 3: diagram.weights, 4: diagram.scoring}
    stack = sum(heights) + _APART * len(heights)
    whole = max(stack, *(_height(step, column) + _APART for column, step in shared.items()))
    footer = 2 * _LINE * bool(diagram.branches_not_drawn)
    canvas = Canvas("The run's diagram", lefts[-1] + _WIDTHS[-1] + 1, whole + footer)

    def box(step: Step, column: int, middle: float) -> None:
        left, height = lefts[column], _height(step, column)
        outline = {"x": left, "y": middle - height / 2, "width": _WIDTHS[column], "height": height}
        canvas.add("rect", "", "", rx=3, fill=_FILLS[step.kind], stroke=RULE, **outline)
        for number, (line, is_heading) in enumerate(lines := _lines(step, column)):
            level = middle + _LINE * (number - (len(lines) - 1) / 2)
            style = {"font_weight": "600"} if is_heading else {"fill": MUTED}
            canvas.text(left + _PADDING, level, line, _WIDTHS[column] - _PADDING, 12, **style)

    def arrow(column: int, start: float, end: float) -> None:
        right, left = lefts[column] + _WIDTHS[column], lefts[column + 1]
        turn = right + _GAP / 2 - 2
        canvas.line([(right, start), (turn, start), (turn, end), (left, end)], RULE)
        canvas.line([(left - 5, end - 3), (left, end), (left - 5, end + 3)], RULE)

    top = (whole - stack + _APART) / 2
    for (selection, *others), height in zip(diagram.branches, heights, strict=True):
        middle = top + height / 2
        box(selection, 1, middle)
        arrow(0, whole / 2, middle)
        level = middle - (sum(_height(step, 2) + 3 for step in others) - 3) / 2
        for step in others:
            box(step, 2, own := level + _height(step, 2) / 2)
            arrow(1, middle, own)
            arrow(2, own, whole / 2)
            level += _height(step, 2) + 3
        top += height + _APART
    for column, step in shared.items():
        box(step, column, whole / 2)
    arrow(3, whole / 2, whole / 2)
    if footer:
        words = f"Not drawn: {counted(diagram.branches_not_drawn, 'more tree')}, none heavier."
        canvas.text(lefts[1], whole + _LINE, words, fill=MUTED)
    return canvas.svg()


def _lines(step: Step, column: int) -> list[tuple[str, bool]]:
    """Each with whether it is of the heading."""
    room = _WIDTHS[column] - 2 * _PADDING
    texts = [(step.heading, True), *((figure, False) for figure in step.figures)]
    return [(line, is_heading) for text, is_heading in texts for line in wrapped(text, room)]


def _height(step: Step, column: int) -> float:
    return _LINE * len(_lines(step, column)) + _PADDING
