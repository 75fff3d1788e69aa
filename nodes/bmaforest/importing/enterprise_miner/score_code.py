"""From the files of score code to a card or a formula."""

import re
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate

import pandas as pd

from bmaforest.errors import InputError, did_you_mean
from bmaforest.expressions import Step, Type, text_key
from bmaforest.importing.enterprise_miner.data_step import DataStep
from bmaforest.importing.enterprise_miner.outputs import FIXED_NAMES, find_outputs
from bmaforest.importing.enterprise_miner.parser import parse
from bmaforest.importing.enterprise_miner.scorecard import as_sum, card_rows, log_odds
from bmaforest.importing.enterprise_miner.steps import Steps, settle
from bmaforest.importing.enterprise_miner.syntax import Assignment, Block, Refusal
from bmaforest.importing.enterprise_miner.texts import Levels
from bmaforest.importing.enterprise_miner.values import Value, Values
from bmaforest.importing.enterprise_miner.variables import Variables
from bmaforest.importing.foreign_card import ForeignCard, ForeignCharacteristic, ForeignRow
from bmaforest.phrases import listed
from bmaforest.tables.cells.values import cell_text
from bmaforest.tables.names import quoted
from bmaforest.tables.schema import Target
from bmaforest.tables.table import Table

MAX_CHARACTERS = 10_000_000
POINTS = "SCORECARD_POINTS"

