"""What each line of a points table holds, by the conventions of whoever wrote it."""

import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise

import numpy as np

from bmaforest.arrays import Flags
from bmaforest.errors import InputError
from bmaforest.importing.bin_labels import DATE, RangeReader, TwoReadings
from bmaforest.importing.foreign_card import (
    ForeignCard,
    ForeignCharacteristic,
    ForeignRow,
    Interval,
)
from bmaforest.importing.points_table import Line, PointsTable, Writer
from bmaforest.importing.sample import Sample, SampleColumn
from bmaforest.model.card_forest import MAX_CARD_ROWS
from bmaforest.settings import Settings
from bmaforest.settings.tables import ColumnSettings, DecimalMark
from bmaforest.tables.cells.numerals import decimal_evidence, loses_digits, parse_number
from bmaforest.tables.names import Names, quoted
from bmaforest.tables.schema import Storage, level_key, number_text

_MISSING = {"scorecardpy": "missing", "optbinning": "Missing|nan", "toad": "nan"}
_PLAINLY_MISSING = r"(?i)\W*(?:missing(?: values?)?|null|nan|blank|empty)\W*|\."
_MAYBE_MISSING = r"(?i)<?n/?a>?"
_OTHER = re.compile(
    r"(?i)\W*(?:(?:(?:all|any|anything|everything) )?(?:others?|else|otherwise)"
    r"(?: levels?| values?)?|rare levels)\W*|_UNKNOWN_"
)
# What stands in quotes or brackets is passed over. The group is a mark between two parts.
_BETWEEN_PARTS = re.compile(
    r'"[^"]*+(?:""[^"]*+)*+"|[\[(][^\[\]()]*+[\])]|(%,%|\s\+\s|, or |[|;,\n]'
    r"| or (?!more|less|over|under|above|below|fewer|higher|lower|older|younger|greater|equal))"
)
_MOST_LABEL_TEXT = 200_000
_SENTINEL = re.compile(r"-[1-9]\d*|9{2,}\d")


def read_bins(table: PointsTable, sample: Sample | None, settings: Settings) -> ForeignCard:
    labels = [line.label for lines in table.lines.values() for line in lines]
    if len(labels) > MAX_CARD_ROWS or sum(map(len, labels)) > _MOST_LABEL_TEXT:
        raise InputError(
            f"It has more than {MAX_CARD_ROWS:,} rows, or {_MOST_LABEL_TEXT:,} characters in its "
            "bins, which are the limits."
        )
    declared = Names(settings.columns)
    tokens = (
        token
        for label in labels
        if not label.startswith(("[", "(")) or ";" in label
        for token in re.findall(r"\d[\d.,]*\d", label)
    )
    decimal: DecimalMark = "."
    if table.writer == "person":
        decimal = settings.reading.decimal or table.decimal or decimal_evidence(tokens) or "."
    readers = []
    for name, lines in table.lines.items():
        at = declared.find(name)
        given = ColumnSettings() if at is None else settings.columns[declared.names[at]]
        column = sample.column(name) if sample else None
        readers.append(_Reader(name, lines, table.writer, decimal, column, given))
    characteristics = tuple(reader.characteristic() for reader in readers)
    card = ForeignCard(
        characteristics, table.base_points, notes=tuple(n for r in readers for n in r.notes)
    )
    if table.writer == "toad":
        rounding = (
            "toad rounds its points to two decimals, and that precision is lost: export them with "
            "card.export(decimal=10)."
        )
        are_rounded = all(round(one.points, 2) == one.points for r in readers for one in r.lines)
        return replace(card, rounding=rounding) if are_rounded else card
    if table.writer == "optbinning":
        rounding = (
            "optbinning rounds its cuts to two decimals, and that precision is lost: fit the "
            "Scorecard with show_digits=8."
        )
        if any(re.search(r"\.\d{7}", one.label) for reader in readers for one in reader.lines):
            return replace(card, rounding=(doubt := _unknown_special(readers)), doubt=doubt)
        if doubt := _unknown_special(readers):
            rounding = f"{doubt} Also, {rounding}"
        doubt = doubt or _rounded_cut(characteristics, readers, rounding)
        return replace(card, rounding=rounding, doubt=doubt)
    return card


