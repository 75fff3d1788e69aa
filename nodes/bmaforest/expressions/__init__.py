"""Row expressions as data: a typed tree, its parser and its numpy evaluator."""

from bmaforest.expressions.evaluator import Values, evaluate, run
from bmaforest.expressions.parser import names_in, parse
from bmaforest.expressions.texts import Texts, text_key
from bmaforest.expressions.tree import (
    Expression,
    Step,
    Type,
    all_of,
    any_of,
    call,
    case,
    column,
    constant,
    missing,
    needed_steps,
    sum_of,
)

__all__ = [
    "Expression",
    "Step",
    "Texts",
    "Type",
    "Values",
    "all_of",
    "any_of",
    "call",
    "case",
    "column",
    "constant",
    "evaluate",
    "missing",
    "names_in",
    "needed_steps",
    "parse",
    "run",
    "sum_of",
    "text_key",
]
