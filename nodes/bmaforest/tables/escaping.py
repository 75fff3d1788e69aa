"""Keeping a spreadsheet from running users' text as a formula."""

import re

# Also valid in Arrow's dialect, which applies the same rule to whole columns.
FORMULA_START = r"^(?:[\t\r]|[ \n]*[=+\-@])"
HARMLESS = r"^(?:[+-]|[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)$"


def escape_formula(text: str) -> str:
    """Put ' before text that starts with = + - @, tab or CR, unless it is a number or a sign."""
    return (
        f"'{text}" if re.match(FORMULA_START, text) and not re.fullmatch(HARMLESS, text) else text
    )
