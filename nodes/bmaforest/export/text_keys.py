"""Text as comparisons see it, worked out beforehand so that no engine has to fold it."""

from collections.abc import Callable

from bmaforest.expressions import Expression, all_of, call, case, constant, text_key

# SAS and Oracle take empty text for missing. No cell has this key, since it is read as missing.
_EMPTY = "."


def recoded(
    node: Expression, change: Callable[[Expression], Expression], steps: dict[str, Expression]
) -> Expression:
    """Text with another value for each that it can give. `change` gets all that is not a choice."""
    if node.op == "column" and node.name in steps:
        inlined = recoded(steps[node.name], change, steps)
        return node if inlined == steps[node.name] else inlined
    if node.op == "case":
        *values, otherwise = (recoded(it, change, steps) for it in node.outcomes)
        return case(zip(node.args[:-1:2], values, strict=True), otherwise)
    if node.op in ("coalesce", "nullif"):
        return call(node.op, *(recoded(it, change, steps) for it in node.args))
    return change(node)


def keyed(node: Expression, steps: dict[str, Expression]) -> Expression:
    """Text as comparisons see it. A cell is read as its key already."""

    def key(text: Expression) -> Expression:
        if text.op == "constant":
            return text if text.value is None else constant(text_key(str(text.value)) or _EMPTY)
        if text.op == "substring":
            return text.with_args([keyed(text.args[0], steps), *text.args[1:]])
        if text.op != "concat":
            return text
        parts = [keyed(part, steps) for part in text.args]
        spelt = [recoded(part, _or_empty, {}) for part in parts]
        return case([(all_of(it.equals(_EMPTY) for it in parts), _EMPTY)], text.with_args(spelt))

    return recoded(node, key, steps)


def _or_empty(text: Expression) -> Expression:
    return constant("") if text == constant(_EMPTY) else text
