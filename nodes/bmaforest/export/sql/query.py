"""One SELECT built as a chain of named steps, each reading the one before."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from textwrap import fill, indent

from bmaforest.errors import InputError
from bmaforest.export.sql.dialect import Dialect

INDENT = "  "


@dataclass
class _Step:
    """Without a `select` of its own, it gives its formulas and all that later steps read."""

    name: str
    about: str
    source: str
    formulas: dict[str, str] = field(default_factory=dict)
    reads: Iterable[str] = ()
    select: str = ""
    mark: str = ""


class Query:
    def __init__(self, dialect: Dialect, source: str, prefix: str) -> None:
        self._dialect = dialect
        self.source = source
        self._prefix = prefix
        self._steps: list[_Step] = []
        self._kept: set[str] = set()

    def step(
        self,
        name: str,
        about: str,
        formulas: dict[str, str],
        *,
        reads: Iterable[str] = (),
        bulky: bool = False,
    ) -> None:
        """Add or replace columns. Others are carried along for as long as some step reads them."""
        mark = self._dialect.apart if bulky else ""
        self._add(_Step(name, about, self.source, formulas, reads, mark=mark))

    def clause(self, name: str, about: str, clause: str, reads: Iterable[str] = ()) -> None:
        """Pass every column through a clause."""
        select = f"SELECT * FROM {self.source} {clause}"
        self._add(_Step(name, about, self.source, reads=reads, select=select))

    def aside(self, name: str, about: str, select: str) -> str:
        """Add a table that is no link of the chain. Gives its name."""
        source = self.source
        self._add(_Step(name, about, source, select=select))
        name, self.source = self.source, source
        return name

    def keep(self, columns: Iterable[str]) -> None:
        """Carry these to the end."""
        self._kept.update(columns)

    def finish(self, formulas: dict[str, str]) -> str:
        self._check(
            len(self._steps), self._dialect.max_steps, "steps", "fewer --reasons or --trees"
        )
        first_made: dict[str, int] = {}
        for at, step in enumerate(self._steps):
            first_made = dict.fromkeys(step.formulas, at) | first_made
        needed, texts = set(self._kept), []
        for at, step in reversed(list(enumerate(self._steps))):
            needed = {it for it in needed if it not in step.formulas and first_made[it] < at}
            carried = sorted(needed, key=lambda it: (first_made[it], it))
            select = step.select or self._select(step, carried, self._dialect.select)
            select = select if step.select else f"{select}\n{self._dialect.fence}".rstrip()
            comment = f"\n-- {step.about}\n" if step.about else ""
            texts.append(f"{comment}{step.name} AS {step.mark}(\n{select}\n)")
            needed.update(step.reads)
        last = self._select(_Step("", "", self.source, formulas), [], "SELECT")
        sql = "WITH\n" + ",\n".join(reversed(texts)) + f"\n{last}\n"
        self._check(len(sql.encode()), self._dialect.max_bytes, "bytes", "fewer --trees")
        return sql

    def _add(self, step: _Step) -> None:
        name, taken = self._prefix + step.name, {earlier.name for earlier in self._steps}
        self.source = step.name = f"{name}_{len(taken)}" if name in taken else name
        self._steps.append(step)

    def _select(self, step: _Step, carried: list[str], opening: str) -> str:
        formulas = step.formulas
        columns = len(carried) + len(formulas)
        self._check(columns, self._dialect.max_columns, "columns at once", "fewer inputs")
        items = [indent(fill(", ".join(carried), 96), INDENT)] if carried else []
        items += [f"{INDENT}{formula} AS {name}" for name, formula in formulas.items()]
        return f"{opening}\n" + ",\n".join(items) + f"\nFROM {step.source}"

    def _check(self, needed: int, limit: int | None, what: str, cure: str) -> None:
        if limit is not None and needed > limit:
            raise InputError(
                f"The code needs {needed:,} {what}, and the limit for "
                f"{self._dialect.language.title} is {limit:,}: use --preset compact, or {cure}."
            )


def case(branches: Iterable[tuple[str, str]], otherwise: str = "NULL") -> str:
    """A CASE with a line to each branch, to stand in a step's list of columns."""
    lines = [f"\n{INDENT * 2}WHEN {when} THEN {then}" for when, then in branches]
    if not lines:
        return otherwise
    if otherwise != "NULL":
        lines.append(f"\n{INDENT * 2}ELSE {otherwise}")
    return "CASE" + "".join(lines) + f"\n{INDENT}END"
