"""Tables as an Excel workbook that is ready to print. Text in it is never a formula or a link."""

import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from xlsxwriter import Workbook

from bmaforest.reporting.pages.formats import visible

TEXT, WHOLE, COUNT, PERCENT, DECIMAL = "@", "0", "#,##0", "0.0%", "0.000"
_NARROWEST, _WIDEST = 13, 70
_A4 = 9
_HEADING = {"bold": True, "font_color": "white", "bg_color": "#1b2430", "valign": "bottom"}

Cell = str | float | None


@dataclass(frozen=True)
class Tab:
    """columns: Excel's number format, by heading. notes: go below, so that row 1 is the headings.
    bars: the columns whose cells are drawn as bars too.
    is_grouped: a line is ruled wherever the first column changes.
    """

    name: str
    columns: Mapping[str, str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    bars: Sequence[str] = ()
    is_grouped: bool = False


def workbook(tabs: Sequence[Tab]) -> bytes:
    stream = io.BytesIO()
    with Workbook(stream, {"in_memory": True}) as book:
        # Without today's date, the same tables give the same bytes.
        book.set_properties({"created": datetime(2000, 1, 1)})
        for tab in tabs:
            _write_tab(book, tab)
    return stream.getvalue()


def _write_tab(book: Any, tab: Tab) -> None:
    sheet, widths = book.add_worksheet(tab.name), []
    for column, (heading, spelling) in enumerate(tab.columns.items()):
        cells = [row[column] for row in tab.rows]
        lengths = (len(cell) + 3 for cell in (heading, *cells) if isinstance(cell, str))
        widths.append(min(max(_NARROWEST, *lengths), _WIDEST) if spelling == TEXT else _NARROWEST)
        sheet.set_column(column, column, widths[-1])
        style = {"text_wrap": True, "align": "left" if spelling == TEXT else "right"}
        _write_cell(sheet, 0, column, heading, book.add_format(style | _HEADING))
        style |= {"num_format": spelling, "valign": "top"}
        plain, ruled = book.add_format(style), book.add_format(style | {"top": 1})
        for at, cell in enumerate(cells):
            starts_group = tab.is_grouped and tab.rows[at][0] != tab.rows[at - 1][0]
            _write_cell(sheet, at + 1, column, cell, ruled if starts_group else plain)
        if heading in tab.bars:
            bar = {"type": "data_bar", "bar_color": "#9ecdeb", "bar_solid": True}
            sheet.conditional_format(1, column, len(cells), column, bar)
    if tab.notes:
        # In cells, a program would read them as more rows of the table.
        words = visible(" ".join(tab.notes))
        size = {"width": 7 * sum(widths), "height": 20 * (2 + len(words) // sum(widths))}
        sheet.insert_textbox(len(tab.rows) + 2, 0, words, size | {"line": {"none": True}})
    sheet.freeze_panes(1, 0)
    sheet.hide_gridlines(2)
    sheet.set_paper(_A4)
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(0)
    sheet.set_footer("&L&A&R&P / &N")


def _write_cell(sheet: Any, row: int, column: int, cell: Cell, style: Any) -> None:
    if isinstance(cell, str) and cell.startswith("<r>"):
        # XlsxWriter would take such a string for its own markup, and write it unescaped.
        sheet.write_rich_string(row, column, "<", "r", visible(cell[2:]), style)
    elif isinstance(cell, str):
        sheet.write_string(row, column, visible(cell), style)
    elif cell is not None and math.isfinite(cell):
        sheet.write_number(row, column, cell, style)
    else:
        sheet.write_blank(row, column, None, style)
