"""PMML's elements as text.

Text, because a tree of objects for a large forest would take several times the memory.
"""

import math
import re
from collections.abc import Iterable, Mapping
from xml.sax.saxutils import escape

from bmaforest.errors import InputError
from bmaforest.tables.schema import number_text

# A parser would turn these into blanks. It also leaves every line end ours, to indent after.
_ENTITIES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Of text that is long or holds an entity, pypmml keeps only the last piece that it is handed.
_READ_IN_PIECES = re.compile(r'[&<>"]|].*]|.{48}')
_NOT_CDATA = re.compile(r"[\n\r\t]|]]>")
MISSING = '<Constant dataType="double" missing="true"/>'


def element(tag: str, *children: str, **attributes: object) -> str:
    """`children` are elements. An attribute that is None is left out."""
    given = ((name, value) for name, value in attributes.items() if value is not None)
    start = tag + "".join(f' {name}="{_escaped(str(value))}"' for name, value in given)
    if not children:
        return f"<{start}/>"
    return "\n".join([f"<{start}>", *children]).replace("\n", "\n ") + f"\n</{tag}>"


def text_element(tag: str, text: str, **attributes: object) -> str:
    content = _escaped(text)
    if tag != "Annotation" and _READ_IN_PIECES.search(text) and not _NOT_CDATA.search(text):
        content = f"<![CDATA[{text}]]>"
    return f"{element(tag, **attributes).removesuffix('/>')}>{content}</{tag}>"


def _escaped(text: str) -> str:
    if _NOT_XML.search(text):
        raise InputError(
            f"PMML cannot hold the control character in {text!r:.60}. "
            "Remove it from the table and train again, or export to another format."
        )
    return escape(text, _ENTITIES)


def constant(value: float | str) -> str:
    if value == "":
        # pypmml takes an empty constant for a missing one.
        return replaced(constant("-"), "-", "")
    if isinstance(value, str):
        return text_element("Constant", value, dataType="string")
    if math.isnan(value):
        return MISSING
    return text_element("Constant", number_text(value), dataType="double")


def apply(function: str, *arguments: str) -> str:
    return element("Apply", *arguments, function=function)


def replaced(text: str, pattern: str, replacement: str) -> str:
    if not replacement:
        pattern, replacement = f"()(?:{pattern})", "$1"
    return apply("replace", text, constant(pattern), constant(replacement))


def reference(name: str) -> str:
    return element("FieldRef", field=name)


def typed(kind: str = "number") -> dict[str, str]:
    """The attributes of a field that holds numbers, whole numbers or text."""
    if kind == "text":
        return {"optype": "categorical", "dataType": "string"}
    return {"optype": "continuous", "dataType": "integer" if kind == "whole" else "double"}


def mining_schema(inputs: Iterable[str], target: str | None = None) -> str:
    fields = [element("MiningField", name=name) for name in inputs]
    if target is not None:
        fields.insert(0, element("MiningField", name=target, usageType="target"))
    return element("MiningSchema", *fields)


def map_values(field: str, table: Mapping[float | str, float | str], **attributes: object) -> str:
    def cell(tag: str, value: float | str) -> str:
        return text_element(tag, value if isinstance(value, str) else number_text(value))

    rows = (f"<row>{cell('data:from', a)}{cell('data:to', b)}</row>" for a, b in table.items())
    pair = element("FieldColumnPair", field=field, column="data:from")
    listed = element("InlineTable", *rows)
    return element("MapValues", pair, listed, outputColumn="data:to", **attributes)
