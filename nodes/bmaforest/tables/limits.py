"""The most that a table may hold. docs/tables.md lists the same figures."""

from bmaforest.errors import InputError

MAX_COLUMNS = 200_000
MAX_LEVELS = 100_000
MAX_CLASSES = 100
MIN_ROWS = 10
MAX_CELL_CHARACTERS = 100_000
MAX_LINE_CHARACTERS = 8_000_000
# Twice the rows of a sheet, all of which a spreadsheet may write out.
MAX_EMPTY_LINES = 2_100_000
# These two bind tables that are held in memory, and not files that are scored in chunks.
MAX_CELLS = 500_000_000
MAX_UNPACKED_BYTES = 4 * 2**30
MAX_WORKBOOK_CELLS = 50_000_000
# Real tables shrink about tenfold. A small file may shrink by any factor.
MAX_PACKING_RATIO = 200
SMALL_UNPACKED_BYTES = 128 * 2**20


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"The table has {count:,} columns, and the limit is {MAX_COLUMNS:,}. Leave some out."
        )


def check_cells(count: int, limit: int = MAX_CELLS) -> None:
    if count > limit:
        raise InputError(
            f"The table has more than the limit of {limit:,} cells. Use fewer rows or columns."
        )


def check_gap(last_filled: int, line: int) -> None:
    if line - last_filled > MAX_EMPTY_LINES:
        raise InputError(
            f"From line {last_filled + 1} on it has more than the limit of {MAX_EMPTY_LINES:,} "
            "empty lines. Remove them."
        )


def check_unpacked(unpacked: int, packed: int, *, whole: bool) -> None:
    """`whole` says that all of it is going to be held in memory."""
    if unpacked > max(SMALL_UNPACKED_BYTES, MAX_PACKING_RATIO * packed):
        raise InputError(
            f"It unpacks to more than the limit of {MAX_PACKING_RATIO} times its size. "
            "If it really is a table, save it as plain CSV."
        )
    if whole:
        check_size(unpacked)


def check_size(unpacked: int) -> None:
    if unpacked > MAX_UNPACKED_BYTES:
        raise InputError(
            f"Unpacked, it is over the limit of {MAX_UNPACKED_BYTES // 2**30} GB. "
            "Use fewer rows or columns."
        )


def long_cell(where: str) -> InputError:
    return InputError(
        f"A cell in {where} is over the limit of {MAX_CELL_CHARACTERS:,} characters. "
        "Shorten it, or look for a quote that is never closed."
    )
