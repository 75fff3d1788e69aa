"""A model as one SAS DATA step."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from textwrap import wrap

from bmaforest.errors import InputError
from bmaforest.export import enterprise_miner
from bmaforest.export.decisions import DecisionCode, decision_code
from bmaforest.export.exporters import Request
from bmaforest.export.header import header
from bmaforest.export.literals import exact_arithmetic
from bmaforest.export.names import unused_prefix
from bmaforest.export.plan import Plan, table_parts
from bmaforest.export.prediction import Step, link_steps
from bmaforest.export.sas_inputs import input_lines, letter_variable, type_checks, variable_type
from bmaforest.export.sas_reasons import reason_lines
from bmaforest.export.sas_self_test import DIFFERENCES, ROWS, comparison_step, rows_step
from bmaforest.export.sas_syntax import (
    NAMES,
    PLAIN_NAME,
    SAS,
    SasSyntax,
    comment,
    filled,
    indented,
    length,
    string,
    variable,
)
from bmaforest.export.sas_trees import card_lines, tree_lines
from bmaforest.export.self_test import self_test
from bmaforest.model.contents import Contents
from bmaforest.scoring import columns


def export(model: Contents, request: Request) -> bytes:
    plan = Plan(model, SAS, request.reasons, request.ids, request.names)
    comments = header(plan, variable_type)
    if request.sample is None:
        steps = [_DataStep(plan).lines(*_data_sets(request.table))]
    else:
        test, (rows, scored) = self_test(plan, request.sample), _data_sets(ROWS)
        plan, comments = test.plan, [*test.notes, f"They go to WORK.{DIFFERENCES}.", "", *comments]
        steps = [
            rows_step(test),
            _DataStep(plan).lines(rows, scored),
            comparison_step(test, scored),
        ]
    return "".join(f"{line}\n" for line in _program(plan, comments, chain(*steps))).encode()


def to_sas(model: Contents, table: str, reasons: int = 0, ids: Sequence[str] = ()) -> str:
    """A DATA step that reads `table` and writes the columns of `model.score` to <table>_scored."""
    return export(model, Request(table, reasons=reasons, ids=ids)).decode()


def _data_sets(table: str) -> tuple[str, str]:
    """The one to read, and the one to write."""
    dotted, member = ".".join(parts := table_parts(table)), parts[-1]
    if not re.fullmatch(r"([A-Za-z_]\w{0,7}\.)?[A-Za-z_]\w{0,31}", dotted, re.ASCII):
        raise InputError(
            f"{table!r} is not a SAS data set's name: give MEMBER or LIBREF.MEMBER, of letters, "
            "digits and underscores, with at most 32 and 8 characters."
        )
    return dotted, NAMES.fit([member, f"{member[:25]}_scored"])[1]


def _program(plan: Plan, comments: list[str], steps: Iterable[str]) -> Iterator[str]:
    # Some hosts end a job at a comment that opens in the first column.
    yield " /*"
    for line in [*comments, "This code is UTF-8 text."]:
        yield from (f"  * {part}".rstrip() for part in wrap(line, 120) or [""])
    yield "  */"
    options = {"dkricond": "error"}
    names = [*plan.ids.values(), *(each.name for each in plan.readings), *plan.outputs.values()]
    if not all(map(PLAIN_NAME.fullmatch, names)):
        options["validvarname"] = "any"
    for option, value in options.items():
        yield f"%let bmaf_{option} = %sysfunc(getoption({option}, keyword));"
        yield f"options {option}={value};"
    yield from steps
    yield from (f"options &bmaf_{option};" for option in options)


class _DataStep:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._out = {old: variable(new) for old, new in plan.outputs.items()}
        self._in_table = dict.fromkeys([*plan.ids.values(), *(each.name for each in plan.readings)])
        self._prefix = unused_prefix("_m", [*self._in_table, *plan.outputs.values()])
        # A column that profit depends on may be an input or an ID too.
        self._cells = {each.name: f"{self._prefix}in_{each.stem}" for each in plan.readings[::-1]}
        self._cells |= {name: self._out[old] for old, name in plan.ids.items()}
        self._letters = [letter_variable(letter, self._prefix) for letter in plan.letters]

    def lines(self, table: str, scored: str) -> Iterator[str]:
        plan, card, prefix = self._plan, self._plan.model.card, self._prefix
        yield f"data {scored};"
        sums = [self._prefix + name for name in plan.sums]
        sections = [
            self._opening(table),
            type_checks(plan, self._cells, prefix),
            *(input_lines(plan, each, self._cells[each.name], prefix) for each in plan.readings),
            card_lines(plan, card, prefix) if card else (),
            tree_lines(plan, prefix),
            self._scores(sums),
            reason_lines(plan, prefix),
        ]
        for section in sections:
            yield from indented(section)
        yield "run;"

    def _opening(self, table: str) -> Iterator[str]:
        plan, out = self._plan, self._out
        renames = [
            f"{variable(name)}={self._cells[name]}"
            for name in self._in_table
            if NAMES.identity(variable(name)) != NAMES.identity(self._cells[name])
        ]
        kept = map(variable, self._in_table)
        yield "/* KEEP= makes an absent variable an error, where it would be silently missing. */"
        yield f"set {table}("
        yield from filled("  keep=" if self._in_table else "  drop=_all_", kept, "")
        if renames:
            yield from filled("  rename=(", renames, ")")
        yield ");"

        scores = plan.scores
        sizes = (
            f"{out[old]} {8 if held is None else length(held)}" for old, held in scores.items()
        )
        yield from filled("length ", sizes, ";")
        yield from filled("keep ", out.values(), ";")
        yield from filled("call missing(", (out[old] for old in scores), ");", ", ")
        yield f"length {' '.join(self._letters)} $ 1;"
        yield f"call missing({', '.join(self._letters)});"

    def _scores(self, sums: list[str]) -> Iterator[str]:
        target, out = self._plan.model.schema.target, self._out
        steps, predictions = link_steps(self._plan.model.forest, sums, self._prefix, SasSyntax())
        yield from _step_lines(steps)
        yield from comment("The scores.")
        for old, prediction in zip(columns.prediction_columns(target), predictions, strict=True):
            yield f"{out[old]} = {prediction};"
        letters = f"cats({', '.join(self._letters)})"
        if self._plan.as_enterprise_miner:
            letters = " || ".join(self._letters)
        yield f"{out[columns.WARNING]} = {letters};"
        if target.classes:
            chosen = out[columns.CLASSIFICATION]
            yield f"{out[columns.EVENT_PROBABILITY]} = {predictions[-1]};"
            yield from filled(f"{self._prefix}best = max(", predictions, ");", ", ")
            yield "select;"
            for prediction, name in zip(predictions, self._plan.classes, strict=True):
                yield f"  when ({prediction} = {self._prefix}best) {chosen} = {string(name)};"
            yield "end;"
            yield f"{out[columns.class_column(target)]} = {chosen};"
        if self._plan.as_enterprise_miner:
            yield from self._enterprise_miner_scores(predictions)
        if decisions := self._plan.model.decisions:
            code = decision_code(self._plan, decisions, predictions[-1], SasSyntax(), self._prefix)
            yield from self._decision(code)

    def _enterprise_miner_scores(self, predictions: list[str]) -> Iterator[str]:
        target, best = self._plan.model.schema.target, f"{self._prefix}best"
        if not target.classes:
            yield f"{self._out[enterprise_miner.PREDICTION]} = {predictions[0]};"
            return
        yield f"{self._out[enterprise_miner.PROBABILITY]} = {best};"
        name = self._out[enterprise_miner.unnormalised_column(target)]
        yield "select;"
        for prediction, held in zip(
            predictions, enterprise_miner.unnormalised(target), strict=True
        ):
            constant = string(held) if isinstance(held, str) else exact_arithmetic(held)
            yield f"  when ({prediction} = {best}) {name} = {constant};"
        yield "end;"

    def _decision(self, code: DecisionCode) -> Iterator[str]:
        target = self._plan.model.schema.target
        own, fixed = (self._out[name] for name in columns.decision_columns(target))
        yield from _step_lines(code.steps)
        yield from comment("A flagged row gets the event's level.")
        yield f"if {code.is_flagged}"
        yield f"    then {fixed} = {string(self._plan.classes[1])};"
        yield f"else {fixed} = {string(self._plan.classes[0])};"
        yield f"{own} = {fixed};"
        if code.profits:
            own, fixed = (self._out[name] for name in columns.profit_columns(target))
            yield f"if {code.is_flagged} then {fixed} = {code.profits[0]};"
            yield f"else {fixed} = {code.profits[1]};"
            yield from (f"if missing({amount}) then {fixed} = .;" for amount in code.amounts)
            yield f"{own} = {fixed};"


def _step_lines(steps: list[Step]) -> Iterator[str]:
    for step in steps:
        yield from comment(step.about)
        for name, formula in step.formulas.items():
            yield from filled(f"{name} = ", formula.split(" "), ";")
