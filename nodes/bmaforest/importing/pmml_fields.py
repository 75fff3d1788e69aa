"""A PMML document's fields and predicates, as our expressions."""

import math
import re
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from bmaforest.errors import InputError
from bmaforest.expressions import (
    Expression,
    Step,
    Type,
    all_of,
    any_of,
    call,
    case,
    column,
    constant,
    evaluate,
    missing,
)
from bmaforest.tables.names import name_key, quoted
from bmaforest.tables.schema import level_key

# Under this key, which no attribute can have, each element keeps its line.
LINE = " line"
MOST_ELEMENTS, MOST_DEPTH = 200_000, 60
_LARGEST_FORMULA, _MOST_INTERVALS = 20_000, 20
_TYPES: dict[str, Type] = {
    **dict.fromkeys(("integer", "float", "double"), "number"),
    **dict.fromkeys(("string", "boolean"), "text"),
}
_COMPARISONS = {"equal": "=", "notEqual": "<>", "lessThan": "<", "lessOrEqual": "<="}
_COMPARISONS |= {"greaterThan": ">", "greaterOrEqual": ">="}
_FUNCTIONS = {
    **{
        name: name
        for name in ("+", "*", "/", "abs", "ln", "exp", "sqrt", "floor", "and", "or", "not")
    },
    **{"pow": "power", "min": "least", "max": "greatest", "isMissing": "is_missing", "isIn": "in"},
    **_COMPARISONS,
}