@dataclass
class _Reader:
    """Of one characteristic. `column` is what --data shows of it."""

    name: str
    lines: list[Line]
    writer: Writer
    decimal: DecimalMark
    column: SampleColumn | None
    given: ColumnSettings

    def __post_init__(self) -> None:
        self.notes: list[str] = []
        labels = [part for line in self.lines for part in self._parts(line.label)]
        self._other_parts = sum(map(self._is_other, labels))
        self._missing = _MISSING.get(self.writer, _PLAINLY_MISSING)
        # Beside a row for missing values, NA is a level.
        if self.writer == "person" and not any(map(self._is_missing, labels)):
            self._missing = _MAYBE_MISSING

    def characteristic(self) -> ForeignCharacteristic:
        if any(not line.label for line in self.lines):
            blank = next(line for line in self.lines if not line.label)
            raise self._fault(blank, "has no bin. Write its values, or the word missing")
        ranged = self._as_ranges()
        rows = ranged or [row for line in self.lines if (row := self._as_levels(line))]
        if self.writer == "scorecardpy":
            rows += self._for_the_rest(rows)
        elif self.writer == "toad" and ranged and not any(row.missing for row in rows):
            # toad fills a missing number with -1.
            rows = [
                replace(row, missing=any(i.low <= -1 < i.high for i in row.intervals))
                for row in rows
            ]
        return ForeignCharacteristic(self.name, tuple(rows), storage=self._storage(rows))

    def _fault(self, line: Line, fault: str) -> InputError:
        return InputError(f"In {line.place}, {quoted(line.label)} of {quoted(self.name)} {fault}.")

    def _is_missing(self, part: str) -> bool:
        return bool(re.fullmatch(self._missing, part))

    def _is_other(self, part: str) -> bool:
        if self.writer in _MISSING:
            return self.writer == "toad" and part == "else"
        return bool(_OTHER.fullmatch(part)) and (self.writer == "person" or " " in part)

    def _parts(self, label: str) -> list[str]:
        if self.writer == "scorecardpy":
            return label.split("%,%")
        if self.writer == "optbinning":
            return _listed_by_optbinning(label)
        if self.writer == "toad":
            return label.split(",")
        cuts = [found.span(1) for found in _BETWEEN_PARTS.finditer(label) if found[1]]
        if self.writer == "bmaforest":
            cuts = [(start, end) for start, end in cuts if label[start] == ","]
        edges = [0, *(edge for cut in cuts for edge in cut), len(label)]
        parts = (
            label[start:end].strip() for start, end in zip(edges[::2], edges[1::2], strict=True)
        )
        return [part for part in parts if part] or [label]

    def _storage(self, rows: list[ForeignRow]) -> Storage:
        if any(row.intervals for row in rows):
            return "date" if any(re.search(DATE, line.label) for line in self.lines) else "number"
        levels = [level for row in rows for level in row.levels if not self._is_other(level)]
        numbers = [parse_number(level, ".") for level in levels if not loses_digits(level)]
        are_numbers = len(levels) == sum(it is not None and math.isfinite(it) for it in numbers)
        is_text = self.column is not None and self.column.storage != "number"
        return "number" if are_numbers and not is_text else "text"

    def _as_ranges(self) -> list[ForeignRow] | None:
        """None if the labels are levels."""
        is_text = (
            self.column is not None and self.column.storage == "text" and not self._has_numbers()
        )
        if self.given.level in ("nominal", "ordinal", "binary") or is_text:
            return None
        reader = RangeReader(self.name, self.decimal, self._unit(), self._exponent())
        read = {line: self._range_row(line, reader) for line in self.lines}
        spans = [
            row for row in read.values() if row and any(i.low != i.high for i in row.intervals)
        ]
        failed = [line for line, row in read.items() if row is None]
        if any(not re.search(DATE, row.label) for row in spans):
            failed += [line for line in self.lines if re.search(DATE, line.label)]
        is_known = self.column is not None or self.given.level is not None
        if not spans or (len(failed) > len(spans) and not is_known):
            if failed and self.column is not None and self.column.storage == "number":
                self._refuse_words(failed)
            return None
        if failed:
            raise self._unreadable(failed[0])
        if reader.unit and not is_known:
            raise self._fault(
                next(line for line in self.lines if reader.unit in line.label.lower()),
                "may be a range of numbers or a level. Give --data, or set the column's level to "
                "interval or nominal in --config",
            )
        if "%" in "".join(line.label.replace("%,%", "") for line in self.lines) and not self.column:
            raise self._fault(
                next(line for line in self.lines if "%" in line.label),
                "may be in per cent or in fractions. Give --data, or write the numbers as the "
                "column holds them",
            )
        rows = self._with_codes([row for row in read.values() if row and _holds_something(row)])
        return rows if self.writer in _MISSING else self._closed_up(rows)

    def _has_numbers(self) -> bool:
        """Words such as New make text of a column of numbers."""
        assert self.column is not None
        numbers = sum(parse_number(level, ".") is not None for level in self.column.levels)
        return numbers > 0.8 * len(self.column.levels) and not any(
            map(loses_digits, self.column.levels)
        )

    def _refuse_words(self, failed: list[Line]) -> None:
        for line in failed:
            if not all(part.upper() in ("TRUE", "FALSE") for part in self._parts(line.label)):
                raise self._unreadable(line)

    def _unreadable(self, line: Line) -> InputError:
        if re.fullmatch(rf"{DATE}(?:[ T]00:00:00)?", line.label):
            return self._fault(
                line, "is a date, which Excel may have made of a range. Type it as text"
            )
        return self._fault(
            line,
            "is no range of numbers. Write one such as [25, 35), or missing; or list a word that "
            "the column holds under its special_codes in --config",
        )

    def _unit(self) -> str:
        """The word that follows numbers in these labels, if one does."""
        found = (re.findall(r"\d\+? ?([a-z]{2,}?)s?\b", line.label.lower()) for line in self.lines)
        units = Counter(word for words in found for word in words)
        signs = {"to", "and", "or", "plu", "through", "inf", "missing", "other", self.name.lower()}
        return next((word for word, _ in units.most_common() if word not in signs), "")

    def _exponent(self) -> int:
        if not self.column or not any("%" in line.label.replace("%,%", "") for line in self.lines):
            return 0
        are_fractions = (
            self.column.has_percent or np.quantile(np.abs(self.column.values), 0.9) <= 1.5
        )
        return -2 if are_fractions else 0

    def _range_row(self, line: Line, reader: RangeReader) -> ForeignRow | None:
        row = ForeignRow(line.place, line.points, line.label)
        if self.writer == "optbinning" and line.label == "Special":
            return replace(row, codes=tuple(self.given.codes))
        is_list = self.writer == "optbinning" and line.label.endswith("]")
        words = {level_key(word): word for word in self.given.code_words}
        try:
            if not is_list and (whole := reader(line.label)):
                return replace(row, intervals=(whole,))
            for part in self._parts(line.label):
                code = _unquoted(part.removeprefix("code "))
                if self._is_missing(part) or re.fullmatch(_MAYBE_MISSING, part):
                    row = replace(row, missing=True)
                elif self._is_other(part):
                    row = replace(row, other=True)
                elif part == "any value":
                    row = replace(row, intervals=(Interval(),))
                elif part.startswith("code ") or level_key(part) in words:
                    number = parse_number(code, self.decimal)
                    is_number = number is not None and math.isfinite(number)
                    row = replace(
                        row,
                        codes=(*row.codes, number if number is not None and is_number else code),
                    )
                elif interval := reader(part):
                    row = replace(row, intervals=(*row.intervals, interval))
                else:
                    return None
        except TwoReadings as readings:
            raise self._fault(
                line, f"may be {readings}. Write it without thousands marks"
            ) from None
        return row

    def _with_codes(self, rows: list[ForeignRow]) -> list[ForeignRow]:
        """A single number that lies in another row's range is a special code, if it looks it."""
        spans = [one for row in rows for one in row.intervals if one.low != one.high]

        def is_code(one: Interval) -> bool:
            if one.low != one.high:
                return False
            if self.writer == "scorecardpy" or one.low in self.given.codes:
                return True
            is_beyond = all(one.low < it.high if one.low < 0 else one.low > it.low for it in spans)
            return bool(_SENTINEL.fullmatch(number_text(one.low))) and is_beyond

        return [
            replace(
                row,
                intervals=tuple(one for one in row.intervals if not is_code(one)),
                codes=(*row.codes, *(one.low for one in row.intervals if is_code(one))),
            )
            for row in rows
        ]

    def _closed_up(self, rows: list[ForeignRow]) -> list[ForeignRow]:
        """People write 18-24 and 25-34 for a column that holds neither 17 nor 24.5."""
        spans = sorted(
            {one for row in rows for one in row.intervals}, key=lambda it: (it.low, it.high)
        )
        if not spans:
            return rows
        codes = [code for row in rows for code in row.codes if not isinstance(code, str)]
        values = np.empty(0)
        if self.column and self.column.storage != "text":
            values = self.column.values[~np.isin(self.column.values, codes)]
        wider, has_other = {one: one for one in spans}, any(row.other for row in rows)

        def refuse(own: Interval, held: Flags, where: str) -> None:
            if held.any():
                row = next(row for row in rows if own in row.intervals)
                raise InputError(
                    f"{quoted(self.name)} has a gap {where} {quoted(row.label)} in {row.place}, "
                    f"and --data holds {number_text(values[held][0])} there. Give it a bin."
                )

        for lower, upper in pairwise([] if has_other else spans):
            if lower.holds_high and upper.holds_low and _are_neighbours(lower.high, upper.low):
                if self.writer == "bmaforest":
                    wider[upper] = replace(wider[upper], low=lower.high, holds_low=False)
                else:
                    refuse(lower, (lower.high < values) & (values < upper.low), "above")
                    wider[lower] = replace(wider[lower], high=upper.low, holds_high=False)
        first, last = spans[0], spans[-1]
        if math.isfinite(first.low) and not has_other:
            refuse(first, values < first.low if first.holds_low else values <= first.low, "below")
            wider[first] = replace(wider[first], low=-math.inf, holds_low=False)
            self.notes.append(
                f"{quoted(self.name)} below {number_text(first.low)} joins the first bin."
            )
        if math.isfinite(last.high) and not has_other:
            refuse(last, values > last.high if last.holds_high else values >= last.high, "above")
            wider[last] = replace(wider[last], high=math.inf, holds_high=False)
            self.notes.append(
                f"{quoted(self.name)} above {number_text(last.high)} joins the last bin."
            )
        return [replace(row, intervals=tuple(wider[it] for it in row.intervals)) for row in rows]

    def _as_levels(self, line: Line) -> ForeignRow | None:
        row, parts = ForeignRow(line.place, line.points, line.label), self._parts(line.label)
        if self.writer == "optbinning" and line.label == "Special":
            codes = [it if isinstance(it, str) else number_text(it) for it in self.given.codes]
            return replace(row, levels=tuple(codes)) if codes else None
        if self.writer in ("person", "toad") and len(parts) > 1:
            parts = self._rejoined(line.label, parts)
        for part in parts:
            # Other is also a common level. Alone in its row, it may as well be both.
            is_word = part.lower() in ("other", "others")
            is_rest = self._is_other(part) and not (
                is_word
                and (len(parts) > 1 + any(map(self._is_missing, parts)) or self._other_parts > 1)
            )
            row = replace(
                row, missing=row.missing or self._is_missing(part), other=row.other or is_rest
            )
            if not self._is_missing(part) and (is_word or not is_rest):
                level = part if self.writer in _MISSING else _unquoted(part)
                row = replace(row, levels=(*row.levels, level))
        return row

    def _rejoined(self, label: str, parts: list[str]) -> list[str]:
        """A level may itself hold a comma. Without --data to tell, both readings are kept."""
        if self.column is None:
            is_list = any(map(self._is_missing, parts)) or all(
                re.fullmatch(r"[\d.]+", it) for it in parts
            )
            return parts if is_list or len(parts) > 3 or '"' in label else [*parts, label]
        starts: list[int] = []
        joined, at = [], 0
        for part in parts:
            starts.append(
                label.index(part, starts[-1] + len(parts[len(starts) - 1]) if starts else 0)
            )
        while at < len(parts):
            runs = {
                stop: label[starts[at] : starts[stop] + len(parts[stop])]
                for stop in range(at, min(at + 6, len(parts)))
            }
            stop = max(
                (it for it, run in runs.items() if level_key(run) in self.column.levels), default=at
            )
            joined.append(runs[stop])
            at = stop + 1
        return joined

    def _for_the_rest(self, rows: list[ForeignRow]) -> list[ForeignRow]:
        """scorecardpy gives no points to a value that no bin holds."""
        missing, other = not any(row.missing for row in rows), any(row.levels for row in rows)
        return (
            [ForeignRow("no line", 0.0, missing=missing, other=other)] if missing or other else []
        )