# How Enterprise Miner names what one node hands to the next, and what it makes at all.
_HANDED_ON = re.compile(r"(WOE|GRP|IMP|REP)_.")
_GENERATED = re.compile(r"_|M_FILTER$|SCORECARD_|(WOE|GRP|IMP|REP|SCR|EM|[GIMPQSUV])_")
# Each ends its line at its only semicolon, which a line of a points table does not.
_SIGNS = re.compile(
    r"^[ \t]*+(?:\*[-* ]|(?:length|label|drop|array)\s|if\s[^;\n]*\bthen\b|\w++[ \t]*+=)"
    r"[^;\n]*+;\s*?$",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Formula:
    """results: the steps that give the event's probability, each class's, or the value.

    inputs: the type of each column that the steps read.
    """

    steps: tuple[Step, ...]
    results: tuple[str, ...]
    inputs: Mapping[str, Type]
    target: Target
    notes: tuple[str, ...] = ()


def looks_like_score_code(text: str) -> bool:
    return bool(_SIGNS.search(text[:5_000]))


def read_score_code(
    files: Sequence[tuple[str, str]],
    event: str | None = None,
    target: str | None = None,
    table: Table | None = None,
) -> ForeignCard | Formula:
    """`files` are names with their text, in the order in which SAS would run them.

    `table` holds rows that the code scores. It settles what the code alone leaves open: which
    variables are columns, which hold dates, and how levels are spelt in full.
    """
    starts = [0, *accumulate(len(text) + 1 for _, text in files)]
    if starts[-1] > MAX_CHARACTERS:
        raise InputError(f"The score code has more than {MAX_CHARACTERS:,} characters, the limit.")

    def place(at: int) -> str:
        index = min(bisect_right(starts, at), len(files)) - 1
        name, text = files[index]
        line = len(re.findall(r"\r\n?|\n", text[: at - starts[index]])) + 1
        return f"{name}, line {line}"

    try:
        spellings: dict[str, str] = {}
        block = Block()
        for (_, text), start in zip(files, starts, strict=False):
            # DOS ends a file with Ctrl-Z.
            block += parse(text.replace("\ufeff", " ").rstrip("\x1a"), start, spellings)
        return _Translation(block, spellings, table, place).model(target, event)
    except Refusal as refusal:
        ending = "" if refusal.why.endswith((".", "?")) else "."
        raise InputError(f"{place(refusal.at)}: {refusal.why}{ending}") from None
    except RecursionError:
        raise InputError(f"{files[-1][0]}: the code nests too deep to translate.") from None


class _Translation:
    def __init__(
        self,
        block: Block,
        spellings: dict[str, str],
        table: Table | None,
        place: Callable[[int], str],
    ) -> None:
        self._has_table, self._place = table is not None, place
        columns = () if table is None else table.frame.items()
        self._columns = {str(name).strip().upper(): cells for name, cells in columns}
        self._spellings = spellings | {key: str(it.name) for key, it in self._columns.items()}
        self._values, self._variables = Values(), Variables(block)
        self._step = DataStep(self._values, self._variables, cache(self._first_value))
        self._held = self._step.follow(block)
        # Each scorecard starts its points at a constant.
        self._cards = [
            it.target.at
            for it in block
            if isinstance(it, Assignment) and (it.target.value, it.value.kind) == (POINTS, "number")
        ]

    def model(self, target_name: str | None, event: str | None) -> ForeignCard | Formula:
        target, names = find_outputs(self._variables, self._spellings, target_name, event) or (
            None,
            [],
        )
        results = [self._final(name) for name in names]
        notes = self._notes()
        if POINTS in self._held and (target is None or target.task == "binary"):
            if card := self._card(self._final(POINTS), results, target):
                return replace(card, notes=(*notes, *card.notes))
            if target is None:
                at = self._variables.written[POINTS]
                raise Refusal(at, f"{POINTS} is not a sum of points for bins of single inputs")
            notes.append(
                "The points and the probability are not both sums over the bins of single inputs, "
                f"so this is no card: it gives the probability, and not {POINTS}."
            )
        if target is None:
            raise InputError(
                "The score code predicts nothing: it assigns neither EM_EVENTPROBABILITY, "
                f"EM_PREDICTION, {POINTS} nor a P_ variable. Add the model node's file, or give "
                "the Score node's score.sas."
            )
        new, levels = self._settle(results, whole=False)
        settled = [new[it] for it in results]
        steps = self._steps(settled, new)
        named = tuple(steps.name_of(it, step=True) for it in settled)
        if not steps.inputs:
            raise Refusal(self._variables.written[names[0]], "this prediction reads no column")
        notes += self._case_note(levels, steps.inputs)
        return Formula(tuple(steps.steps), named, steps.inputs, target, tuple(notes))

    def _settle(self, roots: list[Value], whole: bool) -> tuple[dict[Value, Value], Levels]:
        new = settle(self._values, roots, levels := Levels(self._values, whole))
        if as_dots := [it for it, at in levels.dotted.items() if self._has_dots(it.data, at)]:
            new = settle(self._values, roots, levels := Levels(self._values, whole, as_dots))
        return new, levels

    def _has_dots(self, name: str, at: int) -> bool:
        """Whether the cells of a text that a model reads as missing are dots, and not blanks."""
        shown = self._spellings.get(name, name)
        if (cells := self._columns.get(name)) is None:
            why = (
                f"SAS tells '.' from a blank in {shown:.40}. Give --data, which shows which it has"
            )
            raise Refusal(at, why)
        found = {"" if pd.isna(it) else str(it).strip() for it in cells.unique()}
        if found >= {".", ""}:
            why = f"SAS tells '.' from a blank in {shown:.40}, and a model reads both as missing"
            raise Refusal(at, why)
        return "" not in found

    def _final(self, name: str) -> Value:
        self._values.at = self._variables.written.get(name, 0)
        value = self._held.get(name, self._values.missing)
        return self._values.fault_in([value]) or value

    def _card(
        self, total: Value, results: list[Value], target: Target | None
    ) -> ForeignCard | None:
        values, (new, levels) = self._values, self._settle([total, *results], whole=True)
        self._steps([new[it] for it in (total, *results)], new)
        points = as_sum(values, new[total])
        odds = log_odds(values, new[results[0]]) if results else None
        if points is None or not points.tables or (results and odds is None):
            return None
        subjects = list(dict.fromkeys([*points.tables, *(odds.tables if odds else ())]))
        steps = self._steps(subjects, new)
        characteristics = []
        for subject in subjects:
            table = points.tables.get(subject, subject)
            rows = card_rows(values, subject, points, odds, self._place(values.places[table]))
            column = steps.name_of(subject)
            if subject.op == "input" and subject.is_text:
                rows = self._spelt_in_full(rows, column, levels.widths.get(subject))
            characteristics.append(ForeignCharacteristic(column, tuple(rows)))
        return ForeignCard(
            tuple(characteristics),
            base_points=points.constant,
            intercept=odds.constant if odds else None,
            target=target,
            notes=(*self._case_note(levels, steps.inputs), *self._width_note(levels)),
            steps=tuple(steps.steps),
            inputs=steps.inputs,
        )

    def _spelt_in_full(
        self, rows: list[ForeignRow], column: str, width: int | None
    ) -> list[ForeignRow]:
        """The code has levels in capitals, and cut to a width. The table has them as they are."""
        cells = self._columns.get(column.strip().upper())
        spelt: dict[str, dict[str, str]] = {}
        for text in filter(None, map(cell_text, () if cells is None else cells.dropna().unique())):
            key = text_key(text)
            spelt.setdefault(key[:width].rstrip(), {}).setdefault(key, text.strip())

        def in_full(level: str) -> list[str]:
            return list(spelt.get(level, {level: level}).values())

        return [
            replace(row, levels=tuple(it for level in row.levels for it in in_full(level)))
            for row in rows
        ]

    def _steps(self, roots: list[Value], new: Mapping[Value, Value]) -> Steps:
        names = {new[old]: name for old, name in reversed(self._step.names.items()) if old in new}
        kinds = {key: cells.dtype for key, cells in self._columns.items()}
        dates = {key for key, kind in kinds.items() if pd.api.types.is_datetime64_any_dtype(kind)}
        numbers = {key for key, kind in kinds.items() if pd.api.types.is_numeric_dtype(kind)}
        dates |= self._variables.dates - numbers
        return Steps(roots, names, self._spellings, dates, kinds.keys() - numbers - dates)

    def _first_value(self, name: str) -> Value:
        """A column's cell, or else missing. The code does not say which variables are columns."""
        values, variables = self._values, self._variables
        shown, is_text = self._spellings.get(name, name), name in variables.texts
        read_at, written_at = variables.read_first.get(name), variables.written.get(name)
        if name in variables.retained:
            first = variables.retained[name]
            if written_at is None and first is not None:
                value = self._step.evaluate(first)
                return values.constant("") if is_text and value is values.missing else value
            if written_at is not None:
                why = f"{shown:.40} keeps its value from row to row, which a model cannot"
                return values.unknown(why, read_at or written_at)
        is_column, has_table = name in self._columns, self._has_table
        if written_at is not None:
            is_generated = _GENERATED.match(name) and (read_at is None or not is_column)
            if is_generated or (read_at is None and name in variables.declared):
                is_column, has_table = False, True
            if has_table and not is_column:
                return values.constant("" if is_text else None)
            if read_at is None and not has_table:
                return values.unknown(
                    f"{shown:.40} is given a value in some rows only, and may be a column that the "
                    "others keep. Give --data, which shows whether it is",
                    written_at,
                )
        elif not is_column and (has_table or _HANDED_ON.match(name) or self._is_fixed(name)):
            lacks = "and the table has no such column" if has_table else "as an earlier node would"
            hint = did_you_mean(shown, (str(it.name) for it in self._columns.values()))
            return values.unknown(
                f"no line before this one gives {shown:.40} a value, {lacks}. Give the files of "
                f"the earlier nodes too, in their order, or the Score node's score.sas.{hint}",
                read_at,
            )
        return values.make("input", (), name, is_text)

    def _is_fixed(self, name: str) -> bool:
        """Whether the Score node gives it a fixed name, as it does a model's prediction."""
        return any(self._variables.copied.get(fixed) == name for fixed in FIXED_NAMES)

    def _notes(self) -> list[str]:
        notes, variables = [], self._variables
        if len(self._cards) > 1:
            notes.append(
                f"The code has {len(self._cards)} scorecards, and as in SAS the last counts "
                f"({self._place(self._cards[-1])}). For another, give its own nodes' files."
            )
        if variables.subsets:
            notes.append(
                f"{self._place(variables.subsets[0])} leaves some rows out of SAS's scores. The "
                "model scores every row."
            )
        if decisions := [it for it in self._held if re.match(r"EM_(CUTOFF|DECISION)$|D_.", it)]:
            notes.append(
                f"The decision in {self._spellings.get(decisions[0], decisions[0])} was not "
                "imported. `bmaforest revise` gives the model a cut-off or a profit."
            )
        return notes

    def _width_note(self, levels: Levels) -> list[str]:
        if self._has_table or not levels.widths:
            return []
        names = [quoted(self._spellings.get(it.data, it.data)) for it in levels.widths]
        return [
            f"The code may hold only the beginnings of the levels of {listed(names, 5)}. If your "
            "tables have longer ones, import with --data."
        ]

    def _case_note(self, levels: Levels, inputs: Mapping[str, Type]) -> list[str]:
        names = [self._spellings.get(it.data, it.data) for it in levels.by_case]
        if not (names := [quoted(name) for name in names if name in inputs]):
            return []
        return [
            f"SAS compared {listed(names, 5)} in their own capitals. The model takes a level in "
            "any capitals for the same level."
        ]
