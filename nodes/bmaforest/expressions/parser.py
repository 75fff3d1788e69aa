"""The two ways in from a user's text. sqlglot is slow to import, and scoring never needs it."""

from collections.abc import Mapping

from bmaforest.expressions.tree import Expression, Type


def parse(
    text: str, columns: Mapping[str, Type], setting: str, wanted: Type | None = None
) -> Expression:
    """A SQL row expression over these columns, which it may name in any letter case.

    A mistake is an InputError that names the `setting`, the place and the cure.
    """
    from bmaforest.expressions.translation import Translation

    return Translation(text, setting, columns).whole(wanted)


def names_in(text: str, setting: str) -> list[str]:
    """The columns that it names, as it spells them. Their types need not be known yet."""
    from bmaforest.expressions.syntax import Source

    return Source(text, setting).names()
