"""The columns that an imported model reads."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bmaforest.errors import InputError
from bmaforest.expressions import Step, Type
from bmaforest.importing.foreign_card import ForeignCard
from bmaforest.importing.sample import Sample
from bmaforest.model.formula import derived_from
from bmaforest.settings import Settings
from bmaforest.tables.cells.numerals import NULL_KEYS
from bmaforest.tables.names import name_key, quoted
from bmaforest.tables.roles.events import event_meaning
from bmaforest.tables.schema import MAX_OWN_LEVELS, Input, Schema, Target, level_key

UNNAMED_TARGET = "EVENT"
_PAIRS = (("0", "1"), ("good", "bad"), ("no", "yes"), ("n", "y"), ("false", "true"))
_OTHER_CLASS = {one: other for pair in _PAIRS for one, other in (pair, pair[::-1])}


def target_of(stated: Target | None, sample: Sample | None, settings: Settings) -> Target:
    """As the source states it, or else as the sample or the settings show it."""
    if stated is not None:
        target = replace(stated, name=settings.target or stated.name)
    elif sample and settings.target:
        return sample.target(settings.target)
    elif (other := _OTHER_CLASS.get((event := settings.event or "1").lower())) is None:
        raise InputError(
            f"The class beside the event {quoted(event)} is not known. Give --data and --target."
        )
    else:
        spelt = other.upper() if event.isupper() else other.title() if event.istitle() else other
        target = Target(settings.target or UNNAMED_TARGET, (spelt, event))
    return replace(target, event_is=event_meaning(target, settings))


def raw_inputs(
    types: Mapping[str, Type], steps: Sequence[Step], sample: Sample | None
) -> list[Input]:
    """The levels of a formula's text serve `_WARN_` and monitoring, and never its result."""
    compared: dict[str, list[str]] = {name: [] for name in types}
    for node in (node for step in steps for node in step.expression.nodes()):
        if node.op in ("=", "<>", "in") and len(node.columns) == 1:
            texts = [
                it.value for it in node.args if it.op == "constant" and isinstance(it.value, str)
            ]
            compared.get(next(iter(node.columns)), []).extend(filter(str.strip, texts))
    inputs = []
    for name, kind in types.items():
        column = (
            Input(name, "date", "date") if kind == "date" else Input(name, "interval", "number")
        )
        if kind == "text":
            seen = [*compared[name], *(sample.common_levels(name) if sample else ())]
            by_key = {level_key(level): level for level in seen}
            # A tree names only the levels that go one way, so the code alone does not list them.
            levels = tuple(by_key.values())[:MAX_OWN_LEVELS] if sample else ()
            column = Input(
                name,
                "nominal",
                "text",
                levels,
                missing_words=tuple(sorted(NULL_KEYS - by_key.keys())),
                has_others=True,
            )
        inputs.append(sample.spelt_as_here(column) if sample else column)
    return inputs


def schema_of(
    inputs: list[Input],
    foreign: ForeignCard,
    target: Target,
    sample: Sample | None,
    settings: Settings,
) -> Schema:
    """Of a card, whose `inputs` may be the results of its steps."""
    computed = [one.name for one in inputs if one.name in {step.name for step in foreign.steps}]
    inputs = [
        sample.spelt_as_here(it) if sample and it.name not in computed else it for it in inputs
    ]
    schema = Schema(tuple(inputs), target)
    if computed:
        derived = derived_from(
            foreign.steps, computed, raw_inputs(foreign.inputs, foreign.steps, sample)
        )
        names = dict(zip(computed, derived.formula, strict=True))
        renamed = tuple(replace(one, name=names.get(one.name, one.name)) for one in inputs)
        schema = Schema(renamed, target, derived=replace(derived, formula=()))
    return with_roles(schema, sample, settings)


def with_roles(schema: Schema, sample: Sample | None, settings: Settings) -> Schema:
    """With the columns that the settings name or derive."""
    if sample and (given := sample.expressions).derived.types:
        if schema.derived.types:
            raise InputError(
                "The source derives columns of its own. Remove [derived] and [exclusions] from the "
                "settings, and prepare --data with --query."
            )
        spelt = {name_key(step.name): step.name for step in given.derived.steps}
        inputs = (replace(it, name=spelt.get(name_key(it.name), it.name)) for it in schema.inputs)
        schema = replace(
            schema, inputs=tuple(inputs), derived=given.derived, exclusions=given.exclusions
        )
    ids = tuple(dict.fromkeys([*schema.ids, *settings.id]))
    return replace(
        schema,
        ids=ids,
        declared_ids=tuple(settings.id) or schema.declared_ids,
        time=settings.time or schema.time,
        weight=settings.weight or schema.weight,
        frequency=settings.frequency or schema.frequency,
        decimal=sample.typed.decimal if sample else schema.decimal,
    )
