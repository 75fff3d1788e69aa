"""Which class is the event, and whether it is wanted, as far as words, counts and profit say."""

import re
from collections.abc import Sequence

from bmaforest.settings import Settings
from bmaforest.settings.decisions import DecisionProfit
from bmaforest.settings.tables import EventIs
from bmaforest.tables.cells.numerals import parse_number
from bmaforest.tables.roles.identifiers import words_of
from bmaforest.tables.schema import Target, level_key

# A sample that was balanced on purpose may have a few more events than others.
_ABOUT_HALF = 0.55
_YES = {"1", "Y", "YES", "T", "TRUE", "JA", "OUI", "SI", "SÍ", "SIM", "POSITIVE", "POS", "EVENT"}
_NO = {"0", "-1", "N", "NO", "F", "FALSE", "NEIN", "NEE", "NON", "NÃO", "NEGATIVE", "NEG"}
_NEGATION = r"(?:no|not|non|never|un|without) ?(?:\w+ )?"
_UNWANTED = (
    r"bads?|default(?:s|ed|ers?)?|delinquen(?:t|cy)|dlq\w*|arrears|overdue|past due|\d* ?dpd ?\d*"
    r"|(?:charged?|write|written) ?off|bankrupt(?:cy)?|insolven(?:t|cy)|fraud(?:ulent)?"
    r"|churn(?:ed|ers?)?|attrit(?:ion|ed)|exited|lapsed?|cancel(?:l?ed|lation)|fail(?:ed|ure)?"
    r"|died|dead|death|malignant|spam|schlecht|mauvais|malo"
)
_WANTED = (
    r"respond(?:ed|ers?)?|bought|buy(?:ers?)?|purchased?|conver(?:t|ted|sion)|subscribed?"
    r"|click(?:ed)?|donated|donor"
)
# These are wanted too, but a modeller as often predicts their absence.
_FAVOURABLE = (
    r"goods?|(?:re)?paid|performing|creditworthy|solvent|approved|accepted|survived|retained"
    r"|renewed|stayed|success|response|gut|bon|bueno"
)


def certain_event(name: str, labels: Sequence[str], counts: Sequence[float]) -> int | None:
    """The position of the event among two classes, if the words or a rarer 1 leave no doubt."""
    tones = [_tone(label) for label in labels]
    if tones.count(-1) == 1 and not any(_is(_WANTED, label) for label in labels):
        return tones.index(-1)
    for at, label in enumerate(labels):
        is_negated = re.fullmatch(_NEGATION + re.escape(words_of(label)), words_of(labels[1 - at]))
        if (_is(_WANTED, label) and tones[1 - at] < 1) or (is_negated and not tones[at]):
            return at
    if sorted(answers := [_answer(label) for label in labels]) != [-1, 1]:
        return None
    yes = answers.index(1)
    if _tone(name) == -1 or _is(_WANTED, name):
        return yes
    most = 1 - _ABOUT_HALF if _mentions(_FAVOURABLE, name) else _ABOUT_HALF
    return yes if counts[yes] <= most * sum(counts) else None


def beside_two_outcomes(name: str, labels: Sequence[str]) -> list[str]:
    """Of more than two classes, those that stand beside a pair such as good and bad, or 0 and 1."""
    numbers = [parse_number(label, ".") for label in labels]
    if None not in numbers:
        pair = (0, 1) if {0, 1} <= set(numbers) else (1, 2)
        others = {label: it for label, it in zip(labels, numbers, strict=True) if it not in pair}
        # 0, 1, 2 and 3 are a scale, unless the name says that this is a flag.
        is_scale = {2, 3, 4} & set(others.values()) and not (_tone(name) and len(others) == 1)
        return list(others) if len(others) == len(labels) - 2 <= 2 and not is_scale else []
    for signs in ([_tone(label) for label in labels], [_answer(label) for label in labels]):
        if {-1, 1} <= set(signs):
            pair_at = signs.index(-1), signs.index(1)
            return [label for at, label in enumerate(labels) if at not in pair_at]
    return []


def event_meaning(target: Target, settings: Settings) -> EventIs | None:
    """What the user said; or else what the names and the profit say, unless they disagree."""
    if settings.event_is is not None or target.task != "binary":
        return settings.event_is if target.classes else None
    other, event = target.classes
    by_names = _tone(event) - _tone(other) or (_answer(event) - _answer(other)) * _tone(target.name)
    signs = {sign > 0 for sign in (by_names, _worth(settings.decisions.profit)) if sign}
    if len(signs) != 1:
        return None
    return "wanted" if signs.pop() else "unwanted"


def _worth(profit: DecisionProfit) -> int:
    """1 if an event earns more than a non-event whatever is decided, -1 if less, else 0."""
    earns = {cell: (one.factor, one.fixed) for cell, one in profit.formulas.items()}
    pairs = [
        (earns["true_positive"], earns["false_positive"]),
        (earns["false_negative"], earns["true_negative"]),
    ]
    return any(event > other for event, other in pairs) - any(e < other for e, other in pairs)


def _answer(label: str) -> int:
    return (level_key(label) in _YES) - (level_key(label) in _NO)


def _tone(text: str) -> int:
    """-1 for words of something unwanted, 1 for something wanted, 0 for neither or both."""
    tones = {
        -tone if found[1] else tone
        for tone, words in ((-1, _UNWANTED), (1, f"{_WANTED}|{_FAVOURABLE}"))
        for found in re.finditer(rf"\b({_NEGATION})?(?:{words})\d*\b", words_of(text))
    }
    return sum(tones)


def _mentions(words: str, text: str) -> bool:
    return bool(re.search(rf"\b(?:{words})\d*\b", words_of(text)))


def _is(words: str, text: str) -> bool:
    return _mentions(words, text) and _tone(text) == 1
