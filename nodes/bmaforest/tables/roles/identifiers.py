"""Columns that name or describe a row, and the groups of rows that share an ID."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bmaforest.arrays import Floats, Integers
from bmaforest.tables.cells.typed_table import Levels, TypedTable
from bmaforest.tables.names import quoted

_ENTITY = (
    r"(?:cust(?:omer)?|client|acc(?:oun)?t|patient|u?subj(?:ect)?|member|user|person|household"
    r"|loan|borrower|applica(?:nt|tion)|policy|contract|order|invoice|transaction|record|case"
    r"|employee|student|control|serial|row)"
)
_NAMES_ENTITY = re.compile(rf"(?:{_ENTITY} ?)?(?:id|uuid|guid)|id {_ENTITY}")
_NUMBERS_ENTITY = re.compile(rf"{_ENTITY} ?(?:no|nr|num|nbr|number|key|ref|code)")
_NAMES_ID = re.compile(r"(?:.* )?(?:id|uuid|guid|identifier)|(?:sk )?id .*")
_NAMES_CODE = re.compile(r"(?:.* )?(?:zip ?(?:code)?|post(?:al)? ?code|(?<!of )code)")
_NAMES_NUMBER = re.compile(r"(?:.* )?(?:no|nr|num|nbr|number|key|ref|phone|mobile|ssn|account)")
_HINT = re.compile(r"id|no|nr|num|nbr|key|ref|code", re.IGNORECASE)
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
# With fewer rows, values that all differ say nothing.
_ENOUGH_ROWS = 20
# A guessed ID that would tie a larger share of the rows together is not used for grouping.
_LARGEST_GROUP = 0.25


def names_code(name: str) -> bool:
    """Whether the name says that its numbers are labels, as a postcode's are."""
    return bool(_NAMES_CODE.fullmatch(words_of(name)) or _NAMES_ID.fullmatch(words_of(name)))


def find_identifiers(table: TypedTable) -> dict[int, str]:
    """The reason to take a column for an ID, by position."""
    head = np.sort(table.values[:64], axis=0)
    whole = ~(head != np.round(head)).any(axis=0, where=~np.isnan(head))
    differing = ~(head[1:] == head[:-1]).any(axis=0)
    found = {}
    for position in np.flatnonzero(whole).tolist():
        name, kind = table.names.names[position], table.kinds[position]
        worth_a_look = kind.text is not None or differing[position] or _HINT.search(name)
        if (
            kind.storage in ("number", "text")
            and worth_a_look
            and (reason := _why_id(table, position))
        ):
            found[position] = reason
    return found


def why_free_text(text: Levels) -> str | None:
    rows, different = np.count_nonzero(text.codes >= 0), len(text.spellings)
    if rows < _ENOUGH_ROWS:
        return None
    words = _mean_words(text.spellings)
    if (different > rows / 2 and words >= 1.5) or (different > max(200, rows / 10) and words >= 6):
        return f"free text: {different:,} different values in {rows:,} rows"
    return None


def link_rows(
    table: TypedTable, declared: Sequence[int], guessed: Sequence[int]
) -> tuple[Integers | None, list[str]]:
    """A group for each row, equal where rows share an ID; None if no ID repeats. And notes."""
    rows = len(table.values)
    group: Integers | None = None
    notes = []
    codes = {position: _id_codes(table, position) for position in (*declared, *guessed)}
    finest_first = sorted(guessed, key=lambda position: -codes[position].max())
    for position in (*declared, *finest_first):
        if codes[position].max() + 1 == rows:
            continue
        joined = codes[position] if group is None else join_groups(group, codes[position])
        name = quoted(table.names.names[position])
        binding = group is None and position in declared
        if binding or np.bincount(joined).max() <= max(2, _LARGEST_GROUP * rows):
            group = joined
            notes.append(f"Rows that share a value of {name} stay in one partition.")
        else:
            notes.append(f"{name} ties too many rows together to keep them in one partition.")
    return group, notes


