"""From blocks of text to DataFrames. A column is converted only if nothing is lost."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.cores import reading_threads
from bmaforest.settings.tables import DecimalMark, ReadingSettings
from bmaforest.tables import limits
from bmaforest.tables.cells.dates import SECONDS_PER_DAY
from bmaforest.tables.cells.numerals import MISSING_MARKS, MISSING_WORDS, NULLS
from bmaforest.tables.cells.typed_table import Kind, notes_on, type_column
from bmaforest.tables.cells.values import cell_storage, texts_among
from bmaforest.tables.names import LINE
from bmaforest.tables.sources.grid import Grid
from bmaforest.tables.sources.text_rows import Block
from bmaforest.tables.table import FileFacts, Table

_FEW_COLUMNS = 100
_BARE_NUMBER = "^-?(?:0|[1-9][0-9]{{0,14}})(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]{{1,2}})?$"
_BARE_MISSING = sorted(MISSING_WORDS.union(NULLS))


def whole_table(grid: Grid, reading: ReadingSettings, facts: FileFacts) -> Table:
    """Every column as numbers, dates or text, by what all of its cells hold."""
    blocks, rows, width = [], 0, len(grid.names)
    for block in grid.blocks(takes_short_lines=True):
        limits.CELLS.check(width * (rows := rows + len(block.lines)))
        blocks.append(block)
    reading = reading.model_copy(update={"decimal": grid.decimal()})
    values, is_bare = _numbers(blocks, width, reading.decimal or ".")
    columns: dict[int, Any] = {}
    kinds: dict[str, Kind] = {}
    # Only a column without any number has NaN as its largest.
    is_bare &= ~np.isnan(np.fmax.reduce(values, axis=1, initial=np.nan))
    for at in np.flatnonzero(~is_bare).tolist():
        texts = pd.Series(text_column([block.column(at) for block in blocks], MISSING_MARKS))
        if typed := _typed(texts, reading):
            kinds[grid.names[at]], values[at] = typed
            if typed[0].storage == "date":
                columns[at] = np.round(values[at] * SECONDS_PER_DAY * 1000).astype("datetime64[ms]")
        elif texts.notna().any():
            columns[at] = texts
        else:
            values[at] = np.nan
    blocks.clear()

    for at, numbers in enumerate(values):
        if at not in columns and not (at in grid.unnamed and np.isnan(numbers).all()):
            columns[at] = _as_integers(numbers) if _are_whole(numbers) else numbers
    facts = replace(
        facts,
        decimal=reading.decimal,
        notes=(*grid.notes, *notes_on(kinds.items())),
        short_lines=tuple(grid.short_lines),
        percent_columns=tuple(name for name, kind in kinds.items() if kind.has_percent),
        date_orders={name: kind.date_order for name, kind in kinds.items() if kind.date_order},
    )
    return Table(frame_of(columns, grid.names), facts)


def chunk_frame(
    block: Block,
    names: list[str],
    positions: list[int],
    numeric: list[int],
    decimal: DecimalMark,
) -> pd.DataFrame:
    """The columns at `positions` as text, but for those in `numeric` that hold bare numbers.

    Whatever needs judgement is left to the model's schema, so no row depends on its chunk.
    """
    cells = pa.concat_arrays([block.cells[:0], *map(block.column, numeric)])
    values, is_bare = _bare_numbers(Block(block.lines, cells, len(numeric)), decimal)
    columns = {at: row for at, row, bare in zip(numeric, values, is_bare, strict=True) if bare}
    columns |= {at: text_column([block.column(at)]) for at in positions if at not in columns}
    return frame_of(columns, names).set_axis(pd.Index(block.lines, name=LINE))


def frame_of(columns: dict[int, Any], names: list[str]) -> pd.DataFrame:
    """By position. A long table is not copied; a wide one is, into a few blocks, for speed."""
    frame = pd.DataFrame(dict(sorted(columns.items())), copy=len(columns) > _FEW_COLUMNS)
    return frame.set_axis([names[at] for at in sorted(columns)], axis=1)


def text_column(parts: Sequence[pa.Array], missing: frozenset[str] = frozenset([""])) -> Any:
    cells = pa.chunked_array(parts)
    return pd.array(pc.if_else(pc.is_in(cells, pa.array(missing)), None, cells), dtype="str")


def _numbers(blocks: list[Block], width: int, decimal: DecimalMark) -> tuple[Floats, Flags]:
    """`_bare_numbers` of them all."""
    ends = np.cumsum([len(block.lines) for block in blocks])
    values = np.zeros((width, ends[-1]))

    def fill(block: Block, own: Floats) -> Flags:
        own[:], is_bare = _bare_numbers(block, decimal)
        return is_bare

    with ThreadPoolExecutor(reading_threads()) as pool:
        return values, np.all([*pool.map(fill, blocks, np.hsplit(values, ends[:-1]))], axis=0)


def _bare_numbers(block: Block, decimal: DecimalMark) -> tuple[Floats, Flags]:
    """`parse_number` for the common cells, as (columns, rows); and the columns with no others."""
    is_number = pc.match_substring_regex(block.cells, _BARE_NUMBER.format(mark=decimal))
    is_other = block.flags(pc.invert(is_number)).copy()
    words = block.cells.filter(is_other.ravel())
    is_other[is_other.copy()] = ~np.asarray(pc.is_in(words, pa.array(_BARE_MISSING)))
    numbers = pc.if_else(is_number, block.cells, None)
    if decimal == ",":
        numbers = pc.replace_substring(numbers, ",", ".")
    values = np.asarray(numbers.cast(pa.float64())).reshape(is_other.shape)
    return values, np.asarray(~is_other.any(axis=1))


def _typed(texts: pd.Series, reading: ReadingSettings) -> tuple[Kind, Floats] | None:
    """Faulty or ambiguous cells leave their column as text, to be refused only if it is used."""
    first = texts_among(texts[:5000].dropna()[:50].tolist())
    if first and all(cell_storage(text) in ("text", "time") for text in first):
        return None
    kind, values = type_column(texts, reading, FileFacts())
    is_lossless = kind.text is None and kind.storage != "time" and not np.isnan(values).all()
    return (kind, values) if is_lossless else None


def _are_whole(values: Floats) -> bool:
    # The first few settle it for most columns.
    return all(((it == np.trunc(it)) & (np.abs(it) < 2**53)).all() for it in (values[:99], values))


def _as_integers(numbers: Floats) -> Integers:
    """In the memory that they already have."""
    numbers.view(np.int64)[:] = numbers
    return numbers.view(np.int64)
