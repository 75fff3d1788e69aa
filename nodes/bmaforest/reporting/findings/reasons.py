"""The reasons that a model can give, and what each stands for."""

from dataclasses import dataclass

from bmaforest.model.bin_words import bin_words
from bmaforest.model.contents import Contents
from bmaforest.reporting.pages.formats import amount


@dataclass(frozen=True)
class ListedReason:
    """given_for: inputs, each with the values that have this reason if not all of them do."""

    code: str
    text: str
    given_for: list[str]


@dataclass(frozen=True)
class ReasonListing:
    """reference: a sentence on what the reasons are measured against."""

    reference: str
    reasons: list[ListedReason]


def reason_listing(model: Contents) -> ReasonListing | None:
    """None for a forest that was given no wording."""
    if model.reasons is None:
        return None
    listed = [ListedReason(reason.code, reason.text, []) for reason in model.reasons.reasons]
    for given in model.reasons.inputs:
        column = model.schema.inputs[given.source]
        rest = ": any other value" if given.by_bin else ""
        listed[given.usual].given_for.append(column.name + rest)
        for held, position in given.by_bin:
            listed[position].given_for.append(f"{column.name}: {bin_words(column, held)}")
    listed.sort(key=lambda one: (not one.code, len(one.code), one.code))
    return ReasonListing(_reference(model), listed)


def _reference(model: Contents) -> str:
    if model.card is None:
        return "Reasons are the inputs that raised a row's score most above the average row's."
    against = {
        "average": "the average applicant in training",
        "best": "the best attribute of each characteristic",
        "cutoff": "the applicants in training who scored at or just above the cut-off",
        "stated": "the baseline scores that the imported card states",
    }[model.reason_table.reference]
    if (cutoff := model.origin.settings.get("reasons", {}).get("cutoff_points")) is not None:
        against += f" of {amount(cutoff)} points"
    way = "gained" if model.card.more_is_worse else "lost"
    return f"Reasons are the points {way} against {against}."
