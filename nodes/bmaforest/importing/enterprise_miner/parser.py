"""From the text of score code to its statements.

A statement that cannot be read stops the import, unless all that it can change is known: then
those variables are marked, and matter only if the score needs them.
"""

import re

from bmaforest.importing.enterprise_miner.syntax import (
    END,
    Array,
    Assignment,
    Block,
    Choice,
    Declaration,
    Jump,
    Label,
    Loop,
    Refusal,
    Term,
)
from bmaforest.importing.enterprise_miner.terms import (
    CLOSING,
    MAX_LIST,
    constants,
    expression,
    literal,
    names,
    variable,
)
from bmaforest.importing.enterprise_miner.tokens import Tokens

# Enterprise Miner's %DMNORLEN: the length to which it cuts every level.
LEVEL_LENGTH = 32

_COMMENT = re.compile(r"%?\*[^;]*+;?")
_MACRO_DEFINITION = re.compile(r".*?%mend\b[^;]*+;", re.IGNORECASE | re.DOTALL)
# The DATA step in which users run score code.
_WRAPPER = re.compile(r"data\s++[\w.&]++\s*+;\s*+set\s++[\w.&]++\s*+;", re.IGNORECASE)
_WITHOUT_EFFECT = {
    *("FORMAT", "INFORMAT", "KEEP", "PUT", "PUTLOG", "FILE", "OPTIONS", "OPTION", "TITLE"),
    *("LIBNAME", "FILENAME", "RUN", "QUIT", "%LET", "%PUT", "%GLOBAL", "%LOCAL"),
}
_KEYWORDS = {"IF", "SELECT", "WHEN", "DO", "PUT", "ELSE", "OTHERWISE"}
_OUTSIDE = (
    "is not translated. Forests, support vector machines and memory-based reasoning are scored by "
    "SAS's own procedures, and cannot be imported"
)


def parse(code: str, offset: int, spellings: dict[str, str]) -> Block:
    tokens, block = Tokens(code, offset, spellings), Block()
    while _skip_comments(tokens).kind != "end":
        block += _statement(tokens)
    return block


def _skip_comments(tokens: Tokens) -> Tokens:
    while tokens.word in ("*", "**", "%") and tokens.raw(_COMMENT):
        pass
    return tokens


def _statement(tokens: Tokens) -> Block:
    at, word = _skip_comments(tokens).at, tokens.word
    if tokens.accept(";"):
        return []
    if tokens.kind == "name":
        following = tokens.following()
        if following == ":":
            label = Label(tokens.name())
            tokens.take()
            return [label]
        is_element = following in CLOSING and word not in _KEYWORDS
        if following == "=" or is_element or (following == "+" and word not in _KEYWORDS):
            return _assignment(tokens)
    elif tokens.kind == "text" and tokens.text[-1] in "nN":
        return _assignment(tokens)
    if word in _READERS:
        tokens.take()
        with tokens.nested():
            return _READERS[word](tokens, at)
    if word in _WITHOUT_EFFECT:
        tokens.skip_statement()
        return []
    if word == "DATA" and tokens.raw(_WRAPPER):
        return []
    if word == "%MACRO" and tokens.raw(_MACRO_DEFINITION):
        return []
    if word in ("END", "ELSE", "WHEN", "OTHERWISE") or tokens.kind not in ("name", "macro"):
        raise tokens.unexpected("a statement")
    if word in ("PROC", "DATA") or tokens.kind == "macro":
        what = {"PROC": f"PROC {tokens.following():.40}", "DATA": "a DATA step of this kind"}
        raise Refusal(at, f"{what.get(word, f'the macro {word:.40}')} {_OUTSIDE}")
    raise Refusal(at, f"this {word:.40} statement is not translated")


def _assignment(tokens: Tokens) -> Block:
    target = variable(tokens) if tokens.kind == "name" else literal(tokens)
    is_sum = tokens.accept("+")
    if not is_sum:
        tokens.expect("=")
    start = tokens.at
    try:
        value = expression(tokens)
        tokens.expect(";")
    except Refusal as refusal:
        tokens.move_to(start)
        tokens.skip_statement()
        # A second = may be the next statement, run into this one by a lost semicolon.
        if tokens.passed("=", refusal.at):
            raise
        value = Term("unreadable", refusal.at, refusal.why)
    if not is_sum:
        return [Assignment(target, value)]
    total = Assignment(target, Term("call", target.at, "SUM", (target, value)))
    return [Declaration("retain", target.at, target.value), total]


