"""A model's rules from the settings: parsed, checked, and given the raw columns that they read."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from bmaforest.errors import InputError
from bmaforest.expressions import Expression, Type, names_in, parse
from bmaforest.model.cutoff_and_profit import Decisions
from bmaforest.model.decision_rules import Rule, score_types
from bmaforest.scoring import columns
from bmaforest.settings import Settings
from bmaforest.settings.decisions import RuleSettings
from bmaforest.tables.names import Names, listed, name_key, quoted
from bmaforest.tables.roles.lineage import barred_inputs
from bmaforest.tables.schema import Input, Schema, Target, level_key

Types = dict[str, Type]
# Takes the names of raw columns, the rule that reads them, and the types that are known so far.
SourceFinder = Callable[[Sequence[str], RuleSettings, Types], Sequence[Input]]


def rules_of(
    schema: Schema,
    settings: Settings,
    raw_names: Collection[str],
    find_sources: SourceFinder,
    *,
    has_points: bool,
    grades: Sequence[str],
) -> tuple[Schema, tuple[Rule, ...]]:
    """The rules, and the schema with those of the table's `raw_names` that they need."""
    if not settings.decisions.rules:
        return schema, ()
    if schema.target.event_is is None and settings.decisions.pass_points is None:
        raise InputError(
            f"The rules accept and decline, so say what the event of {quoted(schema.target.name)} "
            "is: --event-is unwanted for one like a default, or --event-is wanted."
        )
    scores = score_types(schema.target, has_points, bool(grades))
    rules = []
    for wanted in settings.decisions.rules:
        setting = f"the rule {quoted(wanted.name)}"
        derived = schema.derived
        names = Names(dict.fromkeys([*derived.types, *raw_names]))
        read, own_scores = _resolved(wanted, setting, names, scores)
        if new := [name for name in read if name not in derived.types]:
            found = find_sources(new, wanted, scores | derived.types)
            derived = replace(derived, sources=(*derived.sources, *found))
            schema = replace(schema, derived=derived)
        # Those that it does not read are there for the message on a misspelt name.
        unread: dict[str, Type] = dict.fromkeys(names.names, "number")
        types = scores | unread | derived.types | {name: scores[name] for name in own_scores}
        condition = parse(wanted.when, types, setting, "truth")
        if not condition.columns:
            raise InputError(f"In {setting}, the condition names no column. Write it as AGE < 18.")
        if columns.WARNING in own_scores:
            condition = _with_empty_warning(condition)
        if columns.GRADE in own_scores:
            _check_grades(condition, setting, grades)
        rule = Rule(
            wanted.name, wanted.when, wanted.action, condition, own_scores, wanted.code or ""
        )
        _check_known_in_time(rule, setting, schema, settings)
        _check_protected(rule, wanted, setting, schema, settings)
        rules.append(rule)
    return schema, tuple(rules)


def accepting_the_rest(decisions: Decisions | None, target: Target) -> Decisions:
    """Rules need something to decide the rows that they leave."""
    if decisions is not None and (decisions.cutoff is not None or decisions.profit is not None):
        return decisions
    return Decisions(0.0 if target.event_is == "wanted" else 1.0)


def is_score_name(name: str, target: Target) -> bool:
    return Names(score_types(target, has_points=True, has_grades=True)).find(name) is not None


def _resolved(
    wanted: RuleSettings, setting: str, names: Names, scores: Collection[str]
) -> tuple[list[str], tuple[str, ...]]:
    """The table's columns and the scores that it names. An unknown name is left to the parser."""
    read, own_scores, score_names = dict[str, None](), dict[str, None](), Names(scores)
    for name in names_in(wanted.when, setting):
        column, score = (
            None if (at := known.find(name)) is None else known.names[at]
            for known in (names, score_names)
        )
        if column and score and (column == score or name not in (column, score)):
            cure = f"Write {column} or {score}" if column != score else "Rename the table's"
            raise InputError(
                f"In {setting}, {quoted(name)} is both a column of the table and a score. {cure}."
            )
        if score and name != column:
            own_scores[score] = None
        elif column:
            read[column] = None
        elif name.upper() in (columns.POINTS, columns.GRADE):
            needs = "a scorecard" if name.upper() == columns.POINTS else "[grades]"
            raise InputError(
                f"In {setting}, {name} needs {needs}. Use {columns.EVENT_PROBABILITY}."
            )
    return list(read), tuple(own_scores)


def _is_column(node: Expression, name: str) -> bool:
    return node.op == "column" and node.name == name


def _with_empty_warning(node: Expression) -> Expression:
    """A database shows an empty `_WARN_` as NULL, so `_WARN_ IS NULL` means no warning too."""
    if node.op == "is_missing" and _is_column(node.args[0], columns.WARNING):
        return node.args[0].equals("")
    return node.with_args(map(_with_empty_warning, node.args)) if node.args else node


def _check_grades(condition: Expression, setting: str, grades: Sequence[str]) -> None:
    """A misspelt grade would make a rule that never holds."""
    keys = set(map(level_key, grades))
    for node in condition.nodes():
        if not any(_is_column(part, columns.GRADE) for part in node.args):
            continue
        if node.op in ("<", "<=", ">", ">=") and list(map(level_key, grades)) != sorted(keys):
            raise InputError(
                f"In {setting}, {node.op} would order the grades as text, which is not their "
                "order. List them: GRADE IN ('a', 'b')."
            )
        for part in node.args:
            is_text = part.op == "constant" and isinstance(part.value, str)
            if is_text and level_key(str(part.value)) not in keys:
                raise InputError(
                    f"In {setting}, there is no grade {quoted(part.value)}. "
                    f"The grades are {listed(grades, 12)}."
                )


def _check_known_in_time(rule: Rule, setting: str, schema: Schema, settings: Settings) -> None:
    later = [schema.target.name, *filter(None, [settings.decisions.predict])]
    outcomes = set(map(name_key, schema.derived.feeding(later)))
    for name in schema.derived.feeding(rule.columns):
        if name_key(name) in outcomes:
            raise InputError(
                f"In {setting}, {quoted(name)} tells the outcome, which is not known when a row "
                "is scored. Take it out. To leave rows out of training, use [exclusions]."
            )


def _check_protected(
    rule: Rule, wanted: RuleSettings, setting: str, schema: Schema, settings: Settings
) -> None:
    names, allowed = Names(schema.derived.types), set(map(name_key, wanted.allow_protected))
    for given in (name for name in settings.protected if name_key(name) not in allowed):
        name = given if (at := names.find(given)) is None else names.names[at]
        near = barred_inputs(schema.derived, None, {name: "protected"})
        for read in rule.columns:
            if name_key(read) not in allowed and (read == name or read in near):
                why = "protected" if read == name else near[read].reason
                raise InputError(
                    f"In {setting}, {quoted(read)} may not be used ({why}). If it is meant, as for "
                    f'a minimum age, add allow_protected = ["{name}"] to the rule.'
                )
