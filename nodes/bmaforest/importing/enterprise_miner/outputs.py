"""Which of the variables are the model's predictions, and of what target."""

import re
from collections.abc import Mapping

from bmaforest.errors import InputError
from bmaforest.importing.enterprise_miner.variables import Variables
from bmaforest.phrases import listed
from bmaforest.tables.limits import MAX_CLASSES
from bmaforest.tables.roles.events import certain_event
from bmaforest.tables.schema import Target, level_key, number_text

FIXED_NAMES = ("EM_EVENTPROBABILITY", "EM_PREDICTION")
# 'Predicted: BAD=1', in any language; and the Score node's 'Probability for level 1 of BAD'.
_PREDICTED = re.compile(r"[^:]*:\s*([^=]+?)\s*(?:=(.*))?", re.DOTALL)
_LEVEL_OF = re.compile(r".*? level (.*) of (.+)")

# By target: each class's variable by its level, or the value's by None.
Predictions = dict[str, dict[str | None, str]]


def find_outputs(
    variables: Variables, spellings: Mapping[str, str], target: str | None, event: str | None
) -> tuple[Target, list[str]] | None:
    """The target, and the variables of `Target.width` results. None if nothing is predicted.

    Where several models write the same names, the last one counts, as it does in SAS.
    """
    found = _labelled(variables) or _named(variables, spellings, target)
    fixed = next((name for name in FIXED_NAMES if name in variables.written), None)
    source = variables.copied.get(fixed or "")
    if not found:
        return _fixed_alone(variables, fixed, target, event) if fixed else None
    asked = [name for name in found if name.upper() == (target or "").upper()]
    scored = [name for name, by_level in found.items() if source in by_level.values()]
    name = (asked or scored or list(found))[-1]
    by_level = {_level(level): it for level, it in found[name].items() if level is not None}
    variable, name = found[name].get(None, ""), target or name
    if not by_level:
        return Target(name), [fixed if fixed and variable == source else variable]
    if len(by_level) == 1 and (other := {"1": "0", "0": "1"}.get(next(iter(by_level)))):
        by_level[other] = ""
    if not 2 <= len(by_level) <= MAX_CLASSES:
        raise InputError(
            f"The score code gives probabilities for {len(by_level)} of the classes of {name!r}, "
            f"and a model has from 2 to {MAX_CLASSES}."
        )
    chosen = _event(name, by_level, source, event)
    classes = (*sorted(set(by_level) - {chosen}), chosen)
    results = [fixed if fixed and by_level[it] == source else by_level[it] for it in classes]
    return Target(name, classes), results if len(classes) > 2 else results[-1:]


def _labelled(variables: Variables) -> Predictions:
    found: Predictions = {}
    for variable in variables.written:
        label = _PREDICTED.fullmatch(variables.labels.get(variable, "").strip())
        if variable.startswith("P_") and label and variable not in variables.dropped:
            name, level = label[1], label[2] and label[2].strip()
            found[name] = {**found.pop(name, {}), level: variable}
    # Rule induction's helper models predict a target of their own.
    return {name: it for name, it in found.items() if name.lower() != "_bin"}


def _named(variables: Variables, spellings: Mapping[str, str], target: str | None) -> Predictions:
    """Without labels: P_BAD1 and P_BAD0, beside I_BAD or for the target that the user named."""
    posteriors = [it for it in variables.written if re.fullmatch(r"P_[^_]\w*", it)]
    posteriors = [it for it in posteriors if it not in variables.dropped]
    names = [spellings.get(it, it)[2:] for it in variables.written if re.match("I_[^_]", it)]
    names += [spellings[it][2:-1] for it in posteriors if it.endswith("1") and not names]
    found: Predictions = {}
    for name in [*names, *filter(None, [target])]:
        start = f"P_{name.upper()}"
        own = {spellings[it][len(start) :] or None: it for it in posteriors if it.startswith(start)}
        if own:
            found[name] = own
    if not found and len(posteriors) == 1:
        found[spellings[posteriors[0]][2:]] = {None: posteriors[0]}
    return found


def _fixed_alone(
    variables: Variables, fixed: str, target: str | None, event: str | None
) -> tuple[Target, list[str]]:
    label = _LEVEL_OF.fullmatch(variables.labels.get(fixed, ""))
    if not (name := target or (label and label[2])):
        raise InputError(f"The score code does not say what {fixed} predicts. Give --target.")
    if fixed == "EM_PREDICTION":
        return Target(name), [fixed]
    level = _level(label[1] if label else event or "1")
    return Target(name, ("0" if level == "1" else f"not {level}", level)), [fixed]


def _level(text: str) -> str:
    """A formatted number, such as 1.00, as a model spells it."""
    is_number = re.fullmatch(r"-?(?:0|[1-9][0-9,]{0,20})(?:\.[0-9]+)?", text)
    return number_text(float(text.replace(",", ""))) if is_number else text


def _event(name: str, by_level: Mapping[str, str], source: str | None, event: str | None) -> str:
    levels = list(by_level)
    if event is not None:
        for level in levels:
            if level_key(level) == level_key(_level(event)) and by_level[level]:
                return level
        raise InputError(
            f"The score code has no probability for {name} = {event!r} (from --event). "
            f"Its classes are {listed(levels)}."
        )
    if scored := [level for level in levels if by_level[level] == source]:
        return scored[0]
    if len(levels) > 2 or not all(by_level.values()):
        return max(level for level in levels if by_level[level])
    if (certain := certain_event(name, levels, [1, 1])) is None:
        raise InputError(
            f"Which class of {name!r} is the event, {' or '.join(map(repr, levels))}? The score "
            "code does not say. Name it with --event."
        )
    return levels[certain]