def _if(tokens: Tokens, at: int) -> Block:
    arms: list[tuple[Term, Block]] = []
    while True:
        condition = _condition(tokens)
        if not arms and tokens.accept(";"):
            return [Declaration("subset", at)]
        tokens.expect("THEN")
        arms.append((condition, _statement(tokens)))
        if not _skip_comments(tokens).accept("ELSE"):
            return [Choice(at, arms, [])]
        if _skip_comments(tokens).word != "IF" or tokens.following() == "=":
            return [Choice(at, arms, _statement(tokens))]
        tokens.take()


def _condition(tokens: Tokens) -> Term:
    start = tokens.at
    try:
        condition = expression(tokens)
        if tokens.word not in ("THEN", ";"):
            raise tokens.unexpected("THEN")
    except Refusal as refusal:
        tokens.move_to(start)
        while tokens.word != "THEN":
            if tokens.word == ";" or tokens.kind in ("end", "unclosed"):
                raise
            tokens.take()
        return Term("unreadable", refusal.at, refusal.why)
    return condition


def _select(tokens: Tokens, at: int) -> Block:
    subject = None if tokens.word == ";" else expression(tokens)
    tokens.expect(";")
    arms, otherwise = [], Block()
    while not _skip_comments(tokens).accept("END"):
        if tokens.accept(";"):
            continue
        if tokens.accept("OTHERWISE", "OTHER"):
            otherwise = _statement(tokens)
            continue
        tokens.expect("WHEN")
        tokens.expect("(")
        tests = [expression(tokens)]
        while tokens.accept(","):
            tests.append(expression(tokens))
        tokens.expect(")")
        if subject is not None:
            tests = [Term("comparison", test.at, ["="], (subject, test)) for test in tests]
        condition = Term("chain", tests[0].at, ["OR"] * (len(tests) - 1), (*tests,))
        arms.append((condition, _statement(tokens)))
    tokens.expect(";")
    return [Choice(at, arms, otherwise)]


def _do(tokens: Tokens, at: int) -> Block:
    is_plain, counter, bounds = tokens.word == ";", None, None
    if tokens.kind == "name" and tokens.following() == "=":
        counter = Term("name", tokens.at, tokens.name())
        tokens.take()
        start = expression(tokens)
        if tokens.accept("TO"):
            stop = expression(tokens)
            step = expression(tokens) if tokens.accept("BY") else Term("number", at, 1.0)
            bounds = (start, stop, step) if tokens.word == ";" else None
    tokens.skip_statement()
    body = Block()
    while _skip_comments(tokens).word != "END" or tokens.following() == "=":
        if tokens.kind == "end":
            raise Refusal(at, "this DO has no END. Is the file cut short?")
        body += _statement(tokens)
    tokens.take()
    tokens.expect(";")
    return body if is_plain else [Loop(at, counter, bounds, body)]


def _jump(tokens: Tokens, at: int) -> Block:
    if tokens.word == "TO" and tokens.following() != ";":
        tokens.take()
    label = tokens.name()
    tokens.expect(";")
    return [Jump(at, label)]


def _return(tokens: Tokens, at: int) -> Block:
    """Also OUTPUT, since nothing after it can change the row that was written."""
    tokens.expect(";")
    return [Jump(at, END)]


def _leave(tokens: Tokens, at: int) -> Block:
    tokens.expect(";")
    return [Declaration("leave", at)]


def _delete(tokens: Tokens, at: int) -> Block:
    tokens.expect(";")
    return [Declaration("subset", at)]


def _normalise(tokens: Tokens, at: int) -> Block:
    """%DMNORMIP(x) and %DMNORMCP(x, into): left-aligned, cut, and in capitals."""
    tokens.expect("(")
    source = expression(tokens)
    target = expression(tokens) if tokens.accept(",") else source
    if target.kind != "name":
        raise Refusal(at, "this macro needs a variable to write to")
    tokens.expect(")")
    return [Assignment(target, Term("call", at, "DMNORM", (source,)))]


def _call(tokens: Tokens, at: int) -> Block:
    """A routine can change only the variables that it is given."""
    routine = variable(tokens)
    tokens.expect(";")
    if routine.value in ("SYMPUT", "SYMPUTX", "STREAMINIT"):
        return []
    if routine.value in ("DMNORM", "DMNORMIP", "DMNORMCP") and routine.args:
        source, target = routine.args[0], routine.args[routine.value == "DMNORMCP" and -1]
        if target.kind == "name":
            return [Assignment(target, Term("call", at, "DMNORM", (source,)))]
    value = Term("unreadable", at, f"CALL {routine.value:.40} is not translated")
    value = Term("number", at) if routine.value == "MISSING" else value
    return [Assignment(it, value) for it in routine.args if it.kind in ("name", "call", "members")]


