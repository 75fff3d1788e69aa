"""What `tables.encoder` and the feed check do to cells, as stages that every language prints.

A language only reads each `Cell`. These stages then leave what `Given` names, but for the trees.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from bmaforest.errors import InputError
from bmaforest.export.enterprise_miner import WARNING
from bmaforest.export.names import NameRules, one_line
from bmaforest.export.spellings import band_spellings, float32_twins, missing_texts, spellings
from bmaforest.export.text_keys import keyed, recoded
from bmaforest.expressions import (
    Expression,
    Step,
    all_of,
    any_of,
    call,
    case,
    column,
    constant,
    missing,
    needed_steps,
)
from bmaforest.model.contents import Contents
from bmaforest.scoring import columns
from bmaforest.scoring.feed_checks import limits_in_use
from bmaforest.scoring.program import Program, stems
from bmaforest.tables.cells.dates import parse_date
from bmaforest.tables.cells.numerals import parse_number
from bmaforest.tables.names import quoted
from bmaforest.tables.schema import Input

_EXPECTED = {"number": "numbers", "date": "dates like 2024-01-31", "time": "times like 14:30:00"}
_LABELS = NameRules(max_bytes=30, identity=str)
_LABEL_SIGNS = str.maketrans("[]\\", "()/")
_LETTERS = {
    columns.UNSEEN_LEVEL: "an unseen level",
    columns.INFINITE_VALUE: "an infinity",
    columns.OUT_OF_RANGE: "far outside the training range",
    columns.NEW_MISSING: "a missing value",
}


@dataclass(frozen=True)
class Cell:
    """A column of the table that the code reads. name: what the table calls it."""

    column: Input
    name: str
    stem: str

    @property
    def result(self) -> Expression:
        """What a language leaves: a number, days since 1970, seconds, or a text's key."""
        if self.column.storage == "text":
            return column(f"text_{self.stem}", "text")
        return column(f"in_{self.stem}")

    @property
    def complaint(self) -> str:
        """What the code says as it stops, before the cell that it could not read."""
        return f"{one_line(self.name)} should hold {_EXPECTED[self.column.storage]}, not "


def date_steps(cell: Cell) -> list[Step]:
    """For a language without dates: from year_<stem>, month_<stem> and day_<stem> to the result."""
    year, month, day = (column(f"{unit}_{cell.stem}") for unit in ("year", "month", "day"))
    # Years are counted from March, so that a leap day ends one.
    early = Step(f"early_{cell.stem}", call("floor", (14 - month) / 12))
    years = Step(f"years_{cell.stem}", year - early.result)
    leaps = [call("floor", years.result / length) for length in (4, 100, 400)]
    months = call("floor", (153 * (month + 12 * early.result - 3) + 2) / 5)
    days = 365 * years.result + leaps[0] - leaps[1] + leaps[2] + months + day - 719_469
    return [early, years, Step(cell.result.name, days)]


def level_labels(column: Input) -> tuple[str, ...]:
    """What stands for each code. Brackets keep one from lying within another."""
    levels = (*column.levels, "rare levels")[: column.code_count]
    labels = _LABELS.fit(one_line(level).translate(_LABEL_SIGNS) for level in levels)
    return tuple(map("[{}]".format, labels))


