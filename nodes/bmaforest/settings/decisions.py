"""Settings of the decision that a model makes for each row."""

import re
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from bmaforest.settings.group import Group
from bmaforest.settings.reasons import Wording

Action = Literal["accept", "refer", "decline"]
MAX_RULES = 200

_NUMBER = r"(?:\d+\.?\d*|\.\d+)"
_FORMULA = re.compile(
    rf"\s*(?P<sign>[+-]?)\s*(?:(?P<factor>{_NUMBER})\s*\*)?\s*(?P<name>[^*]*?[^*\s])"
    rf"(?:\s+(?P<fixed>[+-]\s*{_NUMBER}))?\s*"
)


class Formula(NamedTuple):
    """fixed + factor × the named column."""

    fixed: float
    factor: float = 0.0
    name: str | None = None


def formula(given: float | str) -> Formula:
    if not isinstance(given, str) or re.fullmatch(rf"\s*[+-]?{_NUMBER}\s*", given):
        return Formula(float(given))
    if len(given) > 300 or not (found := _FORMULA.fullmatch(given)):
        raise ValueError('write a number, or one column as in "LOAN" or "-0.6 * LOAN - 50"')
    factor = float(found["sign"] + (found["factor"] or "1"))
    return Formula(float("".join((found["fixed"] or "0").split())), factor, found["name"])


def _readable(given: float | str) -> float | str:
    formula(given)
    return given


Earning = Annotated[float | str, AfterValidator(_readable)]


class DecisionProfit(Group):
    """What one row earns: a number, or a column as in "0.1 * LOAN - 50". A cost is negative."""

    true_positive: Earning = Field(0.0, description="An event that is flagged.")
    false_positive: Earning = Field(0.0, description="A non-event that is flagged.")
    true_negative: Earning = Field(0.0, description="A non-event that is passed.")
    false_negative: Earning = Field(0.0, description="An event that is passed.")

    @property
    def formulas(self) -> dict[str, Formula]:
        return {cell: formula(given) for cell, given in self}

    @property
    def is_given(self) -> bool:
        return any(one != Formula(0.0) for one in self.formulas.values())


class RuleSettings(Group):
    """A rule of the policy. It decides a row before the cut-off does."""

    name: Wording = Field(description="What the column RULE says of the rows that it decides.")
    when: str = Field(
        description="An expression on the table's columns, derived ones, EM_EVENTPROBABILITY, "
        "SCORECARD_POINTS, GRADE and _WARN_. If it is unknown, the row is referred."
    )
    action: Action = Field(description="What becomes of a row for which it is true.")
    code: Wording | None = Field(None, description="The reason code of a rule that declines.")
    allow_protected: list[str] = Field(
        default=[], description="The protected columns that it may use, as for a minimum age."
    )

    @model_validator(mode="after")
    def _check_code(self) -> Self:
        if self.code is not None and self.action != "decline":
            raise ValueError("only a rule that declines gives a reason, so remove its code")
        return self


class DecisionSettings(Group):
    """Which rows are flagged. With a profit alone, those for which flagging is expected to pay."""

    cutoff: float | None = Field(
        None, gt=0, lt=1, description="Flag rows whose event probability is at least this."
    )
    flagged_share: float | None = Field(
        None, gt=0, lt=1, description="Set the cut-off that flags this share of the population."
    )
    pass_points: int | None = Field(
        None, description="For a scorecard: flag rows that have fewer points than this."
    )
    predict: str | None = Field(
        None,
        description="A column of the profit that is known only afterwards, such as a gift's size. "
        "A second model predicts it.",
    )
    profit: DecisionProfit = DecisionProfit()
    rules: list[RuleSettings] = Field(
        default=[], max_length=MAX_RULES, description="In order. The first that is true decides."
    )

    @property
    def is_given(self) -> bool:
        return bool(self._cutoffs or self.rules) or self.profit.is_given

    @property
    def _cutoffs(self) -> list[float]:
        given = (self.cutoff, self.flagged_share, self.pass_points)
        return [cutoff for cutoff in given if cutoff is not None]

    @model_validator(mode="after")
    def _check_rule(self) -> Self:
        if len(self._cutoffs) > 1:
            raise ValueError("give only one of cutoff, flagged_share and pass_points")
        if len({rule.name.casefold() for rule in self.rules}) < len(self.rules):
            raise ValueError("two rules have one name")
        if self.predict and not self.predicted_cells:
            raise ValueError(f"predict names {self.predict!r}, but no profit uses it")
        return self

    @property
    def predicted_cells(self) -> set[str]:
        """The profits that use the predicted column."""
        wanted, formulas = (self.predict or "").casefold(), self.profit.formulas.items()
        return {cell for cell, one in formulas if one.name and one.name.casefold() == wanted}
