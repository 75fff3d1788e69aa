"""The part of printing an expression that SQL and SAS share: operators, and their brackets."""

from collections.abc import Iterable

from bmaforest.expressions import Expression

# A line may break here. Neither language lets a user's text hold this character as it is.
BREAK = "\0"
_OR, _AND, _COMPARISON, _SUM, _PRODUCT, _ATOM = range(6)
_RANKS = {"or": _OR, "and": _AND, "+": _SUM, "negative": _SUM, "*": _PRODUCT, "/": _PRODUCT}


class Infix:
    """Prints lowered expressions. A language adds its own `term` and `test`."""

    and_word, or_word = "AND", "OR"

    def term(self, node: Expression) -> str:
        """A value that is no sum or product, in a form that needs no brackets."""
        raise NotImplementedError

    def test(self, node: Expression, beside: Iterable[Expression]) -> str:
        """A condition without AND or OR of its own. `beside` are others that must hold too."""
        raise NotImplementedError

    def coefficient(self, value: float) -> str:
        """A factor of many digits. Its last bit decides nothing, so it is spelt plainly."""
        raise NotImplementedError

    def operands(self, node: Expression) -> list[str]:
        """Of a sum or a product, with the brackets that keep their order of rounding."""
        texts = [self.within(it, _RANKS[node.op] + bool(at)) for at, it in enumerate(node.args)]
        for at, value in enumerate(it.value for it in node.args if node.op == "*"):
            if isinstance(value, float) and float(f"{value:.8g}") != value:
                texts[at] = f"({self.coefficient(value)})" if value < 0 else self.coefficient(value)
        return texts

    def value(self, node: Expression) -> str:
        if node.op == "negative":
            return f"-{self.within(node.args[0], _ATOM)}"
        if node.op in ("*", "/"):
            return f"{BREAK}{node.op} ".join(self.operands(node))
        if node.op != "+":
            return self.term(node)
        first, *rest = node.args
        signs = ["-" if _is_negative(it) else "+" for it in rest]
        sizes = [_without_sign(it) if _is_negative(it) else it for it in rest]
        start, *terms = self.operands(node.with_args([first, *sizes]))
        return BREAK.join([start, *map(" ".join, zip(signs, terms, strict=True))])

    def within(self, node: Expression, rank: int = _ATOM) -> str:
        text = self.value(node)
        is_loose = _RANKS.get(node.op, _ATOM) < rank or (rank == _ATOM and text.startswith("-"))
        return f"({text})" if is_loose else text

    def condition(self, node: Expression) -> str:
        if node.op not in ("and", "or"):
            return self.test(node, ())
        parts = [
            f"({self.condition(part)})"
            if part.op in ("and", "or")
            else self.test(part, node.args if node.op == "and" else ())
            for part in node.args
        ]
        return f"{BREAK}{self.and_word if node.op == 'and' else self.or_word} ".join(parts)


def _is_negative(node: Expression) -> bool:
    is_number = node.op == "constant" and isinstance(node.value, float)
    return node.op == "negative" or (is_number and float(node.value or 0) < 0)


def _without_sign(node: Expression) -> Expression:
    return node.args[0] if node.args else -node
