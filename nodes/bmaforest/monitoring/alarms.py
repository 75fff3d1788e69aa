"""Statuses, and the one rule that gives them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

Status = Literal["ok", "warning", "breach"]
Grade = Literal["noise", "untested", "unconfirmed", "warning", "breach"]
InputCheck = Literal["input", "unreadable", "unseen", "range", "missing", "repeated"]
ResultCheck = Literal["auc", "rmse", "calibration"]
Check = InputCheck | ResultCheck | Literal["score"]

STATUSES: tuple[Status, ...] = get_args(Status)
INPUT_CHECKS: tuple[Check, ...] = get_args(InputCheck)
RESULT_CHECKS: tuple[Check, ...] = get_args(ResultCheck)
FEED_CHECKS: tuple[Check, ...] = ("range", "missing")
# An alarm needs far stronger evidence than this, but only a p-value above it is called noise.
NOISE_LEVEL = 0.05
HEADINGS: dict[Grade, str] = {
    "noise": "Within sampling noise",
    "untested": "Too few rows to test",
    "unconfirmed": "Not confirmed",
    "warning": "Warning",
    "breach": "Breach",
}


@dataclass(frozen=True)
class Finding:
    """A figure that reached a threshold.

    `subject` names the input or the score, and `text` is a sentence for the user.
    points: for a card, how far the input or the score has moved the mean score since training.
    """

    grade: Grade
    check: Check
    subject: str
    text: str
    points: float | None = None

    @property
    def status(self) -> Status:
        return self.grade if self.grade in ("warning", "breach") else "ok"

    @property
    def heading(self) -> str:
        return HEADINGS[self.grade]


def grade(
    figure: float,
    thresholds: tuple[float, float],
    p_value: float,
    significance: float,
    tests: int = 1,
) -> Grade | None:
    """None below the warning threshold. The p-value is NaN if the rows were too few for a test.

    It is multiplied by the number of like `tests` (Bonferroni), or wide tables would raise more.
    """
    warning, breach = thresholds
    if figure < warning:
        return None
    if significance == 1 or p_value * tests <= significance:
        return "breach" if figure >= breach else "warning"
    if math.isnan(p_value):
        return "untested"
    return "unconfirmed" if p_value * tests <= NOISE_LEVEL else "noise"


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=STATUSES.index, default="ok")


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """Within a grade a broken feed comes first, since it may be the cause of the rest."""
    grades = get_args(Grade)
    return sorted(findings, key=lambda it: (-grades.index(it.grade), it.check not in FEED_CHECKS))