def words_of(name: str) -> str:
    return _WORD_BREAK.sub(" ", name).strip().lower()


def _why_id(table: TypedTable, position: int) -> str | None:
    kind, words = table.kinds[position], words_of(table.names.names[position])
    values = table.values[:, position]
    values = values[~np.isnan(values)]
    if (values != np.round(values)).any():
        return None
    rows = len(values)
    different = len(kind.text.spellings) if kind.text else len(pd.unique(values))
    if different < 3:
        return None
    if _NAMES_ENTITY.fullmatch(words):
        named = different >= min(10, rows / 2)
    else:
        named = different >= min(50, max(10, rows / 2), rows) and bool(
            _NAMES_ID.fullmatch(words) or _NUMBERS_ENTITY.fullmatch(words)
        )
    if named:
        return f"named like an ID, with {different:,} different values"
    if rows < _ENOUGH_ROWS or kind.fault or _NAMES_CODE.fullmatch(words):
        return None
    if kind.text is not None and kind.storage == "text":
        return _why_text_id(kind.text, rows, words)
    if kind.text is not None:
        padded = different > 0.9 * rows or np.abs(values).max() >= 1e15
        return f"codes in digits, with {different:,} different values" if padded else None
    if different == rows and _are_serial(values, words):
        return "serial numbers: whole, and different in every row"
    return None


def _why_text_id(text: Levels, rows: int, words: str) -> str | None:
    different = len(text.spellings)
    if _mean_words(text.spellings) >= 1.5:
        return None
    sample = _spread(text.spellings)
    shapes = {re.sub(r"[0-9]+", "0", spelling) for spelling in sample}
    # Numbered text that recurs more often than this is a code, unless its name says whose it is.
    fewest = 100 if re.fullmatch(_ENTITY, words) else max(100, rows / 3)
    numbered = len(shapes) == 1 and different >= fewest
    if numbered or different > max(0.9 * rows if rows < 100 else 0, rows / 2):
        return f"looks like an ID: {different:,} different values in {rows:,} rows"
    return None


def _are_serial(values: Floats, words: str) -> bool:
    """Whether whole numbers that never repeat were handed out, and not measured."""
    low, high = values.min(), values.max()
    span = high - low + 1
    # Measurements this dense would repeat by chance, as birthdays do.
    expected_repeats = len(values) ** 2 / (2 * span)
    # Large amounts never repeat either, but they do not all begin with the same digits.
    is_long = low >= 1e8 and len(values) >= 200
    is_numbered = is_long and (high < 1.25 * low or _NAMES_NUMBER.fullmatch(words))
    return bool(span == len(values) or expected_repeats >= 20 or is_numbered)


def _spread(spellings: list[str]) -> list[str]:
    return spellings[:: max(1, len(spellings) // 500)]


def _mean_words(spellings: list[str]) -> float:
    sample = _spread(spellings)
    return sum(len(spelling.split()) for spelling in sample) / max(1, len(sample))


def _id_codes(table: TypedTable, position: int) -> Integers:
    """From 0 up. A row without an ID shares it with no other."""
    text = table.kinds[position].text
    if text is not None:
        codes = text.codes.copy()
    elif table.dtypes[position].kind in "iu":
        # Floats would merge long integers.
        codes = pd.factorize(table.cells(position), sort=True)[0]
    else:
        codes = pd.factorize(table.values[:, position], sort=True)[0]
    absent = codes < 0
    codes[absent] = codes.max() + 1 + np.arange(np.count_nonzero(absent))
    return codes


def join_groups(first: Integers, second: Integers) -> Integers:
    # Imported late: few tables have two IDs that repeat, and `inspect` need not wait for SciPy.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = len(first)
    links = coo_array((np.ones(rows), (first, rows + second)), shape=(2 * rows, 2 * rows))
    joined: Integers = connected_components(links, directed=False)[1][first]
    return joined
