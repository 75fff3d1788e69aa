"""Parsing SAS's expressions, with SAS's own order of operations."""

import math
import re
from datetime import date

from bmaforest.importing.enterprise_miner.syntax import Refusal, Term
from bmaforest.importing.enterprise_miner.tokens import Tokens

MAX_LIST = 100_000
CLOSING = {"(": ")", "[": "]", "{": "}"}

_NOT = ("NOT", "^", "~", "¬")
_SPELLINGS = {
    **{"|": "OR", "!": "OR", "&": "AND", "!!": "||", "><": "MIN", "<>": "MAX", "=<": "<="},
    **{"EQ": "=", "NE": "^=", "~=": "^=", "¬=": "^=", "=>": ">="},
    **{"LT": "<", "LE": "<=", "GT": ">", "GE": ">="},
}
_COMPARISON, _POWER = 3, 7
_LEVELS = {
    **{"OR": 1, "AND": 2, "||": 4, "+": 5, "-": 5, "*": 6, "/": 6},
    **dict.fromkeys(("=", "^=", "<", "<=", ">", ">=", "IN", "NOTIN", *_NOT), _COMPARISON),
    **dict.fromkeys(("**", "MIN", "MAX"), _POWER),
}
_FORMAT = re.compile(r"\??\??\s*\$?\w{0,40}\.[0-9]{0,2}(?:\s*-[lL]\b)?")
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_DATE = re.compile(rf"\s*([0-9]{{1,2}})({'|'.join(_MONTHS)})([0-9]{{4}})\s*")


def expression(tokens: Tokens, above: int = 0) -> Term:
    """Operands joined by the operators that bind more tightly than `above`."""
    term = _operand(tokens)
    while (level := _level(tokens)) > above:
        at, operators, operands = term.at, [], [term]
        if tokens.word in ("IN", "NOTIN", *_NOT):
            term = _membership(tokens, term)
            continue
        while _level(tokens) == level and tokens.word not in ("IN", "NOTIN", *_NOT):
            operator = _SPELLINGS.get(tokens.word, tokens.word)
            tokens.take()
            operators.append(operator + ":" * (level == _COMPARISON and tokens.accept(":")))
            with tokens.nested():
                # Powers group from the right.
                operands.append(expression(tokens, level - (level == _POWER)))
        term = Term("comparison" if level == _COMPARISON else "chain", at, operators, (*operands,))
    return term


def variable(tokens: Tokens) -> Term:
    """A name, with its arguments or subscripts if it has any."""
    at, name = tokens.at, tokens.name()
    if tokens.word not in CLOSING:
        return Term("name", at, name)
    closing, arguments = CLOSING[tokens.take()], list[Term]()
    while not tokens.accept(closing):
        if arguments:
            tokens.expect(",")
        if len(arguments) == 1 and name in ("PUT", "INPUT") and (found := tokens.raw(_FORMAT)):
            arguments.append(Term("format", at, "".join(found.upper().split()).lstrip("?")))
        elif tokens.word == "OF" and tokens.following() not in (",", closing, *_LEVELS):
            tokens.take()
            arguments += _listed_arguments(tokens)
        else:
            with tokens.nested():
                arguments.append(expression(tokens))
    return Term("call", at, name, (*arguments,))


def names(tokens: Tokens) -> list[str]:
    """One name, or a numbered range such as x1-x3."""
    at, first = tokens.at, tokens.name()
    if not tokens.accept("-"):
        return [first]
    last = tokens.name()
    stem = first.rstrip("0123456789")
    low, high = first[len(stem) :], last.removeprefix(stem)
    if not re.fullmatch("[0-9]{1,9}-[0-9]{1,9}", f"{low}-{high}") or int(low) > int(high):
        raise Refusal(at, f"{first}-{last} is not a numbered range of variables")
    if int(high) - int(low) > MAX_LIST:
        raise Refusal(at, f"a range has more than {MAX_LIST:,} variables")
    return [f"{stem}{number:0{len(low)}}" for number in range(int(low), int(high) + 1)]


