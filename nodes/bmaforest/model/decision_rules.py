"""The rules of a policy, which decide a row before the cut-off does."""

from dataclasses import dataclass

from bmaforest.expressions import Expression, Type
from bmaforest.settings.decisions import Action
from bmaforest.tables.schema import Target


@dataclass(frozen=True)
class Rule:
    """The first rule whose condition is not false decides. One that is unknown refers the row.

    when: the condition as the user wrote it. code: its reason code, if it declines.
    condition: reads the columns of `Schema.derived`, and the scores that are named in `scores`.
    """

    name: str
    when: str
    action: Action
    condition: Expression
    scores: tuple[str, ...] = ()
    code: str = ""

    @property
    def columns(self) -> list[str]:
        """The raw and derived columns that it reads."""
        return [name for name in self.condition.columns if name not in self.scores]


def score_types(target: Target, has_points: bool, has_grades: bool) -> dict[str, Type]:
    """The scores that a rule can read, by the names under which a model file refers to them."""
    numbers = ["EM_EVENTPROBABILITY", *(f"P_{target.name}{level}" for level in target.classes)]
    types: dict[str, Type] = dict.fromkeys(numbers + ["SCORECARD_POINTS"] * has_points, "number")
    return types | dict.fromkeys(["_WARN_"] + ["GRADE"] * has_grades, "text")