def _array(tokens: Tokens, at: int) -> Block:
    name, ranges = tokens.name(), list[range]()
    if tokens.word in CLOSING:
        closing = CLOSING[tokens.take()]
        while not tokens.accept(closing):
            if not tokens.accept("*", ","):
                first = tokens.whole_number()
                low, high = (first, tokens.whole_number()) if tokens.accept(":") else (1, first)
                ranges.append(range(low, high + 1))
    is_text = tokens.accept("$")
    length = _length(tokens) if tokens.kind in ("number", "macro") else None
    members: list[str] | None = None if tokens.accept("_TEMPORARY_") else []
    while members is not None and tokens.kind == "name" and len(members) <= MAX_LIST:
        if tokens.word in ("_NUMERIC_", "_CHARACTER_", "_ALL_"):
            raise Refusal(at, f"an array of {tokens.word} is not translated. List its variables")
        members += names(tokens)
    initial = constants(tokens) if tokens.word == "(" else []
    tokens.expect(";")
    ranges = ranges or [range(1, len(members or ()) + 1)]
    return [Array(at, name, ranges, members, is_text, length, initial)]


def _length(tokens: Tokens) -> int:
    return LEVEL_LENGTH if tokens.accept("%DMNORLEN") else tokens.whole_number()


def _lengths(tokens: Tokens, at: int) -> Block:
    """A number's length matters only once it is written to a table."""
    block, waiting = Block(), list[str]()
    while not tokens.accept(";"):
        if tokens.kind == "name":
            waiting += names(tokens)
        elif tokens.kind == "text":
            waiting.append(literal(tokens).value)
        elif not tokens.accept("="):
            is_text, length = tokens.accept("$"), _length(tokens)
            block += [Declaration("length", at, it, length if is_text else None) for it in waiting]
            waiting = []
    return block


def _labels(tokens: Tokens, at: int) -> Block:
    block = Block()
    while tokens.kind == "name" and tokens.following() == "=":
        name = tokens.name()
        tokens.take()
        if tokens.kind == "text":
            block.append(Declaration("label", at, name, tokens.quoted()[0]))
    tokens.skip_statement()
    return block


def _attributes(tokens: Tokens, at: int) -> Block:
    block, listed, is_listing = Block(), list[str](), True
    while not tokens.accept(";"):
        if tokens.kind != "name" or tokens.following() != "=":
            listed, is_listing = [*(listed if is_listing else ()), *names(tokens)], True
            continue
        attribute, is_listing = tokens.name(), False
        tokens.take()
        if attribute == "LENGTH":
            is_text, length = tokens.accept("$"), _length(tokens)
            block += [Declaration("length", at, it, length if is_text else None) for it in listed]
        elif tokens.kind == "text":
            label = tokens.quoted()[0]
            block += [Declaration("label", at, it, label) for it in listed]
        elif not tokens.raw(re.compile(r"\$?\w*+\.[0-9]*+")):
            raise tokens.unexpected("a format")
    return block


def _drop(tokens: Tokens, at: int) -> Block:
    block = Block()
    while tokens.kind == "name":
        block.append(Declaration("drop", at, tokens.name()))
    tokens.skip_statement()
    return block


def _retain(tokens: Tokens, at: int) -> Block:
    block, waiting = Block(), list[str]()
    while not tokens.accept(";"):
        if tokens.kind == "name":
            waiting += names(tokens)
        else:
            first = literal(tokens)
            block += [Declaration("retain", at, name, first) for name in waiting]
            waiting = []
    return block + [Declaration("retain", at, name) for name in waiting]


def _rename(tokens: Tokens, at: int) -> Block:
    block = Block()
    while not tokens.accept(";"):
        old = tokens.name()
        tokens.expect("=")
        block.append(Declaration("rename", at, old, tokens.name()))
    return block


_READERS = {
    **{"IF": _if, "SELECT": _select, "DO": _do, "GOTO": _jump, "GO": _jump, "RETURN": _return},
    **{"DELETE": _delete, "%DMNORMIP": _normalise, "%DMNORMCP": _normalise, "CALL": _call},
    **{"ARRAY": _array, "LENGTH": _lengths, "LABEL": _labels, "ATTRIB": _attributes},
    **{"OUTPUT": _return, "LEAVE": _leave, "CONTINUE": _leave},
    **{"DROP": _drop, "RETAIN": _retain, "RENAME": _rename},
}