def parse_xml(content: bytes) -> Element:
    """Without namespaces. A DOCTYPE is refused, so no entity is ever declared or expanded."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    depth = count = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth, count
        depth, count = depth + 1, count + 1
        if depth > MOST_DEPTH or count > MOST_ELEMENTS:
            raise InputError(
                f"It has more than {MOST_ELEMENTS:,} elements, or nests them more than "
                f"{MOST_DEPTH} deep, which are the limits."
            )
        builder.start(tag.rpartition(":")[2], attributes | {LINE: str(parser.CurrentLineNumber)})

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag.rpartition(":")[2])

    def refuse_doctype(*_: object) -> None:
        raise InputError("It has a DOCTYPE, whose entities are never expanded. Remove it.")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, refuse_doctype
    try:
        parser.Parse(content, True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(f"It is damaged XML ({error}). Export it again.") from None
    return builder.close()


def describe(element: Element) -> str:
    return f"The {element.tag[:40]} in line {element.get(LINE)}"


def number_in(element: Element, key: str, default: float | None = None) -> float:
    if key not in element.attrib and default is not None:
        return default
    return _number(element, element.get(key, ""), key)


def _number(element: Element, text: str, what: str = "value") -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise InputError(f"{describe(element)} has the {what} {quoted(text)}, which is no number.")


class Fields:
    """`steps` gains each derived field as it is first read."""

    def __init__(self, root: Element, model: Element) -> None:
        def by_name(holder: Element, path: str) -> dict[str, Element]:
            return {it.get("name", ""): it for it in holder.iterfind(path)}

        self._data = by_name(root, "DataDictionary/DataField")
        self._mining = by_name(model, "MiningSchema/MiningField")
        self._derived = by_name(root, "TransformationDictionary/DerivedField")
        self._derived |= by_name(model, "LocalTransformations/DerivedField")
        self._known: dict[str, Expression] = {}
        self._properties: dict[str, dict[float | str, str]] = {}
        self._open: list[str] = []
        self.steps: list[Step] = []

    def raw_type(self, name: str) -> Type:
        field = self._data[name]
        if (kind := _TYPES.get(field.get("dataType", ""))) is None:
            raise InputError(f"{describe(field)} holds neither numbers nor text. Convert it first.")
        return kind

    def is_whole(self, name: str) -> bool:
        field = self._data.get(name)
        return field is not None and field.get("dataType") == "integer"

    def add_step(self, name: str, value: Expression) -> str:
        taken = set(map(name_key, [*self._data, *(step.name for step in self.steps)]))
        while name_key(name) in taken:
            name += "_"
        self.steps.append(Step(name, value))
        return name

    def valid_values(self, name: str) -> list[float | str]:
        """The values and ends at which the document's treatment of a raw field changes."""
        if (field := self._data.get(name)) is None:
            return []
        if len(field.findall("Interval")) > _MOST_INTERVALS:
            raise InputError(f"{describe(field)} has over {_MOST_INTERVALS} intervals, the limit.")
        found = [self._typed(name, it, it.get("value", "")) for it in self._listed(field)]
        for one in field.iterfind("Interval"):
            found += [
                number_in(one, key) for key in ("leftMargin", "rightMargin") if key in one.attrib
            ]
        return found

    def is_refused(self, name: str, value: float | str) -> bool:
        """Whether the document gives no score for this value."""
        treatment = self._mining.get(name, Element("")).get(
            "invalidValueTreatment", "returnInvalid"
        )
        return self._property(name, value) == "invalid" and treatment == "returnInvalid"

    def prepared(self, name: str, value: float | str | None) -> float | str | None:
        """As the predicates see it."""
        mining = self._mining.get(name, Element(""))
        if mining.get("outliers", "asIs") != "asIs":
            raise InputError(f"{describe(mining)} treats outliers apart. Give them bins instead.")
        found = "missing" if value is None else self._property(name, value)
        if found == "invalid" and mining.get("invalidValueTreatment") == "asValue":
            return self._typed(name, mining, mining.get("invalidValueReplacement", ""))
        if found == "missing" or (
            found == "invalid" and mining.get("invalidValueTreatment") == "asMissing"
        ):
            instead = mining.get("missingValueReplacement") if name in self._data else None
            return None if instead is None else self._typed(name, mining, instead)
        return value

    def _listed(self, field: Element) -> list[Element]:
        """A word for missing, such as NA, is no value of a field of numbers."""
        is_number = _TYPES.get(field.get("dataType", "")) == "number"
        return [
            it
            for it in field.iterfind("Value")
            if not is_number or re.search(r"\d", it.get("value", ""))
        ]

    def _property(self, name: str, value: float | str) -> str:
        if (field := self._data.get(name)) is None:
            return "valid"
        if name not in self._properties:
            self._properties[name] = {
                _key(self._typed(name, it, it.get("value", ""))): it.get("property", "valid")
                for it in self._listed(field)
            }
        listed, spans = self._properties[name], field.findall("Interval")
        if _key(value) in listed:
            return listed[_key(value)]
        if spans and not isinstance(value, str):
            holds = evaluate(any_of(_inside(constant(value), span) for span in spans), {}, 1)
            return "valid" if np.all(holds == 1) else "invalid"
        return "invalid" if "valid" in listed.values() else "valid"

    def _typed(self, name: str, element: Element, text: str) -> float | str:
        return _number(element, text) if self.raw_type(name) == "number" else text

    def field(self, element: Element, name: str | None, *, is_prepared: bool = True) -> Expression:
        """A predicate's own field comes raw, since `prepared` is applied to the values tried."""
        if name in self._data and name not in self._derived:
            raw = column(name, self.raw_type(name))
            return self._as_prepared(raw) if is_prepared else raw
        if name not in self._derived or name in self._open or len(self._open) > MOST_DEPTH:
            raise InputError(
                f"{describe(element)} reads {quoted(name)}, which nothing before it defines."
            )
        if name not in self._known:
            self._open.append(name)
            value = self.expression_in(self._derived[name])
            self._open.pop()
            if value.type == "truth":
                value = case([(value, "true"), (~value, "false")])
            self._known[name] = column(self.add_step(name, value), value.type)
        return self._known[name]

    def as_prepared(self, test: Expression) -> Expression:
        return test.substituted(lambda it: self._as_prepared(it) if it.name in self._data else it)

    def _as_prepared(self, raw: Expression) -> Expression:
        if raw.name not in self._known:
            self._known[raw.name] = self._with_replacements(raw)
        return self._known[raw.name]

    def _with_replacements(self, raw: Expression) -> Expression:
        name, instead = raw.name, self.prepared(raw.name, None)
        unusual = [it for it in self.valid_values(name) if self._property(name, it) == "missing"]
        mining = self._mining.get(name, Element(""))
        if mining.get("invalidValueTreatment") in ("asMissing", "asValue") and len(unusual) < len(
            self.valid_values(name)
        ):
            raise InputError(
                f"{describe(mining)} replaces invalid values of a field that a formula reads."
            )
        value = case([(raw.among(unusual), missing(raw.type))], raw) if unusual else raw
        return value if instead is None else call("coalesce", value, instead)

    def predicate(self, element: Element) -> Expression:
        try:
            return _bounded(self._predicate(element))
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"{describe(element)} cannot be translated: {error}") from None

    def _predicate(self, element: Element) -> Expression:
        if element.tag in ("True", "False"):
            return constant(element.tag == "True")
        how = element.get("operator") or element.get("booleanOperator")
        if element.tag == "CompoundPredicate":
            parts = [self._predicate(it) for it in element if it.tag != "Extension"]
            if how in ("and", "or"):
                return (all_of if how == "and" else any_of)(parts)
            if how == "surrogate" and parts:
                return call("coalesce", *parts)
        else:
            value = self.field(element, element.get("field"), is_prepared=False)

            def typed(text: str) -> float | str:
                return text if value.type == "text" else _number(element, text)

            if how in ("isMissing", "isNotMissing"):
                return value.is_missing() if how == "isMissing" else ~value.is_missing()
            if how in _COMPARISONS and (value.type != "text" or how in ("equal", "notEqual")):
                other = typed(element.get("value", ""))
                return call(_COMPARISONS[how], value, other)
            if how in ("isIn", "isNotIn"):
                items = re.findall(r'"((?:[^"\\]|\\.)*+)"|(\S+)', element.findtext("Array") or "")
                test = value.among(typed(re.sub(r'\\(["\\])', r"\1", a) or b) for a, b in items)
                return test if how == "isIn" else ~test
        raise InputError(
            f"{describe(element)} has the operator {quoted(how)}, which is not translated."
        )

    def expression_in(self, holder: Element) -> Expression:
        if (
            element := next((it for it in holder if it.tag not in ("Extension", "Value")), None)
        ) is None:
            raise InputError(f"{describe(holder)} holds no expression.")
        try:
            return _bounded(
                self._expression(element, _TYPES.get(holder.get("dataType", ""), "number"))
            )
        except InputError:
            raise
        except (ValueError, RecursionError) as error:
            raise InputError(f"{describe(element)} cannot be translated: {error}") from None

    def _expression(self, element: Element, kind: Type) -> Expression:
        kind = _TYPES.get(element.get("dataType", ""), kind)

        def typed(text: str | None) -> Expression:
            if text is None:
                return missing(kind)
            return constant(text if kind == "text" else _number(element, text))

        if element.tag == "Constant":
            if "dataType" not in element.attrib:
                kind = (
                    "number" if re.fullmatch(r"[-+.\d][-+.\deE]*", element.text or "") else "text"
                )
            return typed(None if element.get("missing") == "true" else element.text)
        if element.tag == "Apply":
            return self._apply(element, kind)
        pairs = element.findall("FieldColumnPair")
        if element.tag not in ("FieldRef", "Discretize") and (element.tag, len(pairs)) != (
            "MapValues",
            1,
        ):
            raise InputError(
                f"{describe(element)} is not translated. Work that field out beforehand."
            )
        value = self.field(element, (pairs[0] if pairs else element).get("field"))
        if element.tag == "FieldRef":
            kind, instead = value.type, element.get("mapMissingTo")
            return value if instead is None else call("coalesce", value, typed(instead))
        branches = [(value.is_missing(), typed(element.get("mapMissingTo")))]
        for one in element.iterfind("DiscretizeBin"):
            branches += [
                (_inside(value, it), typed(one.get("binValue"))) for it in one.iterfind("Interval")
            ]
        for row in element.iterfind("InlineTable/row") if pairs else ():
            cells = {cell.tag: cell.text or "" for cell in row}
            given, result = (
                cells.get(name.rpartition(":")[2])
                for name in (pairs[0].get("column", ""), element.get("outputColumn", ""))
            )
            key = given or "" if value.type == "text" else _number(row, given or "")
            branches.append((value.equals(key), typed(result)))
        return case(branches, typed(element.get("defaultValue")))

    def _apply(self, element: Element, kind: Type) -> Expression:
        name = element.get("function", "")
        args = [self._expression(it, kind) for it in element if it.tag != "Extension"]
        if name == "-" and len(args) == 2:
            value = args[0] - args[1]
        elif name == "if" and len(args) in (2, 3):
            value = case([(args[0], args[1]), *((~args[0], it) for it in args[2:])])
        elif name in ("isNotMissing", "isNotIn") and args:
            value = ~call(_FUNCTIONS[name.replace("Not", "")], *args)
        elif name in _FUNCTIONS and args:
            value = call(_FUNCTIONS[name], *args)
        else:
            raise InputError(f"{describe(element)} calls {quoted(name)}, which is not translated.")
        for key in ("defaultValue", "mapMissingTo"):
            if (text := element.get(key)) is not None:
                instead = text if value.type == "text" else _number(element, text, key)
                tested = [value] if key == "defaultValue" else args
                value = case([(any_of(it.is_missing() for it in tested), instead)], value)
        return _bounded(value)


def _key(value: float | str) -> float | str:
    return level_key(value) if isinstance(value, str) else value


def _bounded(value: Expression) -> Expression:
    """A part that stands twice doubles the work at each level of nesting."""
    if value.size > _LARGEST_FORMULA:
        raise ValueError(f"it has more than {_LARGEST_FORMULA:,} parts.")
    return value


def _inside(value: Expression, span: Element) -> Expression:
    closure, tests = span.get("closure", ""), []
    if "leftMargin" in span.attrib:
        tests.append(
            call(
                ">=" if closure.startswith("closed") else ">", value, number_in(span, "leftMargin")
            )
        )
    if "rightMargin" in span.attrib:
        tests.append(
            call("<=" if closure.endswith("Closed") else "<", value, number_in(span, "rightMargin"))
        )
    return all_of(tests)