def _holds_something(row: ForeignRow) -> bool:
    return bool(row.intervals or row.codes or row.missing or row.other)


def _unquoted(part: str) -> str:
    found = re.fullmatch(r"(?:the level )?\"(.*)\"|'(.*)'", part, re.DOTALL)
    return part if found is None else found[2] or (found[1] or "").replace('""', '"')


def _are_neighbours(low: float, high: float) -> bool:
    """Whether they differ by one in the last digit, as 24 and 25, or 999.99 and 1000, do."""
    ends = [Decimal(number_text(end)) for end in (low, high)]
    places = min(0, *(int(end.as_tuple().exponent) for end in ends))
    return ends[1] - ends[0] == Decimal(1).scaleb(places)


def _listed_by_optbinning(label: str) -> list[str]:
    """It prints an array, such as ['Self' 'Sales'], which pandas may wrap in more lines."""
    listing = re.search(r"(?s)\[(.*)\]", re.sub(r"(?s)\n(?:Length|Categories)\b.*", "", label))
    if listing is None or label.endswith(")"):
        return [label]
    items = re.finditer(
        r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^\s,]+)""",
        re.sub(r"np\.\w+\(([^()]*)\)", r"\1", listing[1]),
    )
    return [re.sub(r"\\(.)", r"\1", next(filter(None, item.groups()), "")) for item in items]


def _rounded_cut(
    characteristics: tuple[ForeignCharacteristic, ...], readers: list[_Reader], rounding: str
) -> str:
    """Cuts such as 71.27 were found by a machine, and had more digits."""
    cuts = [
        (reader, row, one.high)
        for characteristic, reader in zip(characteristics, readers, strict=True)
        for row in characteristic.rows
        for one in row.intervals
        if math.isfinite(one.high)
    ]
    if any(round(cut, 2) != cut for *_, cut in cuts) or all(
        round(cut * 100) % 5 == 0 for *_, cut in cuts
    ):
        return ""
    for reader, row, cut in cuts:
        if (
            (np.abs(reader.column.values - cut) <= 0.00501).any()
            if reader.column
            else round(cut * 100) % 5
        ):
            return (
                f"In {row.place}, a value of {quoted(reader.name)} near {number_text(cut)} could "
                f"lie on either side. {rounding}"
            )
    return ""


def _unknown_special(readers: list[_Reader]) -> str:
    """A Special row that held no rows has the same neutral points in every characteristic."""
    special = [(it, line) for it in readers for line in it.lines if line.label == "Special"]
    usual = Counter(round(line.points) for _, line in special).most_common(1)
    for reader, line in special:
        differs = usual[0][1] > 1 and abs(line.points - usual[0][0]) > 1.5
        if not reader.given.codes and (differs if line.rows is None else line.rows > 0):
            return (
                f"In {line.place}, the table does not say which values of {quoted(reader.name)} "
                "are Special. List them under the column's special_codes in --config."
            )
    return ""
