"""What users are told when something is wrong."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A fault in a table, setting or model file. One line: what, where, and what to do."""


class DataWarning(UserWarning):
    """Something in the data deserves a look, but the work went on."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that suggests the nearest known name; or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def missing_extra(feature: str, extra: str) -> InputError:
    """The error for an optional part that is not installed."""
    return InputError(
        f"{feature} needs the '{extra}' extra: run pip install \"bmaforest[{extra}]\""
    )
