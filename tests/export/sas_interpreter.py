"""Runs the subset of the DATA step that we write, by SAS's documented rules.

A missing number is below all others and spreads through arithmetic. Text has a fixed length in
bytes, and is padded with blanks to be stored or compared. Names ignore case. Whatever lies outside
the subset, or would make SAS print a note or an error, raises SasError.
"""

import math
import operator
import re
from dataclasses import dataclass, field
from datetime import datetime

import pandas as pd

GLOBAL_STATEMENT = re.compile(
    r"""\s+ | /\*.*?\*/
    | %let\ (?P<macro>\w+)\ =\ %sysfunc\(getoption\((?P<saved>\w+),\ keyword\)\);
    | options\ (?P<setting>&\w+|\w+=\w+);
    | (?P<step>data\ (?>'[^']*'|/\*.*?\*/|(?!\brun;).)*+run;)""",
    re.VERBOSE | re.DOTALL,
)
TOKEN = re.compile(
    r"""\s+ | /\*.*?\*/
    | (?P<quoted>'(?:[^']|'')*'[A-Za-z]?)
    | (?P<number>\d+\.?\d*(?:e[+-]?\d+)?)
    | (?P<word>[A-Za-z_][A-Za-z0-9_]*)
    | (?P<sign>\*\*|[<>]=|\|\||\?\?|[-+*/=<>(),;.$])""",
    re.VERBOSE | re.DOTALL,
)
AUTOMATIC = {"_N_", "_ERROR_", "_ALL_", "_NUMERIC_", "_CHARACTER_"}
COMPARISONS = {
    "=": operator.eq,
    "ne": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
MISSING = None


class SasError(Exception):
    pass


class Aborted(SasError):
    """Its text is the log."""


class Formatted(list):
    """A numeric variable with a format."""

    def __init__(self, format_name, values):
        super().__init__(values)
        self.format_name = format_name


def require(holds, otherwise):
    if not holds:
        raise SasError(otherwise)


def tokens(code):
    position = 0
    while position < len(code):
        match = TOKEN.match(code, position)
        require(match, f"cannot read {code[position : position + 30]!r}")
        position, kind = match.end(), match.lastgroup
        if kind == "quoted":
            body, _, suffix = match[0][1:].rpartition("'")
            body = body.replace("''", "'")
            require(suffix in ("", "n", "x"), f"unintended constant {match[0]}")
            if suffix == "n":
                yield "literal", body
            else:
                yield "text", bytes.fromhex(body) if suffix else body.encode()
        elif kind:
            yield kind, match[0]


def is_missing(value):
    return not value.strip(b" ") if isinstance(value, bytes) else value is MISSING


def compare(sign, left, right):
    require(isinstance(left, bytes) == isinstance(right, bytes), "text compared with a number")
    if isinstance(left, bytes):
        width = max(len(left), len(right))
        return float(COMPARISONS[sign](left.ljust(width), right.ljust(width)))
    return float(COMPARISONS[sign](*(-math.inf if n is MISSING else n for n in (left, right))))


def calculate(function, *numbers):
    return MISSING if MISSING in numbers else float(function(*numbers))


def extreme(pick):
    def function(*numbers):
        require(len(numbers) >= 2, "MIN and MAX need two arguments")
        return pick((number for number in numbers if number is not MISSING), default=MISSING)

    return function


def of_text(function):
    def checked(*texts):
        require(all(isinstance(text, bytes) for text in texts), "a number was converted to text")
        return function(*texts)

    return checked


def by_informat(text, informat):
    """Missing where the informat cannot read the text, of which it takes only its width."""
    name, width = re.fullmatch(r"([a-z]+)(\d+)", informat).groups()
    text = text[: int(width)].strip().decode()
    if name == "best":
        return float(text) if re.fullmatch(r"[-+]?\d*\.?\d+(E[-+]?\d+)?", text) else MISSING
    if name == "time":
        clock, _, half = text.partition(" ")
        hours, minutes, seconds = map(float, [*clock.split(":"), 0][:3])
        hours = hours % 12 + 12 * (half == "PM") if half else hours
        return 3600 * hours + 60 * minutes + seconds
    forms = {"yymmdd": "%Y %m %d", "ddmmyy": "%d %m %Y", "mmddyy": "%m %d %Y", "date": "%d %b %Y"}
    for gap in " ", "":
        try:
            day = datetime.strptime(re.sub(r"\W", " ", text), forms[name].replace(" ", gap))
        except ValueError:
            continue
        return float((day - datetime(1960, 1, 1)).days)
    return MISSING


FUNCTIONS = {
    "coalesce": lambda *numbers: next((it for it in numbers if it is not MISSING), MISSING),
    "coalescec": of_text(lambda *texts: next((it for it in texts if not is_missing(it)), b" ")),
    "substrn": lambda text, start, length: text[int(start) - 1 :][: int(length)],
    "log": lambda number: calculate(math.log, number),
    "sqrt": lambda number: calculate(math.sqrt, number),
    "tanh": lambda number: calculate(math.tanh, number),
    "upcase": of_text(bytes.upper),
    "cats": of_text(lambda *texts: b"".join(text.strip(b" ") for text in texts)),
    "prxmatch": of_text(lambda pattern, text: float(bool(re.search(pattern[1:-1], text)))),
    "missing": lambda value: float(is_missing(value)),
    "strip": of_text(lambda text: text.strip(b" ")),
    "translate": lambda text, to, source: text.translate(bytes.maketrans(source, to)),
    "abs": lambda number: calculate(abs, number),
    "floor": lambda number: calculate(math.floor, number),
    "exp": lambda number: calculate(math.exp, number),
    "max": extreme(max),
    "min": extreme(min),
}


class DataStep:
    """Compiles statements to functions of the program data vector, `self.row`."""

    def __init__(self, code, session):
        self.tokens = [*tokens(code), ("end", "")]
        self.position = 0
        self.session = session
        self.tables = session.tables
        self.any_name = session.options["validvarname"] == "any"
        self.formats = {}
        self.records, self.kept, self.has_output = [{}], None, False
        self.spellings = {}
        self.lengths = {}  # by variable: bytes of text, or None for a number
        self.row = {}
        self.expect("data")
        self.output_name = self.name()
        self.expect(";")
        self.body = self.statements("run")
        require(self.tokens[self.position][0] == "end", "code follows RUN")

    def run(self):
        self.kept, self.rows = self.kept or list(self.lengths), []
        for iteration, record in enumerate(self.records, start=1):
            self.iteration = iteration
            self.row = {name: size and b" " * size for name, size in self.lengths.items()}
            for name, value in record.items():
                self.store(name, value)
            self.body()
            if not self.has_output:
                self.output()
        columns = {name: [row[at] for row in self.rows] for at, name in enumerate(self.kept)}
        self.tables[self.output_name] = columns
        table = pd.DataFrame(self.rows, columns=self.kept)
        table = table[[name for name in self.lengths if name in self.kept]]
        return table.rename(columns=self.spellings)

    def output(self):
        cells = (self.row[name] for name in self.kept)
        self.rows.append([c.decode().rstrip(" ") if isinstance(c, bytes) else c for c in cells])

    def store(self, name, value):
        size = self.lengths[name]
        require(isinstance(value, bytes) == bool(size), f"{name} is given the wrong type")
        self.row[name] = value[:size].ljust(size) if size else value

    def peek(self, *words):
        ahead = self.tokens[self.position : self.position + len(words)]
        return [text.lower() for kind, text in ahead if kind in ("word", "sign")] == list(words)

    def accept(self, *words):
        if found := self.peek(*words):
            self.position += len(words)
        return found

    def expect(self, *words):
        require(self.accept(*words), f"expected {words}, not {self.tokens[self.position]}")

    def take(self):
        self.position += 1
        return self.tokens[self.position - 1]

    def name(self):
        kind, text = self.take()
        require(kind == "word" or (kind == "literal" and self.any_name), f"bad name {text!r}")
        key = text.rstrip(" ").upper()
        require(key and len(text.encode()) <= 32, f"bad length of name {text!r}")
        require(key not in AUTOMATIC, f"{text} is reserved")
        self.spellings.setdefault(key, text)
        return key

    def listed(self, item):
        self.expect("(")
        items = [item()]
        while self.accept(","):
            items.append(item())
        self.expect(")")
        return items

    def statements(self, last):
        body = []
        while not self.accept(last, ";"):
            body.append(self.statement())
        return lambda: [statement() for statement in body]

    def statement(self):
        if self.accept(";"):
            return lambda: None
        for word in (
            "set",
            "length",
            "keep",
            "call",
            "if",
            "select",
            "do",
            "putlog",
            "abort",
            "output",
        ):
            # No word is reserved: before an equals sign, it is a variable's name.
            if not self.peek(word, "=") and self.accept(word):
                return getattr(self, f"{word}_statement")() or (lambda: None)
        name = self.name()
        self.expect("=")
        value = self.expression()
        self.expect(";")
        self.lengths.setdefault(name, None)
        return lambda: self.store(name, value())

    def set_statement(self):
        table = self.name()
        if self.accept("."):
            table += "." + self.name()
        require(table.removeprefix("WORK.") != self.output_name, "the input would be overwritten")
        source = {name.rstrip(" ").upper(): cells for name, cells in self.tables[table].items()}
        kept, renamed = (list(source), {}) if self.accept(";") else self.data_set_options()
        if self.session.options["dkricond"] == "error":
            require({*kept, *renamed} <= set(source), "a variable in KEEP= or RENAME= is absent")
        columns = {}
        for old, cells in source.items():
            if old in kept:
                require((name := renamed.get(old, old)) not in columns, f"{name} exists already")
                columns[name] = [c.encode() if isinstance(c, str) else c for c in cells]
                is_text = isinstance(cells[0], str)
                self.formats[name] = getattr(cells, "format_name", "$8." if is_text else "BEST12.")
                self.lengths[name] = max(map(len, columns[name])) + 3 if is_text else None
        rows = range(len(next(iter(source.values()))))
        self.records = [{name: cells[row] for name, cells in columns.items()} for row in rows]

    def data_set_options(self):
        self.expect("(")
        kept, renamed = [], {}
        if not self.accept("drop", "=", "_all_"):
            self.expect("keep", "=")
            while not (self.peek("rename", "=") or self.peek(")")):
                kept.append(self.name())
            require(kept, "KEEP= lists nothing")
        if self.accept("rename", "=", "("):
            while not self.accept(")"):
                old = self.name()
                self.expect("=")
                renamed[old] = self.name()
        self.expect(")", ";")
        return kept, renamed

    def length_statement(self):
        while not self.accept(";"):
            names = [self.name()]
            while self.tokens[self.position][0] in ("word", "literal"):
                names.append(self.name())
            is_text, size = self.accept("$"), int(self.take()[1])
            for name in names:
                require(name not in self.lengths, f"the length of {name} is set already")
                require(0 < size < 32768 if is_text else size == 8, f"bad length of {name}")
                self.lengths[name] = size if is_text else None

    def keep_statement(self):
        self.kept = []
        while not self.accept(";"):
            self.kept.append(self.name())

    def call_statement(self):
        self.expect("missing")
        names = self.listed(self.name)
        self.lengths |= {name: None for name in names if name not in self.lengths}
        self.expect(";")
        return lambda: [self.store(name, self.lengths[name] and b"") for name in names]

    def putlog_statement(self):
        items = []
        while not self.accept(";"):
            items.append(self.atom())
        return lambda: self.session.log.append(
            b"".join(item().rstrip() + b" " for item in items).decode().strip()
        )

    def output_statement(self):
        self.expect(";")
        self.has_output = True
        return self.output

    def abort_statement(self):
        self.expect(";")
        return self.abort

    def abort(self):
        raise Aborted("\n".join(self.session.log))

    def do_statement(self):
        self.expect(";")
        return self.statements("end")

    def if_statement(self):
        holds = self.expression()
        self.expect("then")
        then = self.statement()
        otherwise = self.statement() if self.accept("else") else lambda: None
        return lambda: then() if holds() else otherwise()

    def select_statement(self):
        subject = self.expression() if self.peek("(") else None
        self.expect(";")
        whens = []
        while self.accept("when"):
            whens.append((self.listed(self.expression), self.statement()))
        require(whens, "SELECT needs a WHEN")
        otherwise = self.statement() if self.accept("otherwise") else None
        self.expect("end", ";")

        def select():
            for tests, action in whens:
                if any(compare("=", subject(), test()) if subject else test() for test in tests):
                    return action()
            require(otherwise, "no WHEN holds and there is no OTHERWISE")
            return otherwise()

        return select

    def joined(self, operand, functions):
        """Operators of one priority, from left to right."""
        first, rest = operand(), []
        while sign := next((sign for sign in functions if self.accept(sign)), None):
            rest.append((functions[sign], operand()))

        def value():
            result = first()
            for function, right in rest:
                result = function(result, right())
            return result

        return value if rest else first

    def expression(self):
        def conjunction():
            return self.joined(self.comparison, {"and": lambda a, b: float(bool(a and b))})

        return self.joined(conjunction, {"or": lambda a, b: float(bool(a or b))})

    def concatenation(self):
        return self.joined(lambda: self.arithmetic("+-"), {"||": operator.add})

    def comparison(self):
        left = self.concatenation()
        for sign in COMPARISONS:
            if self.accept(sign):
                right = self.concatenation()
                return lambda sign=sign: compare(sign, left(), right())
        if (negated := self.accept("not", "in")) or self.accept("in"):
            items = self.listed(self.take)
            require(all(kind == "text" for kind, _ in items), "IN takes constants")
            return lambda: float(any(compare("=", left(), text) for _, text in items) != negated)
        return left

    def arithmetic(self, signs):
        functions = {s: lambda a, b, s=s: calculate(ARITHMETIC[s], a, b) for s in signs}
        return self.joined(
            self.prefixed if "*" in signs else lambda: self.arithmetic("*/"), functions
        )

    def prefixed(self):
        """NOT, minus and ** share the highest priority, and go from right to left."""
        if self.accept("not"):
            operand = self.prefixed()
            return lambda: float(not operand())
        if self.accept("-"):
            operand = self.prefixed()
            return lambda: calculate(operator.neg, operand())
        base = self.atom()
        if self.accept("**"):
            exponent = self.prefixed()
            return lambda: calculate(math.pow, base(), exponent())
        return base

    def atom(self):
        kind, text = self.tokens[self.position]
        if kind in ("number", "text") or self.peek("."):
            self.take()
            constant = float(text) if kind == "number" else text if kind == "text" else MISSING
            return lambda: constant
        if self.peek("("):
            [inner] = self.listed(self.expression)
            return inner
        if self.accept("_n_"):
            return lambda: float(self.iteration)
        if self.accept("vtype"):
            [name] = self.listed(self.name)
            return lambda: b"C" if self.lengths[name] else b"N"
        if self.accept("vformat"):
            [name] = self.listed(self.name)
            return lambda: self.formats[name].encode()
        if self.accept("input", "("):
            source = self.expression()
            self.expect(",", "??")
            informat = self.take()[1]
            self.expect(".", ")")
            return lambda: by_informat(source(), informat)
        if text in FUNCTIONS and self.accept(text):
            arguments = self.listed(self.expression)
            return lambda: FUNCTIONS[text](*(argument() for argument in arguments))
        name = self.name()
        require(name in self.lengths, f"{name} is uninitialized")
        return lambda: self.row[name]


@dataclass
class Session:
    """Each table maps names to lists: of str, or of floats with None for missing."""

    tables: dict
    options: dict = field(default_factory=lambda: {"validvarname": "v7", "dkricond": "nowarn"})
    log: list = field(default_factory=list)

    def submit(self, code):
        """The last step's result. After an ABORT, global statements still run and steps do not."""
        macros, position, result = {}, 0, None
        while position < len(code):
            match = GLOBAL_STATEMENT.match(code, position)
            require(match, f"cannot read {code[position : position + 30]!r}")
            position = match.end()
            if match["macro"]:
                macros[f"&{match['macro']}"] = f"{match['saved']}={self.options[match['saved']]}"
            elif match["setting"]:
                option, value = macros.get(match["setting"], match["setting"]).split("=")
                self.options[option] = value
            elif match["step"] and not isinstance(result, Aborted):
                result = self.run(DataStep(match["step"], self))
        if isinstance(result, Aborted):
            raise result
        return result

    def run(self, step):
        try:
            return step.run()
        except Aborted as error:
            return error


def run_sas(code, **tables):
    return Session({name.upper(): table for name, table in tables.items()}).submit(code)