def constants(tokens: Tokens) -> list[Term]:
    """A list in brackets, with or without commas, with ranges such as 1:5 and repeats as 3*0."""
    tokens.expect("(")
    found: list[Term] = []
    while not tokens.accept(")"):
        term = literal(tokens)
        is_whole = term.kind == "number" and term.value is not None and term.value % 1 == 0
        count, is_range = 1, is_whole and tokens.accept(":")
        if is_range:
            count = tokens.whole_number() - int(term.value) + 1
        elif is_whole and tokens.accept("*"):
            count, term = int(term.value), literal(tokens)
        if len(found) + count > MAX_LIST:
            raise Refusal(term.at, f"a list has more than {MAX_LIST:,} members")
        found += [term._replace(value=term.value + i) if is_range else term for i in range(count)]
        tokens.accept(",")
    return found


def literal(tokens: Tokens) -> Term:
    at, sign = tokens.at, -1 if tokens.word == "-" else 1
    tokens.accept("-", "+")
    if tokens.kind == "number" and tokens.text.isascii():
        if math.isfinite(value := sign * float(tokens.take())):
            return Term("number", at, value)
        return Term("unreadable", at, "a number is too large")
    if tokens.kind == "missing":
        word = tokens.take().upper()
        return Term("number", at) if word == "." else Term("special", at, word)
    if tokens.kind == "macro":
        word = tokens.take()
        return Term("unreadable", at, f"{word:.40} belongs to SAS's macro language")
    if tokens.kind != "text":
        raise tokens.unexpected("a value")
    is_resolved = tokens.text[0] == '"'
    text, suffix = tokens.quoted()
    if suffix == "N":
        tokens.spellings.setdefault(text.upper(), text)
        return Term("name", at, text.upper())
    if suffix == "D" and (found := _DATE.fullmatch(text.upper())):
        try:
            day = date(int(found[3]), _MONTHS.index(found[2]) + 1, int(found[1]))
        except ValueError:
            return Term("unreadable", at, f"{text!r} is not a date")
        return Term("date", at, float((day - date(1960, 1, 1)).days))
    if suffix:
        return Term("unreadable", at, f"a constant such as {text!r:.40}{suffix} is not translated")
    # SAS leaves "AT&T" as it is, since nobody defines T, but "&NAME." is surely a macro variable.
    if is_resolved and re.match(r"&[^\W\d]", text):
        return Term("unreadable", at, f"{text!r:.40} belongs to SAS's macro language")
    return Term("text", at, text)


def _level(tokens: Tokens) -> int:
    word = tokens.word
    if word in _NOT and tokens.following() != "IN":
        return 0
    if tokens.kind == "macro" and word[0] == "&" and word[1] != "&":
        # a&b is a AND b, where no macro variable is called b.
        tokens.split_after(1)
    return _LEVELS.get(_SPELLINGS.get(tokens.word, tokens.word), 0)


def _operand(tokens: Tokens) -> Term:
    at = tokens.at
    if tokens.word in ("-", "+", *_NOT):
        operator = tokens.take()
        with tokens.nested():
            operand = expression(tokens, _POWER - 1)
        return Term("prefix", at, operator if operator in "+-" else "NOT", (operand,))
    if tokens.accept("("):
        with tokens.nested():
            inside = expression(tokens)
        tokens.expect(")")
        return inside
    return variable(tokens) if tokens.kind == "name" else literal(tokens)


def _membership(tokens: Tokens, operand: Term) -> Term:
    is_negated = tokens.accept(*_NOT) or tokens.word == "NOTIN"
    tokens.take()
    by_beginning = tokens.accept(":")
    term = Term("in", operand.at, by_beginning, (operand, *constants(tokens)))
    if tokens.word in ("IN", "NOTIN", *_NOT):
        raise tokens.unexpected("the end of the comparison")
    return Term("prefix", operand.at, "NOT", (term,)) if is_negated else term


def _listed_arguments(tokens: Tokens) -> list[Term]:
    """After OF: names, ranges, and whole arrays."""
    listed = []
    while tokens.kind == "name":
        at, found = tokens.at, names(tokens)
        if tokens.word in CLOSING:
            closing = CLOSING[tokens.take()]
            tokens.expect("*")
            tokens.expect(closing)
            listed.append(Term("members", at, found[0]))
        else:
            listed += [Term("name", at, name) for name in found]
    return listed
