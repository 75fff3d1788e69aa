"""Columns that may not be inputs, because of what they feed or what they are derived from."""

from collections.abc import Mapping
from typing import NamedTuple

from bmaforest.tables.schema import Derived


class Bar(NamedTuple):
    """Why a column is no input. Unless the bar `is_final`, --keep lifts it."""

    reason: str
    is_final: bool = False


def barred_inputs(
    derived: Derived, target: str | None, others: Mapping[str, str], time: str | None = None
) -> dict[str, Bar]:
    """By name. `others`: further columns that no score may reflect, each with its adjective.

    The `time` is known when a row is scored, so it tells nothing of a target that it feeds.
    """
    above: dict[str, set[str]] = {}
    for step in derived.steps:
        read = step.expression.columns
        above[step.name] = set(read).union(*(above.get(name, ()) for name in read))

    def below(name: str) -> list[str]:
        return [other for other, sources in above.items() if name in sources]

    bars: dict[str, Bar] = {}
    for name, adjective in others.items():
        raw, words = set(derived.feeding([name])), f"the {adjective} {name}"
        # Whatever has all of an age's sources can tell the age.
        twins = [other for other in above if raw <= above[other] and other != name]
        bars |= dict.fromkeys(twins, Bar(f"derived from the sources of {words}"))
        bars |= dict.fromkeys(above.get(name, ()), Bar(f"feeds {words}"))
        bars |= dict.fromkeys(below(name), Bar(f"derived from {words}"))
    if target is not None:
        for name in sorted(above.get(target, set()) - {time}):
            bars |= dict.fromkeys(below(name), Bar(f"derived from {name}, which feeds the target"))
        bars |= dict.fromkeys(below(target), Bar("derived from the target", is_final=True))
        bars |= dict.fromkeys(above.get(target, ()), Bar("feeds the target", is_final=True))
    return bars