class Encoding:
    """cells: all that any stage may read. labels: by input, if features hold those, not codes."""

    def __init__(self, model: Contents, *, labelled: bool) -> None:
        self._model = model
        self.program = program = Program(model, 0)
        schema, given = model.schema, program.given
        self._inputs = {at: schema.inputs[at] for at in model.inputs_needed.tolist()}
        self.labels = {
            at: level_labels(it) for at, it in self._inputs.items() if labelled and it.code_count
        }
        self._derived = {step.name for step in schema.derived.steps}
        wanted = (*self._inputs.values(), *schema.derived.sources, *given.amount_inputs.values())
        read: dict[tuple[str, str], Input] = {}
        for one in wanted:
            read.setdefault((one.name, one.storage), one)
        self._stems = dict(zip(read, stems(name for name, _ in read), strict=True))
        self.cells = [
            Cell(one, one.name, self._stems[key])
            for key, one in read.items()
            if one.name not in self._derived
        ]
        self._values = {(it.column.name, it.column.storage): it.result for it in self.cells}
        self._unseen: list[Expression] = []

        program.stage("levels", "Text that only says that it is missing.", is_safe=True)
        for cell in self.cells:
            self._tidy(cell.column, cell.result)
        self._add_derived()
        program.stage("inputs", "The derived columns that are inputs.", is_safe=True)
        for one in read.values():
            if one.name in self._derived:
                self._tidy(one, self._as_stored(one))
        program.stage("features", "What the model looks at.", is_safe=True)
        for source in self._inputs:
            self._add_features(source)
        for at, one in given.amount_inputs.items():
            program.let(given.amounts[at].name, self._plain(one))
        self._add_warnings()

    def _value(self, one: Input) -> Expression:
        return self._values[one.name, one.storage]

    def _tidy(self, one: Input, value: Expression) -> None:
        if value.type == "text":
            words = case([(value.among(missing_texts(one)), missing("text"))], value)
            value = self.program.let(f"in_{self._stems[one.name, one.storage]}", words)
        self._values[one.name, one.storage] = value

    def _add_derived(self) -> None:
        program, derived, given = self.program, self._model.schema.derived, self.program.given
        program.stage("sources", "The columns that formulas read.", is_safe=True)
        for source in derived.sources:
            program.let(given.columns[source.name].name, self._plain(source))
        program.stage("derived", "The model's formula." if derived.formula else "Derived columns.")
        for step in derived.steps:
            value = step.expression.substituted(lambda it: given.columns[it.name])
            note = f"{step.name} = {' '.join(step.note.split())}" if step.note else step.name
            value = keyed(value, {}) if value.type == "text" else value
            program.let(given.columns[step.name].name, value, note)
        for total, name in zip(given.sums, derived.formula, strict=False):
            program.let(total.name, given.columns[name])

    def _as_stored(self, one: Input) -> Expression:
        """A derived column in its input's type, which training may have taken for another."""
        value, schema = self.program.given.columns[one.name], self._model.schema
        if (value.type == "text") == (one.storage == "text"):
            return value if value.type == "text" else column(value.name)

        def number(text: str, is_date: bool) -> Expression:
            found = parse_date(text, one.date_order, schema.century_start) if is_date else None
            found = found if is_date else parse_number(text, ".")
            return missing() if found is None else constant(found)

        if value.type != "text":
            levels = (keys for some in spellings(one) for keys in some)
            held = ((number(key, value.type == "date"), key) for key in levels)
            tests = [(column(value.name).equals(it), key) for it, key in held]
            return case([*tests, (~value.is_missing(), "(unseen)")])

        def read(text: Expression) -> Expression:
            if text.op != "constant" or one.storage == "time":
                raise InputError(
                    f"The derived column {quoted(one.name)} is text that training read as "
                    f"{one.storage}s, which score code cannot. Let it give numbers or dates."
                )
            return number(str(text.value or ""), one.storage == "date")

        steps, _ = needed_steps(self.program.steps, [value.name])
        texts = {it.name: it.expression for it in steps if it.expression.type == "text"}
        stem = self._stems[one.name, one.storage]
        return self.program.let(f"in_{stem}", recoded(value, read, texts))

    def _is_finite(self, one: Input) -> Expression:
        return ~(
            self._is_infinite(one) if one.storage == "number" else self._value(one).is_missing()
        )

    def _is_infinite(self, one: Input) -> Expression:
        return call("is_infinite", self._value(one))

    def _is_code(self, one: Input, code: float) -> Expression:
        twins = (twin for twin, own in float32_twins(one) if own == code)
        return self._value(one).among([code, *twins])

    def _is_plain(self, one: Input) -> Expression:
        """Present, finite and no special code."""
        codes = [*one.special_codes, *(twin for twin, _ in float32_twins(one))]
        return (
            self._is_finite(one) & ~self._value(one).among(codes) if codes else self._is_finite(one)
        )

    def _plain(self, one: Input) -> Expression:
        value = self._value(one)
        return case([(self._is_plain(one), value)]) if one.storage == "number" else value

    def _is_among(self, one: Input, keys: Iterable[str]) -> Expression:
        return self._value(one).among(map(float, keys) if one.storage == "number" else keys)

    def _add_features(self, source: int) -> None:
        program, one, given = self.program, self._inputs[source], self.program.given
        value, name = self._value(one), given.features[source].name
        if one.code_count or one.storage == "text":
            codes = self.labels.get(source) or range(one.code_count)
            tests = [self._is_among(one, keys) for keys in spellings(one)]
            found = case(
                zip(tests, codes, strict=False),
                missing("text" if source in self.labels else "number"),
            )
            if one.has_others:
                listed = program.let(f"listed_{given.stems[source]}", found)
                found = call("coalesce", listed, case([(self._is_plain(one), codes[-1])]))
            feature = program.let(name, found)
            if not one.takes_any_level:
                is_unlisted = (listed if one.has_others else feature).is_missing()
                self._unseen.append(is_unlisted & self._is_plain(one))
        elif one.storage == "number":
            ranked = ((self._is_code(one, code), stand_in) for code, stand_in in one.stand_ins)
            program.let(name, case([(self._is_plain(one), value), *ranked]))
        else:
            program.let(name, value)
        if source in given.special_codes:
            held = ((self._is_code(one, code), code) for code in one.special_codes)
            program.let(given.special_codes[source].name, case(held))
        features = self._model.schema.features
        for at, feature in given.features.items():
            if features[at].source == source and (code := features[at].special_code) is not None:
                program.let(feature.name, case([(self._is_code(one, code), 1)], 0))
        for table in self._model.forest.level_bands:
            if features[table.feature].source == source:
                bands = band_spellings(one, table).items()
                found = case(
                    ((self._is_among(one, it), band) for band, it in bands), table.bands[-1]
                )
                program.let(given.features[table.feature].name, found)

    def _add_warnings(self) -> None:
        inputs, limits = self._inputs, limits_in_use(self._model)
        beyond = []
        for source, known in limits.items():
            value = self._value(inputs[source])
            ends = (("<", known.low), (">", known.high))
            tests = [call(sign, value, end) for sign, end in ends if end is not None]
            beyond.append(all_of([any_of(tests), self._is_plain(inputs[source])]))
        infinite = [self._is_infinite(it) for it in inputs.values() if it.storage == "number"]
        gaps = {at: self._value(one).is_missing() for at, one in inputs.items()}
        never_missing = [gaps[at] for at, known in limits.items() if known.never_missing]
        tests_by_letter = zip(
            _LETTERS, (self._unseen, infinite, beyond, never_missing), strict=True
        )

        about = " ".join(f"{letter}: {words}." for letter, words in _LETTERS.items())
        self.program.stage("warning", about, is_safe=True)
        letters = [
            case(((it, letter) for it in some), "") for letter, some in tests_by_letter if some
        ]
        self.program.let(
            self.program.given.warning.name, call("concat", *letters or [constant("")])
        )
        unseen, gap = any_of(self._unseen), any_of([*gaps.values(), *infinite])
        self.program.stage("em_warning", "M: a missing value. U: an unseen level.", is_safe=True)
        self.program.let(WARNING.name, case([(gap & unseen, "MU"), (gap, "M"), (unseen, " U")], ""))

    def labelled(self, node: Expression) -> Expression:
        """A later stage's expression, with labels where it asks for a level's code."""
        features = self.program.given.features
        by_name = {features[source].name: labels for source, labels in self.labels.items()}

        def changed(part: Expression) -> Expression:
            if by_name.keys().isdisjoint(part.columns):
                return part
            if part.op == "column":
                label = replace(part, type="text")
                return case((label.equals(it), code) for code, it in enumerate(by_name[part.name]))
            if part.op in ("in", "is_missing") and (subject := part.args[0]).op == "column":
                labels = (by_name[subject.name][int(it.value or 0)] for it in part.args[1:])
                return call(part.op, replace(subject, type="text"), *labels)
            return part.with_args(map(changed, part.args))

        return changed(node)
