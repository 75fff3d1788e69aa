"""Text in score code. It serves to name levels, so none of it is left in the model.

A function of text is only noted. Once the switches on its result have merged, and ask for nothing
but equality, they are turned into switches on the input itself.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import product
from typing import Any

from bmaforest.expressions import text_key
from bmaforest.importing.enterprise_miner.formats import Format
from bmaforest.importing.enterprise_miner.values import Value, Values

# "cut" is what a length or a format does, and "part" what SUBSTR does.
CHANGES: dict[str, Callable[[Any, Any], str]] = {
    "upper": lambda text, _: "".join(it if len(it.upper()) > 1 else it.upper() for it in text),
    "lower": lambda text, _: text.lower(),
    "left": lambda text, _: text.lstrip(" "),
    "cut": lambda text, width: text[:width],
    "part": lambda text, span: text[span[0] - 1 :][: span[1]],
    "put": lambda number, form: form.write(number),
}
_MOST_SPELLINGS = 64

Changes = tuple[tuple[str, Any], ...]


def changed(values: Values, op: str, value: Value, detail: Any = None) -> Value:
    return (
        values.fault_in([value], text=op != "put")
        or values.tabulate(lambda it: CHANGES[op](it, detail).rstrip(" "), value)
        or values.make(op, [value], detail, text=True)
    )


class Levels:
    """Turns switches on text into switches on inputs.

    With `whole`, a length or a format is taken to cut no input short, as a card's rows need.
    widths: the least of those, by input. by_case: inputs that the code compares in their own case.
    A model reads a lone dot as missing, and SAS as a level. dotted: the inputs for which the code
    names that level, with where. as_dots: those whose missing cells are taken to be dots.
    """

    def __init__(self, values: Values, whole: bool, as_dots: Collection[Value] = ()) -> None:
        self._values, self._whole, self._as_dots = values, whole, as_dots
        self.dotted: dict[Value, int] = {}
        self._spellings: dict[tuple[Value, str], set[str]] = {}
        self.widths: dict[Value, int] = {}
        self.by_case: dict[Value, None] = {}

    def switch(self, subject: Value, cuts: Sequence[str], outcomes: Sequence[Value]) -> Value:
        if subject.table is not None:
            return self._values.switch(subject, cuts, outcomes)
        if len(set(outcomes[1::2])) > 1:
            return self._values.unknown("the score depends on the alphabetical order of text")
        levels = {"": outcomes[0], **dict(zip(cuts, outcomes[2::2], strict=True))}
        return self._through(subject, (), levels, outcomes[1], {})

    def _through(
        self,
        text: Value,
        changes: Changes,
        levels: Mapping[str, Value],
        other: Value,
        done: dict[tuple[Value, Changes], Value],
    ) -> Value:
        while text.op in CHANGES and text.op != "put":
            text, changes = text.subject, ((text.op, text.data), *changes)
        if (text, changes) not in done:
            self._values.spend(len(levels) + len(changes))
            if text.op == "constant":
                found = levels.get(_after(changes, text.data or ""), other)
            elif text.op == "switch":
                inner = [self._through(it, changes, levels, other, done) for it in text.outcomes]
                found = self._values.switch(text.subject, text.data, inner)
            elif text.op == "put":
                found = self._of_number(text.subject, text.data, changes, levels, other)
            elif text.op == "input" and text.is_text:
                found = self._of_input(text, changes, levels, other)
            else:
                found = self._values.fault_in([text], text=True) or text
            done[text, changes] = found
        return done[text, changes]

    def _of_input(
        self, text: Value, changes: Changes, levels: Mapping[str, Value], other: Value
    ) -> Value:
        values, start, width = self._values, 1, 32_767
        for op, detail in changes:
            if op in ("cut", "part"):
                skipped, most = (0, detail) if op == "cut" else (detail[0] - 1, detail[1])
                start, width = start + skipped, min(width - skipped, most)
        if width < 1 or start > 32_767:
            return levels[""]
        if "." in levels:
            self.dotted.setdefault(text, values.at)
        if_missing = (
            levels.get(_after(changes, "."), other) if text in self._as_dots else levels[""]
        )
        cases = tuple(it for it in changes if it[0] in ("upper", "lower", "left"))
        is_by_case = all(op == "left" for op, _ in cases)
        by_key: dict[str, Value] = {}
        spelt: dict[str, set[str]] = {}
        for level, outcome in levels.items():
            if text_key(level) in ("", ".") or len(level) > width or _after(cases, level) != level:
                continue
            spelt.setdefault(text_key(level), set()).add(level)
            for key in [text_key(level)] if is_by_case else _keys_in_any_case(level):
                if by_key.setdefault(key, outcome) is not outcome:
                    return self._case_matters(level)
        for key, spellings in spelt.items() if is_by_case else ():
            self.by_case[text] = None
            if self._spellings.setdefault((text, key), spellings) != spellings:
                return self._case_matters(min(spellings))
        if start > 1 or any(len(key) >= width - 1 for key in by_key):
            if self._whole and all(op != "part" for op, _ in changes):
                self.widths[text] = min(width, self.widths.get(text, width))
            else:
                text = values.make("substring", [text], (start, width), text=True)
        cuts = sorted(by_key)
        pieces = [piece for key in cuts for piece in (by_key[key], other)]
        return values.switch(text, cuts, [if_missing, other, *pieces])

    def _case_matters(self, level: str) -> Value:
        return self._values.unknown(
            f"the code tells {level!r:.40} from the same word in other capitals, and a model's "
            "levels do not"
        )

    def _of_number(
        self,
        number: Value,
        form: Format,
        changes: Changes,
        levels: Mapping[str, Value],
        other: Value,
    ) -> Value:
        values, is_aligned = self._values, form.is_left_aligned
        for op, detail in changes:
            is_aligned |= op == "left"
            needed = max(map(len, levels)) + 1 if is_aligned else form.width or 0
            if op == "part" or (op == "cut" and detail < min(needed, form.width or 0)):
                return values.unknown("a part of a formatted number is not translated")

        def written(value: float | None) -> str:
            return _after(changes, form.write(value))

        points, spans = {}, []
        for level, outcome in levels.items():
            low, high = form.numbers_written_as(level) or (None, None)
            if low is not None and high is not None and written((low + high) / 2) == level:
                if low == high:
                    points[low] = outcome
                else:
                    spans.append((low, high, outcome))
        pieces = [piece for point in sorted(points) for piece in (points[point], other)]
        found = values.switch(
            number, sorted(points), [levels.get(written(None), other), other, *pieces]
        )
        for low, high, outcome in spans:
            # A half is rounded away from zero.
            at_low, at_high = outcome if low > 0 else found, outcome if high < 0 else found
            found = values.switch(
                number, (low, high), (found, found, at_low, outcome, at_high, found)
            )
        return found


def _after(changes: Changes, text: str) -> str:
    for op, detail in changes:
        text = CHANGES[op](text, detail)
    return text.rstrip(" ")


def _keys_in_any_case(level: str) -> set[str]:
    """A level's key ignores the case of A to Z only, and SAS's capitals have accents too."""
    choices = [{it} if it.isascii() else {it, it.lower()[0], it.upper()[0]} for it in level]
    if 2 ** sum(len(it) > 1 for it in choices) <= _MOST_SPELLINGS:
        return {text_key("".join(letters)) for letters in product(*choices)}
    return set(map(text_key, (level, level.lower(), level.title(), level.capitalize())))
